package emit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// StepScript returns the script and the arguments with which the units take a step.
func StepScript(step plan.Step) (script string, arguments []string, err error) {
	script, err = render(pathsTemplate, nil)
	return script, stepArguments(step), err
}

// step returns the commands for a unit. The script, which counts against the size of user
// data, is spared where there is no owner to give away and no user to place a link.
func (e *emitter) step(step plan.Step) []Command {
	commands := []Command{append(Command{bash, pathsScript}, stepArguments(step)...)}
	if !step.Exposed && (e.earlier || step.Owner.IsZero()) {
		commands = plainCommands(step, e.plan.System.EnforcesSELinux && !e.earlier)
	}
	for _, command := range commands {
		if step.MayFail {
			command[0] = "-" + command[0]
		}
	}
	return commands
}

func stepArguments(step plan.Step) []string {
	kind := string(step.Kind)
	if !step.Create {
		kind = "existing"
	} else if step.Private {
		kind = "home"
	}
	arguments := []string{"prepare", step.Path, kind}
	if !step.Owner.IsZero() {
		arguments = append(arguments, ownerText(step.Owner.User.Value, step.Owner.Group.Value))
	}
	if step.Owner.Mode != nil {
		arguments = append(arguments, chmodText(*step.Owner.Mode))
	}
	return arguments
}

func plainCommands(step plan.Step, sparesLabels bool) []Command {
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
		commands = append(commands, Command{"/usr/bin/chmod", chmodText(*step.Owner.Mode), step.Path})
	}
	return commands
}

// OwnerStepOf reads back the owner or mode that a command of a generated service sets, if it sets one.
func OwnerStepOf(command Command) (step plan.Step, found bool) {
	var owner, mode string
	switch words := append(slices.Clone(command), "", "", "", "", "", ""); {
	case words[1] == pathsScript && words[2] == "prepare":
		step.Path, owner, mode = words[3], words[5], words[6]
	case words[0] == "/usr/bin/chown":
		step.Path, owner = words[2], words[1]
	case words[0] == "/usr/bin/chmod":
		step.Path, mode = words[2], words[1]
	}
	step.Owner.User.Value, step.Owner.Group.Value, _ = strings.Cut(owner, ":")
	step.Owner.Mode = parseMode(mode)
	return step, cmp.Or(owner, mode) != ""
}

// ownerText returns what chown takes, or "" if neither is named.
func ownerText(user, group string) string { return strings.TrimSuffix(user+":"+group, ":") }

// chmodText has five digits: with fewer, chmod keeps a directory's setgid bit.
func chmodText(mode spec.Mode) string { return fmt.Sprintf("0%s", mode) }
