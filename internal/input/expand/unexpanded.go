package expand

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// verdict says whom a ${name} in an unexpanded text is meant for, when the spec has a variable of that name.
type verdict uint8

const (
	// meansVariable says that the spec's variable must be meant. That is an error.
	meansVariable verdict = iota
	// mayBeForProgram says that the program which reads the text may replace or ignore the name. That gets advice.
	mayBeForProgram
	// isForProgram says that the config defines the name for that program. That gets no finding.
	isForProgram
)

// judge gives the verdict on each reference in one text.
type judge func(variable.Reference) verdict

// CheckUnexpanded reports each variable whose ${name} would reach the node as text. That is usually an error.
//
// There is no finding:
//   - for a name that is not a variable, or in a file that says expand: false;
//   - in a script, or a file of NAME=value lines, that assigns the name itself;
//   - in a unit's command, if the unit's environment has the name.
//
// There is only advice:
//   - in any other shell script, and in a comment, unless the name is each, or a secret that nothing else uses;
//   - in a unit's command, for a name in capitals that may come from outside the config;
//   - in the Butane sections of a file that the user names, for a variable that this same file sets. Without expand,
//     a spec's variables are for fcos-prep's own keys.
func CheckUnexpanded(texts []Text, files *load.Files, findings *finding.List) {
	c := checker{files: files, findings: findings, texts: texts, scratch: files.Vars.Scratch()}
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
	// scratch tries out expressions, without counting their variables as used.
	scratch *variable.Vars
	// byFile has the texts by their path on the node. indexTexts fills it and byUnit on first use.
	byFile map[string][]Text
	// byUnit has the texts of each unit and its drop-ins, by the unit's name.
	byUnit map[string][]Text
}

// isUnmarked reports whether no expand key settles what the ${name} in a text means. For a local file, expand: true
// at the top of the spec settles nothing, as it does not reach local files.
func (c *checker) isUnmarked(node *yamldoc.Node) bool {
	setting := c.files.ExpandSetting(node.Pos().File)
	if node.Embedded != nil {
		return node.Expand == yamldoc.ExpandUnset && setting != yamldoc.ExpandOff
	}
	return setting == yamldoc.ExpandUnset && node.Expansion == nil
}

// check reports the references in one text.
func (c *checker) check(text Text) {
	// One finding is enough to cure a file, and a few show where to look. Past the limit, the search goes on for one
	// error, so that advice cannot hide it.
	const mostFindings = 20
	var verdictOn judge
	found := 0
	for reference := range c.scratch.Replaceable(text.Node) {
		// Making the judge parses the text, which most texts never need.
		if verdictOn == nil {
			verdictOn = c.judgeOf(text)
		}
		judged := verdictOn(reference)
		if judged == mayBeForProgram && c.isOnlyForThisText(reference.Variable, text) {
			judged = meansVariable
		}
		if judged == meansVariable || (judged == mayBeForProgram && found < mostFindings) {
			c.report(text.Node, reference, judged)
			found++
		}
		if judged == meansVariable && found >= mostFindings {
			return
		}
	}
}

// isOnlyForThisText reports whether a name in a script can only mean the spec's variable. That holds for ${each.…}
// in a repeated item, and for a secret that nothing else uses.
func (c *checker) isOnlyForThisText(name string, text Text) bool {
	vars := c.files.Vars
	isEach := text.Node.Pos().Copy != nil && !vars.Has(name)
	return isEach || (vars.IsSecret(name) && !vars.IsUsed(name))
}

func (c *checker) report(node *yamldoc.Node, reference variable.Reference, judged verdict) {
	at := c.scratch.PositionIn(node, reference.Offset)
	source := yamldoc.Abbreviate(strings.Join(strings.Fields(reference.Source), " "))
	if node.Embedded != nil {
		c.findings.Add(finding.NotExpanded, at,
			"${%s} reaches the node as it is written: this local file is not expanded", source).
			Hint("add expand: true beside the file's or tree's name to put the value in, or expand: false for text").
			AdviceIf(judged == mayBeForProgram)
		return
	}
	c.findings.Add(finding.NotExpanded, at,
		"${%s} reaches the node as it is written: this file's Butane sections are not expanded", source).
		Hint("add expand: true at the top of this file to put the value in, or expand: false for text").
		AdviceIf(judged == mayBeForProgram || c.mayBeForOwnSections(at.File, reference))
}

