package apply

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// startAndRestart gives each manager all its jobs at once, so that they run in the order which the units name.
// It fails if a unit that ran before does not run afterwards.
func (e *executor) startAndRestart(jobs []change.Job) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(job change.Job) bool {
		return job.Verb != host.Starts && job.Verb != host.Restarts
	})
	for _, job := range jobs {
		e.options.Log(stepOf(job))
	}
	if len(jobs) == 0 || e.options.DryRun {
		return nil
	}
	jobs = e.withTriggered(jobs)
	watched := append(slices.Clone(jobs), e.runningDependents(jobs)...)
	before := e.statesOf(watched)
	complaints := map[string]error{}
	users, _ := byManager(jobs)
	for _, user := range users {
		complaints[user] = e.startInManager(user, jobs, before)
	}
	return e.awaitUnits(watched, before, complaints)
}

// withTriggered returns a copy of jobs in which each socket's job has its service as Triggered, if that service is
// running. With Options.NoRestart, no job has one.
func (e *executor) withTriggered(jobs []change.Job) []change.Job {
	serviceOf := func(socket change.Unit) change.Unit {
		return change.Unit{User: socket.User, Name: socket.Name.WithType(systemd.Service)}
	}
	var services []change.Job
	for _, job := range jobs {
		if job.Unit.Name.Type() == systemd.Socket && !e.options.NoRestart {
			services = append(services, change.Job{Unit: serviceOf(job.Unit)})
		}
	}
	states := e.statesOf(services)
	jobs = slices.Clone(jobs)
	for i, job := range jobs {
		jobs[i].Triggered = ""
		if job.Unit.Name.Type() == systemd.Socket && states[serviceOf(job.Unit)].IsRunning() {
			jobs[i].Triggered = serviceOf(job.Unit).Name
		}
	}
	return jobs
}

// startInManager uses restart for a new unit too, as that starts one which is not running.
// Sockets go first: systemd starts no socket whose service runs.
func (e *executor) startInManager(user string, jobs []change.Job, states map[change.Unit]host.UnitState) error {
	var sockets, restarted, started, triggered []systemd.UnitName
	for _, job := range jobs {
		if job.Unit.User != user {
			continue
		}
		mustNotStop := job.Verb == host.Starts && states[job.Unit].RefusesRestart
		switch name := job.Unit.Name; {
		case name.Type() == systemd.Target, name.Type() == systemd.Mount, mustNotStop:
			started = append(started, name)
		case name.Type() == systemd.Socket:
			sockets = append(sockets, name)
		default:
			restarted = append(restarted, name)
		}
		if job.Triggered != "" {
			triggered = append(triggered, job.Triggered)
		}
	}
	restarted = append(sockets, restarted...)
	command := func(verb string, names []systemd.UnitName) error {
		if len(names) == 0 {
			return nil
		}
		return e.take(host.Step{}, systemctl(user, verb, names...))
	}
	// systemd refuses to start a unit that has failed too often. This also resets the count of its restarts.
	_ = command("reset-failed", slices.Concat(restarted, started, triggered))
	return errors.Join(
		command(stopAlone, triggered),
		command("restart", restarted),
		command("start", append(started, triggered...)),
	)
}

// runningDependents returns a job without a verb for each running service that requires the unit of a restart or a
// stop, or that a job has as Triggered.
func (e *executor) runningDependents(jobs []change.Job) (dependents []change.Job) {
	seen := map[change.Unit]bool{}
	for _, job := range jobs {
		seen[job.Unit] = true
	}
	add := func(unit change.Unit) {
		if !seen[unit] && unit.Name.Type() == systemd.Service {
			seen[unit] = true
			dependents = append(dependents, change.Job{Unit: unit, WasRunning: true})
		}
	}
	for _, job := range jobs {
		add(change.Unit{User: job.Unit.User, Name: job.Triggered})
		goesDown := job.Verb == host.Restarts || job.Verb == host.Stops
		if goesDown && job.WasRunning && isSystemsJob(job) {
			for _, name := range e.node.Dependents(job.Unit.Name) {
				add(change.Unit{Name: name})
			}
		}
	}
	states := e.statesOf(dependents)
	return slices.DeleteFunc(dependents, func(job change.Job) bool { return !states[job.Unit].IsRunning() })
}

