package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// This file tells the checks which paths the config uses or creates on the running node.

// usedPaths holds each resolved path that a command or a unit's setting names.
var usedPaths = share(func(p *pass) map[string]bool {
	used := map[string]bool{}
	note := func(text string) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" =:,\"'", r) }) {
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
				if source, target, _ := strings.Cut(word, ":"); path.IsAbs(target) && !strings.HasPrefix(target, "//") {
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
})

// createdPaths are those that a command, tmpfiles.d or a unit's own settings may make, with all that is above them.
var createdPaths = share(func(p *pass) (created struct{ exactly, above map[string]bool }) {
	created.exactly, created.above = map[string]bool{}, map[string]bool{}
	note := func(word string) {
		if word, _, _ = strings.Cut(word, "$"); paths.IsPlausible(word) {
			place := p.Resolve(path.Clean(word))
			created.exactly[place] = true
			for ancestor := range paths.Upward(place) {
				created.above[ancestor] = true
			}
		}
	}
	for _, command := range p.Commands() {
		program, arguments := command.Name()
		if _, runsFile := command.ScriptFile(); runsFile || program == "podman" && slices.Contains(arguments, "run") {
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
})

// mayAppear reports whether a resolved path exists, or something that we know of may create it.
func (p *pass) mayAppear(place string) bool {
	_, shipped := p.System.FilesBeforeIgnition[place]
	access, created := p.System.Access(place), createdPaths.of(p)
	if shipped || p.KindAt(place) != "" || p.EntryAt(place) != nil || p.InImage(place) || created.above[place] ||
		access == distro.Volatile || access == distro.Kernel || len(p.TmpfilesAt(place)) > 0 {
		return true
	}
	for ancestor := range paths.Upward(paths.Parent(place)) {
		// What is copied or cloned into a directory may be anything. That says little of /etc or /var/lib.
		if created.exactly[ancestor] && !slices.Contains(p.System.Directories, ancestor) {
			return true
		}
	}
	return p.MentionsInFile(place)
}

// unusedFiles are the config's files to which nothing refers, by their name.
var unusedFiles = share(func(p *pass) map[string][]machine.Entry {
	used := usedPaths.of(p)
	isUsed := func(entry machine.Entry) bool {
		for ancestor := range paths.Upward(entry.Place) {
			if used[ancestor] && !slices.Contains(p.System.Directories, ancestor) {
				return true
			}
		}
		_, shipped := p.System.FilesBeforeIgnition[entry.Place]
		return shipped || entry.Generated || entry.Kind != paths.File || p.MentionsInFile(entry.Place) ||
			strings.HasSuffix(paths.Parent(entry.Place), ".d") || paths.Below(entry.Place, machine.LingerDirectory)
	}
	return groupBy(slices.DeleteFunc(slices.Clone(p.Entries), isUsed), func(entry machine.Entry) string {
		return path.Base(entry.Place)
	})
})

// writtenElsewhere returns the file of the config that was surely meant to be at a place, or nil.
func (p *pass) writtenElsewhere(place, inContainer string) *ignition.Entry {
	unused, name := unusedFiles.of(p), path.Base(place)
	for _, entry := range capped(slices.Concat(unused[path.Base(inContainer)], unused[name], unused[name+".sh"],
		unused[strings.TrimSuffix(name, ".sh")])) {
		// A program's namesake in /etc is its settings.
		isSettings := strings.HasSuffix(paths.Parent(place), "bin") && modeOf(entry.Entry)&0o111 == 0 &&
			!strings.HasSuffix(paths.Parent(entry.Place), "bin") && path.Ext(name) != ".sh"
		if entry.Path == inContainer || path.Base(entry.Place) != path.Base(inContainer) && !isSettings ||
			path.Base(entry.Place) == name && !isSettings {
			return entry.Entry
		}
	}
	for _, entry := range capped(p.Entries) {
		if suggest.OneSlipApart(entry.Place, place) && !usedPaths.of(p)[entry.Place] && !entry.Generated {
			return entry.Entry
		}
	}
	return nil
}
