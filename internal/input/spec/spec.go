// Package spec decodes the keys that fcos-prep adds to Butane into validated
// values with their positions. After it, a path is clean and absolute, a name
// is safe to write and a mode is in range.
//
// Each section has a file, such as mount.go, with a struct and the list of its keys.
// To add a key, start at the function key in key.go.
package spec

import (
	"slices"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Spec is what one or more files say under the keys that are not Butane's.
type Spec struct {
	Allow    []diag.Code
	Mounts   []Mount
	GPUs     []GPU
	Accounts Accounts
	Image    Image
}

// These keys are read before all others, because they decide which files there are and what their values mean.
const (
	IncludeKey  = "include"
	ExpandKey   = "expand"
	OverrideKey = "override"
)

// GeneratingKeys returns the top-level keys from which fcos-prep generates files, units or accounts.
func GeneratingKeys() []string { return []string{"bind_mounts", "gpus", "accounts"} }

// Keys returns the top-level keys that are never Butane's. [IsOurs] also knows expand, override and secrets,
// which a Butane config may have only to hold anchors.
func Keys() []string { return append(GeneratingKeys(), "image", "allow", IncludeKey, variable.VarsKey) }

// IsOurs reports whether a top-level entry is fcos-prep's and not Butane's.
// expand and override count only with a scalar value. With a map or a list, they merely hold YAML anchors.
func IsOurs(pair yamldoc.Pair) bool {
	switch pair.Key.Value {
	case ExpandKey, OverrideKey:
		return pair.Value.Kind == yamldoc.Scalar
	case variable.SecretsKey:
		return variable.DeclaresSecrets(pair.Value)
	}
	return slices.Contains(Keys(), pair.Key.Value)
}

// Switch returns the value of a switch, which is the key expand or override, or byDefault if the map does not set it.
func Switch(root *yamldoc.Node, key string, byDefault bool, findings *finding.List) bool {
	if node := root.Get(key); !node.IsNull() && node.Kind == yamldoc.Scalar {
		on, _ := boolValue().read(&decoder{vars: variable.New(variable.Sources{}), findings: findings}, key, node)
		return on
	}
	return byDefault
}

// ExpandSetting returns whether a map turns expand on, turns it off, or leaves it unset.
func ExpandSetting(holder *yamldoc.Node, findings *finding.List) yamldoc.Expand {
	if node := holder.Get(ExpandKey); node.IsNull() || node.Kind != yamldoc.Scalar {
		return yamldoc.ExpandUnset
	}
	if Switch(holder, ExpandKey, false, findings) {
		return yamldoc.ExpandOn
	}
	return yamldoc.ExpandOff
}

// Format decodes and describes fcos-prep's top-level sections.
type Format struct {
	sections keys[Spec]
}

// NewFormat returns the format in which allow accepts the codes of the catalogue. Most specs have no allow, so the
// catalogue is made only when it is needed.
func NewFormat(catalogue func() finding.Catalogue) Format {
	names := sync.OnceValue(func() []string { return catalogue().Names() })
	codes := oneOrMore(wordFrom[diag.Code](names, func(text string) string {
		return suggest.Hint(text, names(), "use the code in the brackets at the end of the finding")
	}))
	accounts := accountsKeys()
	image := imageKeys()
	gpu := gpuKeys().itemReader(func(g *GPU) **yamldoc.Node { return &g.At })
	return Format{keys[Spec]{
		key("allow", codes, concat, func(s *Spec) *[]diag.Code { return &s.Allow },
			"the codes of findings that you accept, which are then not shown"),
		key("bind_mounts", list(mountValue()), concat, func(s *Spec) *[]Mount { return &s.Mounts },
			"bind mounts, written as systemd mount units"),
		key("gpus", list(gpu), concat, func(s *Spec) *[]GPU { return &s.GPUs },
			"who may use the GPUs: the permissions of their device files"),
		key("accounts", accounts.reader(), accounts.join, func(s *Spec) *Accounts { return &s.Accounts },
			"service accounts, group memberships and rootless users"),
		key("image", image.reader(), image.join, func(s *Spec) *Image { return &s.Image },
			"what your own image has that the stock system lacks"),
	}}
}

// Decode reads the files into one spec. Items that are not usable are left out.
func (f Format) Decode(roots []*yamldoc.Node, vars *variable.Vars, findings *finding.List) *Spec {
	d := &decoder{vars: vars, findings: findings}
	all := new(Spec)
	for _, root := range roots {
		var ofFile Spec
		for _, section := range f.sections {
			if node := root.Get(section.name); !vars.IsNull(node, findings) {
				section.read(d, node, &ofFile)
			}
		}
		f.sections.join(joiner{findings: findings}, "", all, ofFile)
	}
	return all
}

// Misspelt returns the key of fcos-prep's that an unknown top-level key was probably meant to be.
func Misspelt(pair yamldoc.Pair) (string, bool) {
	key := pair.Key.Value
	meant, isLikeSwitch := suggest.Nearest(key, []string{ExpandKey, OverrideKey})
	if isLikeSwitch && pair.Value.Tag == yamldoc.Bool {
		return meant, true
	}
	if meant, isLikeSecrets := suggest.Nearest(key, []string{variable.SecretsKey}); isLikeSecrets {
		return meant, variable.NamesSourceOfSecret(pair.Value)
	}
	if key == "mounts" || key == "binds" {
		return "bind_mounts", true
	}
	return suggest.Nearest(key, Keys())
}

// Schema describes the top-level keys that are not Butane's.
func (f Format) Schema() map[string]jsonschema.Schema {
	properties := f.sections.schema().Properties
	properties[IncludeKey] = FileNamesSchema("other specs that are part of this one, relative to this file")
	properties[variable.VarsKey] = variable.VarsSchema(
		"variables, used as ${name}; Butane's own sections can use them with expand: true")
	properties[variable.SecretsKey] = variable.SecretsSchema(
		"variables whose values come from the environment or a file, and are never shown")
	properties[ExpandKey] = SwitchSchema(
		"replace ${name} in this file's Butane sections too; false keeps it as text, without a finding")
	properties[OverrideKey] = SwitchSchema("where this file and a file that it includes disagree, let this one win")
	return properties
}

// SwitchSchema describes a key such as expand.
func SwitchSchema(description string) jsonschema.Schema {
	return jsonschema.Schema{Type: []jsonschema.Type{jsonschema.Boolean}, Description: description}
}
