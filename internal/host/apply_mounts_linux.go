package host

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// mounts goes in boot order, so that a mount which is replaced takes along only some that are still to come.
func (a *applier) mounts() error {
	for _, mount := range a.Plan.Mounts {
		for _, repair := range []func(liveMount, []Check){a.repairPropagation, a.remake, a.repairFlags, a.repairSteps} {
			table, err := readMountTable()
			if err != nil {
				return err
			}
			var v verifier
			live := locate(mount, table)
			if v.mount(live, a.Plan); !AnyDiffers(v.checks) {
				break
			}
			repair(live, v.checks)
		}
	}
	return nil
}

// repairPropagation changes it in place. That can loosen the tie to the source, but never restore one.
func (a *applier) repairPropagation(live liveMount, checks []Check) {
	if !AnyDiffers(checks, aspectPropagation) || !live.canLoosen() {
		return
	}
	var commands []emit.Command
	for _, change := range emit.Propagation(live.Mount) {
		commands = append(commands, emit.Command{"mount", "--make-" + string(change), live.Mountpoint})
	}
	a.try("set the propagation of "+live.Mountpoint, a.run(commands...))
}

func (l liveMount) canLoosen() bool {
	wanted := l.Propagation.Propagation()
	tied := l.bound.isPeerOf(l.origin) || l.bound.tag("master") != ""
	return wanted == spec.Private || wanted == spec.Unbindable || wanted != spec.Shared && tied
}

// remake starts the mount, after taking away a wrong one if that is safe.
func (a *applier) remake(live liveMount, checks []Check) {
	needsNewTie := AnyDiffers(checks, aspectPropagation) && !live.canLoosen()
	if !AnyDiffers(checks, aspectSource, aspectSubmount) && !needsNewTie {
		return
	}
	switch {
	case live.bound != nil && !live.isUp():
		a.note("%s is covered by a mount that fcos-prep did not make: unmount that one, or reboot", live.Mountpoint)
		return
	case len(live.stack) > 0:
		if reason := obstacle(live.Unit, live.stack, live.table); reason != "" {
			a.note("%s has to be mounted anew, but %s: deal with that and run apply again, or reboot", live.Mountpoint, reason)
			return
		}
		if !a.unmount(live.Unit) {
			return
		}
	}
	if entries, _ := os.ReadDir(live.Mountpoint); len(entries) > 0 && len(live.stack) == 0 && !live.HidesSource() {
		a.note("what is in %s stays there, hidden by the mount", live.Mountpoint)
	}
	running := slices.DeleteFunc(slices.Clone(live.RequiredBy), func(unit systemd.UnitName) bool { return !isActive(unit) })
	if a.try("start "+string(live.Unit), a.start(live.Mount)) {
		for _, unit := range running {
			a.note("%s was started without %s: restart it", unit, live.Mountpoint)
		}
	}
}

func (a *applier) start(mount *plan.Mount) func() error {
	return func() error {
		command := emit.Command{"systemctl", "start", "--", string(mount.Unit)}
		if flags := mount.FlagsUnit(); flags != "" {
			command = append(command, string(flags))
		}
		awaitInactive(mount.Unit)
		return a.run(command)()
	}
}

// unmount goes around systemd, whose unit for the place may be the new one, and refuse a stop.
func (a *applier) unmount(unit systemd.UnitName) bool {
	return a.try("unmount "+unit.Path(), func() error {
		defer awaitInactive(unit)
		return a.run(emit.Command{"umount", "--recursive", "--no-canonicalize", unit.Path()})()
	})
}

// awaitInactive gives systemd time to notice an unmount. Until it has, it would take a start for done.
func awaitInactive(unit systemd.UnitName) {
	for deadline := time.Now().Add(5 * time.Second); isActive(unit) && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
}

func isActive(unit systemd.UnitName) bool {
	return exec.Command("systemctl", "is-active", "--quiet", "--", string(unit)).Run() == nil
}

func (a *applier) repairFlags(live liveMount, _ []Check) {
	if !live.isUp() {
		return
	}
	remount := func(m *mounted, flags []string) {
		if !slices.Equal(flags, flagsOf(m)) {
			// Without bind, a remount would change the source's whole filesystem.
			options := "remount,bind," + m.Options + "," + strings.Join(flags, ",")
			a.try("set the flags of "+m.Mountpoint+" to "+strings.Join(flags, ","), a.run(emit.Command{"mount", "--no-canonicalize", "-o", options, "none", m.Mountpoint}))
		}
	}
	remount(live.bound, live.wantedFlags())
	for _, sub := range live.submounts(a.Plan) {
		if sub.copy != nil {
			remount(sub.copy, overlay(flagsOf(sub.copy), live.SubmountFlags()))
		}
	}
}

// repairSteps is for a mount that is up, whose prepare service will not run again.
func (a *applier) repairSteps(live liveMount, _ []Check) {
	for _, step := range live.Steps {
		if live.isUp() {
			a.takeStep(step)
		}
	}
}

func (a *applier) pruneMount(unit systemd.UnitName) error {
	table, err := readMountTable()
	if err != nil {
		return err
	}
	if stack := table.stack(unit.Path()); len(stack) > 0 {
		if reason := obstacle(unit, stack, table); reason != "" {
			a.note("%s stays mounted until the next reboot, because %s", unit.Path(), reason)
		} else {
			a.unmount(unit)
		}
	}
	return nil
}
