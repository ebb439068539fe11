package host

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// liveMount is a planned mount as the node has it.
type liveMount struct {
	*plan.Mount
	table *mountTable
	// source is the path with the node's own symlinks followed, and origin the mount that it is on.
	source string
	origin *mounted
	// stack is what is on the mountpoint, and bound the one among them that shows the source, if any.
	stack []*mounted
	bound *mounted
}

// locate finds the mount that shows the source. The kernel does not record what
// was bound, only which directory of which filesystem a mount shows. So the source
// is looked up as it would be without the candidate, and the two are compared.
func locate(node Observer, mount *plan.Mount, table *mountTable) liveMount {
	live := liveMount{Mount: mount, table: table, source: mount.Source, stack: table.stack(mount.Mountpoint)}
	if resolved, err := node.RealPath(mount.Source); err == nil && !mount.HidesSource() {
		live.source = resolved
	}
	live.origin = table.holder(live.source, nil)
	for _, candidate := range live.stack {
		if origin := table.holder(live.source, candidate); origin.contentAt(live.source) == candidate.content() {
			live.origin, live.bound = origin, candidate
			break
		}
	}
	return live
}

func (l liveMount) isUp() bool { return l.bound != nil && l.bound == l.stack[0] }

// isIdleRelay reports whether a mount is a relay that has nothing to show, because its later mount is not up.
func isIdleRelay(mount *plan.Mount, table *mountTable) bool {
	return mount.Relay != nil && !slices.ContainsFunc(table.stack(mount.Source), func(m *mounted) bool {
		return m.FSType != "autofs"
	})
}

func (v *verifier) mount(live liveMount, planned *plan.Plan) {
	mount, s := live.Mount, v.about("mount "+live.Mountpoint, live.At)
	switch {
	case len(live.stack) == 0:
		s.add(Differs, aspectSource, mount.Source, "not mounted")
	case live.bound == nil:
		s.add(Differs, aspectSource, mount.Source, live.stack[0].describe())
	case !live.isUp():
		s.add(Differs, aspectSource, mount.Source, "covered by a mount on top: "+live.stack[0].describe())
	default:
		s.add(OK, aspectSource, mount.Source, mount.Source)
		s.flags(live.wantedFlags(), live.bound)
		s.equal(aspectPropagation, live.wantedPropagation(), live.propagation())
		s.idMap(live)
		if mount.Labels == plan.LabelsForContainers {
			hasLabels := strings.Contains(live.bound.VFSOptions, "seclabel")
			s.excusedIf(!hasLabels, "its filesystem has no labels").label(mount.Mountpoint, emit.ContainerFileLabel)
		}
		for _, sub := range live.submounts(planned) {
			s.submount(live, sub)
		}
	}
	for _, step := range mount.Steps {
		// Below its own mountpoint, only the source can still be reached, and only through the mount.
		if step.Path == mount.Source && live.isUp() {
			step.Path = mount.Mountpoint
			v.about(step.Path, mount.At).stepThrough(live, step)
		} else if !live.isUp() || !paths.Within(step.Path, mount.Mountpoint) {
			v.about(step.Path, mount.At).step(step)
		}
	}
}

// surroundings checks what a mount rests on. It records only what is wrong.
func (v *verifier) surroundings(mount *plan.Mount, table *mountTable) {
	s := v.about("mount "+mount.Mountpoint, mount.At)
	if _, link := follow(v.node, mount.Source); link != "" {
		s.add(Differs, aspectLink, "no link that a user could have placed", link)
	}
	for _, place := range slices.Compact([]string{v.absentDisk(mount.Source, table),
		v.absentDisk(mount.Mountpoint, table)}) {
		if place != "" {
			s.add(Differs, aspectFilesystem, "the config's filesystem on "+place, "not mounted")
		}
	}
	s.nextBoot(slices.Concat(v.maskedHolders(mount, table), v.foreignTmpfiles(mount)))
}

// absentDisk returns the place of a hand-written filesystem that should hold a path and is not mounted, or "".
func (w Wanted) absentDisk(path string, table *mountTable) string {
	m := w.Plan.Machine
	for place := range paths.Upward(path) {
		isPlanned := slices.ContainsFunc(w.Plan.Mounts, func(mount *plan.Mount) bool {
			return mount.Mountpoint == place
		})
		if (m.MountAt(place) != nil || m.IgnitionMounts(place)) && place != "/" && !isPlanned && !table.has(place) {
			return place
		}
	}
	return ""
}

