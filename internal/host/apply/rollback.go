package apply

import (
	"errors"
	"fmt"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

// ErrNoRun is why Rollback fails on a node that has no journal.
var ErrNoRun = errors.New("there is no run to undo; --rollback goes back only one run")

// Rollback undoes the last run that changed something. It changes nothing if a file that it would replace has been
// edited since, unless Options.Force is set.
func Rollback(node host.Node, system *distro.System, options Options) (Result, error) {
	if system.ManagedByOperator {
		return Result{}, fmt.Errorf(
			"apply keeps no undo journal on %s: apply the earlier spec with --prune", system.Name)
	}
	unlock, err := lock(node, options)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	j, err := journalToUndo(node)
	if errors.Is(err, ErrNoRun) && options.Rollout != "" {
		return Result{}, nil
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Rollout: j.Rollout}
	if options.Rollout != "" && options.Rollout != j.Rollout {
		return result, nil
	}
	e := newExecutor(node, options)
	e.note("the run to undo is that of %s", j.Rollout)
	for _, place := range j.EditedSince() {
		const reason, cure = "has been edited since that run", "use --force, which keeps a copy"
		if !options.Force {
			e.note("nothing is undone, because %s %s. To go on, %s", place, reason, cure)
			result.Blockers = append(result.Blockers, host.Blocker{Item: place, Reason: "it " + reason, Cure: cure})
		}
	}
	if len(result.Blockers) > 0 {
		return result, nil
	}
	return result, undo(e, j, system)
}

// journalToUndo returns the journal of an unfinished or unconfirmed run, or else that of the last run.
func journalToUndo(node host.Node) (*journal.Journal, error) {
	current, err := record.Read(node)
	if err != nil {
		return nil, err
	}
	open, err := journal.Open(node)
	if err != nil {
		return nil, err
	}
	// A run that was killed before its first change is passed over.
	if open != nil && (open.HasChanges() || open.IsUnconfirmed) {
		return open, nil
	}
	last, err := journal.Last(node)
	switch {
	case err != nil:
		return nil, err
	case last == nil:
		return nil, ErrNoRun
	case last.HasWrittenRecord() && (current == nil || current.Run != last.Run):
		return nil, errors.New("the last run is not in this node's record, as after a rollback of the system: " +
			"apply the earlier config with --prune")
	}
	return last, nil
}
