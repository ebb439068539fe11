package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
)

// This file tells the checks what the config's commands may change on the running node.

var commandsByUnit = share(func(p *pass) map[*machine.Unit][]machine.Command {
	return groupBy(p.Commands(), func(command machine.Command) *machine.Unit { return command.Unit })
})

// programsRun holds the name of every program that a unit runs.
var programsRun = share(func(p *pass) map[string][]machine.Command {
	return groupBy(p.Commands(), func(command machine.Command) string {
		name, _ := command.Name()
		return name
	})
})

func (p *pass) runsAny(programs ...string) bool {
	return slices.ContainsFunc(programs, func(name string) bool { return len(programsRun.of(p)[name]) > 0 })
}

// hasOwnView reports whether paths mean something else to the unit than to the node.
func (p *pass) hasOwnView(unit *machine.Unit) bool { return unitsWithOwnView.of(p)[unit] }

var unitsWithOwnView = share(func(p *pass) map[*machine.Unit]bool {
	own := map[*machine.Unit]bool{}
	for _, unit := range p.Written() {
		own[unit] = hasSetting(unit, "RootDirectory", "RootImage", "ExecSearchPath", "Bind", "Extension", "MountImages")
	}
	return own
})

// mayInstall reports whether a command may put a program in place: it names it, or unpacks or runs what we cannot see.
func (p *pass) mayInstall(name string) bool {
	return argumentNames.of(p)[name] || argumentNames.of(p)[""]
}

var argumentNames = share(func(p *pass) map[string]bool {
	names := map[string]bool{}
	for _, command := range p.Commands() {
		program, arguments := command.Name()
		file, byShell := command.ScriptFile()
		_, inline := command.InlineScript()
		if shell.IsShell(program) && !inline && (!byShell || file == "-") || program == "tar" || program == "unzip" {
			names[""] = true
		}
		if slices.Contains([]string{"curl", "wget", "install", "cp", "mv", "ln", "chmod"}, program) {
			for _, word := range slices.Concat(arguments, command.Outputs) {
				names[path.Base(word)] = true
			}
		}
	}
	return names
})

// mayChangeMode reports whether the node may give a path another mode than Ignition did.
func (p *pass) mayChangeMode(place string) bool {
	return p.mayBeReachedBy("chmod", place) || p.runsAny("setfacl")
}

// mayChangeOwner is mayChangeMode for the owner.
func (p *pass) mayChangeOwner(place string) bool { return p.mayBeReachedBy("chown", place) }

func (p *pass) mayBeReachedBy(program, place string) bool {
	reaches := func(command machine.Command) bool {
		name, arguments := command.Name()
		if name == "find" && !slices.Contains(arguments, program) {
			return false
		}
		// The first operand of chmod and chown is no path.
		first := slices.IndexFunc(arguments, func(word string) bool { return !strings.HasPrefix(word, "-") })
		if name != "find" {
			arguments = arguments[first+1:]
		}
		return slices.ContainsFunc(arguments, func(word string) bool {
			known, _, varies := strings.Cut(word, "$")
			if !path.IsAbs(known) {
				return varies || path.Base(word) == path.Base(place) || word == "." || strings.HasPrefix(word, "~")
			}
			return paths.Within(place, p.Resolve(path.Clean(known))) ||
				varies && strings.HasPrefix(place, p.Resolve(path.Dir(known)))
		})
	}
	run := programsRun.of(p)
	return slices.ContainsFunc(capped(slices.Concat(run[program], run["find"])), reaches) ||
		len(p.TmpfilesAt(place)) > 0
}

// enforcesSELinux reports whether the system does, and the config leaves it so.
func (p *pass) enforcesSELinux() bool {
	return p.System.EnforcesSELinux && p.EntryAt("/etc/selinux/config") == nil && !p.Mentions("/etc/selinux/config") &&
		!p.runsAny("setenforce") && !slices.ContainsFunc(p.Config.KernelArguments, func(argument ignition.Text) bool {
		return strings.Contains(argument.Data, "selinux=0") || strings.Contains(argument.Data, "enforcing=0")
	})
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
