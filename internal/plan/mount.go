package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Mount is a bind mount. Its paths are resolved.
type Mount struct {
	At                 *yamldoc.Node
	Unit               systemd.UnitName
	Source, Mountpoint string
	Kind               paths.Kind
	// Declared is the spec's item, joined with its repeats.
	Declared spec.Mount
	// Relay is nil for a mount that the spec lists.
	Relay *Relay

	MountEffect
	MountTiming
	MountShutdown
	MountPreparation
	MountSurroundings

	// rank is the mount's index in the order of the boot.
	rank int
	// showsInnerMount says that a local mount is known to be made inside the source, and to appear in this one.
	showsInnerMount bool
}

// MountEffect is what the mountpoint shows, and with which rights.
type MountEffect struct {
	Recursive bool
	// Flags are in the order of spec.Restrictions.
	Flags []spec.Option
	// Propagation is as named, or empty for the default.
	Propagation spec.Option
	// PrivateForFlags says that no propagation is named, and that the mount receives no later mount from its source,
	// because such a mount would arrive without the flags.
	PrivateForFlags bool
	Owner           spec.Ownership
	Labels          Labels
	IDMap           spec.IDMap
}

// MountTiming is a mount's place in the boot.
type MountTiming struct {
	Phase ordering.Phase
	// Waits are the plan's mounts that come up first.
	Waits []*Mount
	// After and Wants are the dependencies that systemd does not work out by itself.
	After, Wants []systemd.UnitName
	// The units of RequiredBy and Before start after the mount. The units of Before also start without it.
	RequiredBy, Before []systemd.UnitName
	// Remote says that the mount needs the network.
	Remote bool
	// LooksLocal says that the mount is remote, but shows a filesystem of a local type, such as an iSCSI disk's.
	// Once it is up, systemd's default dependencies would put it before local-fs.target.
	LooksLocal bool
	// AfterServices says that the mount waits for more than the network, so no target can wait for it.
	AfterServices bool
	// Optional says that no target waits for the mount, however early it can be up.
	Optional bool
	// WaitsForNothing says that no unit which could create the source comes before the mount.
	WaitsForNothing bool
}

// MountShutdown is what has to hold when a mount is stopped, or the node shuts down.
type MountShutdown struct {
	// RefusesStop says that a stop would unmount submounts of a source, the mount's own or a dependent mount's.
	RefusesStop bool
	// IdleAutomounts hold one of the mount's paths, and would take the mount along when they expire.
	IdleAutomounts []systemd.UnitName
	// Copies says how the shutdown is kept in order although mounts appear below the mountpoint.
	Copies CopyOrder
	// UnitsBelow are the mounts below the mountpoint that have units of their own, and so are no copies.
	UnitsBelow []systemd.UnitName
}

// MountPreparation is what the generated services do for a mount, beside its unit.
type MountPreparation struct {
	// SourceMustExist says that a missing source fails the mount.
	SourceMustExist bool
	// SourceIsDevice says that udev has to settle before the source is there.
	SourceIsDevice bool
	// Steps are taken before the mount.
	Steps []Step
	// OwnerAgain is taken once systemd-tmpfiles has run, which resets the owner of the source.
	OwnerAgain *Step
	// LabelAgain are the paths of the source's top whose label systemd-tmpfiles resets.
	LabelAgain []string
	// FlagsByService says that the mount's options cannot be trusted to set the flags.
	FlagsByService bool
	// Guard says how the mount is kept from following a user's link.
	Guard Guard
	// Precursors are the hand-written units that order themselves before a mount whose service makes it.
	Precursors []systemd.UnitName
}

// MountSurroundings is what the node has at a mount's paths just before the mount, for package lint to judge.
type MountSurroundings struct {
	SourceView, MountpointView View
	// BelowFiles has the source or the mountpoint, if its parent is a file.
	BelowFiles []string
}

// Labels says which SELinux labels the source's contents get before each mount.
type Labels uint8

// The labels.
const (
	OwnLabels Labels = iota
	LabelsOfMountpoint
	LabelsForContainers
)

// Key returns the one that asks for them.
func (l Labels) Key() string { return [...]string{"", "relabel", "containers"}[l] }

// Relabels reports whether the source's labels are rewritten.
func (m *Mount) Relabels() bool { return m.Labels != OwnLabels }

