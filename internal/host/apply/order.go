package apply

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// carryOut gives the order of a run. Accounts come before the files that they own, and a mount before what lies on it.
// Services are started last, when all that they need is there.
func (r *run) carryOut() error {
	for _, part := range []func() error{
		r.resume, r.stopUnits, r.changeAccounts, r.changeFiles, r.startMounts, r.sections.Repair, r.finishChanges,
		r.activate,
	} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

// resume takes over the journal that an earlier run has left open.
func (r *run) resume() error {
	if r.journal == nil || r.options.DryRun {
		return nil
	}
	if err := r.journal.Tidy(); err != nil {
		return err
	}
	return r.begin()
}

func (r *run) stopUnits() error {
	if len(r.plan.Stops) == 0 {
		return nil
	}
	if err := r.begin(); err != nil {
		return err
	}
	r.stop(r.plan.Stops)
	return nil
}

func (r *run) changeAccounts() error {
	if err := r.sections.ClaimHomes(); err != nil {
		return err
	}
	if err := r.takeActions(r.plan.Accounts); err != nil {
		return err
	}
	if err := r.sections.RepairAccounts(); err != nil {
		return err
	}
	if !r.hasBegun || r.planner == nil {
		return nil
	}
	// Only now are the ids of new accounts known, and what the tools have written to the account files.
	old := r.old
	if old != nil {
		old = old.WithAccountsOf(r.plan.Record)
	}
	return r.planAgain(old)
}

// planAgain replaces the plan's files and jobs. Its accounts are done by then.
func (r *run) planAgain(old *record.Record) error {
	plan, err := r.planner.Plan(old)
	if err != nil {
		return err
	}
	plan.Stops = r.plan.Stops
	r.plan = plan
	r.announce()
	return r.noteIntentions()
}

func (r *run) changeFiles() error {
	r.lookUpLabels(r.plan.Files)
	return r.takeActions(r.plan.Files)
}

func (r *run) takeActions(actions []change.Action) error {
	for _, action := range actions {
		if err := r.takeAction(action); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) takeAction(action change.Action) error {
	if r.options.DryRun {
		return r.take(action.Step)
	}
	if err := r.begin(); err != nil {
		return err
	}
	if journal.IsAccountFile(action.Subject) {
		unlock, err := r.node.LockAccounts()
		if err != nil {
			return err
		}
		defer unlock()
	}
	for place, expected := range action.Expects {
		if err := r.checkUnchanged(place, expected); err != nil {
			return err
		}
	}
	for place, object := range action.Byproducts {
		r.made[place] = true
		if err := r.journal.ExpectByproduct(place, object); err != nil {
			return journalError(err)
		}
	}
	return r.take(action.Step, action.Operations...)
}

// checkUnchanged fails if someone has changed a path since it was planned.
func (r *run) checkUnchanged(place string, expected host.Object) error {
	found, err := host.Describe(r.node, place)
	if err == nil && found.Kind == paths.File && expected.SHA256 != "" {
		found, err = host.Examine(r.node, place)
	}
	if err == nil && !found.HasContentsOf(expected) {
		return fmt.Errorf("%s has been changed while apply ran", place)
	}
	return err
}

// startMounts has systemd read the new units, and mounts the new filesystems. It then writes what belongs on them.
func (r *run) startMounts() error {
	if err := r.expectClosedSockets(); err != nil {
		return err
	}
	if err := r.reload(r.plan.Jobs, isSystemsJob); err != nil {
		return err
	}
	if len(r.plan.Mounts) == 0 {
		return nil
	}
	if err := r.begin(); err != nil {
		return err
	}
	for _, job := range r.plan.Mounts {
		r.attempt(stepOf(job), systemctl("", "start", job.Unit.Name))
	}
	if !r.plan.WaitsForMounts || r.options.DryRun {
		return nil
	}
	earlierJobs := r.plan.Jobs
	if err := r.planAgain(r.plan.Record); err != nil {
		return err
	}
	r.plan.Jobs = withoutRepeats(slices.Concat(earlierJobs, r.plan.Jobs))
	return r.changeFiles()
}

// finishChanges writes the record. What is left then is to have running programs take up the changes.
func (r *run) finishChanges() error {
	if r.options.DryRun {
		return nil
	}
	r.recordGeneratedFiles()
	if r.hasBegun {
		r.journal.NoteAccounts()
		r.journal.MayHaveBeenRead = true
		if r.journal.HasChanges() {
			r.plan.Record.Run = r.id
		}
		r.journal.Intended = r.intendedRecord()
		if err := r.journal.WriteHeader(); err != nil {
			return journalError(err)
		}
	}
	if r.intendedRecord() == nil {
		return nil
	}
	if r.stored == nil && !r.hasBegun {
		r.note("this node now has a record of its config")
	}
	return r.writeRecord(r.plan.Record)
}

// activate has the running programs take up the changes. It fails if a service that ran does not run again.
func (r *run) activate() error {
	jobs := r.plan.Jobs
	if len(jobs) > 0 {
		if err := r.begin(); err != nil {
			return err
		}
	}
	r.forgetFailures(r.plan.Stops)
	if err := errors.Join(r.reload(jobs, isUsersJob), r.runCommands(jobs)); err != nil {
		return err
	}
	jobs, postponed := r.withoutUnwantedRestarts(jobs)
	if err := r.noteDependents(jobs); err != nil {
		return err
	}
	if err := r.startAndRestart(jobs); err != nil {
		return err
	}
	if r.options.DryRun || r.planner == nil {
		return nil
	}
	return writePending(r.node, change.Pending{Restarts: postponed})
}
