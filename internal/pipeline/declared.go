package pipeline

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// AddDeclaredSecretsTo adds to a set only the secrets that the spec declares, and what the config has computed from
// them. The run must not have failed.
func (r *Result) AddDeclaredSecretsTo(secrets *secret.Set) {
	if r.IsSpec() {
		r.run.addSecretsInUse(secrets)
	}
}

// addSecretsInUse adds the declared secrets, and each value and place that one went into.
func (r *run) addSecretsInUse(known *secret.Set) {
	secrets := r.files.Vars.Secrets()
	for _, value := range r.files.Vars.AllSecretValues() {
		known.Declare(value)
	}
	if len(secrets.Uses) == 0 {
		return
	}
	items := r.itemsOfInput()
	places := map[lineRange]*secret.Place{}
	for _, use := range secrets.Uses {
		switch {
		case use.IsStandIn:
			known.DeclareStandIn(use.Text)
		case use.Secrecy == expression.DeclaredSecret:
			known.DeclareComputed(use.Text)
			for _, item := range items.around(use.At) {
				if places[item] == nil {
					places[item] = new(secret.Place)
					known.AddPlace(places[item], item.file, item.first, item.last)
				}
				places[item].Add(use.Text)
			}
		}
	}
	for _, filled := range secrets.Filled {
		var holes []secret.Hole
		for _, hole := range filled.Holes {
			holes = append(holes, secret.Hole(hole))
			// In a unit, the value may have been escaped.
			if !hole.IsStandIn {
				known.DeclareComputed(filled.Text[hole.Start:hole.End])
			}
		}
		known.AddFilled(filled.Key, filled.Text, holes)
	}
}

// writtenSecrets returns the values of declared secrets that the caller gives or that stand in an input. It goes by
// the files alone, so it also finds a value that another beats, and works for a run that has failed early.
func (r *run) writtenSecrets() (written []*yamldoc.Node) {
	parents := r.mapsWithVariables()
	isDeclared := map[string]bool{}
	for _, parent := range parents {
		section := parent.Get(variable.SecretsKey)
		if !variable.DeclaresSecrets(section) {
			continue
		}
		written = append(written, mistakenValues(section)...)
		for _, pair := range section.Pairs {
			isDeclared[pair.Key.Value] = true
		}
	}
	for name := range isDeclared {
		if text, isGiven := r.Inputs.Vars[name]; isGiven {
			written = append(written, &yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.String, Value: text})
		}
		if value := r.Inputs.Values[name]; value != nil {
			written = append(written, value)
		}
	}
	for _, parent := range parents {
		for _, pair := range parent.Get(variable.VarsKey).Entries() {
			if isDeclared[pair.Key.Value] {
				written = append(written, pair.Value)
			}
		}
	}
	return written
}

// mapsWithVariables returns the maps that may have the keys vars and secrets.
func (r *run) mapsWithVariables() (parents []*yamldoc.Node) {
	for _, doc := range r.files.Documents {
		parents = append(parents, doc.Root)
	}
	if inventory := r.inventoryOfNode(); inventory != nil {
		parents = append(parents, inventory.Root)
		for _, node := range inventory.Root.Get("nodes").Entries() {
			parents = append(parents, node.Value)
		}
	}
	return parents
}

// mistakenValues returns what stands under the key secrets and may be a secret itself, rather than where to find one.
func mistakenValues(section *yamldoc.Node) (values []*yamldoc.Node) {
	if section.Kind != yamldoc.Map {
		return []*yamldoc.Node{section}
	}
	for _, declaration := range section.Pairs {
		if !variable.IsName(declaration.Key.Value) {
			values = append(values, declaration.Key)
		}
		if declaration.Value.Kind != yamldoc.Map {
			values = append(values, declaration.Value)
		}
		for _, source := range declaration.Value.Pairs {
			if !namesSource(source.Key.Value, source.Value.Text()) {
				values = append(values, source.Value)
			}
		}
	}
	return values
}

// environmentName matches the usual names of environment variables, such as TOKEN, token, TF_VAR_key2 or KEY_${node}.
var environmentName = lazyregexp.New(`^(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d{0,2}|TF_VAR_\w+|.*\$\{.*)$`)

// namesSource reports whether a key of a secret's declaration says where the secret is, as in env: TOKEN.
func namesSource(key, text string) bool {
	isFileName := key == "file" && text != "" && !strings.Contains(text, "\n")
	return isFileName || (key == "env" && environmentName.MatchString(text))
}
