package yamldoc

import (
	"go.yaml.in/yaml/v3"

	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// AliasLimit says how much the aliases of a file may add to it. An alias costs little while the file is read,
// as it shares its anchor's nodes. The limit bounds the work of whatever walks the tree afterwards.
type AliasLimit uint8

const (
	// ForWholeFile is for a file that is used as a whole, such as a spec. Its aliases may add aliasValues values,
	// aliasValuesPerWritten more for each value that is written out, and MaxSize bytes.
	ForWholeFile AliasLimit = iota
	// ForEachEntry is for a file whose entries are used one at a time, such as an inventory. Each alias may add
	// aliasValues values and MaxSize bytes. Together they may add allEntriesValues and allEntriesBytes.
	ForEachEntry
)

const (
	aliasValues           = 100_000
	aliasValuesPerWritten = 20

	allEntriesValues = 100 * aliasValues
	allEntriesBytes  = 16 * MaxSize
)

// countedValues returns how many values of the tree so far count against MaxValues.
func (b *builder) countedValues() int {
	if b.aliasLimit == ForEachEntry {
		return b.total.nodes - b.aliased.nodes
	}
	return b.total.nodes
}

// exceededLimit returns the limit that applies, and whether the aliases so far exceed it. last is the size of the
// latest alias. For a file of entries, the limit for all aliases applies unless the latest alone is too large.
func (b *builder) exceededLimit(last extent) (limit extent, isExceeded bool) {
	limit = extent{aliasValues, MaxSize}
	switch {
	case b.aliasLimit == ForWholeFile:
		limit.nodes += aliasValuesPerWritten * (b.total.nodes - b.aliased.nodes)
	case !last.exceeds(limit):
		limit = extent{allEntriesValues, allEntriesBytes}
	}
	return limit, b.aliased.exceeds(limit)
}

// fromAlias returns a copy of the anchor's node, which shares its children. After a fault it returns alias, which
// is an empty scalar.
func (b *builder) fromAlias(source *yaml.Node, alias *Node, depth int) *Node {
	target, complete := b.anchors[source.Alias]
	if !complete {
		if !b.stopped {
			b.findings.Add(finding.Syntax, alias.Position, "alias *%s is inside its own anchor", source.Value)
		}
		return alias
	}
	b.total = b.total.plus(target.size)
	b.aliased = b.aliased.plus(target.size)
	if limit, isExceeded := b.exceededLimit(target.size); isExceeded {
		b.stop(alias.Position, "aliases expand past the limit of %d values or %d MiB", limit.nodes, limit.bytes>>20)
	}
	if !b.reach(depth+target.height, alias.Position) {
		return alias
	}
	expanded := *target.node
	expanded.Comments = alias.Comments
	expanded.HasAnchor = false
	return &expanded
}
