package load

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Source is one input file or stream.
type Source struct {
	// Name is what findings call it. Includes are relative to it, and without a Reader it is the file to read.
	Name   string
	Reader io.Reader
	// At is where an inventory or an include names it, if one does.
	At *yamldoc.Node
}

// Beside returns the source for a file name that is written in s, and so is relative to the folder of s.
func (s Source) Beside(name spec.Located[string]) Source {
	return Source{Name: beside(s.Name, filepath.FromSlash(name.Value)), At: name.At}
}

// Read returns the source's contents. It stops one byte past yamldoc.MaxSize, so that an endless input is refused
// quickly. Its error does not name the file.
func (s Source) Read() (contents []byte, err error) {
	defer func() {
		if pathErr, hasPath := errors.AsType[*fs.PathError](err); hasPath {
			err = pathErr.Err
		}
	}()
	reader := s.Reader
	if reader == nil {
		opened, err := os.Open(s.Name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = opened.Close() }()
		reader = opened
	}
	return io.ReadAll(io.LimitReader(reader, yamldoc.MaxSize+1))
}

// Parse returns the source's document, which has no root if it cannot be read or parsed.
func (s Source) Parse(aliases yamldoc.AliasLimit, findings *finding.List) *yamldoc.Document {
	data, err := s.Read()
	if err == nil {
		return aliases.Parse(s.Name, data, findings)
	}
	s.reportUnreadable(err, findings)
	return &yamldoc.Document{Name: s.Name}
}

func (s Source) reportUnreadable(cause error, findings *finding.List) {
	var draft *finding.Draft
	if s.At == nil {
		draft = findings.Add(finding.Unreadable, finding.Position{File: s.Name}, "cannot read the file: %v", cause)
	} else {
		draft = findings.Add(finding.Unreadable, s.At.Pos(), "cannot read %s: %v", s.Name, cause).
			Hint("write the path relative to the folder of %s", s.At.Pos().File)
	}
	info, err := os.Stat(s.Name)
	isFolder := err == nil && info.IsDir()
	switch {
	case isFolder && s.At == nil:
		draft.Hint("name a file in this folder; build --out DIR renders several, as in %s, and -d names a folder of "+
			"local files", filepath.Join(s.Name, "*.yaml"))
	case isFolder:
		draft.Hint("list each file of the folder by its name")
	case s.At == nil && errors.Is(cause, fs.ErrNotExist):
		if similar, found := similarFile(s.Name); found {
			draft.Hint("did you mean %s?", similar)
		}
	}
}

// similarFile returns a file in the same folder whose name is one typo away, or only adds a suffix such as .yaml.
func similarFile(name string) (string, bool) {
	folder, base := filepath.Split(name)
	entries, _ := os.ReadDir(filepath.Dir(name))
	for _, entry := range entries {
		lacksSuffix := entry.Name() == base+".yaml" || entry.Name() == base+".yml" || entry.Name() == base+".bu"
		if lacksSuffix || suggest.OneTypoApart(base, entry.Name()) {
			return folder + entry.Name(), true
		}
	}
	return "", false
}
