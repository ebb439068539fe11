package sections

import (
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// repairMounts goes in boot order, so that replacing a mount takes along only mounts that are still to be repaired.
//
// Each repair sees the mount as the one before has left it. The cheapest way to mend the propagation is tried before
// the mount is made anew, and flags, labels and owners are set on whichever mount is there after that.
func (a *applier) repairMounts() {
	repairs := []func(inspect.Mount){
		a.loosenPropagation, a.mountAnew, a.repairFlags, a.repairLabel, a.repairMountPaths,
	}
	a.startFlagsServices()
	var table *inspect.MountTable
	for _, planned := range a.wanted.Plan.Mounts {
		if a.blocked.mounts[planned] {
			continue
		}
		for _, repair := range repairs {
			if table = a.currentTable(table); table == nil {
				return
			}
			if inspect.IsIdleRelay(planned, table) {
				break
			}
			found := a.inspector.Mount(planned, table)
			if !found.Differs() && !a.willBeOutdated(planned) {
				break
			}
			repair(found)
		}
	}
}

// startFlagsServices starts the flags service that a mount has gained while it is up. The mount's unit is bound to that
// service, so systemd would otherwise unmount it at the next change of the mount table, and stop all that needs it.
func (a *applier) startFlagsServices() {
	var mounts []*plan.Mount
	var units []systemd.UnitName
	for _, planned := range a.wanted.Plan.Mounts {
		if planned.FlagsUnit() != "" && !a.blocked.mounts[planned] {
			mounts = append(mounts, planned)
			units = append(units, planned.Unit, planned.FlagsUnit())
		}
	}
	states := a.node.States("", units)
	table := a.currentTable(nil)
	if table == nil {
		return
	}
	for i, planned := range mounts {
		mount := states[2*i]
		service := states[2*i+1]
		lacksService := mount.IsRunning() && !service.IsRunning()
		if !lacksService || !a.inspector.Locate(planned, table).IsUp() {
			continue
		}
		// The mount's other helpers must not run on a mount that is up.
		start := command("systemctl", "start", "--job-mode=ignore-dependencies", "--", string(planned.FlagsUnit()))
		a.take(attempt(step(host.Starts, planned.FlagsUnit(), "start "+string(planned.FlagsUnit())), start))
	}
}

// currentTable returns a mount table that was read before, unless it is nil or the run has acted since.
// It returns nil if the table cannot be read, which ends the run.
func (a *applier) currentTable(earlier *inspect.MountTable) *inspect.MountTable {
	if earlier != nil && !a.hasActed {
		return earlier
	}
	a.hasActed = false
	table, err := inspect.ReadMountTable(a.node)
	a.stopOn(err)
	return table
}

// willBeOutdated reports whether a real run, unlike this dry one, would have replaced a mount's source file by now.
func (a *applier) willBeOutdated(planned *plan.Mount) bool {
	return a.options.DryRun && a.options.Rewritten[planned.Source] && !planned.HidesSource()
}

// loosenPropagation changes the propagation in place, where that can give the wanted one.
func (a *applier) loosenPropagation(m inspect.Mount) {
	if !m.Propagation.Differs() || !canLoosen(m) {
		return
	}
	var operations []host.Operation
	for _, change := range emit.Propagation(m.Planned) {
		operations = append(operations, runOnMount(m.Planned.Mountpoint, "mount", "--make-"+string(change)))
	}
	mountpoint := m.Planned.Mountpoint
	a.take(attempt(step(host.Changes, mountpoint, "set the propagation of "+mountpoint), operations...))
}

// canLoosen reports whether a mount that is up can get its propagation in place.
// The kernel can loosen a mount's tie to its source, but never restore one.
func canLoosen(m inspect.Mount) bool {
	isTied := m.Bound.IsPeerOf(m.Origin) || m.Bound.HasMaster()
	return m.Planned.IsIsolated() || (isTied && !m.Planned.IsTwoWay())
}

// mountAnew starts a mount that is missing or cannot be mended in place. It first takes a wrong mount away, if safe.
func (a *applier) mountAnew(m inspect.Mount) {
	needsNewTie := m.Propagation.Differs() && !canLoosen(m)
	if !m.ShowsOtherFiles() && !needsNewTie && !a.willBeOutdated(m.Planned) {
		return
	}
	planned := m.Planned
	switch m.Presence() {
	case inspect.Covered:
		a.take(note("%s is covered by a mount that fcos-prep did not make: unmount that one, or reboot",
			planned.Mountpoint))
	case inspect.NotMounted:
		if wouldHideData(a.node, a.wanted.Plan.System, planned, planned.Mountpoint) {
			a.take(note("%s is not mounted, because files have just been written there", planned.Mountpoint))
			return
		}
		a.announceSteps(planned)
		a.take(a.startAction(planned))
	case inspect.WrongSource, inspect.Up:
		if reason := unmountBlocker(a.node, planned.Unit, m.Location); reason != "" {
			a.take(note("%s has to be mounted anew, but %s: deal with that and run apply again, or reboot",
				planned.Mountpoint, reason))
			return
		}
		a.announceSteps(planned)
		a.take(unmount(m.Top(), planned.Unit).followedBy(a.startAction(planned)))
	}
}

// announceSteps comes before a mount is started, as its prepare service may then change owners and modes.
func (a *applier) announceSteps(planned *plan.Mount) {
	for _, step := range planned.Steps {
		a.announceOwning(a.inspector.Path(step, nil))
	}
}

// startAction returns the action that has systemd make a mount, and waits for the mount's helper services too.
func (a *applier) startAction(planned *plan.Mount) action {
	units := []systemd.UnitName{planned.Unit}
	if planned.Guard == plan.Attaches {
		units = append(units, planned.PrepareUnit()) // This service ends only after the mount is up.
	}
	if flags := planned.FlagsUnit(); flags != "" {
		units = append(units, flags)
	}
	// systemd would refuse to start a unit that has failed or restarted too often in a short time.
	resetFailed := ignoringFailure(systemctl("reset-failed", units...))
	start := attempt(step(host.Starts, planned.Unit, "start "+string(planned.Unit)),
		host.AwaitInactive{Unit: planned.Unit}, resetFailed, systemctl("start", units...))
	for _, unit := range planned.Followers() {
		if a.node.IsActive(unit) {
			start = start.followedBy(note("%s was started without %s: restart it", unit, planned.Mountpoint))
		}
	}
	return start
}

// repairFlags remounts the mount and its submounts, as far as their flags differ.
func (a *applier) repairFlags(m inspect.Mount) {
	if m.Flags.Differs() {
		a.take(remount(m.Bound, m.Flags))
	}
	for _, sub := range m.Submounts {
		if sub.Flags.Differs() {
			a.take(remount(sub.Copy, sub.Flags))
		}
	}
}

// repairLabel does the labelling of the prepare service, which will not run again for a mount that is up.
func (a *applier) repairLabel(m inspect.Mount) {
	if m.Label.NeedsRelabel() {
		a.take(attempt(step(host.Changes, m.Planned.Source, "label "+m.Planned.Source+" for containers"),
			host.Run{Command: emit.LabelCommand(m.Planned)}))
	}
}

// repairMountPaths takes the steps of the prepare service, which will not run again for a mount that is up.
//
// The paths within the mountpoint are covered, and out of reach. A source among them is reached through the mount,
// unless the mount maps ids.
func (a *applier) repairMountPaths(m inspect.Mount) {
	if !m.IsUp() {
		return
	}
	planned := m.Planned
	for _, step := range planned.Steps {
		if step.Path == planned.Source && planned.HidesSource() && planned.IDMap.IsZero() {
			step.Path = planned.Mountpoint
		} else if paths.Within(step.Path, planned.Mountpoint) {
			continue
		}
		a.repairPath(step)
	}
}
