package plan

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// schedule places a mount in the boot, once all that it waits for are placed.
func (o *orderer) schedule(mount *Mount) {
	mount.Phase = ordering.Early
	for _, unit := range mount.Declared.After {
		if o.plannedUnit(unit.Value) == nil {
			o.waitForUnit(mount, unit.Value)
		}
	}
	o.waitForSource(mount)
	o.waitForHolders(mount)
	o.waitForInner(mount)
	o.waitForOwners(mount)
	for _, w := range o.waits[mount.rank] {
		if w.reason != keptOut {
			mount.Phase = max(mount.Phase, w.on.Phase)
			mount.AfterServices = mount.AfterServices || w.on.AfterServices
			mount.Remote = mount.Remote || w.on.Remote && w.liesOn()
			hidesIt := w.reason == holdsMountpoint && w.on.Remote || w.reason == holdsSource && w.on.LooksLocal
			mount.LooksLocal = mount.LooksLocal || hidesIt && o.System.NewMount
			mount.Optional = mount.Optional || w.on.Optional
		}
	}
	if asked := mount.Declared.Optional; asked != nil {
		mount.Optional = *asked
	}
	if mount.Remote {
		o.waitForUnit(mount, systemd.NetworkOnline)
	}
	losesLabel := mount.Labels == LabelsForContainers && len(o.Machine.TmpfilesAt(mount.Source)) > 0
	if (mount.Optional || mount.Phase != ordering.Early) && (losesLabel || o.tmpfilesResets(mount)) {
		o.waitForUnit(mount, systemd.TmpfilesSetup)
	}
	o.waitForPlanned(mount)
	mount.After, mount.Wants = sortedSet(mount.After), sortedSet(mount.Wants)
}

func (o *orderer) waitForPlanned(mount *Mount) {
	for _, w := range o.waits[mount.rank] {
		delays := w.on.Phase > mount.Phase || w.on.AfterServices || w.on.Optional
		if w.reason == carriedAlong || w.reason == keptOut && delays {
			mount.showsInnerMount = mount.showsInnerMount || !w.on.Remote || w.on.LooksLocal
		}
		if w.reason == keptOut && delays {
			continue
		}
		mount.Waits = append(mount.Waits, w.on)
		if flags := w.on.FlagsUnit(); flags != "" {
			mount.After = append(mount.After, flags)
		}
		if !w.liesOn() {
			mount.After = append(mount.After, w.on.Unit)
		}
	}
}

func (o *orderer) waitForUnit(mount *Mount, unit systemd.UnitName) {
	phase := o.boot().Phase(unit)
	mount.After, mount.Phase = append(mount.After, unit), max(mount.Phase, phase)
	isNetwork := unit == systemd.NetworkOnline || unit == systemd.Network
	mount.AfterServices = mount.AfterServices || phase == ordering.Late && !isNetwork
	// After= waits only for what is being started, and nothing else may start these.
	if unit == systemd.NetworkOnline || unit.Type() == systemd.Device {
		mount.Wants = append(mount.Wants, unit)
	}
}

// waitForSource covers the sources that the system, or one of our units, provides late.
func (o *orderer) waitForSource(mount *Mount) {
	inDev := paths.Below(mount.Source, "/dev") && o.System.Access(mount.Source) == distro.Kernel
	switch {
	case mount.Source == distro.ResolvConf && o.Machine.EntryAt(mount.Source) == nil,
		paths.Within(mount.Source, "/run/systemd/resolve"):
		o.waitForUnit(mount, o.System.ResolvConfWriter)
	case inDev && o.Machine.KindAt(mount.Source) != paths.Directory:
		mount.SourceIsDevice = true
		o.waitForUnit(mount, "systemd-udev-trigger.service")
	}
	// An account file is replaced rather than changed, so an earlier mount would keep showing the old one.
	for _, database := range []machine.Database{machine.Passwd, machine.Group} {
		if mount.Source != database.File() && mount.Source != "/etc/"+database.Shadow() {
			continue
		}
		if o.Accounts.rewritesAtBoot(database) {
			mount.After = append(mount.After, AccountsUnit)
		}
		if database == machine.Group && len(o.Accounts.Makers()) > 0 {
			o.waitForUnit(mount, MembershipsUnit)
		}
	}
}