// Followers returns the units that the spec has start after the mount.
func (m *Mount) Followers() []systemd.UnitName {
	return sortedSet(slices.Concat(m.RequiredBy, m.Before))
}

// PreparesAtRestart reports whether a restart has something to restore, which systemd would not by itself.
func (m *Mount) PreparesAtRestart() bool {
	return !m.RefusesStop && (m.alwaysPrepares() || slices.ContainsFunc(m.Steps, func(step Step) bool {
		return step.Owner == m.Owner && !m.Owner.IsZero()
	}))
}

func (m *Mount) alwaysPrepares() bool {
	return m.Relabels() || m.Guard != Unguarded || !m.IDMap.IsZero()
}

// HasFlag reports whether the flag is named.
func (m *Mount) HasFlag(flag spec.Option) bool { return slices.Contains(m.Flags, flag) }

// SubmountFlags returns the flags that also cover submounts.
func (m *Mount) SubmountFlags() []spec.Option {
	if !m.Recursive {
		return nil
	}
	return m.Restrictions()
}

// Restrictions returns the flags that take something away.
func (m *Mount) Restrictions() []spec.Option {
	return slices.DeleteFunc(slices.Clone(m.Flags), func(flag spec.Option) bool { return flag != flag.Restriction() })
}

// IsTwoWay reports whether mounts made below the mountpoint reach the source.
func (m *Mount) IsTwoWay() bool { return m.Propagation.Propagation() == spec.Shared }

// IsIsolated reports whether no later mount passes between the source and the mountpoint.
func (m *Mount) IsIsolated() bool {
	named := m.Propagation.Propagation()
	return m.PrivateForFlags || named == spec.Private || named == spec.Unbindable
}

// HidesSource reports whether the mount covers its own source.
func (m *Mount) HidesSource() bool { return paths.Within(m.Source, m.Mountpoint) }

// PrepareUnit returns the service that runs before the mount, or "" if it needs none.
func (m *Mount) PrepareUnit() systemd.UnitName {
	if !m.SourceMustExist && len(m.Steps) == 0 && !m.alwaysPrepares() {
		return ""
	}
	return m.PossiblePrepareUnit()
}

// FlagsUnit returns the service that sets the flags, or "" if it needs none.
func (m *Mount) FlagsUnit() systemd.UnitName {
	if !m.FlagsByService || m.Guard == Attaches {
		return ""
	}
	return m.helper("flags")
}

// WaitUnit returns the service that waits in the mount's place, or "" if it needs none.
func (m *Mount) WaitUnit() systemd.UnitName {
	if m.Copies != StoppedWithSource || len(m.After) == 0 {
		return ""
	}
	return m.helper("wait")
}

// OwnerUnit returns the service that takes OwnerAgain and LabelAgain.
func (m *Mount) OwnerUnit() systemd.UnitName { return m.helper("owner") }

// PossiblePrepareUnit returns the name of PrepareUnit, whether or not the mount needs it.
func (m *Mount) PossiblePrepareUnit() systemd.UnitName { return m.helper("prepare") }

// PossibleHelpers returns the names of the services that a mount on this place has, or had under another spec.
func (m *Mount) PossibleHelpers() []systemd.UnitName {
	return []systemd.UnitName{m.PossiblePrepareUnit(), m.helper("flags"), m.helper("wait"), m.OwnerUnit()}
}

// MaySetFlags reports whether a name is that of some mount's FlagsUnit, or of a PrepareUnit, which may do its job.
func MaySetFlags(name string) bool {
	return strings.HasPrefix(name, "fcos-prep-flags-") || strings.HasPrefix(name, "fcos-prep-prepare-")
}

func (m *Mount) helper(job string) systemd.UnitName {
	stem := "fcos-prep-" + job + "-" + m.Unit.Stem()
	if room := systemd.MaxNameLength - len(systemd.Service); len(stem) > room {
		stem = fmt.Sprintf("%s-%.8x", stem[:room-17], sha256.Sum256([]byte(stem)))
	}
	return systemd.UnitName(stem + string(systemd.Service))
}

// PathsThroughSymlinks returns the source and the mountpoint as they were typed, if that is not their real path.
func (m *Mount) PathsThroughSymlinks() []string {
	typed := slices.Compact([]string{m.Declared.TypedSource, m.Declared.TypedMountpoint})
	return slices.DeleteFunc(typed, func(path string) bool { return path == m.Source || path == m.Mountpoint })
}
