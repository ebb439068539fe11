package settings

import (
	"path"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// filesByDirectory holds the hand-written files by their resolved directory.
var filesByDirectory = &check.Analysis[map[string][]machine.Entry]{
	Compute: func(p *check.Pass) map[string][]machine.Entry {
		byDirectory := map[string][]machine.Entry{}
		for _, entry := range p.Entries {
			if entry.Kind == paths.File && !entry.Generated {
				byDirectory[paths.Parent(entry.Place)] = append(byDirectory[paths.Parent(entry.Place)], entry)
			}
		}
		return byDirectory
	},
}

// filesIn returns the hand-written files of a directory whose names end in a suffix. The file at the path main follows
// them, if the config has one.
func filesIn(p *check.Pass, directory, suffix, main string) (files []machine.Entry) {
	for _, entry := range filesByDirectory.Of(p)[directory] {
		if strings.HasSuffix(entry.Place, suffix) && !strings.HasPrefix(path.Base(entry.Place), ".") {
			files = append(files, entry)
		}
	}
	if entry := p.EntryAt(main); entry != nil && entry.Kind == paths.File {
		files = append(files, machine.Entry{Entry: entry, Place: main})
	}
	return files
}

// wholeText returns a file's text and true, unless part of the file is fetched, appended, or left as the system has it.
func wholeText(entry machine.Entry) (ignition.Text, bool) {
	if entry.Contents == nil || entry.Contents.URL != "" || len(entry.Appends) > 0 {
		return ignition.Text{}, false
	}
	return *entry.Contents, true
}

// wordList splits a text into words on first use.
func wordList(text string) func() []string {
	return sync.OnceValue(func() []string { return strings.Fields(text) })
}
