// Package load reads the inputs and what they include, and settles what holds
// for all of them: the variables, and which file beats which.
package load

import (
	"math/big"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// MaxIncludeDepth is how many levels of include there may be.
const MaxIncludeDepth = 32

// maxRounds is enough for includes that have a variable in their name at every level.
const maxRounds = 2 * MaxIncludeDepth

// Options say how the sources are read.
type Options struct {
	// Vars and Definitions are the caller's. Vars beat Definitions, which beat every other variable.
	Vars        map[string]string
	Definitions Definitions
	// Inventory and Node are the variables of an inventory's top, and of one node. Node beats Inventory, which
	// beats every file.
	Inventory, Node Definitions
	// Listings name the files that come before the sources.
	Listings []Listing
	// Expand is the sources' default for the key, and not their includes'. With Override each beats those before it.
	Expand, Override bool
}

// Definitions are variables by name, as they were written.
type Definitions = map[string]*yamldoc.Node

// Listing is a key that names files, relative to the file that holds it.
type Listing struct {
	Holder *yamldoc.Node
	Key    string
}

// Files are the inputs of one config.
type Files struct {
	// Documents holds each file once, after those that it includes.
	Documents []*yamldoc.Document
	// Complete is false if a file could not be named, read or parsed.
	Complete bool
	Vars     *spec.Vars
	// HasOverrides is false where no file beats another.
	HasOverrides bool
	// Listed is how many files the options' Listings name.
	Listed int

	options Options
	// order holds the files as Documents does.
	order  []*file
	byName map[string]*file
}

type file struct {
	*parsed
	// index is its place in Documents, and source the number of the first source that leads to it.
	index, source int
	// included has the bit of each file's index that this one leads to.
	included big.Int
	isSource bool
}

func (f *file) includes(other *file) bool { return f.included.Bit(other.index) == 1 }

// ExpandSetting returns what holds for the variables in the Butane sections of the file with a name.
// Only the file's own key turns them off: the caller's default for it is on or unset.
func (f *Files) ExpandSetting(name string) yamldoc.Expand {
	switch named := f.byName[name]; {
	case named == nil:
		return yamldoc.ExpandUnset
	case named.expand == yamldoc.ExpandUnset && named.isSource && f.options.Expand:
		return yamldoc.ExpandOn
	default:
		return named.expand
	}
}

// IsSource reports whether the file with a name was given by the caller or an inventory, and not only included.
func (f *Files) IsSource(name string) bool { return f.byName[name] != nil && f.byName[name].isSource }

// Sets reports whether the file with a name has a variable under its vars, whether or not that value is beaten.
func (f *Files) Sets(name, variable string) bool {
	return f.byName[name] != nil && f.byName[name].definitions[variable] != nil
}

// Beats reports whether the file that holds one node overrides the file that holds the other.
// A file beats only files that come before it in Documents, and with them all that those beat.
func (f *Files) Beats(winner, beaten *yamldoc.Node) bool {
	return f.beats(f.byName[winner.Pos().File], f.byName[beaten.Pos().File])
}

// BeatsAny reports whether the file that holds a node overrides any other.
func (f *Files) BeatsAny(winner *yamldoc.Node) bool {
	holder := f.byName[winner.Pos().File]
	return holder != nil && f.beatsAny(holder)
}

// Includes is Beats for a file that includes the other, directly or not.
func (f *Files) Includes(outer, inner *yamldoc.Node) bool {
	return f.byName[outer.Pos().File].includes(f.byName[inner.Pos().File])
}

func (f *Files) beats(winner, beaten *file) bool {
	if winner == nil || beaten == nil {
		return false
	}
	return (winner.overrides && winner.includes(beaten)) || (f.options.Override && beaten.source < winner.source)
}

func (f *Files) beatsAny(winner *file) bool {
	return (winner.overrides && winner.included.Sign() > 0) || (f.options.Override && winner.source > 0)
}

// Load reads the sources.
//
// A file's name may hold variables, and any file may set those. So the files are walked in rounds. The first
// knows only the variables from outside the files, and passes over the names that need others. Each further round
// has the variables that the round before it settled. The round whose own variables give the names that it used is
// the result, and only its findings count. Each file is read once.
func Load(sources []Source, options Options, cache *Cache, findings *finding.List) *Files {
	reader := &reader{cache: cache, known: map[sourceKey]*parsed{}}
	definitions := options.outerDefinitions()
	var earlier []string
	for {
		round := walkFiles(sources, options, reader, spec.NewVars(definitions, options.Vars))
		definitions = round.files.settleVariables(&round.findings)
		round.files.Vars = spec.NewVars(definitions, options.Vars)
		changed := round.changedName()
		switch choices := round.describeChoices(); {
		case changed == nil:
			findings.Append(&round.findings)
			return round.files
		case slices.Contains(earlier, choices):
			findings.Add(finding.IncludeCycle, changed.Pos(),
				"a variable chooses this file, and the chosen file changes that variable").
				Hint("set the variable only in files that it does not choose, or with --var")
		case len(earlier) == maxRounds:
			findings.Add(finding.LimitExceeded, changed.Pos(),
				"more than the limit of %d files each set a variable that chooses the next", maxRounds)
		default:
			earlier = append(earlier, choices)
			continue
		}
		round.files.Complete = false
		return round.files
	}
}

// choice is what a listing with variables named in one round.
type choice struct {
	Listing
	names []spec.Located[string]
}

// changedName returns the first listing that names other files with the settled variables than it did in the walk.
// It reports the faults of the names.
func (w *walk) changedName() *yamldoc.Node {
	for _, chosen := range w.choices {
		before := w.findings.Len()
		names := spec.FileNames(chosen.Holder, chosen.Key, w.files.Vars, &w.findings)
		if !slices.EqualFunc(names, chosen.names, func(a, b spec.Located[string]) bool { return a.Value == b.Value }) {
			return chosen.Holder.Get(chosen.Key)
		}
		if w.findings.Len() > before && chosen.Key != spec.IncludeKey {
			w.files.Complete = false
		}
	}
	return nil
}

// describeChoices returns a text that is equal for two rounds which chose the same files.
func (w *walk) describeChoices() string {
	var text strings.Builder
	for _, chosen := range w.choices {
		for _, name := range chosen.names {
			text.WriteString(name.Value + "\x00")
		}
		text.WriteString("\x00")
	}
	return text.String()
}
