package lint

import (
	"iter"
	"path"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// fileLine is a line of a file, trimmed.
type fileLine struct {
	text string
	at   diag.Position
}

// linesOf yields the hand-written lines of a file, which may be nil, that are neither empty nor comments.
func linesOf(entry *ignition.Entry) iter.Seq[fileLine] { return readLines(entry, false) }

// joinedLinesOf is linesOf for a file in which a backslash continues a line.
func joinedLinesOf(entry *ignition.Entry) iter.Seq[fileLine] { return readLines(entry, true) }

func readLines(entry *ignition.Entry, joins bool) iter.Seq[fileLine] {
	return func(yield func(fileLine) bool) {
		if entry == nil {
			return
		}
		for _, text := range entry.Texts() {
			var joined strings.Builder
			number, start := 0, 0
			for line := range strings.Lines(text.Data + "\n") {
				if number++; joined.Len() == 0 {
					start = number
				}
				if line = strings.TrimSpace(line); joins && strings.HasSuffix(line, `\`) && line[0] != '#' {
					joined.WriteString(line[:len(line)-1] + " ")
					continue
				}
				line = strings.TrimSpace(joined.String() + line)
				joined.Reset()
				if line != "" && line[0] != '#' && !text.At.Generated &&
					!yield(fileLine{line, text.At.LinePos(start)}) {
					return
				}
			}
		}
	}
}

var filesByDirectory = share(func(p *pass) map[string][]machine.Entry {
	byDirectory := map[string][]machine.Entry{}
	for _, entry := range p.Entries {
		if entry.Kind == paths.File && !entry.Generated {
			byDirectory[paths.Parent(entry.Place)] = append(byDirectory[paths.Parent(entry.Place)], entry)
		}
	}
	return byDirectory
})

// filesIn returns the hand-written files of a directory whose names end in a suffix, and the one named main, if there
// is one.
func (p *pass) filesIn(directory, suffix, main string) (files []machine.Entry) {
	for _, entry := range filesByDirectory.of(p)[directory] {
		if strings.HasSuffix(entry.Place, suffix) && !strings.HasPrefix(path.Base(entry.Place), ".") {
			files = append(files, entry)
		}
	}
	if entry := p.EntryAt(main); entry != nil && entry.Kind == paths.File {
		files = append(files, machine.Entry{Entry: entry, Place: main})
	}
	return files
}

// wholeText returns the contents of a file, if they are all of it and we have them.
func wholeText(entry machine.Entry) (ignition.Text, bool) {
	if entry.Contents == nil || entry.Contents.URL != "" || len(entry.Appends) > 0 {
		return ignition.Text{}, false
	}
	return *entry.Contents, true
}
