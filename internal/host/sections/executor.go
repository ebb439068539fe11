package sections

import (
	"cmp"
	"fmt"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

// executor takes actions. It is the only caller of Node.Do, and so the one place that keeps a dry run dry.
type executor struct {
	node    host.Node
	options Options
	// err ends the run: no action is taken once it is set.
	err error
	// hasActed is set by each operation. Whoever keeps something that it has read from the node may clear it.
	hasActed bool
}

// stopOn ends the run if err is not nil. The first error is the one that is kept.
func (e *executor) stopOn(err error) { e.err = cmp.Or(e.err, err) }

// take logs an action and, unless this is a dry run, does it.
func (e *executor) take(next action) {
	if e.err != nil {
		return
	}
	e.options.Log(next.Step)
	switch err := e.do(next); {
	case err == nil:
		for _, follower := range next.onSuccess {
			e.take(follower)
		}
	case next.vital:
		e.stopOn(err)
	default:
		e.take(note("%v", err))
	}
}

// keepState changes a file in host.StateDirectory. It logs nothing, as that is no step for the user to know of.
func (e *executor) keepState(operation host.Operation) {
	if e.err == nil {
		e.stopOn(e.do(vital(host.Step{Text: "keep a record"}, operation)))
	}
}

func (e *executor) do(next action) error {
	if e.options.DryRun {
		return nil
	}
	for _, operation := range next.operations {
		e.hasActed = true
		if err := e.node.Do(operation); err != nil {
			return fmt.Errorf("cannot %s: %w", next.Text, err)
		}
	}
	return nil
}
