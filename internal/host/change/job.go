package change

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/effect"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Unit is a unit of the system's manager or, with a User, of that user's manager.
type Unit struct {
	User string           `json:"user,omitzero"`
	Name systemd.UnitName `json:"name,omitzero"`
}

func (u Unit) String() string {
	if u.User != "" {
		return string(u.Name) + " of user " + u.User
	}
	return string(u.Name)
}

func compareUnits(a, b Unit) int {
	return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Name, b.Name))
}

// Job is something that has to happen for changed files to take effect. An undo reads the jobs back from the journal.
type Job struct {
	// Verb is Starts, Stops or Restarts for a unit, Reloads for a manager, or Runs for a command.
	// A job without a verb does nothing. It only tells an undo whether its unit was running.
	Verb host.Verb `json:"verb"`
	Unit Unit      `json:"unit,omitzero"`
	// WasRunning says that the unit ran before the run. After a restart it then has to run again.
	WasRunning bool `json:"was_running,omitzero"`
	// Triggered is the service of a socket, if that runs when the job is due. systemd starts no socket whose service
	// runs, so the service is stopped for the job.
	Triggered systemd.UnitName `json:"triggered,omitzero"`
	Command   emit.Command     `json:"command,omitzero"`
	// UndoCommand is run in its place after an undo.
	UndoCommand emit.Command `json:"undo_command,omitzero"`
	// IsCheck says that a failure of the command undoes the run.
	IsCheck bool `json:"check,omitzero"`
}

// Key is equal for two jobs that do the same.
func (j Job) Key() string { return fmt.Sprintf("%s %s %q", j.Verb, j.Unit, j.Command) }

// Pending is what earlier runs have left to do. A reboot does all of it, and leaves WasRebooted in its place.
type Pending struct {
	// Places are the paths that a run was about to change when it was cut short.
	Places []string `json:"places,omitzero"`
	// Restarts are the units that a run has not restarted, because it was told not to.
	Restarts []Unit `json:"restarts,omitzero"`
	// WasRebooted says that the node has booted with the files of an unfinished run.
	WasRebooted bool `json:"rebooted,omitzero"`
}

// planJobs decides what the changed paths mean for the node's units and for the system's own programs.
func (p *planning) planJobs() {
	p.plan.ComingMounts = slices.Sorted(maps.Keys(p.comingMounts))
	places := slices.Concat(p.options.Pending.Places, p.future.changed)
	slices.Sort(places)
	places = slices.Compact(places)
	p.plan.ChangedPlaces = places
	if len(places) == 0 && len(p.options.Pending.Restarts) == 0 && !p.options.Pending.WasRebooted {
		return
	}
	changes := p.unitChanges(places)
	for _, user := range changes.managers() {
		p.plan.Jobs = append(p.plan.Jobs, Job{Verb: host.Reloads, Unit: Unit{User: user}})
	}
	p.planEffects(places, changes)
	units := slices.SortedFunc(maps.Keys(changes.byUnit), compareUnits)
	p.askStates(units)
	for _, unit := range units {
		p.planUnit(unit, changes)
		p.noteBystander(unit, changes.byUnit[unit])
	}
}

// noteBystander tells an undo of a changed unit that the run may leave as it is.
//
//   - A trigger, a person or a boot may start an idle unit with the new files. The undo then has to restart it or, if
//     it had no file before, to stop it as if the run had started it.
//   - A boot may leave out a mount that is up now. The undo then has to start it.
func (p *planning) noteBystander(unit Unit, change *unitChange) {
	state := p.state(unit)
	job := Job{Unit: unit, WasRunning: state.IsRunning()}
	isIdle := !state.IsRunning() && canRestart(unit.Name, state)
	isMounted := state.IsRunning() && unit.Name.Type() == systemd.Mount
	hasManager := state.LoadState != ""
	isBystander := change.isChanged && hasManager && (isIdle || isMounted)
	if !isBystander || p.isGeneratedUnit(unit) {
		return
	}
	if isIdle && (state.LoadState == "not-found" || state.LoadState == "masked") {
		job.Verb = host.Starts
	}
	p.plan.Bystanders = append(p.plan.Bystanders, job)
}

