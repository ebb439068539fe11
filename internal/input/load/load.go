// Package load reads the inputs and what they include, and settles what holds
// for all of them: the target and the variables.
package load

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// MaxIncludeDepth is how many levels of include there may be.
const MaxIncludeDepth = 32

// Source is an input.
type Source struct {
	// Name is what findings call it. Includes are relative to it, and without a Reader it is the file to read.
	Name   string
	Reader io.Reader
}

// Files are the inputs of one config.
type Files struct {
	// Documents holds each file once, after those that it includes.
	Documents []*yamldoc.Document
	// Complete is false if a file could not be read or parsed.
	Complete bool
	Vars     *spec.Vars
}

// Roots returns the top-level map of each document that has one.
func (f *Files) Roots() []*yamldoc.Node {
	var roots []*yamldoc.Node
	for _, doc := range f.Documents {
		if !doc.Root.IsNull() {
			roots = append(roots, doc.Root)
		}
	}
	return roots
}

// Load reads the sources. The given variables beat those of every file.
func Load(sources []Source, given map[string]string, findings *finding.List) *Files {
	l := loader{files: &Files{Complete: true}, given: given, findings: findings, seen: map[string]*file{}}
	for _, source := range sources {
		l.load(source, nil, nil)
	}
	l.files.Vars = spec.NewVars(l.settleVariables(), given)
	return l.files
}

type loader struct {
	files    *Files
	given    map[string]string
	findings *finding.List
	// seen holds the files by their real path, and order as Documents does.
	seen  map[string]*file
	order []*file
	// open are the files whose includes are being read.
	open []*file
}

type file struct {
	name        string
	definitions map[string]*yamldoc.Node
	// included holds every file that this one leads to.
	included map[*file]bool
}

// load reads a source, which the include item at names if it is not nil.
// inherited are the variables of the files that include it.
func (l *loader) load(source Source, at *yamldoc.Node, inherited map[string]*yamldoc.Node) *file {
	identity := ""
	if source.Reader == nil {
		identity = RealPath(source.Name)
		if known := l.seen[identity]; known != nil {
			l.checkCycle(known, at)
			return known
		}
	}
	loaded := &file{name: source.Name, included: map[*file]bool{}}
	l.seen[identity] = loaded
	doc := l.parse(source, at)
	loaded.definitions = spec.Definitions(doc.Root, l.findings)

	visible := maps.Clone(loaded.definitions)
	maps.Copy(visible, inherited)
	l.open = append(l.open, loaded)
	for _, include := range spec.Includes(doc.Root, spec.NewVars(visible, l.given), l.findings) {
		if len(l.open) > MaxIncludeDepth {
			l.findings.Add(finding.LimitExceeded, include.At.Pos(),
				"includes are nested deeper than the limit of %d levels", MaxIncludeDepth)
			l.files.Complete = false
			break
		}
		child := l.load(source.Beside(include.Value), include.At, visible)
		loaded.included[child] = true
		maps.Copy(loaded.included, child.included)
	}
	l.open = l.open[:len(l.open)-1]
	l.files.Documents, l.order = append(l.files.Documents, doc), append(l.order, loaded)
	return loaded
}

// Beside returns the file that the source means by a name.
func (s Source) Beside(name string) Source {
	if name = filepath.FromSlash(name); filepath.IsAbs(name) {
		return Source{Name: name}
	}
	return Source{Name: filepath.Join(filepath.Dir(s.Name), name)}
}

// RealPath returns a name that is the same for every way to spell a file.
func RealPath(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

func (l *loader) checkCycle(target *file, at *yamldoc.Node) {
	if start := slices.Index(l.open, target); start >= 0 {
		var names []string
		for _, member := range l.open[start:] {
			names = append(names, member.name)
		}
		l.findings.Add(finding.IncludeCycle, at.Pos(), "the includes form a cycle: %s -> %s",
			strings.Join(names, " -> "), target.name).
			Hint("move what the files share into one that includes neither")
	}
}

func (l *loader) parse(source Source, at *yamldoc.Node) *yamldoc.Document {
	whole := diag.Position{File: source.Name}
	data, err := source.Read()
	if err != nil {
		if at == nil {
			l.findings.Add(finding.Unreadable, whole, "cannot read the file: %v", err)
		} else {
			l.findings.Add(finding.Unreadable, at.Pos(), "cannot read %s: %v", source.Name, err).
				Hint("an include is relative to the file that names it")
		}
		l.files.Complete = false
		return &yamldoc.Document{Name: source.Name}
	}
	doc := yamldoc.Parse(source.Name, data, l.findings)
	switch {
	case doc.Root == nil:
	case doc.Root.IsNull() && at == nil:
		// An empty input is more often a failed pipe than a wish for an empty node.
		l.findings.Add(finding.Syntax, whole, "the input holds no config").
			Hint("write {} for a config that does nothing")
		doc.Root = nil
	case !doc.Root.IsNull() && doc.Root.Kind != yamldoc.Map:
		l.findings.Add(finding.InvalidValue, doc.Root.Pos(), "the file is %s, but a spec is a map of keys",
			doc.Root.Describe()).
			Hint("put a list of mounts under the key bind_mounts")
		doc.Root = nil
	}
	l.files.Complete = l.files.Complete && doc.Root != nil
	return doc
}

// Read stops one byte past the limit, so that an endless input is refused quickly. Its error does not name the file.
func (s Source) Read() (contents []byte, err error) {
	defer func() {
		if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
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
	var data bytes.Buffer
	_, err = data.ReadFrom(io.LimitReader(reader, yamldoc.MaxSize+1))
	return data.Bytes(), err
}

// settleVariables lets a file override those that it includes. Any other two definitions must agree.
func (l *loader) settleVariables() map[string]*yamldoc.Node {
	definers := map[string][]*file{}
	for _, f := range l.order {
		for name := range f.definitions {
			definers[name] = append(definers[name], f)
		}
	}
	settled := map[string]*yamldoc.Node{}
	for _, name := range slices.Sorted(maps.Keys(definers)) {
		if _, given := l.given[name]; given {
			continue
		}
		for _, f := range definers[name] {
			definition := f.definitions[name]
			overridden := slices.ContainsFunc(definers[name], func(other *file) bool {
				return other.included[f] && !f.included[other]
			})
			switch first := settled[name]; {
			case overridden:
			case first.IsNull():
				settled[name] = definition
			case !definition.IsNull() && first.Text() != definition.Text():
				l.findings.Add(finding.Conflict, definition.Pos(), "variable %q is %s here and %s in another file",
					name, definition.Describe(), first.Describe()).
					Also(first.Pos(), "the other value").Hint("set it in a file that includes both, or with --var")
			}
		}
	}
	return settled
}
