package variable

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// The keys under which a spec, an inventory or a node defines variables.
const (
	VarsKey    = "vars"
	SecretsKey = "secrets"
)

// Definition is a variable as it was written. The zero value is no definition, and IsNull.
type Definition struct {
	*yamldoc.Node
	Form Form
}

// Form says how a definition's node gives the value.
type Form uint8

// The forms.
const (
	// Template is a value from vars. Each ${…} in it is replaced.
	Template Form = iota
	// Literal is a value from the caller, such as one of --var-file. It is never evaluated.
	Literal
	// Secret is an entry of secrets, which says where to get the value.
	Secret
)

// Definitions are variables by name.
type Definitions map[string]Definition

// IsName reports whether a variable can have the name.
func IsName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(character rune) bool { return !isInName(character) })
}

func isInName(character rune) bool {
	isLetter := ('a' <= character && character <= 'z') || ('A' <= character && character <= 'Z')
	isDigit := '0' <= character && character <= '9'
	return isLetter || isDigit || strings.ContainsRune("_-.", character)
}

// DefinedIn returns the variables and secrets that one file, or one node of an inventory, defines.
func DefinedIn(holder *yamldoc.Node, findings *finding.List) Definitions {
	definitions := Definitions{}
	for _, pair := range entriesOf(holder.Pair(VarsKey), "a map of names to values", findings) {
		definitions[pair.Key.Value] = Definition{pair.Value, Template}
	}
	secrets := holder.Pair(SecretsKey)
	if !DeclaresSecrets(secrets.Value) {
		return definitions
	}
	for _, pair := range entriesOf(secrets, "a map of names to {env: NAME} or {file: PATH}", findings) {
		name := pair.Key.Value
		if other := definitions[name]; !other.IsNull() {
			findings.Add(finding.Conflict, pair.Key.Pos(), "%s is both a secret and a variable", pair.Key.Describe()).
				Also(other.Pos(), "the variable").Hint("remove it from vars")
		}
		checkSecret(pair, findings)
		definitions[name] = Definition{pair.Value, Secret}
	}
	return definitions
}

// entriesOf returns the entries of vars or secrets, and reports those whose key is no name.
func entriesOf(section yamldoc.Pair, wanted string, findings *finding.List) []yamldoc.Pair {
	if !section.Value.IsNull() && section.Value.Kind != yamldoc.Map {
		findings.Add(finding.InvalidValue, section.Value.Pos(), "%s must be %s", section.Key.Value, wanted)
	}
	for _, pair := range section.Value.Entries() {
		if !IsName(pair.Key.Value) {
			findings.Add(finding.InvalidValue, pair.Key.Pos(), "%s is not a variable name", pair.Key.Describe()).
				Hint("use letters, digits and _-.")
		}
	}
	return section.Value.Entries()
}

// IsSame reports whether two definitions say the same.
func (d Definition) IsSame(other Definition) bool {
	return d.Form == other.Form && isSameValue(d.Node, other.Node)
}

func isSameValue(a, b *yamldoc.Node) bool {
	if a.Kind != b.Kind || a.Text() != b.Text() {
		return false
	}
	if len(a.Pairs) != len(b.Pairs) || !slices.EqualFunc(a.Items, b.Items, isSameValue) {
		return false
	}
	values := make(map[string]*yamldoc.Node, len(b.Pairs))
	for _, pair := range b.Pairs {
		values[pair.Key.Value] = pair.Value
	}
	return !slices.ContainsFunc(a.Pairs, func(pair yamldoc.Pair) bool {
		other := values[pair.Key.Value]
		return other == nil || !isSameValue(pair.Value, other)
	})
}

// VarsSchema describes a map of variables.
func VarsSchema(description string) jsonschema.Schema {
	vars := jsonschema.MapOf(jsonschema.Schema{})
	vars.Description = description
	return vars
}