// waitForOwners waits for a service of the config that creates an account which the mount names.
func (o *orderer) waitForOwners(mount *Mount) {
	users, groups := o.Machine.Users, o.Machine.Groups
	for _, named := range []Reference{
		{users, mount.Owner.User}, {groups, mount.Owner.Group}, {users, mount.IDMap.From}, {users, mount.IDMap.To},
	} {
		maker, found := named.Accounts.Maker(named.Name.Value)
		if !found || slices.Contains(mount.Followers(), maker.Unit.Name) {
			continue
		}
		comesLater := func(unit systemd.UnitName) bool { return o.boot().IsAfter(unit, maker.Unit.Name) }
		if !comesLater(systemd.LocalFSPre) && !slices.ContainsFunc(unitSet(mount.Declared.After), comesLater) {
			o.waitForUnit(mount, maker.Unit.Name)
		}
	}
}

func (o *orderer) inherit(mount *Mount, handWritten *machine.Mount) {
	phase := o.boot().Phase(handWritten.Name)
	mount.Phase = max(mount.Phase, phase)
	mount.AfterServices = mount.AfterServices || phase == ordering.Late && !handWritten.IsRemote()
}

// waitForHolders takes on the timing of the mounts that hold the two paths, which systemd waits for by itself.
func (o *orderer) waitForHolders(mount *Mount) {
	for _, place := range []string{mount.Source, mount.Mountpoint} {
		if closest, held := paths.Closest(o.mounts.handWritten, place); held {
			o.inherit(mount, closest)
			mount.Remote = mount.Remote || closest.IsRemote()
			hidesIt := place != mount.Source || !closest.HasNetworkType()
			mount.LooksLocal = mount.LooksLocal || closest.IsRemote() && hidesIt && o.System.NewMount
		}
		for ancestor := range paths.Upward(place) {
			if holder := o.mounts.handWritten[ancestor]; holder != nil {
				// The boot waits for /var whatever its options say.
				mount.Optional = mount.Optional || holder.IsOptional() && !slices.Contains(o.System.Mounts, ancestor)
				if automount := holder.Name.WithType(systemd.Automount); o.Machine.Expires(automount) {
					mount.IdleAutomounts = sortedSet(append(mount.IdleAutomounts, automount))
				}
			}
		}
	}
}

// waitForInner waits for the mounts inside the source: a recursive bind made earlier would lack their flags.
func (o *orderer) waitForInner(mount *Mount) {
	inner := below(o.mounts.handWrittenPlaces, mount.Source, itself)
	if !o.spend(mount, len(inner)) {
		return
	}
	for _, mountpoint := range inner {
		handWritten := o.mounts.handWritten[mountpoint]
		if paths.Within(mountpoint, mount.Mountpoint) || !o.boot().IsStarted(handWritten.Name) {
			continue
		}
		waits := o.waitsForInner(mount, handWritten)
		if waits {
			o.inherit(mount, handWritten)
			mount.Optional = mount.Optional || handWritten.IsOptional()
			mount.After = append(mount.After, handWritten.Name)
		}
		comesLater := !waits && (handWritten.IsOptional() || o.boot().Phase(handWritten.Name) != ordering.Early)
		mount.showsInnerMount = mount.showsInnerMount ||
			(mount.Recursive || comesLater) && !handWritten.HasNetworkType()
	}
	for _, mountpoint := range o.System.Mounts {
		if paths.Below(mountpoint, mount.Source) && o.mounts.planned[mountpoint] == nil {
			mount.After = append(mount.After, systemd.PathUnit(mountpoint, systemd.Mount))
		}
	}
}

func (o *orderer) waitsForInner(mount *Mount, inner *machine.Mount) bool {
	switch {
	// Either may come late. It then arrives by propagation, which is as good unless it needs flags.
	case inner.IsOptional() || inner.FromFstab:
		return mount.Recursive && (len(mount.SubmountFlags()) > 0 || mount.IsIsolated())
	case mount.Recursive:
		return true
	}
	// As with keptOut, a mount that is not recursive waits only where that can make no cycle or delay.
	_, waitsForPlanned := paths.Closest(o.mounts.planned, inner.Where)
	return !waitsForPlanned && !inner.IsBind() && o.boot().Phase(inner.Name) == ordering.Early
}
