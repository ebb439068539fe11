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
	_, shipped := p.System.FilesBeforeIgnition[place]
	access, created := p.System.Access(place), facts.CreatedPaths.Of(p)
	if shipped || p.KindAt(place) != "" || p.EntryAt(place) != nil || p.InImage(place) || created.Above[place] ||
		access == distro.Volatile || access == distro.Kernel || len(p.TmpfilesAt(place)) > 0 {
		return true
	}
	for ancestor := range paths.Upward(paths.Parent(place)) {
		// What is copied or cloned into a directory may be anything. That says little of /etc or /var/lib.
		if created.Exactly[ancestor] && !slices.Contains(p.System.Directories, ancestor) {
			return true
		}
	}
	return p.MentionsInFile(place)
}

// unusedFiles are the config's files to which nothing refers, by their name.
var unusedFiles = &check.Analysis[map[string][]machine.Entry]{
	Requires: []check.Requirement{facts.UsedPaths},
	Compute: func(p *check.Pass) map[string][]machine.Entry {
		used := facts.UsedPaths.Of(p)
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
		return facts.GroupBy(slices.DeleteFunc(slices.Clone(p.Entries), isUsed), func(entry machine.Entry) string {
			return path.Base(entry.Place)
		})
	},
}

// writtenElsewhere returns the file of the config that was surely meant to be at a place, or nil.
func writtenElsewhere(p *check.Pass, place, inContainer string) *ignition.Entry {
	unused, name := unusedFiles.Of(p), path.Base(place)
	for _, entry := range facts.Capped(slices.Concat(unused[path.Base(inContainer)], unused[name], unused[name+".sh"],
		unused[strings.TrimSuffix(name, ".sh")])) {
		// A program's namesake in /etc is its settings.
		isSettings := strings.HasSuffix(paths.Parent(place), "bin") && facts.ModeOf(entry.Entry)&0o111 == 0 &&
			!strings.HasSuffix(paths.Parent(entry.Place), "bin") && path.Ext(name) != ".sh"
		if entry.Path == inContainer || path.Base(entry.Place) != path.Base(inContainer) && !isSettings ||
			path.Base(entry.Place) == name && !isSettings {
			return entry.Entry
		}
	}
	for _, entry := range facts.Capped(p.Entries) {
		if suggest.OneSlipApart(entry.Place, place) && !facts.UsedPaths.Of(p)[entry.Place] && !entry.Generated {
			return entry.Entry
		}
	}
	return nil
}
