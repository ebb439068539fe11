package host

import (
	"maps"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// mountRepair is a planned mount as it was found, and what differs about it.
type mountRepair struct {
	liveMount
	node    Observer
	planned *plan.Plan
	checks  []Check
}

func examineMount(node Observer, mount *plan.Mount, planned *plan.Plan) (mountRepair, error) {
	table, err := readMountTable(node)
	if err != nil {
		return mountRepair{}, err
	}
	v, live := verifier{node: node}, locate(node, mount, table)
	if !isIdleRelay(mount, table) {
		v.mount(live, planned)
	}
	return mountRepair{live, node, planned, v.checks}, nil
}

// propagation changes it in place. That can loosen the tie to the source, but never restore one.
func (m mountRepair) propagation() []action {
	if !AnyDiffers(m.checks, aspectPropagation) || !m.canLoosen() {
		return nil
	}
	set := attempt("set the propagation of " + m.Mountpoint)
	for _, change := range emit.Propagation(m.Mount) {
		set.operations = append(set.operations, onMount(m.Mountpoint, "mount", "--make-"+string(change)))
	}
	return []action{set}
}

// onMount runs a command on a mount from its directory. The kernel lets
// nobody replace the mountpoint itself, but a user may do so with one above.
func onMount(place string, command ...string) Run {
	return Run{Command: append(slices.Insert(command, 1, "--no-canonicalize"), "./"+path.Base(place)),
		In: paths.Parent(place)}
}

func (l liveMount) canLoosen() bool {
	tied := l.bound.isPeerOf(l.origin) || l.bound.tag("master") != ""
	return l.IsIsolated() || !l.IsTwoWay() && tied
}

// remake starts the mount, after taking away a wrong one if that is safe.
func (m mountRepair) remake() []action {
	needsNewTie := AnyDiffers(m.checks, aspectPropagation) && !m.canLoosen()
	switch {
	case !AnyDiffers(m.checks, aspectSource, aspectSubmount, aspectIDMap) && !needsNewTie:
		return nil
	case m.bound != nil && !m.isUp():
		return []action{
			note("%s is covered by a mount that fcos-prep did not make: unmount that one, or reboot", m.Mountpoint),
		}
	case len(m.stack) == 0 && wouldHideData(m.node, m.planned.System, m.Mount, m.Mountpoint):
		return []action{note("%s is not mounted, because files have just been written there", m.Mountpoint)}
	case len(m.stack) == 0:
		return []action{m.start()}
	}
	if reason := obstacle(m.node, m.Unit, m.stack, m.table); reason != "" {
		return []action{
			note("%s has to be mounted anew, but %s: deal with that and run apply again, or reboot",
				m.Mountpoint, reason),
		}
	}
	return []action{unmount(m.stack[0], m.Unit).followedBy(m.start())}
}

func (m mountRepair) start() action {
	units := []systemd.UnitName{m.Unit}
	if m.Guard == plan.Attaches {
		units = append(units, m.PrepareUnit()) // it ends only after the mount is up
	}
	if flags := m.FlagsUnit(); flags != "" {
		units = append(units, flags)
	}
	// A unit that has failed or restarted too often in a short time would be refused.
	forgive := Run{Command: systemctl("reset-failed", units...).Command, MayFail: true}
	start := attempt("start "+string(m.Unit), AwaitInactive{m.Unit}, forgive, systemctl("start", units...))
	for _, unit := range m.Followers() {
		if m.node.IsActive(unit) {
			start = start.followedBy(note("%s was started without %s: restart it", unit, m.Mountpoint))
		}
	}
	return start
}

// unmount goes around systemd, whose unit for the place may be the new one, and refuse a stop.
func unmount(top *mounted, unit systemd.UnitName) action {
	return attempt("unmount "+top.Mountpoint, append(unmounts(top, false), AwaitInactive{unit})...)
}

// unmounts takes a covering mount before the covered. One that is inside may have gone with its peer.
func unmounts(m *mounted, isInside bool) (operations []Operation) {
	for _, place := range slices.Sorted(maps.Keys(m.children)) {
		operations = append(operations, unmounts(m.children[place], true)...)
	}
	last := onMount(m.Mountpoint, "umount")
	last.MayFail = isInside
	return append(operations, last)
}

func (m mountRepair) flags() (actions []action) {
	if !m.isUp() {
		return nil
	}
	remount := func(found *mounted, wanted flagSet) {
		if wanted != flagsOf(found) {
			// Without bind, a remount would change the source's whole filesystem.
			options := "remount,bind," + found.Options + "," + wanted.replacing(flagsOf(found))
			actions = append(actions, attempt("set the flags of "+found.Mountpoint+" to "+wanted.String(),
				onMount(found.Mountpoint, "mount", "-o", options, "none")))
		}
	}
	remount(m.bound, m.wantedFlags())
	for _, sub := range m.submounts(m.planned) {
		if sub.copy != nil {
			remount(sub.copy, flagsOf(sub.copy).with(m.Restrictions()))
		}
	}
	return actions
}

// labels is for a mount that is up, whose prepare service will not run again.
func (m mountRepair) labels() []action {
	if !m.isUp() || !AnyDiffers(m.checks, aspectLabel) {
		return nil
	}
	return []action{attempt("label "+m.Source+" for containers", Run{Command: emit.LabelCommand(m.Mount)})}
}

func pruneMount(node Observer, have file) ([]action, error) {
	unit := have.unit
	table, err := readMountTable(node)
	if err != nil {
		return nil, err
	}
	stack := table.stack(unit.Path())
	if len(stack) == 0 {
		return nil, nil
	}
	reason := obstacle(node, unit, stack, table)
	if locate(node, &plan.Mount{Source: emit.SourceOf(have.contents), Mountpoint: unit.Path()}, table).bound == nil {
		reason = "it does not show the source of its unit"
	}
	if reason != "" {
		return []action{note("%s stays mounted until the next reboot, because %s", unit.Path(), reason)}, nil
	}
	return []action{unmount(stack[0], unit)}, nil
}
