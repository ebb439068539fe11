package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// UsedPaths holds each resolved path that a command or a unit's setting names.
var UsedPaths = &check.Analysis[map[string]bool]{
	Compute: func(p *check.Pass) map[string]bool {
		used := map[string]bool{}
		note := func(text string) {
			for word := range strings.FieldsFuncSeq(text, func(r rune) bool {
				return strings.ContainsRune(" =:,\"'", r)
			}) {
				if word = strings.TrimLeft(word, "-!|@"); paths.IsPlausible(word) {
					word, _, _ = strings.Cut(word, "$")
					used[p.Resolve(path.Clean(word))] = true
				}
			}
		}
		for _, command := range p.Commands() {
			if _, inline := command.InlineScript(); !inline {
				for _, word := range slices.Concat(command.Words, command.Outputs) {
					// The second half of a volume is a path in the container.
					if source, target, _ := strings.Cut(word, ":"); path.IsAbs(target) &&
						!strings.HasPrefix(target, "//") {
						word = source
					}
					note(word)
				}
			}
		}
		for _, unit := range p.Written() {
			for _, setting := range unit.Settings {
				if source, _, _ := strings.Cut(setting.Value, ":"); setting.Section != "Unit" &&
					!strings.HasPrefix(setting.Key, "Exec") {
					note(source)
				}
			}
		}
		return used
	},
}

// creations holds resolved paths that may be created on the running node.
type creations struct {
	// Exactly has the paths themselves.
	Exactly map[string]bool
	// Above has each path and all directories above it.
	Above map[string]bool
}

// CreatedPaths holds the paths that a command or a unit's own settings may create.
var CreatedPaths = &check.Analysis[creations]{
	Compute: func(p *check.Pass) (created creations) {
		created.Exactly = map[string]bool{}
		created.Above = map[string]bool{}
		note := func(word string) {
			if word, _, _ = strings.Cut(word, "$"); paths.IsPlausible(word) {
				place := p.Resolve(path.Clean(word))
				created.Exactly[place] = true
				for ancestor := range paths.Upward(place) {
					created.Above[ancestor] = true
				}
			}
		}
		for _, command := range p.Commands() {
			program, arguments := command.Name()
			if _, runsFile := command.ScriptFile(); runsFile ||
				(program == "podman" && slices.Contains(arguments, "run")) {
				arguments = nil
			}
			for _, word := range slices.Concat(arguments, command.Outputs) {
				note(word[strings.LastIndex(word, "=")+1:])
			}
		}
		for _, unit := range p.Written() {
			for _, directory := range unit.Directories() {
				note(directory)
			}
		}
		return created
	},
}

// IsNamedInConfig reports whether a unit, a command or a file names a resolved path, and so may have a use for it.
func IsNamedInConfig(p *check.Pass, place string) bool {
	return UsedPaths.Of(p)[place] || p.MentionsInFile(place)
}
