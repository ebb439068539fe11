package spec

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// WithoutKeysLeftUnset returns the files without the keys inside our sections whose ${…} gives null. Overrides and
// the plan ask which keys an item has, and must not count those. Call it before anything else reads the sections.
func WithoutKeysLeftUnset(roots []*yamldoc.Node, vars *variable.Vars, findings *finding.List) []*yamldoc.Node {
	var clean func(node *yamldoc.Node) *yamldoc.Node
	clean = func(node *yamldoc.Node) *yamldoc.Node {
		return node.MapItems(clean).MapValues(func(pair yamldoc.Pair) *yamldoc.Node {
			if !pair.Value.IsNull() && vars.IsNull(pair.Value, findings) {
				return nil
			}
			return clean(pair.Value)
		})
	}
	cleaned := make([]*yamldoc.Node, len(roots))
	for i, root := range roots {
		cleaned[i] = root.MapValues(func(section yamldoc.Pair) *yamldoc.Node {
			if slices.Contains(GeneratingKeys(), section.Key.Value) {
				return clean(section.Value)
			}
			return section.Value
		})
	}
	return cleaned
}
