package apply

import (
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/host/effect"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// reverseJobs are the jobs that take back those of a run.
type reverseJobs struct {
	// stops come before the files are restored, and unmounts after that, as some files may lie on those mounts.
	stops, unmounts []change.Job
	// others are the reloads, commands, starts and restarts, which come last.
	others []change.Job
	// bystanders have no verb. They are the units that the run has affected without starting or stopping them.
	bystanders []change.Job
}

// reversed stops what a run has started, starts what it has stopped, and restarts what it has restarted.
// Until programs may have read the run's files, the run has only stopped units and started mounts.
func reversed(jobs []change.Job, mayHaveBeenRead bool) (back reverseJobs) {
	back.others = []change.Job{{Verb: host.Reloads}}
	for _, job := range jobs {
		isNew := job.Verb == host.Starts && !job.WasRunning
		switch {
		case isNew && job.Unit.Name.Type() == systemd.Mount:
			back.unmounts = append(back.unmounts, change.Job{Verb: host.Stops, Unit: job.Unit})
		case job.Verb == host.Stops && job.WasRunning:
			back.others = append(back.others, change.Job{Verb: host.Starts, Unit: job.Unit, WasRunning: true})
		case job.Verb == host.Reloads:
			back.others = append(back.others, job)
		case job.Verb == "" && (job.WasRunning || mayHaveBeenRead):
			back.bystanders = append(back.bystanders, job)
		case !mayHaveBeenRead: // The run has not got as far as the jobs below.
		case isNew:
			back.stops = append(back.stops, change.Job{Verb: host.Stops, Unit: job.Unit})
		case job.Verb == host.Runs && !job.IsCheck:
			back.others = append(back.others, change.Job{Verb: host.Runs, Command: job.UndoCommand})
		case job.Verb == host.Restarts || job.Verb == host.Starts:
			back.others = append(back.others, job)
		}
	}
	// A continued run may have started a unit, and then restarted it.
	back.others = withoutUnitsOf(back.others, back.stops)
	back.bystanders = withoutUnitsOf(back.bystanders, slices.Concat(back.stops, back.others))
	back.stops = withoutRepeats(back.stops)
	back.unmounts = withoutRepeats(back.unmounts)
	back.others = withoutRepeats(back.others)
	return back
}

// withoutUnitsOf deletes, in place, the jobs whose unit has one of the other jobs.
func withoutUnitsOf(jobs, others []change.Job) []change.Job {
	isTaken := map[change.Unit]bool{}
	for _, other := range others {
		isTaken[other.Unit] = true
	}
	return slices.DeleteFunc(jobs, func(job change.Job) bool { return isTaken[job.Unit] })
}

// jobsForBystanders restarts each changed unit that has come up since the run began, and so has read the run's files.
// It starts each dependent that has gone down since then.
func (e *executor) jobsForBystanders(bystanders []change.Job) (jobs []change.Job) {
	states := e.statesOf(bystanders)
	for _, job := range bystanders {
		state := states[job.Unit]
		switch isUp := state.IsRunning() || state.IsCrashing(); {
		case isUp && !job.WasRunning:
			jobs = append(jobs, change.Job{Verb: host.Restarts, Unit: job.Unit})
		case !isUp && job.WasRunning:
			jobs = append(jobs, change.Job{Verb: host.Starts, Unit: job.Unit})
		}
	}
	return jobs
}

// managersOfNewUsers returns the stops that have to come before the accounts that the run has created can go.
func managersOfNewUsers(j *journal.Journal) (stops []change.Job) {
	for _, user := range j.NewUsers() {
		if user.UID != 0 {
			for _, template := range []string{"user@", "user-runtime-dir@"} {
				unit := systemd.UnitName(template + user.UID.String() + ".service")
				stops = append(stops, change.Job{Verb: host.Stops, Unit: change.Unit{Name: unit}})
			}
		}
	}
	return stops
}

// lingerJobs tell logind of each user whose lingering the undo has changed. It then starts or stops the user's units.
func (e *executor) lingerJobs(j *journal.Journal) (jobs []change.Job) {
	for _, place := range j.Places() {
		if paths.Parent(place) != machine.LingerDirectory || e.node.LookUp(machine.Passwd, path.Base(place)) == "" {
			continue
		}
		needs := effect.Of(place)
		job := change.Job{Verb: host.Runs, Command: needs.AfterRemoval}
		if host.Exists(e.node, place) {
			job.Command = needs.AfterWrite
		}
		if !e.options.DryRun && e.node.IsActive("systemd-logind.service") {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// withoutNeedlessStarts leaves out the units that a run was going to stop, and has not got to.
// Once programs may have read the files, no start is needless: a boot may have started the unit with them.
func (e *executor) withoutNeedlessStarts(jobs []change.Job, mayHaveBeenRead bool) []change.Job {
	if mayHaveBeenRead {
		return jobs
	}
	isOther := func(job change.Job) bool { return job.Verb != host.Starts }
	states := e.statesOf(slices.DeleteFunc(slices.Clone(jobs), isOther))
	return slices.DeleteFunc(slices.Clone(jobs), func(job change.Job) bool {
		return job.Verb == host.Starts && states[job.Unit].IsRunning()
	})
}

// stillUp returns the stops whose units are running or have failed.
func (e *executor) stillUp(stops []change.Job) []change.Job {
	states := e.statesOf(stops)
	return slices.DeleteFunc(slices.Clone(stops), func(job change.Job) bool {
		return states[job.Unit].ActiveState == "" || states[job.Unit].ActiveState == "inactive"
	})
}

// failedNewUnits returns the failed units whose files the run has created. A boot may have tried a generated one
// before its helpers were written. It would show as failed even without its file.
func (e *executor) failedNewUnits(j *journal.Journal) (units []change.Job) {
	for _, place := range j.Created() {
		name, err := systemd.ParseUnitName(path.Base(place))
		if err == nil && place == name.File() && !name.IsTemplate() {
			units = append(units, change.Job{Unit: change.Unit{Name: name}})
		}
	}
	states := e.statesOf(units)
	return slices.DeleteFunc(units, func(job change.Job) bool { return !states[job.Unit].HasFailed() })
}
