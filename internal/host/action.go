package host

import (
	"fmt"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// action is a step that has been decided on, as data.
type action struct {
	Step
	// operations are done in order, up to the first that fails.
	operations []Operation
	// A vital action's failure ends the run. Any other's leaves the other items to be done, and shows in the checks.
	vital bool
	// then follows only a success.
	then []action
}

func note(format string, args ...any) action {
	return action{Step: Step{Text: fmt.Sprintf(format, args...), IsNote: true}}
}

func attempt(text string, operations ...Operation) action {
	return action{Step: Step{Text: text}, operations: operations}
}

func (a action) followedBy(more ...action) action {
	a.then = append(a.then, more...)
	return a
}

func run(command ...string) Run { return Run{Command: command} }

func systemctl(verb string, units ...systemd.UnitName) Run {
	command := emit.Command{"systemctl", verb, "--"}
	for _, unit := range units {
		command = append(command, string(unit))
	}
	return Run{Command: command}
}
