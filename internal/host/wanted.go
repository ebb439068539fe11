package host

import (
	"errors"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Wanted is what a node should have.
type Wanted struct {
	Plan *plan.Plan
	tag  emit.Tag
	// files are the generated ones. Each of earlier will do in place of the one with its index.
	files, earlier []file
}

// Want returns what a plan asks of a node. An OpenShift spec may come to the node without
// the metadata that gave its files their tag, which is then taken from the node's own files.
func Want(node Observer, planned *plan.Plan, tag emit.Tag) (Wanted, error) {
	wanted, err := want(planned, tag)
	if tag != "" || !planned.System.ManagedByOperator {
		return wanted, err
	}
	tags := tagsOn(node)
	for _, tag := range tags {
		candidate, candidateErr := want(planned, tag)
		if err = errors.Join(err, candidateErr); len(tags) == 1 || candidate.found(node) > wanted.found(node) {
			wanted = candidate
		}
	}
	return wanted, err
}

func want(planned *plan.Plan, tag emit.Tag) (Wanted, error) {
	generated, err := emit.Config(planned, tag)
	earlier, earlierErr := emit.Earlier(planned)
	return Wanted{planned, tag, generatedFiles(generated), generatedFiles(earlier)}, errors.Join(err, earlierErr)
}

// found counts the files that the node has as they are wanted.
func (w Wanted) found(node Observer) (count int) {
	for _, f := range w.files {
		if f.isOn(node) {
			count++
		}
	}
	return count
}

func tagsOn(node Observer) (tags []emit.Tag) {
	for _, pattern := range emit.Patterns() {
		for _, name := range node.Glob(pattern) {
			if tag := emit.TagOf(name); tag != "" && !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

// isAnothers reports whether a generated file belongs to another MachineConfig of the pool, or serves one too.
func (w Wanted) isAnothers(node Observer, f file) bool {
	hasOtherTag := func(name string) bool { return emit.TagOf(name) != "" && emit.TagOf(name) != w.tag }
	shared := f.unit == plan.AccountsUnit && slices.ContainsFunc(node.Glob(emit.AccountsScripts), hasOtherTag)
	return w.Plan.System.ManagedByOperator && (shared || hasOtherTag(f.path))
}

func (w Wanted) hasUnit(name systemd.UnitName) bool {
	return slices.ContainsFunc(w.files, func(f file) bool { return f.unit == name })
}
