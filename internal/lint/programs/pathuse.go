package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// mayAppear reports whether a resolved path exists, or something that we know of may create it.
func mayAppear(p *check.Pass, place string) bool {
	_, isShipped := p.System.FilesBeforeIgnition[place]
	if isShipped || p.KindAt(place) != "" || p.EntryAt(place) != nil || p.InImage(place) {
		return true
	}
	access := p.System.Access(place)
	isFilledAtBoot := access == distro.Volatile || access == distro.Kernel
	created := facts.CreatedPaths.Of(p)
	if isFilledAtBoot || created.Above[place] || len(p.TmpfilesAt(place)) > 0 {
		return true
	}
	for ancestor := range paths.Upward(paths.Parent(place)) {
		// A command may copy anything into a directory that it names, other than one like /etc or /var/lib.
		if created.Exactly[ancestor] && !slices.Contains(p.System.Directories, ancestor) {
			return true
		}
	}
	return p.MentionsInFile(place)
}

// unusedFileIndex holds the config's files to which nothing refers. Its values are positions in Machine.Entries.
type unusedFileIndex struct {
	// firstByName has the first file of each name.
	firstByName map[string]int
	// firstProgramByName has the first file of each name that is executable or lies in a directory such as bin.
	firstProgramByName map[string]int
	// byPath has each file under the path that the config gives it.
	byPath map[string]int
}

var unusedFiles = &check.Analysis[unusedFileIndex]{
	Requires: []check.Requirement{facts.UsedPaths},
	Compute: func(p *check.Pass) unusedFileIndex {
		index := unusedFileIndex{map[string]int{}, map[string]int{}, map[string]int{}}
		for i, entry := range slices.Backward(p.Entries) {
			if !isUnusedFile(p, entry) {
				continue
			}
			name := path.Base(entry.Place)
			index.firstByName[name] = i
			index.byPath[entry.Path] = i
			if facts.ModeOf(entry.Entry)&0o111 != 0 || isInBin(entry.Place) {
				index.firstProgramByName[name] = i
			}
		}
		return index
	},
}

// isUnusedFile reports whether an entry is a hand-written file that neither the config nor the system seems to read.
func isUnusedFile(p *check.Pass, entry machine.Entry) bool {
	if entry.Generated || entry.Kind != paths.File {
		return false
	}
	used := facts.UsedPaths.Of(p)
	for ancestor := range paths.Upward(entry.Place) {
		if used[ancestor] && !slices.Contains(p.System.Directories, ancestor) {
			return false
		}
	}
	_, isShipped := p.System.FilesBeforeIgnition[entry.Place]
	isDropin := strings.HasSuffix(paths.Parent(entry.Place), ".d")
	isReadBySystem := isShipped || isDropin || paths.Below(entry.Place, machine.LingerDirectory)
	return !isReadBySystem && !p.MentionsInFile(entry.Place)
}

func isInBin(place string) bool { return strings.HasSuffix(paths.Parent(place), "bin") }

// unnamedPlaces is an index of the resolved paths of the hand-written entries that no unit names.
var unnamedPlaces = &check.Analysis[*suggest.Index]{
	Requires: []check.Requirement{facts.UsedPaths},
	Compute: func(p *check.Pass) *suggest.Index {
		used := facts.UsedPaths.Of(p)
		var places []string
		for _, entry := range p.Entries {
			if !entry.Generated && !used[entry.Place] {
				places = append(places, entry.Place)
			}
		}
		return suggest.NewIndex(places)
	},
}

// writtenElsewhere returns the entry of the config that was surely meant to be at a resolved path, or nil.
// For the source of a volume, inContainer is the volume's path in the container. The entry is the first of these:
//
//  1. An unused file at the path in the container, where the host's path was needed.
//  2. An unused file of the same name in another directory, also with .sh added or dropped.
//  3. An entry that no unit names, and whose path is one typo away.
func writtenElsewhere(p *check.Pass, place, inContainer string) *ignition.Entry {
	unused := unusedFiles.Of(p)
	name := path.Base(place)
	byName := unused.firstByName
	if isInBin(place) && path.Ext(name) != ".sh" {
		// A file in /etc that is named like a program holds the program's settings.
		byName = unused.firstProgramByName
	}
	if i, found := unused.byPath[inContainer]; found {
		if namesake, found := byName[name]; found && name == path.Base(inContainer) {
			i = min(i, namesake)
		}
		return p.Entries[i].Entry
	}
	for _, similar := range []string{name, name + ".sh", strings.TrimSuffix(name, ".sh")} {
		isOnlyContainersName := similar != name && similar == path.Base(inContainer)
		if i, found := byName[similar]; found && !isOnlyContainersName {
			return p.Entries[i].Entry
		}
	}
	if meant, isTypo := unnamedPlaces.Of(p).Typo(place); isTypo {
		return p.EntryAt(meant)
	}
	return nil
}
