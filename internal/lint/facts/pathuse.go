package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// UsedPaths holds each resolved path on the node that a command or a unit's setting names.
var UsedPaths = &check.Analysis[map[string]bool]{
	Compute: func(p *check.Pass) map[string]bool {
		used := map[string]bool{}
		note := func(text string) {
			for word := range strings.FieldsFuncSeq(text, separatesPaths) {
				// systemd has prefixes for commands and for optional files.
				if word = strings.TrimLeft(word, "-!|@"); paths.IsPlausible(word) {
					literal, _, _ := strings.Cut(word, "$")
					used[p.Resolve(path.Clean(literal))] = true
				}
			}
		}
		for _, command := range p.Commands() {
			// The commands of an inline script follow on their own.
			if _, isInline := command.InlineScript(); !isInline {
				for _, word := range slices.Concat(command.Words, command.Outputs) {
					note(withoutVolumeTarget(word))
				}
			}
		}
		for _, unit := range p.Written() {
			for _, setting := range unit.Settings {
				if setting.Section != "Unit" && !strings.HasPrefix(setting.Key, "Exec") {
					source, _, _ := strings.Cut(setting.Value, ":")
					note(source)
				}
			}
		}
		return used
	},
}

func separatesPaths(r rune) bool { return strings.ContainsRune(" =:,\"'", r) }

// withoutVolumeTarget returns SOURCE for SOURCE:/TARGET, since the target is a path in a container.
func withoutVolumeTarget(word string) string {
	source, target, _ := strings.Cut(word, ":")
	if isURL := strings.HasPrefix(target, "//"); path.IsAbs(target) && !isURL {
		return source
	}
	return word
}

// Creations holds resolved paths that may be created on the running node.
type Creations struct {
	// Exactly has the paths themselves.
	Exactly map[string]bool
	// Above has each path and all directories above it.
	Above map[string]bool
}

// CreatedPaths holds the paths that a command or a unit's own settings may create.
var CreatedPaths = &check.Analysis[Creations]{
	Compute: func(p *check.Pass) (created Creations) {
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
			// A shell does not create its script, nor Podman the sources of its volumes.
			_, runsScript := command.ScriptFile()
			if runsScript || (program == "podman" && slices.Contains(arguments, "run")) {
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
