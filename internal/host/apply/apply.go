// Package apply makes a running node what a fresh provisioning with a config would give, and can undo that.
//
// Package change plans Butane's sections, and package sections does bind_mounts, gpus and accounts. This package puts
// their steps in order, has package journal save what they replace, and undoes the run if it fails.
//
// A run may be killed at any point without harm. The next one finds its journal, and finishes the job.
package apply

import (
	"errors"
	"fmt"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/sections"
)

// Options say how far a run goes.
type Options struct {
	// DryRun logs the steps, and takes none.
	DryRun bool
	// Prune also takes away what the config has dropped.
	Prune bool
	// Force also replaces what someone has edited, and keeps a copy.
	Force bool
	// NoRestart names the services that need a restart, and leaves that to the user or to the next run.
	NoRestart bool
	// Log is told each step before it is taken, and each note. It must not be nil.
	Log   func(host.Step)
	Fetch change.Fetch
	// Rollout names one command's runs on many nodes. It is the time of that command, from NewRollout.
	// Run stores it in the journal, or the current time if it is empty.
	// If it is set, Rollback undoes the last run only if that run has the same Rollout.
	Rollout string
	// Guard, if set, is called once, with the lock held, just before the run's first change. The run then stays open
	// until Confirm. A further run continues it, so that an undo goes back to the last confirmed state.
	Guard func() error
}

// Result is how a run ended.
type Result struct {
	// Blockers name the items that the run left alone.
	Blockers []host.Blocker
	// Dropped are the items that stay in force without being in the config.
	Dropped []host.Dropped
	// After is the node as the run left it, inspected before another run could change it.
	// It is nil after a dry run, an undo or an error.
	After *inspect.State
	// LacksRoot says that a dry run has left out what it may not look at.
	LacksRoot bool
	// Rollout is set by Rollback: it is the rollout of the node's last run, or "" if there is no run to undo.
	Rollout string
}

// ErrUndone is wrapped by the error of a run that has failed and has been undone.
var ErrUndone = errors.New("the run has been undone")

// copiesDirectory keeps what runs have replaced although no config had written it. Nothing ever removes it.
const copiesDirectory = host.DataDirectory + "/replaced"

// Run brings the node to what is wanted. If it fails after its first change, it undoes that, and its error says so.
// A new service that does not start is no such failure: it gives a note, and shows in Result.After.
func Run(node host.Node, wanted host.Wanted, options Options) (Result, error) {
	if wanted.Plan.System.ManagedByOperator {
		// The operator owns Butane's sections there, and marks a node as degraded if one of its files is edited.
		own := sections.Options{DryRun: options.DryRun, Prune: options.Prune, Log: options.Log}
		result, err := sections.Run(node, wanted, own)
		return Result{Blockers: result.Blockers, After: result.After}, err
	}
	unlock, err := lock(node, options)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	if options.Prune {
		wanted = wanted.Pruned()
	}
	r := &run{executor: newExecutor(node, options), wanted: wanted}
	if err := r.prepare(); err != nil {
		return Result{}, err
	}
	r.announce()
	if err := r.carryOut(); err != nil {
		return Result{}, r.undoAfter(err)
	}
	return r.conclude()
}

// lock makes runs take turns. A dry run needs no lock, and so no root.
func lock(node host.Node, options Options) (unlock func(), err error) {
	if options.DryRun {
		return func() {}, nil
	}
	return node.Lock(func() { options.Log(host.Note("waiting for another apply to finish")) })
}

// newRunID returns the time, in a form that suits a directory's name.
func newRunID() string { return time.Now().UTC().Format("2006-01-02T15.04.05.000000") }

// NewRollout returns the time, in a form that a person can read and that sorts.
func NewRollout() string { return time.Now().UTC().Format("2006-01-02 15:04:05.000 UTC") }

// undoAfter undoes a run that has failed, and returns an error with the cause and the state of the node.
// Only that error tells the cause, and no note does.
func (r *run) undoAfter(failure error) error {
	if r.journal == nil {
		return fmt.Errorf("%w; nothing has been changed", failure)
	}
	hadChanges := r.journal.HasChanges()
	if hadChanges {
		r.options.Log(host.Note("a step has failed: undoing the run"))
	}
	options := r.options
	options.NoRestart = false
	undoer := newExecutor(r.node, options)
	if err := undo(undoer, r.journal, r.wanted.Plan.System); err != nil {
		return fmt.Errorf("%w; the undo has failed too: %w", failure, err)
	}
	if !hadChanges {
		return fmt.Errorf("%w; this run has changed no file, so none is put back; "+
			"--rollback undoes the last run that did", failure)
	}
	return fmt.Errorf("%w; %w", failure, ErrUndone)
}
