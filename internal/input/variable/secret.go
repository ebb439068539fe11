package variable

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// The keys of one secret.
const (
	envKey  = "env"
	fileKey = "file"
)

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
	isKnownKey := source.Key.Value == envKey || source.Key.Value == fileKey
	return source, isKnownKey && source.Value.Text() != ""
}

// checkSecret reports a declaration that is not well-formed. It quotes nothing, as the value may stand there.
func checkSecret(secret yamldoc.Pair, findings *finding.List) {
	if _, isWellFormed := sourceOf(secret.Value); !isWellFormed {
		findings.Add(finding.InvalidValue, secret.Key.Pos(), "secret %s must have one key, env or file",
			secret.Key.Describe()).
			Hint("write {env: NAME} or {file: PATH}; the value itself does not belong in a spec")
	}
}

// SecretFiles yields two names for each secret that is in a file: the file that declares the secret, and the secret's
// own file. It reads neither.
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

// unset records that a secret has no value, and returns the Unknown that takes its place.
func (v *Vars) unset(name, cause string) *expression.Value {
	at := v.sources.Definitions[name].Pos()
	v.secrets.Unset = append(v.secrets.Unset, UnsetSecret{Name: name, At: at, Cause: cause})
	return &expression.Value{Kind: expression.Unknown}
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
