// Package disks relates the devices that Ignition's disks stage makes to those that it uses.
package disks

import (
	"path"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Stage is a step of Ignition's. Each waits for all the devices that it uses before it makes any.
type Stage uint8

// The stages, in their order.
const (
	Partitioning Stage = iota + 1
	Assembling
	Encrypting
	Formatting
	// Running is the booted node, which has them all.
	Running
)

// The directories of devices that have a name.
const (
	ByPartitionLabel = "/dev/disk/by-partlabel/"
	ByLabel          = "/dev/disk/by-label/"
	Arrays           = "/dev/md/"
	Mapper           = "/dev/mapper/"
)

// Device is one that the config makes.
type Device struct {
	// Path is the name that it is best known by.
	Path  string
	Stage Stage
	At    *yamldoc.Node
	// NeedsNetwork says that only a server can unlock it.
	NeedsNetwork bool
	Uses         []*Use
}

// Noun says what kind of device it is.
func (d *Device) Noun() string {
	return map[Stage]string{Partitioning: "partition", Assembling: "array", Encrypting: "LUKS volume",
		Formatting: "filesystem"}[d.Stage]
}

// Use is a place that names a device.
type Use struct {
	Path  string
	Stage Stage
	At    *yamldoc.Node
	// Device is nil for one that the config does not make.
	Device *Device
}

// Role says what the device is to be.
func (u *Use) Role() string {
	return map[Stage]string{
		Partitioning: "partitioned", Assembling: "a member of an array", Encrypting: "encrypted",
		Formatting: "formatted", Running: "mounted",
	}[u.Stage]
}

// Graph is the devices of one config.
type Graph struct {
	Devices []*Device
	Uses    []*Use
	byPath  map[string]*Device
}

// New relates the items of a config's storage.
func New(storage ignition.Storage) *Graph {
	g := &Graph{byPath: map[string]*Device{}}
	for _, disk := range storage.Disks {
		for _, partition := range disk.Partitions {
			if !partition.Deleted {
				g.add(&Device{Stage: Partitioning, At: partition.At}, partitionPaths(disk.Device, partition)...)
			}
		}
	}
	for _, array := range storage.Arrays {
		g.add(&Device{Stage: Assembling, At: array.At}, Arrays+strings.TrimPrefix(array.Name, Arrays),
			"/dev/disk/by-id/md-name-any:"+array.Name)
	}
	for _, volume := range storage.Volumes {
		g.add(&Device{Stage: Encrypting, At: volume.At, NeedsNetwork: volume.NeedsNetwork}, Mapper+volume.Name,
			"/dev/disk/by-id/dm-name-"+volume.Name)
	}
	for _, format := range storage.Formats {
		if format.Label != nil {
			g.add(&Device{Stage: Formatting, At: format.At}, ByLabel+*format.Label)
		}
	}
	g.addUses(storage)
	return g
}

func partitionPaths(disk string, partition ignition.Partition) (names []string) {
	if partition.Label != "" {
		names = append(names, ByPartitionLabel+partition.Label)
	}
	switch number := strconv.Itoa(partition.Number); {
	case partition.Number == 0 || disk == "":
	case strings.HasPrefix(disk, "/dev/disk/"):
		names = append(names, disk+"-part"+number)
	case strings.ContainsAny(disk[len(disk)-1:], "0123456789"):
		names = append(names, disk+"p"+number)
	default:
		names = append(names, disk+number)
	}
	return names
}

func (g *Graph) add(device *Device, names ...string) {
	if len(names) > 0 {
		device.Path, g.Devices = names[0], append(g.Devices, device)
	}
	for _, name := range names {
		if g.byPath[name] == nil {
			g.byPath[name] = device
		}
	}
}

func (g *Graph) addUses(storage ignition.Storage) {
	for _, disk := range storage.Disks {
		if len(disk.Partitions) > 0 {
			g.Use(disk.Device, Partitioning, disk.At.Near("device"))
		}
	}
	for _, array := range storage.Arrays {
		for _, member := range array.Devices {
			g.Use(member.Data, Assembling, member.At)
		}
	}
	for _, volume := range storage.Volumes {
		g.Use(volume.Device, Encrypting, volume.At.Near("device"))
	}
	for _, format := range storage.Formats {
		if format.Type != "" {
			g.Use(format.Device, Formatting, format.At.Near("device"))
		}
	}
}

// Use records that a place names a device.
func (g *Graph) Use(name string, stage Stage, at *yamldoc.Node) {
	use := &Use{Path: path.Clean(name), Stage: stage, At: at}
	if use.Device = g.Find(use.Path); use.Device != nil {
		use.Device.Uses = append(use.Device.Uses, use)
	}
	g.Uses = append(g.Uses, use)
}

// Find returns the device that the config makes under a name, or nil.
func (g *Graph) Find(name string) *Device { return g.byPath[name] }