func (s subject) step(step plan.Step) {
	if !step.Owner.IsZero() {
		s.ownership(step.Path, step.Owner.User.Value, step.Owner.Group.Value, step.Owner.Mode)
	} else if _, err := s.node.Stat(step.Path); err != nil {
		s.failed(aspectExists, "a "+string(step.Kind), err)
	}
}

// The propagations, as a check names them.
const (
	twoWay       = "shared with the source"
	receives     = "receives from the source"
	passesOn     = ", and is shared onward"
	isolated     = "private"
	notToBeBound = "unbindable"
)

// sourceSends is false for a private source. The mount can still have a master then:
// its own copy, below a two-way mount.
func (l liveMount) sourceSends() bool {
	return l.origin.tag("shared") != "" || l.origin.tag("master") != ""
}

func (l liveMount) wantedPropagation() string {
	fromSource := isolated
	if l.sourceSends() {
		fromSource = receives
	}
	if l.PrivateForFlags {
		return isolated + passesOn
	}
	switch l.Propagation.Propagation() {
	case spec.Private:
		return isolated
	case spec.Unbindable:
		return notToBeBound
	case spec.Slave:
		return fromSource
	case spec.Shared:
		if l.origin.tag("shared") != "" {
			return twoWay
		}
	}
	return fromSource + passesOn
}

func (l liveMount) propagation() string {
	found := isolated
	switch {
	case l.bound.isUnbindable():
		return notToBeBound
	case l.bound.isPeerOf(l.origin):
		return twoWay
	case l.bound.tag("master") != "" && l.sourceSends():
		found = receives
	}
	if l.bound.tag("shared") != "" {
		found += passesOn
	}
	return found
}

// submount is a mount inside a recursive source, and its copy, which is nil if it is missing.
type submount struct {
	place          string
	original, copy *mounted
	// isConfigs says that the config makes the original.
	isConfigs bool
}

// submounts returns the mounts in the source that the kernel copies along, and that nothing planned replaces.
// A mount that is not recursive should have none. If it was not always private, those that it received are returned.
func (l liveMount) submounts(planned *plan.Plan) []submount {
	if !l.Recursive && !l.PrivateForFlags {
		return nil
	}
	var subs []submount
	for _, original := range l.origin.descendants(l.source) {
		place := paths.Rebase(original.Mountpoint, l.source, l.Mountpoint)
		visible := l.table.holder(original.Mountpoint, l.bound) == original
		// The mount does not hold itself, whether it is in its source or has propagated there.
		ownCopy := !l.HidesSource() && paths.Within(original.Mountpoint, l.Mountpoint) ||
			original.anyUpTo(l.origin, func(m *mounted) bool { return m.content() == l.bound.content() })
		// Another planned mount there has its own checks, and hides what lies below it.
		replaced := slices.ContainsFunc(planned.Mounts, func(other *plan.Mount) bool {
			return paths.Below(other.Mountpoint, l.Mountpoint) && paths.Within(place, other.Mountpoint)
		})
		unbindable := original.anyUpTo(l.origin, (*mounted).isUnbindable)
		if !visible || ownCopy || replaced || unbindable || place == l.Mountpoint {
			continue
		}
		sub := submount{place: place, original: original, isConfigs: mountsOn(planned, original.Mountpoint)}
		if stack := l.table.stack(place); len(stack) > 0 && stack[0].content() == original.content() {
			sub.copy = stack[0]
		}
		if l.Recursive || sub.copy != nil {
			subs = append(subs, sub)
		}
	}
	return subs
}

// mountsOn reports whether the config has a mount on a place, planned or written by hand.
func mountsOn(planned *plan.Plan, place string) bool {
	return planned.Machine.MountAt(place) != nil ||
		slices.ContainsFunc(planned.Mounts, func(mount *plan.Mount) bool { return mount.Mountpoint == place })
}

func (s subject) submount(live liveMount, sub submount) {
	expected := sub.place + " shows " + sub.original.Mountpoint
	mustShow := !live.IsIsolated() || (live.PrivateForFlags && sub.isConfigs)
	switch {
	case sub.copy == nil && !mustShow:
		s.add(Unchecked, aspectSubmount, expected, "not there, which is right if it was mounted later")
	case sub.copy == nil:
		s.add(Differs, aspectSubmount, expected, "missing")
	default:
		s.add(OK, aspectSubmount, expected, expected)
		if named := live.Restrictions(); len(named) > 0 {
			s.about("mount "+sub.place, s.at).flags(flagsOf(sub.copy).with(named), sub.copy)
		}
	}
}
