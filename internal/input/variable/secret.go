package variable

import (
	"fmt"
	"hash/fnv"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// The keys of one secret.
const (
	envKey  = "env"
	fileKey = "file"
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

// DeclaresSecrets reports whether the value of the key secrets is meant for fcos-prep. A Butane config may have that
// key only to hold YAML anchors.
func DeclaresSecrets(section *yamldoc.Node) bool {
	return section != nil && (!section.HasAnchor || NamesSourceOfSecret(section))
}

// NamesSourceOfSecret reports whether a map has an entry with the key env or file, as secrets has.
func NamesSourceOfSecret(section *yamldoc.Node) bool {
	return slices.ContainsFunc(section.Pairs, func(pair yamldoc.Pair) bool {
		return pair.Value.Get(envKey) != nil || pair.Value.Get(fileKey) != nil
	})
}

// SecretsSchema describes the key secrets.
func SecretsSchema(description string) jsonschema.Schema {
	text := func(description string) jsonschema.Schema {
		return jsonschema.Schema{Type: []jsonschema.Type{jsonschema.String}, Description: description}
	}
	one := jsonschema.Of(jsonschema.Object)
	one.Properties = map[string]jsonschema.Schema{
		envKey:  text("the environment variable that has the value"),
		fileKey: text("the file that has the value, relative to this one"),
	}
	secrets := jsonschema.MapOf(one)
	secrets.Description = description
	return secrets
}

// sourceOf returns the one key of a well-formed secret, which is env or file.
func sourceOf(declaration *yamldoc.Node) (source yamldoc.Pair, isWellFormed bool) {
	if len(declaration.Entries()) != 1 {
		return source, false
	}
	source = declaration.Pairs[0]
	return source, (source.Key.Value == envKey || source.Key.Value == fileKey) && source.Value.Text() != ""
}

// checkSecret reports a declaration that is not well-formed. It quotes nothing, as the value may stand there.
func checkSecret(secret yamldoc.Pair, findings *finding.List) {
	if _, isWellFormed := sourceOf(secret.Value); !isWellFormed {
		findings.Add(finding.InvalidValue, secret.Key.Pos(), "secret %s must have one key, env or file",
			secret.Key.Describe()).
			Hint("write {env: NAME} or {file: PATH}; the value itself does not belong in a spec")
	}
}

// SecretFiles yields each file that a secret is in, after the file that declares it. It reads none of them.
func (v *Vars) SecretFiles() iter.Seq2[string, string] {
	return func(yield func(declaredIn, name string) bool) {
		for _, secret := range slices.Sorted(maps.Keys(v.sources.SecretNames)) {
			definition := v.sources.Definitions[secret]
			source, isWellFormed := sourceOf(definition.Node)
			if definition.Form != Secret || !isWellFormed || source.Key.Value != fileKey {
				continue
			}
			name, ok := v.Scratch().Expand(source.Value, new(finding.List))
			if ok && !yield(definition.Pos().File, name) {
				return
			}
		}
	}
}

// fetchSecret returns the value that a declaration names, which is Unknown if there is none. It returns nil after
// a fault.
func (v *Vars) fetchSecret(name string, declaration *yamldoc.Node, findings *finding.List) *expression.Value {
	source, isWellFormed := sourceOf(declaration)
	if !isWellFormed {
		return nil
	}
	where, ok := v.Expand(source.Value, findings)
	if !ok {
		return nil
	}
	var text, origin string
	if source.Key.Value == envKey {
		origin = "the environment variable " + where
		var isSet bool
		if text, isSet = os.LookupEnv(where); !isSet {
			return v.unset(name, origin+" is not set")
		}
	} else {
		origin = "the file " + where
		contents, err := v.sources.ReadSecret(declaration.Pos().File, where)
		if err != nil {
			return v.unset(name, fmt.Sprintf("%s cannot be read: %v", origin, err))
		}
		text = withoutLineEndOfOneLine(string(contents))
	}
	switch {
	case len(text) > yamldoc.MaxSize:
		findings.Add(finding.LimitExceeded, source.Value.Pos(), "%s is larger than the limit of %d MiB", origin,
			yamldoc.MaxSize>>20)
		return nil
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		findings.Add(finding.InvalidValue, source.Value.Pos(), "%s is not UTF-8 text", origin).
			Hint(`keep a binary secret in base64, and put it in with source: "data:;base64,${%s}"`, name)
		return nil
	case strings.TrimSpace(text) == "":
		return v.unset(name, origin+" is empty")
	}
	return &expression.Value{Kind: expression.Text, IsUntyped: true, Text: text}
}

// withoutLineEndOfOneLine drops the line end that an editor or echo adds, and any blank lines after it. A text of
// several lines, such as a key in PEM form, stays as it is.
func withoutLineEndOfOneLine(text string) string {
	if line, rest, _ := strings.Cut(text, "\n"); strings.TrimSpace(rest) == "" {
		return strings.TrimRight(line, "\r")
	}
	return text
}

// asDeclaredSecret marks the value of a variable that is listed under secrets, wherever that value came from.
func (v *Vars) asDeclaredSecret(name string, value *expression.Value) *expression.Value {
	if value.Kind == expression.Text && strings.TrimSpace(value.Text) == "" {
		value = v.unset(name, "the value that it is given is empty")
	}
	return value.AsSecret(expression.DeclaredSecret).WithLeaves(func(leaf *expression.Value) *expression.Value {
		if leaf.Text != "" {
			v.secretValues = append(v.secretValues, leaf.Text)
		}
		return leaf
	})
}

func (v *Vars) unset(name, cause string) *expression.Value {
	at := v.sources.Definitions[name].Pos()
	v.secrets.Unset = append(v.secrets.Unset, UnsetSecret{Name: name, At: at, Cause: cause})
	return &expression.Value{Kind: expression.Unknown}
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

// AllSecretValues returns the texts of every declared secret that has a value, whether or not the config uses it.
// An older output may hold one that the config has since stopped using.
func (v *Vars) AllSecretValues() []string {
	if v == nil || len(v.sources.SecretNames) == 0 {
		return nil
	}
	scratch := v.Scratch()
	for _, name := range slices.Sorted(maps.Keys(v.sources.SecretNames)) {
		if v.Has(name) {
			scratch.Lookup(name, new(finding.List))
		}
	}
	return scratch.secretValues
}

// standIn returns the text for a value that is not known. The checks take it for a placeholder, and so do not judge
// it. Different expressions get different texts, because Ignition refuses an SSH key or a name that is repeated.
func standIn(source string, at finding.Position) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(source))
	differsByCopy := strings.Contains(source, eachName)
	for inside := at.Copy; inside != nil && differsByCopy; inside = inside.ForEach.Copy {
		_, _ = hash.Write([]byte(inside.Label))
	}
	return fmt.Sprintf("__SECRET_%08X__", hash.Sum32())
}

var standInPattern = lazyregexp.New(`(?i)__SECRET_[0-9A-F]{8}__`)

// FirstStandIn returns the first stand-in for an unset secret in a text, or "". A check may have changed its case.
func FirstStandIn(text string) string {
	if !strings.Contains(text, "__") {
		return ""
	}
	return standInPattern.FindString(text)
}

// EndsInStandIn reports whether the end of a text is the stand-in for an unset secret.
func EndsInStandIn(text string) bool {
	found := standInPattern.FindAllString(text, -1)
	return len(found) > 0 && strings.HasSuffix(text, found[len(found)-1])
}

// HasStandIn reports whether an expanded text depends on an unset secret.
func (v *Vars) HasStandIn(text string) bool {
	return len(v.secrets.Unset) > 0 && FirstStandIn(text) != ""
}
