package expand

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// verdict is what a variable's ${name} in a text that is not expanded means.
type verdict uint8

const (
	// isVariable says that the spec's variable must be meant.
	isVariable verdict = iota
	// mayBeOwn says that the program which reads the text may replace or ignore the name.
	mayBeOwn
	// isOwn says that the config defines the name for that program.
	isOwn
)

// CheckUnexpanded reports each variable whose ${name} would reach the node as text.
//
// A name that is no variable is never reported, nor is any in a file that says expand: false. It is an error, except:
//   - where the text defines the name for its own reader, which gets no finding: a script or a file of NAME=value
//     lines that assigns it, and a unit's command with the name in its environment;
//   - where the text's reader may well replace or ignore it, which gets advice: in any other shell script, in a
//     comment, and for a name in capitals in a unit whose environment is not all in the config;
//   - in the Butane sections of a file that the user names, for a variable that this very file sets, which gets
//     advice too: without expand, a spec's variables are for fcos-prep's own keys.
func CheckUnexpanded(texts []Text, files *load.Files, findings *finding.List) {
	c := checker{files: files, findings: findings, texts: texts}
	for _, text := range texts {
		if strings.Contains(text.Node.Value, "${") && c.isUnmarked(text.Node) {
			c.check(text)
		}
	}
}

type checker struct {
	files    *load.Files
	findings *finding.List
	texts    []Text
	// byFile has the texts by their path, and byUnit those of each unit and its drop-ins by its name.
	// Both are made on first use.
	byFile, byUnit map[string][]Text
}

// isUnmarked reports whether nothing says what the ${name} in a text is.
func (c *checker) isUnmarked(node *yamldoc.Node) bool {
	setting := c.files.ExpandSetting(node.Pos().File)
	if node.Embedded != nil {
		return node.Expand == yamldoc.ExpandUnset && setting != yamldoc.ExpandOff
	}
	return setting == yamldoc.ExpandUnset
}

func (c *checker) check(text Text) {
	// One finding is enough to cure a file, and a few show where to look.
	const mostFindings = 20
	var judge func(spec.Reference) verdict
	found := 0
	for reference := range spec.References(text.Node.Value) {
		if !c.files.Vars.Has(reference.Name) {
			continue
		}
		if judge == nil {
			judge = c.judgeOf(text)
		}
		if judged := judge(reference); judged == isVariable || (judged == mayBeOwn && found < mostFindings) {
			c.report(text.Node, reference, judged)
			if found++; found >= mostFindings && judged == isVariable {
				return
			}
		}
	}
}

func (c *checker) report(node *yamldoc.Node, reference spec.Reference, judged verdict) {
	at := node.LinePos(reference.Line)
	if node.Embedded != nil {
		c.findings.Add(finding.NotExpanded, at,
			"${%s} reaches the node as it is written: this local file is not expanded", reference.Name).
			Hint("add expand: true beside the file's or tree's name to put the value in, or expand: false for text").
			AdviceIf(judged == mayBeOwn)
		return
	}
	c.findings.Add(finding.NotExpanded, at,
		"${%s} reaches the node as it is written: this file's Butane sections are not expanded", reference.Name).
		Hint("add expand: true at the top of this file to put the value in, or expand: false for text").
		AdviceIf(judged == mayBeOwn || c.isForOwnKeys(at.File, reference.Name))
}

// isForOwnKeys reports whether a file that the user names sets a variable itself, and may have no thought of its
// Butane sections in that. A value from elsewhere that nothing else uses can only be meant for them.
func (c *checker) isForOwnKeys(file, name string) bool {
	if !c.files.IsSource(file) || !c.files.Sets(file, name) {
		return false
	}
	return c.files.Vars.IsUsed(name) || c.files.Vars.DefinedAt(name).File == file
}

