package pipeline

import (
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// checkUnusedVariables refuses a variable that is a typo for one which so keeps its default, and gives advice on
// the others that were set for this very config.
//
// A name that stands as ${name} anywhere is no typo, even if this config does not put it in: in its files, in the
// local files given as embeds, or in the specs of another node.
func (r *run) checkUnusedVariables(embeds []*yamldoc.Node) {
	mentioned := sync.OnceValue(func() map[string]bool {
		names := r.files.Mentioned()
		for _, embed := range embeds {
			for reference := range spec.References(embed.Embedded.Text) {
				names[reference.Name] = true
			}
		}
		return names
	})
	for _, unused := range r.files.Unused() {
		isNodesName := r.Node != nil && unused.Name == inventory.NodeVariable
		if isNodesName || (unused.Meant == "" && !r.isSetForThisConfig(unused)) || mentioned()[unused.Name] {
			continue
		}
		if r.Node != nil && r.Node.Inventory.Mentions(unused.Name, r.Inputs) {
			continue
		}
		if unused.Meant == "" {
			r.findings.Add(finding.UnusedVariable, unused.At, "variable %q is set, but nothing uses it", unused.Name).
				Hint("remove it, or correct its name").AdviceIf(true)
			continue
		}
		r.findings.Add(finding.UnusedVariable, unused.At, "variable %q is set and never used, so %q keeps its default",
			unused.Name, unused.Meant).
			Also(unused.DefaultAt, "the default is set here").Hint("did you mean %q?", unused.Meant)
	}
}

// isSetForThisConfig tells a variable of the caller's or of one node from those that many configs share,
// of which each uses only some.
func (r *run) isSetForThisConfig(unused load.Unused) bool {
	if unused.Level == load.InNode {
		return !r.Node.Inventory.IsSetBySeveral(unused.Name)
	}
	// The specs of a build share the caller's variables. For an inventory's nodes, all their specs are searched.
	isOneOfManySpecs := r.Cache != nil && r.Node == nil
	return unused.Level == load.ByCaller && !isOneOfManySpecs
}
