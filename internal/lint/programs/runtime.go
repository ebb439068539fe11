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

// hasOwnPaths reports whether paths mean something else to the unit than to the node.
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

// mayInstall reports whether a command may put a program in place: it names it, or unpacks or runs what we cannot see.
func mayInstall(p *check.Pass, name string) bool {
	return installedNames.Of(p)[name] || installedNames.Of(p)[""]
}

var installedNames = &check.Analysis[map[string]bool]{
	Compute: func(p *check.Pass) map[string]bool {
		names := map[string]bool{}
		for _, command := range p.Commands() {
			program, arguments := command.Name()
			file, byShell := command.ScriptFile()
			_, inline := command.InlineScript()
			if (shell.IsShell(program) && !inline && (!byShell || file == "-")) || program == "tar" ||
				program == "unzip" {
				names[""] = true
			}
			if slices.Contains([]string{"curl", "wget", "install", "cp", "mv", "ln", "chmod"}, program) {
				for _, word := range slices.Concat(arguments, command.Outputs) {
					names[path.Base(word)] = true
				}
			}
		}
		return names
	},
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
