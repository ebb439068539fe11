package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// MayChangeMode reports whether the node may give a path another mode than Ignition did.
func MayChangeMode(p *check.Pass, place string) bool {
	return mayBeReachedBy(p, "chmod", place) || RunsAny(p, "setfacl")
}

// MayChangeOwner reports whether the node may give a path another owner than Ignition did.
func MayChangeOwner(p *check.Pass, place string) bool { return mayBeReachedBy(p, "chown", place) }

func mayBeReachedBy(p *check.Pass, program, place string) bool {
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
	run := CommandsByProgram.Of(p)
	return slices.ContainsFunc(Capped(slices.Concat(run[program], run["find"])), reaches) ||
		len(p.TmpfilesAt(place)) > 0
}
