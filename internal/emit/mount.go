package emit

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

func (e *emitter) mounts() {
	if i := slices.IndexFunc(e.plan.Mounts, func(m *plan.Mount) bool { return m.FlagsUnit() != "" }); i >= 0 {
		e.file(flagsScript, origin(e.plan.Mounts[i].At, "sets mount flags where mount(8) cannot"), flagsTemplate, nil)
	}
	changed := map[systemd.UnitName]bool{}
	for _, mount := range e.plan.Mounts {
		e.mount(mount)
		e.mountDropins(mount, changed)
		if name := mount.PrepareUnit(); name != "" {
			e.service(name, origin(mount.At, "prepares the mount on "+mount.Mountpoint), e.prepareService(mount))
		}
		if name := mount.FlagsUnit(); name != "" {
			e.service(name, origin(mount.At, "sets the flags of "+mount.Mountpoint), flagsService(mount))
		}
		if name := mount.WaitUnit(); name != "" {
			e.service(name, origin(mount.At, "waits for what the mount on "+mount.Mountpoint+" comes after"),
				e.waitService(mount))
		}
		if mount.OwnerAgain != nil || len(mount.LabelAgain) > 0 {
			from := origin(mount.At, "restores the owner of "+mount.Source+" after systemd-tmpfiles")
			e.service(mount.OwnerUnit(), from, e.ownerService(mount))
		}
	}
}

func (s *settings) stopWithoutDefaults() {
	s.set("DefaultDependencies", "no")
	s.units("Conflicts", "umount.target")
	s.units("Before", "umount.target")
}

// waits returns the units that a mount comes after, under the names that they are generated with.
func (e *emitter) waits(mount *plan.Mount) []systemd.UnitName {
	units := slices.Clone(mount.After)
	if i := slices.Index(units, plan.MembershipsUnit); i >= 0 {
		units[i] = e.tag.Unit(units[i])
	}
	return units
}

func (e *emitter) mount(mount *plan.Mount) {
	var unit, install settings
	gate, wantedBy := placeInBoot(mount)
	if gate != systemd.LocalFS && gate != systemd.RemoteFS || mount.LooksLocal ||
		mount.Remote && mount.Guard == plan.Attaches {
		// The default dependencies would order it before one of those two, in a cycle.
		unit.stopWithoutDefaults()
		unit.units("After", systemd.LocalFSPre)
	}
	unit.units("Before", gate)
	unit.units("Before", mount.Followers()...)
	unit.units("Wants", mount.Wants...)
	if waiter := mount.WaitUnit(); waiter != "" {
		unit.units("Wants", waiter)
		unit.units("After", waiter)
	} else {
		unit.units("After", e.waits(mount)...)
	}
	unit.units("Requires", mount.PrepareUnit())
	unit.units("After", mount.PrepareUnit())
	if mount.RefusesStop {
		unit.units("Requires", mount.FlagsUnit())
		unit.set("RefuseManualStop", "yes")
	} else {
		// Without its flags, the mount is taken down again.
		unit.units("BindsTo", mount.FlagsUnit())
	}
	if mount.SourceMustExist {
		// systemd would create the source if it went missing after the service's check.
		unit.set("AssertPathExists", e.quoted(systemd.Value, mount.Source))
	}
	// Only wanted: a required mount that fails means emergency mode.
	if mount.Relay == nil {
		install.units("WantedBy", wantedBy)
	} else {
		unit.units("BindsTo", mount.Relay.Of)
		unit.units("After", mount.Relay.Of)
		install.units("WantedBy", relayStarters(mount.Relay)...)
	}
	install.units("RequiredBy", mount.RequiredBy...)

	from := origin(mount.At, "mounts "+mount.Source+" on "+mount.Mountpoint)
	from.At.Position = mount.At.Near("mountpoint").Pos()
	e.unit(mount.Unit, from, true, mountTemplate, struct {
		Unit, Install                          settings
		Source, Mountpoint, Options, IDMapFile string
	}{unit, install, mount.Source, mount.Mountpoint, joinOptions(options(mount)), IDMapFile(mount)})
}

// relayStarters returns the units that start a relay. It is needed whenever both of its mounts are up.
func relayStarters(relay *plan.Relay) []systemd.UnitName {
	if relay.OnDemand {
		return []systemd.UnitName{relay.Of}
	}
	return []systemd.UnitName{relay.Of, relay.Into}
}

// IDMapFile returns where the prepare service notes the ids that a mount maps, or "" if it maps none.
func IDMapFile(mount *plan.Mount) string {
	if mount.IDMap.IsZero() {
		return ""
	}
	// systemd takes the name for a pattern, so it cannot hold the unit's backslashes.
	return fmt.Sprintf("/run/fcos-prep/idmap-%.8x", sha256.Sum256([]byte(mount.Mountpoint)))
}

// placeInBoot returns the target that waits for the mount, if one can, and the target that starts it.
func placeInBoot(mount *plan.Mount) (gate, wantedBy systemd.UnitName) {
	switch {
	case mount.Optional:
	case mount.Phase == ordering.Early:
		return systemd.LocalFS, systemd.LocalFS
	case mount.Phase == ordering.BeforeServices:
		return systemd.Basic, systemd.Basic
	case mount.Remote && !mount.AfterServices:
		return systemd.RemoteFS, systemd.RemoteFS
	}
	return "", systemd.MultiUser
}

func options(mount *plan.Mount) []spec.Option {
	all := []spec.Option{bindOption(mount)}
	if mount.FlagsByService {
		// The old mount(8) gets these right for the top, which is then never unrestricted for long.
		all = append(all, mount.Restrictions()...)
	} else {
		all = append(all, mount.Flags...)
		for _, flag := range mount.SubmountFlags() {
			all = append(all, flag+"=recursive")
		}
	}
	all = append(all, Propagation(mount)...)
	if mount.Remote {
		all = append(all, "_netdev")
	}
	return all
}

// MountCommand returns the line with which a person makes the mount as its unit does.
func MountCommand(mount *plan.Mount) string {
	return "mount -o " + joinOptions(options(mount)) + " " + shell.Quote(mount.Source) + " " +
		shell.Quote(mount.Mountpoint)
}

func bindOption(mount *plan.Mount) spec.Option {
	if mount.Recursive {
		return "rbind"
	}
	return "bind"
}

// Propagation returns the changes of propagation that follow the bind, in order.
func Propagation(mount *plan.Mount) []spec.Option {
	named := mount.Propagation
	switch {
	// Making the mount private cuts its tie to the source. Making it shared again lets what is mounted on it reach
	// services and containers. Both changes are recursive, for a mount that arrives between the bind and them.
	case mount.PrivateForFlags:
		return []spec.Option{"r" + spec.Private, "r" + spec.Shared}
	case named == "" && mount.Recursive:
		return []spec.Option{"r" + spec.Slave, "r" + spec.Shared}
	case named == "":
		return []spec.Option{spec.Slave, spec.Shared}
	case mount.Recursive && !mount.IsTwoWay() && named == named.Propagation():
		// Left as peers of the source's, the submounts would take those along when the mount stops.
		return []spec.Option{"r" + spec.Slave, named}
	}
	return []spec.Option{named}
}

// ForRemount returns flags as a remount has to give them. On top of noatime, relatime alone changes nothing.
func ForRemount(flags []spec.Option) string {
	return strings.Replace(joinOptions(flags), string(spec.RelativeTime), "atime,"+string(spec.RelativeTime), 1)
}

func joinOptions(all []spec.Option) string {
	words := make([]string, len(all))
	for i, option := range all {
		words[i] = string(option)
	}
	return strings.Join(words, ",")
}