func (e *executor) statesOf(jobs []change.Job) map[change.Unit]host.UnitState {
	states := map[change.Unit]host.UnitState{}
	users, names := byManager(jobs)
	for _, user := range users {
		for i, state := range e.node.States(user, names[user]) {
			states[change.Unit{User: user, Name: names[user][i]}] = state
		}
	}
	return states
}

// awaitUnits gives the services time to crash, and then judges them.
// A service that systemd has had to restart by then gets that time again, in which it must stay up.
//
// A fault is an error if the unit ran before the run, and only a note otherwise. complaints has the error of systemctl
// for each manager, by its user. A complaint that no unit's fault explains gets a note of its own.
func (e *executor) awaitUnits(
	jobs []change.Job, before map[change.Unit]host.UnitState, complaints map[string]error,
) error {
	statesAfterSettling := func() map[change.Unit]host.UnitState {
		if slices.ContainsFunc(jobs, func(job change.Job) bool { return job.Unit.Name.Type() == systemd.Service }) {
			_ = e.node.Do(host.Pause{For: settlingTime})
		}
		return e.statesOf(jobs)
	}
	first := statesAfterSettling()
	last := first
	hasCrashedOnce := func(job change.Job) bool { return job.Verb != "" && first[job.Unit].Restarts > 0 }
	if slices.ContainsFunc(jobs, hasCrashedOnce) {
		last = statesAfterSettling()
	}
	var failures []string
	unexplained := maps.Clone(complaints)
	for _, job := range jobs {
		state := last[job.Unit]
		// A user's units rightly end with the user's last session, or when the run ends the lingering.
		hasUserLeft := isUsersJob(job) && state.LoadState == "" && !e.lingers(job.Unit.User)
		fault := faultOf(job, before[job.Unit], state)
		if state.Restarts > first[job.Unit].Restarts {
			fault = cmp.Or(fault, "keeps crashing")
		}
		if fault != "" {
			delete(unexplained, job.Unit.User)
		}
		switch {
		case fault != "" && job.WasRunning && !hasUserLeft:
			failures = append(failures, describeFault(job.Unit, fault, complaints))
		case fault != "":
			e.note("%s", describeFault(job.Unit, fault, complaints))
		case state.Skipped && job.Verb != "":
			e.note("%s has not run, because one of its conditions does not hold", job.Unit)
		}
	}
	// A unit that requires one which has failed does not count as failed itself.
	for _, user := range slices.Sorted(maps.Keys(unexplained)) {
		if complaint := unexplained[user]; complaint != nil {
			e.note("some units have not started: %v", complaint)
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("a service that was running has not come back: %s", strings.Join(failures, "; "))
	}
	return nil
}

func (e *executor) lingers(user string) bool {
	return host.Exists(e.node, machine.LingerDirectory+"/"+user)
}

// faultOf says what is wrong with a unit after its job, or "". A task that has ended well is in order, and so is a unit
// that a condition skips.
func faultOf(job change.Job, before, after host.UnitState) string {
	isOldProcess := after.InvocationID != "" && after.InvocationID == before.InvocationID && !after.Skipped
	isBetweenRuns := after.ActiveState == "activating" || after.ServiceType == "oneshot"
	switch {
	case after.LoadState != "loaded":
		return "cannot be loaded (" + cmp.Or(after.LoadState, "its manager does not answer") + ")"
	case after.HasFailed():
		return "has failed (" + after.Result + ")"
	case job.Verb == host.Restarts && job.WasRunning && isOldProcess:
		return "cannot be restarted"
	case job.WasRunning && !after.IsRunning() && !after.Skipped && !isBetweenRuns:
		return "has stopped"
	}
	return ""
}

func describeFault(unit change.Unit, fault string, complaints map[string]error) string {
	where := "journalctl -u " + shell.Quote(string(unit.Name))
	if unit.User != "" {
		where = "journalctl " + shell.Quote("_SYSTEMD_USER_UNIT="+string(unit.Name))
	}
	if complaint := complaints[unit.User]; complaint != nil && strings.HasPrefix(fault, "cannot") {
		return fmt.Sprintf("%s %s: %v", unit, fault, complaint)
	}
	return fmt.Sprintf("%s %s, see %s", unit, fault, where)
}
