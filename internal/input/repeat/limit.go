package repeat

import (
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// MaxCopies is how many items all for_each of one config may make, with those that when then drops.
// Together, the copies are also held to the limits on the values and the size of one input.
const MaxCopies = 100_000

// extent is how much for_each makes. values counts keys too, and bytes is the length of their texts.
type extent struct{ copies, values, bytes int }

func (e extent) isPastLimit() bool {
	return e.copies > MaxCopies || e.values > yamldoc.MaxValues || e.bytes > yamldoc.MaxSize
}

// reserve counts the copies of an item before they are made, and reports whether they are within the limits.
// Only the first failure is reported.
func (r *Repeater) reserve(copies int, item, forEach *yamldoc.Node) bool {
	if r.made.isPastLimit() {
		return false
	}
	var one extent
	one.add(item)
	r.made.copies += copies
	r.made.values += copies * one.values
	r.made.bytes += copies * one.bytes
	if r.made.isPastLimit() {
		r.Findings.Add(finding.LimitExceeded, forEach.Pos(),
			"for_each makes more than the limit of %d items, %d values or %d MiB",
			MaxCopies, yamldoc.MaxValues, yamldoc.MaxSize>>20)
	}
	return !r.made.isPastLimit()
}

func (e *extent) add(node *yamldoc.Node) {
	e.values++
	e.bytes += len(node.Value) + len(node.Comments.Head()) + len(node.Comments.Line()) + len(node.Comments.Foot())
	for _, item := range node.Items {
		e.add(item)
	}
	for _, pair := range node.Pairs {
		e.add(pair.Key)
		e.add(pair.Value)
	}
}
