package pipeline

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/join"
	"github.com/fcos-prep/fcos-prep/internal/input/override"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

func (r *run) precedence() spec.Precedence {
	return spec.Precedence{Beats: r.files.Beats, Note: r.result.Overrides.Note}
}

// override lets each file's Butane sections beat those that it may. parts are those sections, and roots their files.
func (r *run) override(parts, roots []*yamldoc.Node) {
	r.spellOutSugar(parts, roots)
	for i := range parts {
		// The nearest comes first, so that what Ignition puts end to end keeps the order of the files.
		for j := i - 1; j >= 0; j-- {
			if r.files.Beats(roots[i], roots[j]) {
				parts[j], parts[i] = r.result.Overrides.Apply(parts[j], parts[i])
			}
		}
	}
}

// spellOutSugar replaces a file's sugar by its items where it meets a file that beats it or that it beats,
// or where the file is for another variant, which the config's may lack the keys of.
func (r *run) spellOutSugar(parts, roots []*yamldoc.Node) {
	target := r.result.Target
	sugars, isForeign := make([]*coreos.Sugar, len(parts)), make([]bool, len(parts))
	for i, root := range roots {
		head := coreos.Head(target.Name, target.Version)
		if variant := root.Get("variant").Text(); variant != "" && variant != target.Name {
			head, isForeign[i] = coreos.Head(variant, root.Get("version").Text()), true
		}
		sugars[i] = coreos.SugarOf(parts[i], head, r.Options.Options)
	}
	written := slices.Clone(parts)
	for i, sugar := range sugars {
		if sugar == nil {
			continue
		}
		meets := isForeign[i]
		for j, other := range written {
			meets = meets || (r.files.Beats(roots[i], roots[j]) || r.files.Beats(roots[j], roots[i])) &&
				(sugar.IsNamedIn(other) || sugars[j] != nil && sugar.IsNamedIn(sugars[j].Items))
		}
		if meets {
			// Butane too lets what is written beat its sugar.
			items, rest := new(override.Log).Apply(sugar.Items, sugar.Rest)
			parts[i] = join.Trees(items, rest, new(finding.List))
		}
	}
}
