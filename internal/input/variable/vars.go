// Package variable gives each ${…} its value: that of a variable, of a secret or of an expression.
//
// [Vars] holds the variables of one config. A definition is resolved when it is first used, so one that nothing uses
// cannot fail. The texts of a spec ask for their values through [Vars.Expand], [Vars.Parts] and [Vars.Items].
package variable

import (
	"maps"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Sources are where the variables of one config come from.
type Sources struct {
	// Given are the caller's variables as literal text, such as those of --var. They beat the Definitions.
	Given map[string]string
	// Definitions has the one definition that counts for each variable.
	Definitions Definitions
	// SecretNames are listed under secrets somewhere. Such a variable is a secret whichever value wins.
	SecretNames map[string]bool
	// LooksSecret reports whether a value is probably a secret, by its variable's name or its key. It may be nil.
	LooksSecret func(name, value string) bool
	// ReadSecret returns the contents of a secret's file, whose name is relative to the file that declares it.
	ReadSecret func(declaredIn, name string) ([]byte, error)
	// Document returns the input file with that name, or nil. It may be nil, and serves only to find a fault's column.
	Document func(name string) *yamldoc.Document
}

// Vars holds the variables of one config.
type Vars struct {
	sources   Sources
	evaluator expression.Evaluator

	// values has each variable that has been resolved. It is nil for one whose fault has been reported.
	values map[string]*expression.Value
	// used marks the variables whose value was asked for.
	used map[string]bool
	// resolving lists the variables that are being resolved, the outermost first.
	resolving []string
	// dottedNames is keysByPrefix for the names of all variables. It is filled on first use.
	dottedNames map[string][]string
	// each has the value of the variable each in every copy of a repeated item.
	each map[*finding.Copy]*expression.Value
	// wholeValues keeps the value of each scalar that is one ${…}, as its shape is asked for before its text.
	wholeValues map[*yamldoc.Node]resolved
	// writtenAt has the place of each value that is written out, and not computed.
	writtenAt map[*expression.Value]finding.Position
	// bytesLeft is how much more the variables may expand to. It is negative once a limit has been reported.
	bytesLeft int

	origins origins
	secrets Secrets
	// secretValues are the texts of the declared secrets that were read or given.
	secretValues []string
}

// New returns the variables of a config.
func New(sources Sources) *Vars {
	return &Vars{
		sources:     sources,
		values:      map[string]*expression.Value{},
		used:        map[string]bool{},
		each:        map[*finding.Copy]*expression.Value{},
		wholeValues: map[*yamldoc.Node]resolved{},
		writtenAt:   map[*expression.Value]finding.Position{},
		bytesLeft:   yamldoc.MaxSize,
	}
}

// Scratch returns the same variables for a look that leaves no trace: nothing that is asked of it counts as a use.
func (v *Vars) Scratch() *Vars {
	scratch := New(v.sources)
	scratch.each = v.each
	return scratch
}

// IsEmpty reports whether there is no variable, not even the each of a repeated item.
func (v *Vars) IsEmpty() bool {
	return len(v.sources.Definitions)+len(v.sources.Given)+len(v.each) == 0
}

// Has reports whether a variable is defined.
func (v *Vars) Has(name string) bool {
	_, isGiven := v.sources.Given[name]
	return isGiven || !v.sources.Definitions[name].IsNull()
}

// isDefinedAsNull reports whether a variable is written without a value, as in "name:", and gets none elsewhere.
func (v *Vars) isDefinedAsNull(name string) bool {
	return v.sources.Definitions[name].Node != nil && !v.Has(name)
}

// Names returns the variables that are defined, sorted.
func (v *Vars) Names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(v.sources.Given)), maps.Keys(v.sources.Definitions))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !v.Has(name) })
}

// IsSecret reports whether a variable is listed under secrets.
func (v *Vars) IsSecret(name string) bool { return v.sources.SecretNames[name] }

// IsUsed reports whether a variable's value has been asked for.
func (v *Vars) IsUsed(name string) bool { return v.used[name] }

// Used returns the defined variables whose values have been asked for, sorted.
func (v *Vars) Used() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.used)), func(name string) bool { return !v.Has(name) })
}

// Definition returns a variable's value as it is written, or nil if the caller gave it as text.
func (v *Vars) Definition(name string) *yamldoc.Node {
	if _, isGiven := v.sources.Given[name]; isGiven {
		return nil
	}
	return v.sources.Definitions[name].Node
}

// DefinedAt returns the position of a variable's definition, or the zero position if the caller gave the value.
func (v *Vars) DefinedAt(name string) finding.Position {
	if at := v.Definition(name).Pos(); at.File != "" {
		return at
	}
	return finding.Position{}
}

// WrittenAt returns where a value stands in a file, or the zero position for one that is given or computed.
func (v *Vars) WrittenAt(value *expression.Value) finding.Position { return v.writtenAt[value] }

// NewCopy starts one copy of a repeated item. In each scalar whose position has the copy, each.key and each.value are
// the key and the value.
func (v *Vars) NewCopy(label string, forEach finding.Position, key, value *expression.Value) *finding.Copy {
	made := &finding.Copy{Label: label, ForEach: forEach, Entry: v.WrittenAt(value)}
	v.each[made] = &expression.Value{
		Kind: expression.Map, Keys: []string{"key", "value"}, Items: []*expression.Value{key, value},
	}
	return made
}

// IsPastLimit reports whether a limit on expansion has been passed. From then on, every ${…} fails without a finding.
func (v *Vars) IsPastLimit() bool { return v.bytesLeft < 0 }

// spend takes size from bytesLeft, and returns false if too little was left. Only the first failure is reported.
func (v *Vars) spend(size int, at finding.Position, findings *finding.List) bool {
	if v.bytesLeft >= 0 && v.bytesLeft < size {
		findings.Add(finding.LimitExceeded, at, "variables expand past the limit of %d MiB", yamldoc.MaxSize>>20)
	}
	v.bytesLeft = max(v.bytesLeft-size, -1)
	return v.bytesLeft >= 0
}

// spendOnItem spends what a value takes as an item of a list or a map, with all that it holds.
func (v *Vars) spendOnItem(item *expression.Value, at finding.Position, findings *finding.List) bool {
	// itemCost is about what an item takes in memory. It keeps the items fewer than the values that an input may have.
	const itemCost = 128
	if !v.spend(itemCost+len(item.Text), at, findings) {
		return false
	}
	for _, inner := range item.Items {
		if !v.spendOnItem(inner, at, findings) {
			return false
		}
	}
	return true
}