// planEffects plans what the system's own programs need to take up their changed settings.
func (p *planning) planEffects(places []string, changes *unitChanges) {
	var atBoot []string
	for _, place := range places {
		needs := effect.Of(place)
		found, _ := p.describe(place)
		job := Job{Verb: host.Runs, Command: needs.AfterWrite, UndoCommand: needs.AfterRemoval}
		if !found.Exists() {
			job.Command, job.UndoCommand = job.UndoCommand, job.Command
		} else if host.Exists(p.node, place) {
			job.UndoCommand = needs.AfterWrite
		}
		p.addCommand(job)
		for _, reader := range needs.Readers {
			if p.state(Unit{Name: reader}).IsRunning() {
				changes.of(Unit{Name: reader}).isChanged = true
				p.addCommand(Job{Verb: host.Runs, Command: needs.Check, IsCheck: true})
				break
			}
			if p.state(Unit{Name: reader}).LoadState == "loaded" {
				p.plan.Bystanders = append(p.plan.Bystanders, Job{Unit: Unit{Name: reader}})
			}
			if needs.Check != nil && p.state(Unit{Name: reader.WithType(systemd.Socket)}).IsRunning() {
				p.addCommand(Job{Verb: host.Runs, Command: needs.Check, IsCheck: true})
			}
		}
		if needs.NeedsReboot() || (!found.Exists() && needs.RemovalNeedsReboot()) {
			atBoot = append(atBoot, place)
		}
	}
	if len(atBoot) > 0 {
		p.note("the change takes its full effect at the next boot: %s", strings.Join(atBoot, ", "))
	}
}

// addCommand plans a command once, and only if the node has the program.
func (p *planning) addCommand(job Job) {
	if len(job.Command) == 0 {
		return
	}
	isInstalled := host.Exists(p.node, "/usr/bin/"+job.Command[0]) || host.Exists(p.node, "/usr/sbin/"+job.Command[0])
	isSame := func(other Job) bool { return slices.Equal(other.Command, job.Command) }
	if isInstalled && !slices.ContainsFunc(p.plan.Jobs, isSame) {
		p.plan.Jobs = append(p.plan.Jobs, job)
	}
}

// planUnit decides on one unit that the changed paths concern.
//
//   - A unit that has lost its file, is masked, or is no longer started by anything, is stopped.
//   - A running unit is restarted if it, or a file that it names, has changed.
//   - A unit that does not run is started if the boot would start it and it is new, failed, or a task that runs once at
//     each boot. So is one that an unfinished run may have kept down. Any other has been stopped by someone, or waits
//     for a trigger, and stays as it is.
func (p *planning) planUnit(unit Unit, changes *unitChanges) {
	change := changes.byUnit[unit]
	state := p.state(unit)
	job := Job{Unit: unit, WasRunning: state.IsRunning()}
	isUp := state.IsRunning() || state.IsCrashing()
	hasNoManager := unit.User != "" && state.LoadState == ""
	switch {
	case unit.Name.IsTemplate(), hasNoManager:
	case p.isRetired(unit, change):
		p.planStop(job, state)
	case isUp && change.isChanged:
		p.planRestart(job, state)
	case isUp || !p.shouldRun(unit, changes):
	case change.isNew, p.starting[unit], change.isChanged && state.HasFailed(), change.wasKeptDown:
		p.starting[unit] = true
		p.planStart(job)
	case change.isChanged && state.ServiceType == "oneshot":
		job.Verb = host.Restarts
		p.plan.Jobs = append(p.plan.Jobs, job)
	case change.isChanged && unit.Name.Type() == systemd.Service:
		p.note("%s has changed, but does not run, and is not started", unit)
	}
}

func (p *planning) planStop(job Job, state host.UnitState) {
	switch {
	case state.ActiveState == "inactive" || state.ActiveState == "":
	case state.IsRunning() && (state.RefusesRestart || isPartOfRunningSystem(job.Unit.Name)):
		p.note("%s stays up until the next boot", job.Unit)
	default:
		job.Verb = host.Stops
		p.plan.Stops = append(p.plan.Stops, job)
	}
}

