package emit

import (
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
	return script, prepareCall{step}.arguments(), err
}

// step returns the commands for a unit. The script, which counts against the size of user
// data, is spared where there is no owner to give away and no user to place a link.
func (e *emitter) step(step plan.Step) []Command {
	commands := []Command{prepareCall{step}.command()}
	if !step.Exposed && step.Owner.IsZero() {
		commands = createCommands(step, e.plan.System.EnforcesSELinux)
	}
	for _, command := range commands {
		if step.MayFail {
			command[0] = "-" + command[0]
		}
	}
	return commands
}

// createCommands create the path of a step without the script.
func createCommands(step plan.Step, sparesLabels bool) []Command {
	mkdir := func(directory string, flags ...string) Command {
		if !sparesLabels {
			return slices.Concat(Command{"/usr/bin/mkdir"}, flags, Command{directory})
		}
		// With -Z, mkdir also resets the label of a directory that exists.
		line := `test -d "$1" || mkdir ` + strings.Join(flags, " ") + ` "$1"`
		return Command{"/usr/bin/sh", "-c", line, "create", directory}
	}
	switch {
	case !step.Create:
		return nil
	case step.Kind == paths.File:
		touch := Command{"/usr/bin/sh", "-c", `test -e "$1" || touch "$1"`, "create", step.Path}
		return []Command{mkdir(paths.Parent(step.Path), "-pZ"), touch}
	case step.Private:
		return []Command{mkdir(step.Path, "-pZ", "-m", "0700")}
	}
	return []Command{mkdir(step.Path, "-pZ")}
}

// OwnerStepOf reads back the owner or mode that a command of a generated service sets, if it sets one.
func OwnerStepOf(command Command) (step plan.Step, found bool) {
	call, matches := parsePrepareCall(command)
	return call.step, matches && !call.step.Owner.IsZero()
}

// ownerText returns what chown takes, or "" if neither is named.
func ownerText(user, group string) string { return strings.TrimSuffix(user+":"+group, ":") }

// chmodText has five digits: with fewer, chmod keeps a directory's setgid bit.
func chmodText(mode spec.Mode) string { return fmt.Sprintf("0%s", mode) }
