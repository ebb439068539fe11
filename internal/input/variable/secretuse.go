package variable

import (
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
)

// Secrets is what a config has done with its secrets so far.
type Secrets struct {
	// Uses has each place where a secret, or a value computed from one, was put in.
	Uses []SecretUse
	// Unset are the declared secrets that were asked for and have no value.
	Unset []UnsetSecret
	// Filled are the values of Butane's sections that a declared secret went into.
	Filled []Filled
	// UncertainItems are the places where an unset secret stands for whole lines, a URL or a number. The checks cannot
	// judge the items there. An item in which it stands only for a word within a line is checked as usual.
	UncertainItems []finding.Position
	// LacksItems says that an item or a file is left out, because it depends on an unset secret.
	LacksItems bool
}

// Filled is the final text of a key, and where declared secrets stand in it.
type Filled struct {
	Key, Text string
	Holes     []Hole
}

// Hole is the range of bytes that a secret, or its stand-in, fills in a text.
type Hole struct {
	Start, End int
	IsStandIn  bool
}

// SecretUse is one place where a secret was put in.
type SecretUse struct {
	At      finding.Position
	Text    string
	Secrecy expression.Secrecy
	// IsStandIn says that the value depends on an unset secret, and that Text only stands in for it.
	IsStandIn bool
}

// UnsetSecret is a secret without a value.
type UnsetSecret struct {
	Name string
	// At is its declaration.
	At finding.Position
	// Cause is a clause such as "the environment variable TOKEN is not set".
	Cause string
}

// Secrets returns what the config has done with its secrets so far. v is nil for a config that was never loaded.
func (v *Vars) Secrets() Secrets {
	if v == nil {
		return Secrets{}
	}
	return v.secrets
}

// NoteFilled records a value that a declared secret went into.
func (v *Vars) NoteFilled(filled Filled) { v.secrets.Filled = append(v.secrets.Filled, filled) }

// NoteUncertainItem records a place for [Secrets.UncertainItems].
func (v *Vars) NoteUncertainItem(at finding.Position) {
	v.secrets.UncertainItems = append(v.secrets.UncertainItems, at)
}

// textToPutIn returns the text of a value that goes into the config, and notes the use if the value is a secret.
// source is the expression that gave the value.
func (v *Vars) textToPutIn(value *expression.Value, source string, at finding.Position) string {
	use := SecretUse{At: at, Text: value.Text, Secrecy: value.Secrecy}
	if value.Kind == expression.Unknown {
		use = SecretUse{At: at, Text: standIn(source, at), Secrecy: expression.DeclaredSecret, IsStandIn: true}
	}
	// A text that goes into another variable is noted when that variable is put in.
	if use.Secrecy != expression.Public && len(v.resolving) == 0 {
		v.secrets.Uses = append(v.secrets.Uses, use)
	}
	return use.Text
}

// NoteUnknown records that something is left out of the config, as it depends on an unset secret.
func (v *Vars) NoteUnknown(at finding.Position) {
	v.secrets.LacksItems = true
	v.secrets.Uses = append(v.secrets.Uses,
		SecretUse{At: at, Text: standIn("", at), Secrecy: expression.DeclaredSecret, IsStandIn: true})
}
