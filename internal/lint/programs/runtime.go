package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
)

// hasOwnPaths reports whether a path may lead elsewhere in a unit than on the node, as with RootDirectory=.
func hasOwnPaths(p *check.Pass, unit *machine.Unit) bool { return unitsWithOwnPaths.Of(p)[unit] }

var unitsWithOwnPaths = &check.Analysis[map[*machine.Unit]bool]{
	Compute: func(p *check.Pass) map[*machine.Unit]bool {
		own := map[*machine.Unit]bool{}
		for _, unit := range p.Written() {
			own[unit] = facts.HasSetting(unit, "RootDirectory",
				"RootImage", "ExecSearchPath", "Bind", "Extension", "MountImages")
		}
		return own
	},
}

// mayInstall reports whether one of the config's commands may put a program of that name in place.
func mayInstall(p *check.Pass, name string) bool {
	installed := installedNames.Of(p)
	return installed.anything || installed.names[name]
}

// installations says which files the config's commands may put in place.
type installations struct {
	// anything is set if a command unpacks an archive, or runs a script that we cannot see, as in "curl | sh".
	anything bool
	// names has the last element of each argument of a command that downloads or copies.
	names map[string]bool
}

var installedNames = &check.Analysis[installations]{
	Compute: func(p *check.Pass) installations {
		installed := installations{names: map[string]bool{}}
		for _, command := range p.Commands() {
			switch program, arguments := command.Name(); program {
			case "tar", "unzip":
				installed.anything = true
			case "curl", "wget", "install", "cp", "mv", "ln", "chmod":
				for _, word := range slices.Concat(arguments, command.Outputs) {
					installed.names[path.Base(word)] = true
				}
			default:
				installed.anything = installed.anything || (shell.IsShell(program) && readsScriptFromInput(command))
			}
		}
		return installed
	},
}

func readsScriptFromInput(command machine.Command) bool {
	file, hasFile := command.ScriptFile()
	_, isInline := command.InlineScript()
	return !isInline && (!hasFile || file == "-")
}

// optionValues returns what follows the options, after a space or an equals sign.
func optionValues(arguments []string, options ...string) (values []string) {
	for i, word := range arguments {
		if option, value, joined := strings.Cut(word, "="); slices.Contains(options, option) && joined {
			values = append(values, value)
		} else if slices.Contains(options, word) && i+1 < len(arguments) {
			values = append(values, arguments[i+1])
		}
	}
	return values
}
