package apply

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// journalError says that a failure is the journal's. It returns nil for nil.
func journalError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write the undo journal: %w", err)
}

// begin comes before the run's first change. It arms the guard, and opens the journal.
func (r *run) begin() (err error) {
	if r.hasBegun || r.options.DryRun {
		return nil
	}
	if r.options.Guard != nil {
		if err := r.options.Guard(); err != nil {
			return err
		}
	}
	isResumed := r.journal != nil
	if !isResumed {
		if r.journal, err = journal.New(r.node); err != nil {
			return journalError(err)
		}
	}
	r.hasBegun = true
	// r.old was recovered from the journal's intended record, which this run is about to replace. So store r.old first.
	if isResumed && r.old != nil {
		if err := r.writeRecord(r.old); err != nil {
			return err
		}
	}
	r.journal.Run = r.id
	r.journal.Rollout = cmp.Or(r.options.Rollout, NewRollout())
	r.journal.IsUnconfirmed = r.options.Guard != nil
	r.journal.ExpectAccounts(change.AccountNames(r.wanted, r.old))
	// If the node boots before the run ends, these dependents may fail to start. An undo then has to start them.
	dependents := r.runningDependents(r.withTriggered(slices.Concat(r.plan.Stops, r.plan.Jobs)))
	if err := r.noteIntentions(dependents...); err != nil {
		return err
	}
	for _, place := range r.sections.MissingPaths() {
		if err := r.journal.ExpectByproduct(place, host.Object{}); err != nil {
			return journalError(err)
		}
	}
	return nil
}

// noteIntentions stores what the plan is about to do, for an undo and for the run after a kill.
// The pending file comes first, as a journal with jobs and without that file means that the node has rebooted.
func (r *run) noteIntentions(otherJobs ...change.Job) error {
	r.pending.Places = slices.Concat(r.pending.Places, r.plan.ChangedPlaces)
	if err := writePending(r.node, r.pending); err != nil {
		return err
	}
	r.journal.Intended = r.intendedRecord()
	r.journal.AddJobs(slices.Concat(r.plan.Stops, r.plan.Mounts, r.plan.Jobs, r.plan.Bystanders, otherJobs))
	if err := r.journal.WriteHeader(); err != nil {
		return journalError(err)
	}
	return journalError(r.expectMountpoints())
}

// saveOwnership comes before a program gives a path the owner and mode of an object.
func (r *run) saveOwnership(place string, after host.Object) error {
	if err := r.begin(); err != nil {
		return err
	}
	return journalError(r.journal.SaveOwnership(place, after))
}

// noteDependents stores the services that systemd restarts together with the jobs' units, because they require them.
// If such a service does not come back, the undo's restarts no longer reach it. So it needs a job of its own.
func (r *run) noteDependents(jobs []change.Job) error {
	if r.options.DryRun {
		return nil
	}
	dependents := r.runningDependents(r.withTriggered(jobs))
	if len(dependents) == 0 {
		return nil
	}
	for i := range dependents {
		dependents[i].Verb = host.Restarts
	}
	r.journal.AddJobs(dependents)
	return journalError(r.journal.WriteHeader())
}

// expectClosedSockets comes before systemd reads the new units. It then closes a running socket whose address has
// changed, and only a restart opens the socket again. So from here on an undo needs its restarts.
func (r *run) expectClosedSockets() error {
	restartsSocket := slices.ContainsFunc(r.plan.Jobs, func(job change.Job) bool {
		return job.Verb == host.Restarts && job.Unit.Name.Type() == systemd.Socket
	})
	if !restartsSocket || !r.hasBegun {
		return nil
	}
	r.journal.MayHaveBeenRead = true
	return journalError(r.journal.WriteHeader())
}

// expectMountpoints notes the missing directories that systemd makes for the plan's mounts, at the latest when the
// node boots.
func (r *run) expectMountpoints() error {
	for _, mountpoint := range r.plan.ComingMounts {
		for place := range paths.Upward(mountpoint) {
			if host.Exists(r.node, place) {
				break
			}
			if err := r.journal.ExpectByproduct(place, host.Object{}); err != nil {
				return err
			}
		}
	}
	return nil
}
