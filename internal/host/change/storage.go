package change

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// planStorage never changes a disk, an array, a volume or a filesystem. It blocks each that differs.
//
// The node shows only whether they exist, and a filesystem's type and label. The record shows the rest, such as a
// partition's new size. Force takes such a change for done by hand.
func (p *planning) planStorage() {
	differences := p.storageDifferences()
	for _, item := range p.whole.Config.StorageItems() {
		recorded, isRecorded := p.old.Storage[item.Name]
		switch {
		case differences[item.At] != "":
			p.block(item.Name, item.At, &blocker{reason: differences[item.At], cure: provisionAnew})
		case isRecorded && recorded != item.Fingerprint && !p.options.Force:
			p.block(item.Name, item.At, &blocker{
				reason: "the config has changed it, and apply touches no disk",
				cure:   provisionAnew + "; if you have made that change by hand, use --force",
			})
		default:
			recorded = item.Fingerprint
		}
		if recorded != "" {
			p.plan.Record.Storage[item.Name] = recorded
		}
	}
	p.planDroppedStorage()
}

// storageDifferences says how the node differs, for each item of the config that it differs from.
func (p *planning) storageDifferences() map[*yamldoc.Node]string {
	diskOf := map[*yamldoc.Node]*yamldoc.Node{}
	for _, disk := range p.whole.Config.Storage.Disks {
		for _, partition := range disk.Partitions {
			diskOf[partition.At] = disk.At
		}
	}
	differences := map[*yamldoc.Node]string{}
	for _, device := range p.inspector.BlockDevices() {
		if !device.Exists && device.Kind == inspect.Partition {
			differences[diskOf[device.At]] = "it has no partition " + device.Name
		} else if !device.Exists {
			differences[device.At] = "the node does not have it"
		}
	}
	for _, found := range p.inspector.Filesystems() {
		if difference := describeFilesystem(found); difference != "" {
			differences[found.Wanted.At] = difference
			p.blocked.devices[found.Wanted.Device] = true
			if found.Wanted.Path != "" {
				p.blocked.filesystems[p.whole.Resolve(found.Wanted.Path)] = true
			}
		}
	}
	return differences
}

// describeFilesystem returns "" for a filesystem that is as wanted, or that cannot be looked at.
func describeFilesystem(found inspect.Filesystem) string {
	switch {
	case !found.DeviceExists && found.Excuse == 0:
		return "the node has no such device"
	case found.Type.Differs() && found.Type.Found == "":
		return "the device has no filesystem"
	case found.Type.Differs():
		return "it has the type " + found.Type.Found
	case found.Label.Differs():
		return fmt.Sprintf("it has the label %q", found.Label.Found)
	}
	return ""
}

func (p *planning) planDroppedStorage() {
	items := p.whole.Config.StorageItems()
	for _, name := range slices.Sorted(maps.Keys(p.old.Storage)) {
		switch {
		case slices.ContainsFunc(items, func(item ignition.StorageItem) bool { return item.Name == name }):
		case p.options.Prune:
			p.note("%s is not in the config any more, and stays as it is", name)
		default:
			p.drop(name, "apply --prune stops tracking it, and touches no disk")
			p.plan.Record.Storage[name] = p.old.Storage[name]
		}
	}
}

// blockUnsafeMounts blocks each new or changed hand-written mount or swap that would fail the next boot, or hide data.
func (p *planning) blockUnsafeMounts() {
	for _, unit := range p.whole.Units {
		isStorage := unit.Name.Type() == systemd.Mount || unit.Name.Type() == systemd.Swap
		if !isStorage || !unit.Defined || unit.Masked || p.wanted.HasUnit(unit.Name) {
			continue
		}
		file := unit.Name.File()
		if unit.FromFstab {
			file = machine.Fstab
		}
		if inTheWay := p.mountBlocker(unit, file); inTheWay != nil {
			p.blocked.mountFiles[file] = inTheWay
			p.blocked.units[unit.Name] = inTheWay
		} else if unit.Name.Type() == systemd.Mount && p.isComingMount(unit, file) {
			p.comingMounts[p.whole.Resolve(unit.Mountpoint())] = true
		}
	}
}

func (p *planning) mountBlocker(unit *machine.Unit, file string) *blocker {
	device := unit.Last(unit.Name.Type().Section(), "What").Value
	isOptional := strings.Contains(unit.Last(unit.Name.Type().Section(), "Options").Value, "nofail")
	isMissing := strings.HasPrefix(device, "/dev/") && !host.Exists(p.node, device)
	mountpoint := p.whole.Resolve(unit.Mountpoint())
	switch {
	case p.blocked.devices[device], p.blocked.filesystems[mountpoint]:
		return &blocker{reason: "it needs the filesystem on " + device, cure: mendFilesystem}
	case isMissing && !isOptional && p.startsAtBoot(Unit{Name: unit.Name}):
		return &blocker{
			reason: "the node has no " + device + ", so the next boot would fail",
			cure:   "attach the device, or add the option nofail",
		}
	case unit.Name.Type() == systemd.Mount && p.isComingMount(unit, file) && p.wouldHideData(unit, mountpoint):
		return &blocker{reason: "its mount would hide the files in " + mountpoint, cure: "move them away"}
	}
	return nil
}

// isComingMount reports whether a mount is down, starts at boot, and is new to the node.
func (p *planning) isComingMount(unit *machine.Unit, file string) bool {
	if p.mountTable.Has(p.whole.Resolve(unit.Mountpoint())) || !p.startsAtBoot(Unit{Name: unit.Name}) {
		return false
	}
	isOwnPath := func(place string) bool { return place == file || path.Base(place) == string(unit.Name) }
	cutShort := slices.Concat(p.options.Pending.Places, p.options.Unfinished)
	if slices.ContainsFunc(cutShort, isOwnPath) {
		return true
	}
	if unit.FromFstab {
		return !host.Exists(p.node, "/run/systemd/generator/"+string(unit.Name))
	}
	isNewlyEnabled := unit.IsEnabled() && !p.old.Units[unit.Name].Enabled && !p.isAdopting
	return isNewlyEnabled || !host.Exists(p.node, file)
}

func (p *planning) wouldHideData(unit *machine.Unit, mountpoint string) bool {
	isOntoItself := p.whole.Resolve(unit.AsMount().Source) == mountpoint
	return !isOntoItself && host.HoldsData(p.node, mountpoint)
}