func (p *planning) planRestart(job Job, state host.UnitState) {
	name := job.Unit.Name
	job.Verb = host.Restarts
	switch {
	case name.Type() == systemd.Target:
		job.Verb = host.Starts // That starts what the target has gained, and stops nothing.
	case name.Type() == ".slice":
		return // The reload gives it its new limits.
	case !canRestart(name, state):
		p.note("%s has changed, which takes effect at the next boot", job.Unit)
		return
	}
	p.plan.Jobs = append(p.plan.Jobs, job)
}

// canRestart is false for a mount and its like, whose restart would stop all that uses it.
func canRestart(name systemd.UnitName, state host.UnitState) bool {
	restartable := []systemd.Type{systemd.Service, systemd.Socket, ".timer", ".path"}
	return slices.Contains(restartable, name.Type()) && !state.RefusesRestart && !isPartOfRunningSystem(name)
}

// isPartOfRunningSystem reports whether the stop of a unit would end sessions, or take the whole system down with it.
func isPartOfRunningSystem(name systemd.UnitName) bool {
	isBus := slices.Contains([]string{"dbus", "dbus-broker", "systemd-logind"}, name.Stem())
	return isBus || name.Type() == systemd.Target || name.Type() == ".slice" ||
		name.IsInstanceOf("user", "user-runtime-dir", "sshd", "systemd-cryptsetup")
}

func (p *planning) planStart(job Job) {
	job.Verb = host.Starts
	isBlocked := job.Unit.User == "" && p.blocked.units[job.Unit.Name] != nil
	switch needed := p.blockedPathOf(job.Unit); {
	case isBlocked:
	case p.isGeneratedUnit(job.Unit): // Package sections starts it, unless it is blocked.
	case needed != "":
		p.note("%s is not started, because it needs %s", job.Unit, needed)
	case job.Unit.Name.Type() == systemd.Mount && job.Unit.User == "":
		p.plan.Mounts = append(p.plan.Mounts, job)
	default:
		p.plan.Jobs = append(p.plan.Jobs, job)
	}
}

func (p *planning) isGeneratedUnit(unit Unit) bool {
	return unit.User == "" && p.wanted.HasUnit(unit.Name)
}

// isRetired reports whether a unit should no longer run.
func (p *planning) isRetired(unit Unit, change *unitChange) bool {
	return change.isGone || (change.hasLostStarter && !p.startsAtBoot(unit))
}

// shouldRun reports whether a unit is started by the boot, or by another unit that runs or is about to be started.
// That leaves out a unit that is meant for the shutdown, for example.
func (p *planning) shouldRun(unit Unit, changes *unitChanges) bool {
	return p.startsAtBoot(unit) || slices.ContainsFunc(p.startersOf(unit), func(starter systemd.UnitName) bool {
		other := Unit{unit.User, starter}
		isComing := changes.byUnit[other] != nil && changes.byUnit[other].isNew && p.startsAtBoot(other)
		return isComing || p.state(other).IsRunning()
	})
}

func (p *planning) state(unit Unit) host.UnitState {
	p.askStates([]Unit{unit})
	return p.states[unit]
}

// askStates asks each manager once, about all its units that have not been asked about.
func (p *planning) askStates(units []Unit) {
	byUser := map[string][]systemd.UnitName{}
	for _, unit := range units {
		if _, isKnown := p.states[unit]; !isKnown && !unit.Name.IsTemplate() {
			byUser[unit.User] = append(byUser[unit.User], unit.Name)
		}
	}
	for user, names := range byUser {
		for i, state := range p.node.States(user, names) {
			p.states[Unit{user, names[i]}] = state
		}
	}
}

// ownerOfLink returns the unit whose .wants or like directory holds a path.
func ownerOfLink(link string) (owner systemd.UnitName, isDependency bool) {
	directory := path.Base(paths.Parent(link))
	return systemd.UnitName(strings.TrimSuffix(directory, path.Ext(directory))), systemd.HoldsDependencies(directory)
}
