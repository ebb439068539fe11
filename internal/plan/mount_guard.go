package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Guard is how a mount is kept from following a link, which mount(8) does wherever it leads.
type Guard uint8

// The guards.
const (
	// Unguarded mounts have only root's directories above their paths.
	Unguarded Guard = iota
	// Looks has the prepare service refuse such a link. It is for a mount that a
	// hand-written drop-in changes, which only systemd can honour.
	Looks
	// Attaches has that service make the mount, from what it holds open. systemd then finds it made.
	Attaches
)

// guardPlanned guards what lies below a directory that the config or the system gives to a user.
func (p *planner) guardPlanned() {
	open := map[string]bool{}
	note := func(place string, owner spec.Ownership) {
		open[place] = open[place] || !machine.IsRoot(owner.User.Value) || owner.Mode != nil && *owner.Mode&0o022 != 0
	}
	for _, user := range p.Accounts.Users {
		if user.HomeStep != nil {
			note(user.HomeStep.Path, user.HomeStep.Owner)
		}
	}
	for _, user := range p.Accounts.Rootless {
		open[user.Home], open[user.backing] = true, true
	}
	for _, mount := range p.Mounts {
		if !mount.IDMap.IsZero() {
			note(mount.Mountpoint, spec.Ownership{User: mount.IDMap.To})
		}
		note(mount.SourceView.Backing, mount.Owner)
		for _, step := range mount.Steps {
			note(step.Path, step.Owner)
		}
	}
	isExposed := func(place string) bool {
		for directory := range paths.Upward(paths.Parent(place)) {
			if open[directory] || p.Machine.IsOpenToUsers(directory) {
				return true
			}
		}
		return false
	}
	p.guard(isExposed, func(mount *Mount) bool {
		return isExposed(mount.SourceView.Backing) || isExposed(mount.MountpointView.Backing)
	})
}

// Guarded returns a copy of the plan that also guards the exposed paths, and the mounts that are to stay guarded.
func (p *Plan) Guarded(isExposed func(place string) bool, staysGuarded func(*Mount) bool) *Plan {
	guarded, copies := *p, map[*Mount]*Mount{}
	guarded.Mounts = nil
	for _, mount := range p.Mounts {
		twin := *mount
		twin.Steps, twin.Waits = slices.Clone(mount.Steps), nil
		for _, other := range mount.Waits {
			twin.Waits = append(twin.Waits, cmp.Or(copies[other], other))
		}
		copies[mount], guarded.Mounts = &twin, append(guarded.Mounts, &twin)
	}
	guarded.guard(isExposed, staysGuarded)
	return &guarded
}

func (p *Plan) guard(isExposed func(place string) bool, needsGuard func(*Mount) bool) {
	var precursors map[systemd.UnitName][]systemd.UnitName
	for _, mount := range p.Mounts {
		mount.waitForAttached()
		for i, step := range mount.Steps {
			mount.Steps[i].Exposed = step.Exposed || isExposed(step.Path)
		}
		if !isExposed(mount.Source) && !isExposed(mount.Mountpoint) && !needsGuard(mount) {
			continue
		}
		if precursors == nil {
			precursors = p.precursors()
		}
		mount.Guard, mount.Precursors = Attaches, sortedSet(precursors[mount.Unit])
		if unit := p.Machine.Unit(mount.Unit); unit != nil && len(unit.Texts()) > 0 {
			mount.Guard = Looks
		}
		for i := range mount.Steps {
			mount.Steps[i].Exposed = true
		}
	}
}

// waitForAttached waits for the service of such a mount, which is up before that has set its propagation.
func (m *Mount) waitForAttached() {
	for _, other := range m.Waits {
		if other.Guard == Attaches {
			isItsFlags := func(unit systemd.UnitName) bool { return unit == other.helper("flags") }
			m.After = sortedSet(append(slices.DeleteFunc(slices.Clone(m.After), isItsFlags), other.PrepareUnit()))
		}
	}
}

// precursors returns, for each unit, the hand-written ones that name it in Before=.
func (p *Plan) precursors() map[systemd.UnitName][]systemd.UnitName {
	before := map[systemd.UnitName][]systemd.UnitName{}
	for _, unit := range p.Machine.Written() {
		for _, setting := range unit.Settings {
			if setting.Section != "Unit" || setting.Key != "Before" || unit.Name.IsTemplate() || unit.Manager.IsUsers {
				continue
			}
			for name := range strings.FieldsSeq(setting.Value) {
				before[systemd.UnitName(name)] = append(before[systemd.UnitName(name)], unit.Name)
			}
		}
	}
	return before
}
