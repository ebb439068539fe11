package facts

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
)

// CommandsByUnit holds the commands that each unit runs, including the commands of its scripts.
var CommandsByUnit = &check.Analysis[map[*machine.Unit][]machine.Command]{
	Compute: func(p *check.Pass) map[*machine.Unit][]machine.Command {
		return GroupBy(p.Commands(), func(command machine.Command) *machine.Unit { return command.Unit })
	},
}

// CommandsByProgram holds the commands of all units by the name of their program.
var CommandsByProgram = &check.Analysis[map[string][]machine.Command]{
	Compute: func(p *check.Pass) map[string][]machine.Command {
		return GroupBy(p.Commands(), func(command machine.Command) string {
			name, _ := command.Name()
			return name
		})
	},
}

// RunsAny reports whether some unit runs one of the programs.
func RunsAny(p *check.Pass, programs ...string) bool {
	return slices.ContainsFunc(programs, func(name string) bool { return len(CommandsByProgram.Of(p)[name]) > 0 })
}

// IsShellWord reports whether a word is a keyword or builtin of the shell that no program stands in for.
func IsShellWord(program string) bool {
	return slices.Contains([]string{"cd", "export", "source", "exec", "eval", "set", "if", "for", "while", "until",
		"[[", "exit"}, program)
}
