package pipeline

import (
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// checkUnusedVariables reports the variables that are set and never used:
//   - One that is a typo for a variable with a default is an error, because that variable keeps its default.
//   - Any other gets advice, if it was set for this very config.
//
// A name that stands as ${name} anywhere is not reported, even if this config does not put it in. It may stand in the
// config's files, in the local files of embeds, or in the specs of another node.
func (r *run) checkUnusedVariables(embeds []*yamldoc.Node) {
	mentioned := sync.OnceValue(func() map[string]bool {
		names := r.files.Mentioned()
		for _, embed := range embeds {
			for name := range variable.Mentions(embed.Embedded.Text) {
				names[name] = true
			}
		}
		return names
	})
	isMentioned := func(name string) bool {
		return mentioned()[name] || (r.node != nil && r.node.Inventory.Mentions(name, r.Inputs))
	}
	for _, unused := range r.files.Unused() {
		isNodesName := r.node != nil && unused.Name == inventory.NodeVariable
		isTypo := unused.Meant != ""
		if isNodesName || (!isTypo && !r.isSetForThisConfig(unused)) || isMentioned(unused.Name) {
			continue
		}
		if !isTypo {
			r.findings.Add(finding.UnusedVariable, unused.At, "variable %q is set, but nothing uses it", unused.Name).
				Hint("remove it, or correct its name").AdviceIf(true)
			continue
		}
		r.findings.Add(finding.UnusedVariable, unused.At, "variable %q is set and never used, so %q keeps its default",
			unused.Name, unused.Meant).
			Also(unused.DefaultAt, "the default is set here").Hint("did you mean %q?", unused.Meant)
	}
}

// isSetForThisConfig reports whether a variable was set for this config alone, by the caller or for one node. Of the
// variables that many configs share, each config uses only some.
func (r *run) isSetForThisConfig(unused load.Unused) bool {
	if unused.Level == load.InNode {
		return !r.node.Inventory.IsSetBySeveral(unused.Name)
	}
	// The nodes of an inventory share the caller's variables too, but there the specs of all nodes are searched.
	return unused.Level == load.ByCaller && !r.sharesVariables
}
