// Package load reads the inputs and what they include, and settles what holds
// for all of them: the variables, and which file beats which.
package load

import (
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// MaxIncludeDepth is how many levels of include there may be.
const MaxIncludeDepth = 32

// Options say how the sources are read.
type Options struct {
	// Vars beat Definitions, which beat the variables of every file.
	Vars        map[string]string
	Definitions map[string]*yamldoc.Node
	// Expand is the sources' default for the key, and not their includes'. With Override each beats those before it.
	Expand, Override bool
}

// Files are the inputs of one config.
type Files struct {
	// Documents holds each file once, after those that it includes.
	Documents []*yamldoc.Document
	// Complete is false if a file could not be read or parsed.
	Complete bool
	Vars     *spec.Vars
	// HasOverrides is false where no file beats another.
	HasOverrides bool

	byName   map[string]*file
	override bool
}

// Expands reports whether variables are replaced in a document's Butane sections.
func (f *Files) Expands(doc *yamldoc.Document) bool { return f.byName[doc.Name].expands }

// Beats reports whether the file that holds one node overrides the file that holds the other.
func (f *Files) Beats(winner, beaten *yamldoc.Node) bool {
	return f.beats(f.byName[winner.Pos().File], f.byName[beaten.Pos().File])
}

// Includes is Beats for a file that includes the other, directly or not.
func (f *Files) Includes(outer, inner *yamldoc.Node) bool {
	return f.byName[outer.Pos().File].included[f.byName[inner.Pos().File]]
}

func (f *Files) beats(winner, beaten *file) bool {
	return winner != nil && beaten != nil && winner != beaten &&
		(winner.overrides && winner.included[beaten] || f.override && beaten.source < winner.source)
}

// Load reads the sources.
func Load(sources []Source, options Options, cache *Cache, findings *finding.List) *Files {
	files := &Files{Complete: true, byName: map[string]*file{}, override: options.Override}
	files.HasOverrides = options.Override && len(sources) > 1
	l := loader{Options: options, files: files, cache: cache, findings: findings, seen: map[string]*file{}}
	l.isAlone = len(sources) == 1 && cache == nil
	for i, source := range sources {
		l.source = i
		loaded := l.load(source, options.Definitions)
		loaded.expands = spec.Switch(loaded.doc.Root, spec.ExpandKey, options.Expand, findings)
	}
	files.Vars = spec.NewVars(l.settleVariables(), options.Vars)
	return files
}

type loader struct {
	Options
	files    *Files
	cache    *Cache
	findings *finding.List
	// seen holds the files by their real path, and order as Documents does.
	seen  map[string]*file
	order []*file
	// isAlone says that there is one file so far, whose real path nothing needs.
	isAlone bool
	// open are the files whose includes are being read, and source the index of the first of them.
	open   []*file
	source int
}

type file struct {
	doc         *yamldoc.Document
	definitions map[string]*yamldoc.Node
	// included holds every file that this one leads to.
	included           map[*file]bool
	source             int
	expands, overrides bool
}

// load reads a source. inherited are the variables of the files that include it.
func (l *loader) load(source Source, inherited map[string]*yamldoc.Node) *file {
	identity := ""
	if source.Reader == nil && !l.isAlone {
		identity = l.cache.realPath(source.Name)
		if known := l.seen[identity]; known != nil {
			l.checkCycle(known, source.At)
			return known
		}
	}
	doc := l.parse(source, identity)
	loaded := &file{
		doc: doc, included: map[*file]bool{}, source: l.source, definitions: spec.Definitions(doc.Root, l.findings),
		expands:   spec.Switch(doc.Root, spec.ExpandKey, false, l.findings),
		overrides: spec.Switch(doc.Root, spec.OverrideKey, false, l.findings),
	}
	l.seen[identity], l.files.byName[doc.Name] = loaded, loaded
	if doc.Root.Get(spec.IncludeKey) != nil {
		if l.isAlone && source.Reader == nil {
			l.seen[RealPath(source.Name)] = loaded
		}
		l.isAlone = false
		l.loadIncludes(loaded, source, inherited)
	}
	l.files.HasOverrides = l.files.HasOverrides || loaded.overrides && len(loaded.included) > 0
	l.files.Documents, l.order = append(l.files.Documents, doc), append(l.order, loaded)
	return loaded
}

func (l *loader) loadIncludes(loaded *file, source Source, inherited map[string]*yamldoc.Node) {
	visible := maps.Clone(loaded.definitions)
	maps.Copy(visible, inherited)
	l.open = append(l.open, loaded)
	for _, include := range spec.FileNames(loaded.doc.Root, spec.IncludeKey, spec.NewVars(visible, l.Vars),
		l.findings) {
		if len(l.open) > MaxIncludeDepth {
			l.findings.Add(finding.LimitExceeded, include.At.Pos(),
				"includes are nested deeper than the limit of %d levels", MaxIncludeDepth)
			l.files.Complete = false
			break
		}
		child := l.load(source.Beside(include), visible)
		loaded.included[child] = true
		maps.Copy(loaded.included, child.included)
	}
	l.open = l.open[:len(l.open)-1]
}

func (l *loader) checkCycle(target *file, at *yamldoc.Node) {
	if start := slices.Index(l.open, target); start >= 0 {
		var names []string
		for _, member := range l.open[start:] {
			names = append(names, member.doc.Name)
		}
		l.findings.Add(finding.IncludeCycle, at.Pos(), "the includes form a cycle: %s -> %s",
			strings.Join(names, " -> "), target.doc.Name).
			Hint("move what the files share into one that includes neither")
	}
}

func (l *loader) parse(source Source, realPath string) *yamldoc.Document {
	doc := l.cache.parse(source, realPath, l.findings)
	switch {
	case doc.Root == nil:
	case doc.Root.IsNull() && source.At == nil:
		// An empty input is more often a failed pipe than a wish for an empty node.
		l.findings.Add(finding.Syntax, diag.Position{File: source.Name}, "the input holds no config").
			Hint("write {} for a config that does nothing")
		doc = &yamldoc.Document{Name: doc.Name, Text: doc.Text}
	case !doc.Root.IsNull() && doc.Root.Kind != yamldoc.Map:
		l.findings.Add(finding.InvalidValue, doc.Root.Pos(), "the file is %s, but a spec is a map of keys",
			doc.Root.Describe()).
			Hint("put a list of mounts under the key bind_mounts")
		doc = &yamldoc.Document{Name: doc.Name, Text: doc.Text}
	}
	l.files.Complete = l.files.Complete && doc.Root != nil
	return doc
}

// settleVariables lets a file override those that it includes or beats. Any other two definitions must agree.
func (l *loader) settleVariables() map[string]*yamldoc.Node {
	definers := map[string][]*file{}
	for _, f := range l.order {
		for name := range f.definitions {
			definers[name] = append(definers[name], f)
		}
	}
	settled := map[string]*yamldoc.Node{}
	maps.Copy(settled, l.Definitions)
	for _, name := range slices.Sorted(maps.Keys(definers)) {
		if _, given := l.Vars[name]; given || !l.Definitions[name].IsNull() {
			continue
		}
		overridden := l.overridden(definers[name])
		for _, f := range definers[name] {
			switch first, definition := settled[name], f.definitions[name]; {
			case overridden[f]:
			case first.IsNull():
				settled[name] = definition
			case !definition.IsNull() && !isSame(first, definition):
				l.findings.Add(finding.Conflict, definition.Pos(), "variable %q is %s here and %s in another file",
					name, definition.Describe(), first.Describe()).
					Also(first.Pos(), "the other value").Hint("set it in a file that includes both, or with --var")
			}
		}
	}
	return settled
}

// overridden returns those of a variable's definers that another one includes or beats.
func (l *loader) overridden(definers []*file) map[*file]bool {
	overridden, last := map[*file]bool{}, 0
	for _, outer := range definers {
		last = max(last, outer.source)
		// Either may be many, so the fewer are gone through.
		candidates := slices.Values(definers)
		if len(outer.included) < len(definers) {
			candidates = maps.Keys(outer.included)
		}
		for inner := range candidates {
			if outer.included[inner] && (!inner.included[outer] || l.files.beats(outer, inner)) {
				overridden[inner] = true
			}
		}
	}
	for _, f := range definers {
		overridden[f] = overridden[f] || l.files.override && f.source < last
	}
	return overridden
}

func isSame(a, b *yamldoc.Node) bool {
	return a.Text() == b.Text() && slices.EqualFunc(a.Items, b.Items, isSame)
}