// mayBeForOwnSections reports whether a variable may be meant only for fcos-prep's own sections of a file. The user
// must have named the file, and the file must set the variable. If another place beats that value and nothing uses
// the variable, it can only be meant for the Butane sections. The same holds for an expression, and for a secret.
func (c *checker) mayBeForOwnSections(file string, reference variable.Reference) bool {
	name := reference.Variable
	if !c.files.IsSource(file) || !c.files.Sets(file, name) {
		return false
	}
	if !reference.IsName() || c.files.Vars.IsSecret(name) {
		return false
	}
	return c.files.Vars.IsUsed(name) || c.files.Vars.DefinedAt(name).File == file
}

// judgeOf returns the judge for a text, by whether it is a shell script, a unit or anything else.
func (c *checker) judgeOf(text Text) judge {
	contents := text.Node.Value
	local := text.Node.Embedded
	if shell.IsScript(text.File, contents) || (local != nil && shell.IsScript(local.Name, contents)) {
		return judgeOfScript(contents)
	}
	outsideComments := judgeOfAssignments(contents)
	if dialect, isUnit := systemd.DialectOfFile(text.File, contents); isUnit {
		outsideComments = c.judgeOfUnit(text, dialect)
	}
	lines := strings.Split(contents, "\n")
	return func(reference variable.Reference) verdict {
		isInComment := text.File != "" && strings.HasPrefix(strings.TrimSpace(lines[reference.Line-1]), "#")
		if isInComment {
			return mayBeForProgram
		}
		return outsideComments(reference)
	}
}

func judgeOfScript(contents string) judge {
	assigned := shell.NamesOf(contents).Assigned
	return func(reference variable.Reference) verdict {
		if assigned[reference.Variable] > 0 {
			return isForProgram
		}
		return mayBeForProgram
	}
}

// judgeOfAssignments accepts a name that an earlier NAME=value line sets, as in an environment file.
func judgeOfAssignments(contents string) judge {
	assigned := assignedNames(contents)
	return func(reference variable.Reference) verdict {
		if line := assigned[reference.Variable]; line > 0 && line < reference.Line {
			return isForProgram
		}
		return meansVariable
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

// setBySystemd are the environment variables that systemd sets for a unit's commands (systemd.exec(5)), as far as
// a spec is likely to use the same names.
var setBySystemd = []string{"HOME", "LANG", "LOGNAME", "MAINPID", "PATH", "PIDFILE", "SHELL", "TERM", "USER"}

// judgeOfUnit accepts a name only in a setting where systemd replaces environment variables, such as ExecStart=.
func (c *checker) judgeOfUnit(text Text, dialect systemd.Dialect) judge {
	settings, _ := dialect.Parse(text.Node.Value)
	environment, isComplete := c.environmentOfUnit(unitOf(text.File), dialect)
	return func(reference variable.Reference) verdict {
		// The reference is in the last setting that starts on or before its line, which is settings[after-1].
		after, _ := slices.BinarySearchFunc(settings, reference.Line+1, func(setting systemd.Setting, line int) int {
			return setting.Line - line
		})
		name := reference.Variable
		switch {
		case after == 0 || !dialect.ExpandsEnvironment(settings[after-1]):
			return meansVariable
		case environment[name]:
			return isForProgram
		case slices.Contains(setBySystemd, name), !isComplete && name == strings.ToUpper(name):
			return mayBeForProgram
		}
		return meansVariable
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
// They are not all if the unit file or an EnvironmentFile= is outside the config, or the unit has PassEnvironment=.
func (c *checker) environmentOfUnit(unit string, dialect systemd.Dialect) (names map[string]bool, isComplete bool) {
	c.indexTexts()
	names = map[string]bool{}
	hasUnitFile := false
	hasUnseenSource := false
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

func (c *checker) indexTexts() {
	if c.byFile != nil {
		return
	}
	c.byFile = map[string][]Text{}
	c.byUnit = map[string][]Text{}
	for _, text := range c.texts {
		unit := unitOf(text.File)
		c.byFile[text.File] = append(c.byFile[text.File], text)
		c.byUnit[unit] = append(c.byUnit[unit], text)
	}
}