// judgeOf returns a function that gives the verdict on each reference in a text.
func (c *checker) judgeOf(text Text) func(spec.Reference) verdict {
	contents := text.Node.Value
	isScript := shell.IsScript(text.File, contents) ||
		(text.Node.Embedded != nil && shell.IsScript(text.Node.Embedded.Name, contents))
	if isScript {
		assigned := shell.NamesOf(contents).Assigned
		return func(reference spec.Reference) verdict {
			if assigned[reference.Name] > 0 {
				return isOwn
			}
			return mayBeOwn
		}
	}
	judge := judgeOfAssignments(contents)
	if dialect, isUnit := systemd.DialectOfFile(text.File, contents); isUnit {
		judge = c.judgeOfUnit(text, dialect)
	}
	lines := strings.Split(contents, "\n")
	return func(reference spec.Reference) verdict {
		if strings.HasPrefix(strings.TrimSpace(lines[reference.Line-1]), "#") && text.File != "" {
			return mayBeOwn
		}
		return judge(reference)
	}
}

func judgeOfAssignments(contents string) func(spec.Reference) verdict {
	assigned := assignedNames(contents)
	return func(reference spec.Reference) verdict {
		if line := assigned[reference.Name]; line > 0 && line < reference.Line {
			return isOwn
		}
		return isVariable
	}
}

// assignedNames returns the first line that sets each name in a file of NAME=value lines.
func assignedNames(contents string) map[string]int {
	assigned := map[string]int{}
	for i, line := range slices.Backward(strings.Split(contents, "\n")) {
		if name, _, assigns := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "="); assigns {
			assigned[name] = i + 1
		}
	}
	return assigned
}

// systemdsVariables are those that systemd sets for a unit's commands (systemd.exec(5)), and that have a name
// which a spec's variable may have too.
var systemdsVariables = []string{"HOME", "LANG", "LOGNAME", "MAINPID", "PATH", "PIDFILE", "SHELL", "TERM", "USER"}

func (c *checker) judgeOfUnit(text Text, dialect systemd.Dialect) func(spec.Reference) verdict {
	settings, _ := dialect.Parse(text.Node.Value)
	environment, isComplete := c.environmentOfUnit(unitOf(text.File), dialect)
	return func(reference spec.Reference) verdict {
		after, _ := slices.BinarySearchFunc(settings, reference.Line+1, func(setting systemd.Setting, line int) int {
			return setting.Line - line
		})
		name := reference.Name
		switch {
		case after == 0 || !dialect.ExpandsEnvironment(settings[after-1]):
			return isVariable
		case environment[name]:
			return isOwn
		case slices.Contains(systemdsVariables, name), !isComplete && name == strings.ToUpper(name):
			return mayBeOwn
		}
		return isVariable
	}
}

// unitOf returns the name of the unit that a file is, or is a drop-in of.
func unitOf(file string) string {
	if directory, isDropin := strings.CutSuffix(path.Dir(file), ".d"); isDropin {
		return path.Base(directory)
	}
	return path.Base(file)
}

// environmentOfUnit returns the names that the config puts into a unit's environment, and whether those are all.
func (c *checker) environmentOfUnit(unit string, dialect systemd.Dialect) (names map[string]bool, isComplete bool) {
	if c.byFile == nil {
		c.byFile, c.byUnit = map[string][]Text{}, map[string][]Text{}
		for _, text := range c.texts {
			c.byFile[text.File] = append(c.byFile[text.File], text)
			c.byUnit[unitOf(text.File)] = append(c.byUnit[unitOf(text.File)], text)
		}
	}
	names = map[string]bool{}
	hasUnitFile, hasUnseenSource := false, false
	for _, text := range c.byUnit[unit] {
		hasUnitFile = hasUnitFile || path.Base(text.File) == unit
		settings, _ := dialect.Parse(text.Node.Value)
		for _, setting := range settings {
			for name := range environmentOf(setting) {
				names[name] = true
			}
			if setting.Key != "EnvironmentFile" && setting.Key != "PassEnvironment" {
				continue
			}
			files := c.byFile[strings.TrimPrefix(setting.Value, "-")]
			hasUnseenSource = hasUnseenSource || len(files) == 0
			for _, file := range files {
				for name := range assignedNames(file.Node.Value) {
					names[name] = true
				}
			}
		}
	}
	return names, hasUnitFile && !hasUnseenSource
}
