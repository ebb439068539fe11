package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// StepCommands returns the commands that take a step.
func StepCommands(step plan.Step) []Command { return stepCommands(step, true) }

// step returns the commands for a unit.
func (e *emitter) step(step plan.Step) []Command {
	commands := stepCommands(step, e.plan.System.EnforcesSELinux && !e.earlier)
	for _, command := range commands {
		if step.MayFail {
			command[0] = "-" + command[0]
		}
	}
	return commands
}

func stepCommands(step plan.Step, sparesLabels bool) []Command {
	mkdir := func(directory string, flags ...string) Command {
		if !sparesLabels {
			return slices.Concat(Command{"/usr/bin/mkdir"}, flags, Command{directory})
		}
		// With -Z, mkdir also resets the label of a directory that exists.
		line := `test -d "$1" || mkdir ` + strings.Join(flags, " ") + ` "$1"`
		return Command{"/usr/bin/sh", "-c", line, "create", directory}
	}
	var commands []Command
	switch {
	case step.Create && step.Kind == paths.File:
		commands = append(commands, mkdir(paths.Parent(step.Path), "-pZ"),
			Command{"/usr/bin/sh", "-c", `test -e "$1" || touch "$1"`, "create", step.Path})
	case step.Create && step.Private:
		commands = append(commands, mkdir(step.Path, "-pZ", "-m", "0700"))
	case step.Create:
		commands = append(commands, mkdir(step.Path, "-pZ"))
	}
	if owner := ownerText(step.Owner.User.Value, step.Owner.Group.Value); owner != "" {
		commands = append(commands, Command{"/usr/bin/chown", owner, step.Path})
	}
	if step.Owner.Mode != nil {
		// With fewer than five digits, chmod keeps a directory's setgid bit.
		commands = append(commands, Command{"/usr/bin/chmod", fmt.Sprintf("0%s", step.Owner.Mode), step.Path})
	}
	return commands
}

// ownerText returns what chown takes, or "" if neither is named.
func ownerText(user, group string) string { return strings.TrimSuffix(user+":"+group, ":") }
