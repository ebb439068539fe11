package expand

import (
	"slices"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// template is a text before expansion, in a form that the parsers of scripts and units can read.
type template struct {
	node *yamldoc.Node
	// text has ${ for each $${. It has ${_} for each reference that is not a name to the shell, such as ${a.b}.
	text string
	// replaced marks the variables that expansion puts in. A name that is also written as $${name} is left out,
	// because its author evidently tells the two apart.
	replaced map[string]bool
}

func (e *Expander) templateOf(node *yamldoc.Node, parts []variable.Part) template {
	var text strings.Builder
	replaced := map[string]bool{}
	for _, part := range parts {
		switch reference := part.Reference; {
		case reference == nil:
			text.WriteString(part.Text)
		case mayBeShellVariable(*reference):
			text.WriteString("${" + reference.Variable + "}")
			replaced[reference.Variable] = e.Vars.Has(reference.Variable)
		default:
			text.WriteString("${_}" + strings.Repeat("\\\n", reference.LineBreaks))
		}
	}
	for _, afterEscape := range strings.Split(node.Value, "$${")[1:] {
		afterName := strings.TrimLeftFunc(afterEscape, isInShellName)
		delete(replaced, strings.TrimSuffix(afterEscape, afterName))
	}
	return template{node: node, text: text.String(), replaced: replaced}
}

// mayBeShellVariable reports whether a shell could read a reference too, as ${name} or as an array's ${name[0]}.
func mayBeShellVariable(reference variable.Reference) bool {
	name := reference.Variable
	isNameOrIndex := reference.IsName() || strings.HasPrefix(reference.Source, name+"[")
	return isNameOrIndex && reference.LineBreaks == 0 && isShellName(name)
}

// isShellName reports whether a shell can have a variable with the name of one of ours. The name is empty for an
// expression without variables.
func isShellName(name string) bool {
	return name != "" && !unicode.IsDigit(rune(name[0])) && !strings.ContainsAny(name, ".-")
}

func isInShellName(character rune) bool {
	return character != '.' && character != '-' && variable.IsName(string(character))
}

// checkAmbiguityInScript refuses a ${name} that the script also assigns: replacing it would break the script's
// own use, and leaving it would lose the variable.
func (e *Expander) checkAmbiguityInScript(script template) {
	names := shell.NamesOf(script.text)
	for _, use := range names.Uses {
		if assigned := names.Assigned[use.Name]; assigned > 0 {
			e.reportAmbiguous(script, use, assigned, "script")
		}
	}
}

// checkAmbiguityInUnit refuses a ${name} in a command if the unit's Environment= sets that name, or if the command is
// an sh -c script that assigns it. Environment=A=${A} does not count, since both meanings then give the same value.
func (e *Expander) checkAmbiguityInUnit(unit template, dialect systemd.Dialect) {
	settings, _ := dialect.Parse(unit.text)
	assignedOnLine := map[string]int{}
	for _, setting := range settings {
		for name, value := range environmentOf(setting) {
			if !strings.Contains(value, "${"+name+"}") {
				assignedOnLine[name] = setting.Line
			}
		}
	}
	for _, setting := range settings {
		if !strings.Contains(setting.Value, "${") || !dialect.ExpandsEnvironment(setting) {
			continue
		}
		for name := range variable.Mentions(setting.Value) {
			if line := assignedOnLine[name]; line > 0 {
				e.reportAmbiguous(unit, shell.Use{Name: name, Line: setting.Line}, line, "unit")
			}
		}
		names := shell.NamesOf(scriptOf(setting))
		for _, use := range names.Uses {
			if names.Assigned[use.Name] > 0 {
				e.reportAmbiguous(unit, shell.Use{Name: use.Name, Line: setting.Line}, setting.Line, "script")
			}
		}
	}
}

// environmentOf returns the variables that a setting gives to the unit's commands.
func environmentOf(setting systemd.Setting) map[string]string {
	// A Quadlet's own Environment= is the container's.
	if setting.Key != "Environment" || setting.Section == "Container" || setting.Section == "Build" {
		return nil
	}
	environment := map[string]string{}
	words, _ := systemd.Split(setting.Value)
	for _, word := range words {
		if name, value, assigns := strings.Cut(word.Text, "="); assigns {
			environment[name] = value
		}
	}
	return environment
}

// scriptOf returns the script that a command line gives to a shell, or "".
func scriptOf(setting systemd.Setting) string {
	words, _ := systemd.Split(setting.Value)
	program := slices.IndexFunc(words, func(word systemd.CommandWord) bool {
		// These prefixes change how systemd runs the program (systemd.service(5)).
		return shell.IsShell(strings.TrimLeft(word.Text, "-@:+!"))
	})
	if program < 0 {
		return ""
	}
	for i := program + 1; i+1 < len(words); i++ {
		// The option may be combined with others, as in -euc.
		option := words[i].Text
		isShortOption := strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "--")
		if isShortOption && strings.HasSuffix(option, "c") {
			return words[i+1].Text
		}
	}
	return ""
}

// reportAmbiguous reports a use of a name that expansion replaces, once for each name.
// owner is "script" or "unit", whichever assigns the name.
func (e *Expander) reportAmbiguous(in template, use shell.Use, assignedOn int, owner string) {
	if !in.replaced[use.Name] {
		return
	}
	delete(in.replaced, use.Name)
	e.Findings.Add(finding.AmbiguousVariable, in.node.LinePos(use.Line),
		"${%s} could be the variable, or the %s's own %[1]s", use.Name, owner).
		Also(in.node.LinePos(assignedOn), "the %s assigns it here", owner).
		Hint("rename one of the two, or write $${%s} wherever the %s's own is meant", use.Name, owner)
}
