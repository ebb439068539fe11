package pipeline

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/join"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/override"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

func (r *run) precedence() spec.Precedence {
	return spec.Precedence{Beats: r.files.Beats, BeatsAny: r.files.BeatsAny, Note: r.result.Overrides.Note}
}

// fileOrder is the order of the files that have these roots.
type fileOrder struct {
	files *load.Files
	roots []*yamldoc.Node
}

func (o fileOrder) Beats(winner, beaten int) bool {
	return o.files.Beats(o.roots[winner], o.roots[beaten])
}

func (o fileOrder) BeatsAny(winner int) bool { return o.files.BeatsAny(o.roots[winner]) }

// override lets each file's Butane sections beat those that it may. parts are those sections, and roots their files.
func (r *run) override(parts, roots []*yamldoc.Node) []*yamldoc.Node {
	return r.result.Overrides.Apply(r.spellOutSugar(parts, roots), fileOrder{r.files, roots})
}

// spellOutSugar replaces a file's sugar by its items where it meets a file that beats it or that it beats,
// or where the file is for another variant, which the config's may lack the keys of.
func (r *run) spellOutSugar(parts, roots []*yamldoc.Node) []*yamldoc.Node {
	target := r.result.Target
	sugars := make([]*coreos.Sugar, len(parts))
	isForeign := make([]bool, len(parts))
	// namers holds the files that have an item with each name, be it written or made of sugar.
	namers := map[string][]int{}
	for i, root := range roots {
		head := headOf(target.Name, target.Version)
		if variant := root.Get("variant").Text(); variant != "" && variant != target.Name {
			head = headOf(variant, root.Get("version").Text())
			isForeign[i] = true
		}
		names := coreos.ItemNames(parts[i])
		if sugars[i] = coreos.SugarOf(parts[i], head, r.Options.Options); sugars[i] != nil {
			names = append(names, coreos.ItemNames(sugars[i].Items)...)
		}
		for _, name := range names {
			namers[name] = append(namers[name], i)
		}
	}
	order := fileOrder{r.files, roots}
	meetsAnother := func(i int) bool {
		for name := range sugars[i].Names() {
			if slices.ContainsFunc(namers[name], func(j int) bool { return order.Beats(i, j) || order.Beats(j, i) }) {
				return true
			}
		}
		return false
	}
	parts = slices.Clone(parts)
	for i, sugar := range sugars {
		if sugar != nil && (isForeign[i] || meetsAnother(i)) {
			// Butane too lets what is written beat its sugar.
			settled := new(override.Log).Apply([]*yamldoc.Node{sugar.Items, sugar.Rest}, override.LaterWins{})
			parts[i] = join.Trees(settled[0], settled[1], new(finding.List))
		}
	}
	return parts
}

// headOf returns the keys that Butane needs to translate a part of a config by itself.
func headOf(variantName, version string) []yamldoc.Pair {
	head := &yamldoc.Node{Kind: yamldoc.Map, Pairs: coreos.Head(variantName, version)}
	if variant, known := distro.FindVariant(variantName); known && variant.System().ManagedByOperator {
		head = head.With("metadata", placeholderMetadata())
	}
	return head.Pairs
}
