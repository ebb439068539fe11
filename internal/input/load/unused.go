package load

import (
	"maps"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Level is the kind of place that sets a variable. A higher one beats a lower one.
type Level uint8

// The levels.
const (
	InFile Level = iota
	InInventory
	InNode
	ByCaller
)

// Unused is a variable that is set, and that nothing in the config has used.
type Unused struct {
	Name  string
	Level Level
	// At is not known for one from the caller.
	At diag.Position
	// Meant is the used variable of which this one is likely a typo, if there is one.
	// It would have had this value, and has the default at DefaultAt instead.
	Meant     string
	DefaultAt diag.Position
}

// scope is one place that sets variables.
type scope struct {
	level       Level
	definitions Definitions
	// file is set at the level InFile.
	file *file
}

// Unused returns the unused variables of the places that are there to beat a default, once all values are put in.
func (f *Files) Unused() (unused []Unused) {
	used := f.Vars.Used()
	// Comparing each name with thousands of others would take quadratic time.
	const mostCompared = 1000
	if len(used) > mostCompared {
		used = nil
	}
	for _, place := range f.scopes() {
		for _, name := range slices.Sorted(maps.Keys(place.definitions)) {
			if f.Vars.IsUsed(name) {
				continue
			}
			found := Unused{Name: name, Level: place.level, At: place.definitions[name].Pos()}
			for _, meant := range used {
				if suggest.IsTypoOf(name, meant) && f.wouldBeat(place, name, meant) {
					found.Meant = meant
					found.DefaultAt = f.Vars.DefinedAt(meant)
					break
				}
			}
			unused = append(unused, found)
		}
	}
	return unused
}

// scopes returns the places whose variables can beat another's.
func (f *Files) scopes() []scope {
	callers := Definitions{}
	for name := range f.options.Vars {
		callers[name] = nil
	}
	for name := range f.options.Definitions {
		callers[name] = nil
	}
	scopes := []scope{{ByCaller, callers, nil}, {InNode, f.options.Node, nil}, {InInventory, f.options.Inventory, nil}}
	for _, definer := range f.order {
		if definer.included.Sign() > 0 || f.beatsAny(definer) {
			scopes = append(scopes, scope{InFile, definer.definitions, definer})
		}
	}
	return scopes
}

// wouldBeat reports whether a variable would have given another its value, had it had that name.
// A name that stands beside the other's default is no typo: whoever wrote the default knows both.
func (f *Files) wouldBeat(place scope, name, meant string) bool {
	settled := f.scopeOf(meant)
	if _, knowsBoth := settled.definitions[name]; knowsBoth {
		return false
	}
	if place.level == InFile && settled.level == InFile {
		return place.file.includes(settled.file) || f.beats(place.file, settled.file)
	}
	return place.level > settled.level
}

// scopeOf returns the place that gives a defined variable its value.
func (f *Files) scopeOf(name string) scope {
	_, isGiven := f.options.Vars[name]
	switch {
	case isGiven || !f.options.Definitions[name].IsNull():
		return scope{level: ByCaller}
	case !f.options.Node[name].IsNull():
		return scope{InNode, f.options.Node, nil}
	case !f.options.Inventory[name].IsNull():
		return scope{InInventory, f.options.Inventory, nil}
	}
	definer := f.byName[f.Vars.DefinedAt(name).File]
	return scope{InFile, definer.definitions, definer}
}

// Mentioned returns the name of each ${name} in the files, whether or not it is replaced.
func (f *Files) Mentioned() map[string]bool {
	mentioned := map[string]bool{}
	for _, doc := range f.Documents {
		for reference := range spec.References(doc.Text) {
			mentioned[reference.Name] = true
		}
	}
	return mentioned
}
