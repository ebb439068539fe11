package facts

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// MountUnits returns the mount and automount units that the config writes or changes, and does not mask.
func MountUnits(p *check.Pass) []*machine.Unit {
	return slices.DeleteFunc(slices.Clone(p.Units), func(u *machine.Unit) bool {
		return !IsMountUnit(u) || u.Masked || u.FromFstab
	})
}

// IsMountUnit reports whether a unit is a mount or an automount.
func IsMountUnit(unit *machine.Unit) bool {
	return unit.Name.Type() == systemd.Mount || unit.Name.Type() == systemd.Automount
}

// MountpointFault is why systemd will not use the place of a mount or automount unit.
type MountpointFault uint8

// The faults, in the order in which they are looked for.
const (
	// Mountable is for a unit without a fault.
	Mountable MountpointFault = iota
	// UnknownPlace is for a Where= that is not a literal, absolute path, or that the config does not set.
	UnknownPlace
	// ThroughSymlink is for a path that is not canonical, such as /home/a where /home is a symlink.
	ThroughSymlink
	// Misnamed is for a unit whose name is not its escaped Where=.
	Misnamed
	// OnSymlink is for a file that the system ships as a symlink.
	OnSymlink
	// Reserved is for a kernel filesystem that systemd manages itself.
	Reserved
)

// MountpointsByFault holds each of MountUnits under its first fault, so that one cause gives one finding.
var MountpointsByFault = &check.Analysis[map[MountpointFault][]*machine.Unit]{
	Compute: func(p *check.Pass) map[MountpointFault][]*machine.Unit {
		return GroupBy(MountUnits(p), func(unit *machine.Unit) MountpointFault {
			switch where := unit.Mountpoint(); {
			// A drop-in can move a unit of the system to another Where= too.
			case where == "", !unit.Defined && unit.WhereSetting().Value == "":
				return UnknownPlace
			case p.Resolve(where) != where:
				return ThroughSymlink
			case unit.Name != systemd.PathUnit(where, unit.Name.Type()):
				return Misnamed
			case p.IsSymlinkedFile(where):
				return OnSymlink
			case distro.IsReservedMountpoint(where):
				return Reserved
			}
			return Mountable
		})
	},
}

// SourceCannotExist reports whether the source of a bind mount is absent, in a place where nothing can create it.
func SourceCannotExist(p *check.Pass, mount *plan.Mount) bool {
	view := mount.SourceView
	return view.Access == distro.ReadOnly && p.Presence(view.Backing) == machine.Impossible
}
