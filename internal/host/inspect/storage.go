package inspect

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// BlockDevice is a partition, array or LUKS volume of the config. It only has to exist.
type BlockDevice struct {
	Kind BlockDeviceKind
	// Name is the config's name or label for the device, and Path the link that udev makes for it.
	Name, Path string
	At         *yamldoc.Node
	Exists     bool
}

// BlockDeviceKind is the part of the storage section that a block device comes from.
type BlockDeviceKind string

// The kinds of block device.
const (
	Partition BlockDeviceKind = "partition"
	Array     BlockDeviceKind = "array"
	Volume    BlockDeviceKind = "volume"
)

// plainLabel matches the labels that udev puts in the name of a link without escaping them.
var plainLabel = lazyregexp.New(`^[\w#+.:=@-]+$`)

// BlockDevices looks for the partitions, arrays and volumes of the config.
func (in *Inspector) BlockDevices() (devices []BlockDevice) {
	add := func(kind BlockDeviceKind, name, path string, at *yamldoc.Node) {
		devices = append(devices,
			BlockDevice{Kind: kind, Name: name, Path: path, At: at, Exists: host.Exists(in.node, path)})
	}
	storage := in.wanted.Whole.Config.Storage
	for _, disk := range storage.Disks {
		for _, partition := range disk.Partitions {
			if !partition.Deleted && plainLabel.MatchString(partition.Label) {
				add(Partition, partition.Label, "/dev/disk/by-partlabel/"+partition.Label, partition.At)
			}
		}
	}
	for _, array := range storage.Arrays {
		add(Array, array.Name, "/dev/md/"+strings.TrimPrefix(array.Name, "/dev/md/"), array.At)
	}
	for _, volume := range storage.Volumes {
		add(Volume, volume.Name, "/dev/mapper/"+volume.Name, volume.At)
	}
	return devices
}

// Filesystem is an item of storage.filesystems as its device has it.
type Filesystem struct {
	Wanted       ignition.Format
	DeviceExists bool
	Excuse       Excuse
	Err          error
	// Type.Found is empty for a device without a filesystem.
	Type, Label *Value[string]
}

// Filesystems compares the items of storage.filesystems.
func (in *Inspector) Filesystems() (filesystems []Filesystem) {
	for _, wanted := range in.wanted.Whole.Config.Storage.Formats {
		if wanted.Type != "" && wanted.Type != "none" {
			filesystems = append(filesystems, in.filesystem(wanted))
		}
	}
	return filesystems
}

// filesystem compares what is on a device.
//
// A config may name the device by the label or UUID of the filesystem that it replaces, and that name is gone
// afterwards. The device is then looked for by its new label. Without a new label, it cannot be found.
func (in *Inspector) filesystem(wanted ignition.Format) Filesystem {
	device := wanted.Device
	isByOldName := strings.HasPrefix(device, "/dev/disk/by-label/") || strings.HasPrefix(device, "/dev/disk/by-uuid/")
	if isByOldName && wanted.Label != nil && !host.Exists(in.node, device) {
		device = "/dev/disk/by-label/" + *wanted.Label
	}
	found := Filesystem{Wanted: wanted, DeviceExists: host.Exists(in.node, device)}
	if !found.DeviceExists {
		found.Excuse = excuseIf(isByOldName && wanted.Wipe && wanted.Label == nil, RenamedByFormatting)
		return found
	}
	kind, label, err := in.node.Filesystem(device)
	if err != nil {
		found.Err = err
		return found
	}
	found.Type = compare(wanted.Type, kind)
	if wanted.Label != nil {
		found.Label = compare(*wanted.Label, label)
	}
	return found
}
