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
	// aliasValues values and MaxSize bytes, and all together many times as much.
	ForEachEntry
)

const (
	aliasValues           = 100_000
	aliasValuesPerWritten = 20
	// These are for all the aliases of a file of entries.
	allEntriesValues = 100 * aliasValues
	allEntriesBytes  = 16 * MaxSize
)

// countedValues returns how many values of the tree so far count against MaxValues.
func (b *builder) countedValues() int {
	if b.aliasLimit == ForEachEntry {
		return b.total.nodes - b.added.nodes
	}
	return b.total.nodes
}

// exceededLimit returns the limit that the aliases so far are past, if there is one. last is the last alias's size.
func (b *builder) exceededLimit(last extent) (limit extent, isExceeded bool) {
	limit = extent{aliasValues, MaxSize}
	switch {
	case b.aliasLimit == ForWholeFile:
		limit.nodes += aliasValuesPerWritten * (b.total.nodes - b.added.nodes)
	case !last.exceeds(limit):
		limit = extent{allEntriesValues, allEntriesBytes}
	}
	return limit, b.added.exceeds(limit)
}

func (b *builder) fromAlias(source *yaml.Node, alias *Node, depth int) *Node {
	target, complete := b.anchors[source.Alias]
	if !complete {
		if !b.stopped {
			b.findings.Add(finding.Syntax, alias.Position, "alias *%s is inside its own anchor", source.Value)
		}
		return alias
	}
	b.total = b.total.plus(target.size)
	b.added = b.added.plus(target.size)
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

func (e extent) plus(other extent) extent {
	return extent{e.nodes + other.nodes, e.bytes + other.bytes}
}

func (e extent) exceeds(limit extent) bool { return e.nodes > limit.nodes || e.bytes > limit.bytes }
