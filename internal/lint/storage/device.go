package storage

import (
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/disks"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/placeholder"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	deviceTooLate = finding.Code{
		Name: "device-too-late", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
		Effect: "Ignition makes partitions first, then RAID arrays, then LUKS volumes, then filesystems. This item " +
			"needs a device that is made too late for it, so Ignition waits and fails.",
		Example: `
storage:
  disks:
    - device: /dev/md/data
      partitions:
        - {label: var}
  raid:
    - name: data
      level: raid1
      devices: [/dev/vdb, /dev/vdc]`,
		Fix: "Stack the devices in that order, or create the upper one with a unit.",
	}
	deviceUnknown = finding.Code{
		Name: "device-unknown", Severity: diag.Warning, Evidence: finding.Compared,
		Effect: "The config uses a device that it does not create, and creates an unused one with nearly that name. " +
			"Unless a disk already has the name, Ignition or the mount waits until it times out.",
		Example: `
storage:
  disks:
    - device: /dev/disk/by-id/virtio-data
      partitions:
        - {label: data}
  filesystems:
    - device: /dev/disk/by-partlabel/date
      format: xfs`,
		Fix: "Use the name in the hint.",
	}
	deviceUsedTwice = finding.Code{
		Name: "device-used-twice", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
		Effect: "One device has two uses, such as member of a RAID array and filesystem. Ignition fails, or the " +
			"later use destroys the earlier one.",
		Example: `
storage:
  raid:
    - name: data
      level: raid1
      devices: [/dev/vdb, /dev/vdc]
  filesystems:
    - device: /dev/vdb
      format: xfs`,
		Fix: "Put the filesystem on the array or LUKS volume, such as `/dev/md/data`.",
	}
	deviceAmbiguous = finding.Code{
		Name: "device-ambiguous", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "Two partitions have one label, and the config uses that label, so it may get either. Fedora CoreOS " +
			"and OpenShift also do not boot if a second filesystem has the label `boot`.",
		Example: `
storage:
  disks:
    - device: /dev/vdb
      partitions:
        - {label: data}
    - device: /dev/vdc
      partitions:
        - {label: data}
  filesystems:
    - device: /dev/disk/by-partlabel/data
      format: xfs`,
		Fix: "Give each a label of its own.",
	}
	raidTooFew = finding.Code{
		Name: "raid-too-few", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
		Effect: "The array has too few devices for its RAID level, not counting spares. Ignition fails.",
		Example: `
storage:
  raid:
    - name: data
      level: raid6
      devices: [/dev/vdb, /dev/vdc, /dev/vdd]`,
		Fix: "Add devices, or use another level.",
	}
)

var deviceChecks = []check.Check{
	{
		Reports:  []finding.Code{deviceTooLate},
		Requires: []check.Requirement{deviceGraph},
		OnNode: func(p *check.Pass) {
			for _, use := range deviceGraph.Of(p).Uses {
				// A label may be there from before, on the very filesystem that is made anew.
				if made := use.Device; made != nil && made.Stage >= use.Stage && made.Stage != disks.Formatting {
					p.Report(deviceTooLate, use.At.Pos(), "%s cannot be %s: Ignition creates that %s only later",
						use.Path, use.Role(), made.Noun()).
						Also(made.At.Pos(), "the %s is declared here", made.Noun()).
						Hint("stack the devices in Ignition's order: partitions, then arrays, then LUKS volumes, " +
							"then filesystems")
				}
			}
		},
	},
	{
		Reports:  []finding.Code{deviceUnknown},
		Requires: []check.Requirement{deviceGraph, spareDevices},
		OnNode:   unknownDevices,
	},
	{
		Reports:  []finding.Code{deviceUsedTwice},
		Requires: []check.Requirement{deviceGraph},
		OnNode:   devicesUsedTwice,
	},
	{
		Reports:  []finding.Code{deviceAmbiguous},
		Requires: []check.Requirement{deviceGraph},
		OnNode: func(p *check.Pass) {
			ambiguousLabels(p)
			secondBootLabels(p)
		},
	},
	{
		Reports: []finding.Code{raidTooFew},
		OnNode:  arraysWithTooFewDevices,
	},
}

// ambiguousLabels reports each later partition with the label of an earlier one, if the config uses that label.
func ambiguousLabels(p *check.Pass) {
	graph := deviceGraph.Of(p)
	for _, device := range graph.Devices {
		first := graph.Find(device.Path)
		isRepeat := device.Stage == disks.Partitioning && first != device && first.At != device.At
		if isRepeat && slices.ContainsFunc(first.Uses, func(use *disks.Use) bool { return use.Path == device.Path }) {
			p.Report(deviceAmbiguous, device.At.Pos(), "%s may lead to either of two partitions", device.Path).
				Also(first.At.Pos(), "the other partition").Hint("give each a label of its own")
		}
	}
}

// secondBootLabels reports a filesystem for data that has the label of the boot filesystem. The initramfs stops unless
// that label is unique (coreos-ignition-unique-boot.service).
func secondBootLabels(p *check.Pass) {
	boot, exists := p.System.BootDisk.Partition("boot")
	for _, format := range p.Config.Storage.Formats {
		hasLabel := exists && format.Label != nil && *format.Label == boot.Label
		isForData := isMountable(format) && paths.Below(p.Resolve(format.Path), "/var")
		if hasLabel && isForData && !namesStockPartition(p, format.Device, boot) {
			p.Report(deviceAmbiguous, format.At.Near("label").Pos(),
				"%s does not boot with a second filesystem that has the label boot", p.System.Name).
				Hint("choose another label")
		}
	}
}

// leastDevices has the number of active devices that mdadm needs for each RAID level that needs more than one.
var leastDevices = map[string]int{"4": 2, "5": 2, "6": 4, "10": 2}

func arraysWithTooFewDevices(p *check.Pass) {
	for _, array := range p.Config.Storage.Arrays {
		least := max(1, leastDevices[strings.TrimPrefix(array.Level, "raid")])
		if active := len(array.Devices) - array.Spares; active < least {
			p.Report(raidTooFew, array.At.Near("level").Pos(),
				"%s needs at least %d devices, not counting spares, and this array has %d",
				array.Level, least, max(active, 0)).
				Hint("add devices, or use another level").WarningIf(p.Config.Partial || array.HasOptions)
		}
	}
}

// deviceGraph relates the devices that Ignition makes to their uses, both by Ignition and by the config's mount units.
var deviceGraph = &check.Analysis[*disks.Graph]{
	Compute: func(p *check.Pass) *disks.Graph {
		graph := disks.New(p.Config.Storage)
		if len(graph.Devices) == 0 {
			return graph
		}
		for _, mount := range p.Mounts() {
			what := mount.Last("Mount", "What")
			name := strings.NewReplacer("PARTLABEL=", disks.ByPartitionLabel,
				"LABEL=", disks.ByLabel).Replace(what.Value)
			// The unit that Butane makes repeats the filesystem's device.
			if strings.HasPrefix(name, "/dev/") && !mount.IsMadeForFilesystem() {
				graph.Use(name, disks.Running, &yamldoc.Node{Position: what.Pos()})
			}
		}
		return graph
	},
}

// unknownDevices reports a use of a device that the config does not make in time, if the config makes a device with
// a similar name and leaves that one unused. Without such a device, a disk may well have the name already.
func unknownDevices(p *check.Pass) {
	volumeLabels := map[string]bool{}
	for _, volume := range p.Config.Storage.Volumes {
		volumeLabels[disks.ByLabel+volume.Label] = true
	}
	for _, use := range deviceGraph.Of(p).Uses {
		if meant := partitionMeantBy(p, use); meant != "" {
			p.Report(deviceUnknown, use.At.Pos(), "%s is not how the partitions of that disk are named", use.Path).
				Hint("did you mean %s?", meant)
			continue
		}
		if volumeLabels[use.Path] || !mayBeMistyped(p, use) {
			continue
		}
		if meant := deviceMeantBy(p, use); meant != nil {
			p.Report(deviceUnknown, use.At.Pos(), "nothing creates %s in time, but the config creates %s",
				use.Path, meant.Path).
				Also(meant.At.Pos(), "the %s is declared here", meant.Noun()).Hint("did you mean %s?", meant.Path).
				AdviceIf(p.Config.Partial)
		}
	}
}

// partitionMeantBy returns the name of a partition that the config makes, if a use joins the disk's name and the
// partition's number in the way of another kind of disk, as in /dev/nvme0n11 or by-id/virtio-data1. Otherwise "".
func partitionMeantBy(p *check.Pass, use *disks.Use) string {
	if use.Device != nil || use.Stage == disks.Partitioning || !systemd.IsNumber(use.Path[len(use.Path)-1:]) {
		return ""
	}
	end := len(use.Path) - 1
	number := use.Path[end:]
	joints := []string{"-part", "p", ""}
	for _, typed := range append(joints, "-") {
		disk, hasJoint := strings.CutSuffix(use.Path[:end], typed)
		for _, joint := range joints {
			meant := disk + joint + number
			// Without a joint, the name may be another disk's, as virtio-data1 is beside virtio-data.
			mayBeDisk := typed == "" || typed == "-"
			if made := deviceGraph.Of(p).Find(meant); hasJoint && made != nil && (!mayBeDisk || len(made.Uses) == 0) {
				return meant
			}
		}
	}
	return ""
}

// namedDeviceDirectories are the directories in which a device has a name that a config may have chosen.
var namedDeviceDirectories = []string{disks.ByPartitionLabel, disks.ByLabel, disks.Arrays, disks.Mapper, "/dev/"}

// mayBeMistyped reports whether a use names a device that neither the config nor the image has by then.
func mayBeMistyped(p *check.Pass, use *disks.Use) bool {
	if use.Device != nil {
		// A filesystem's label exists only once Ignition has formatted it.
		labelComesLater := use.Device.Stage == disks.Formatting && use.Stage <= disks.Formatting
		if !labelComesLater {
			return false
		}
	}
	directory, name := path.Split(use.Path)
	_, isStock := p.System.BootDisk.Partition(name)
	return !isStock && !placeholder.In(name) && slices.Contains(namedDeviceDirectories, directory)
}

// spareDevice is a device of the config that Ignition or the running node does not use.
type spareDevice struct {
	path  string
	stage disks.Stage
	// isMounted says that the running node uses it, and isBuiltOn that one of Ignition's stages does.
	isMounted, isBuiltOn bool
}

// spareDeviceIndex holds the spare devices, at the same position in each field.
type spareDeviceIndex struct {
	spares  []spareDevice
	devices []*disks.Device
	names   *suggest.Index
}

var spareDevices = &check.Analysis[spareDeviceIndex]{
	Requires: []check.Requirement{deviceGraph},
	Compute: func(p *check.Pass) (index spareDeviceIndex) {
		var names []string
		seen := map[spareDevice]bool{}
		for _, device := range deviceGraph.Of(p).Devices {
			spare := spareDevice{path: device.Path, stage: device.Stage}
			for _, use := range device.Uses {
				spare.isMounted = spare.isMounted || use.Stage == disks.Running
				spare.isBuiltOn = spare.isBuiltOn || use.Stage != disks.Running
			}
			if seen[spare] || (spare.isMounted && spare.isBuiltOn) {
				continue
			}
			seen[spare] = true
			_, name := path.Split(device.Path)
			names = append(names, name)
			index.spares = append(index.spares, spare)
			index.devices = append(index.devices, device)
		}
		index.names = suggest.NewIndex(names)
		return index
	},
}

// deviceMeantBy returns the first device that is made in time for a use, has no such use yet, and has a similar
// path. It returns nil if there is none.
func deviceMeantBy(p *check.Pass, use *disks.Use) *disks.Device {
	index := spareDevices.Of(p)
	for _, i := range index.names.Near(path.Base(use.Path)) {
		spare := index.spares[i]
		isTaken := spare.isBuiltOn
		if use.Stage == disks.Running {
			isTaken = spare.isMounted
		}
		if spare.stage < use.Stage && !isTaken && isMistakeFor(use.Path, spare.path) {
			return index.devices[i]
		}
	}
	return nil
}

// isMistakeFor reports whether a device's path has a typo in its name, or has the right name in the wrong directory.
func isMistakeFor(typed, meant string) bool {
	directory, name := path.Split(typed)
	meantDirectory, meantName := path.Split(meant)
	if directory == meantDirectory {
		return isTypoOfLabel(name, meantName)
	}
	// The array /dev/md/md0 may be /dev/md0 too.
	isKernelsArrayName := directory == "/dev/" && strings.HasPrefix(name, "md")
	return name == meantName && !isKernelsArrayName
}

// isTypoOfLabel reports whether two labels differ in case or by one letter. Labels such as data1 and data2, which
// differ only in their last digits, are siblings.
func isTypoOfLabel(a, b string) bool {
	if strings.EqualFold(a, b) {
		return true
	}
	areSiblings := strings.TrimRight(a, "0123456789") == strings.TrimRight(b, "0123456789")
	isOneEditAway := levenshtein.ComputeDistance(a, b) == 1 || suggest.OneTypoApart(a, b)
	return isOneEditAway && !areSiblings && len(a) > 2
}

// devicesUsedTwice reports each later use of a device by one of Ignition's stages. The names of one device count as
// one.
func devicesUsedTwice(p *check.Pass) {
	first := map[string]*disks.Use{}
	for _, use := range deviceGraph.Of(p).Uses {
		name := use.Path
		if use.Device != nil && use.Device == deviceGraph.Of(p).Find(use.Device.Path) {
			name = use.Device.Path
		}
		switch earlier := first[name]; {
		case use.Stage == disks.Running || strings.HasPrefix(name, disks.ByLabel):
			// A label moves to what is made on its device, so it may well be used at two stages.
		case earlier == nil:
			first[name] = use
		case earlier.Stage == disks.Partitioning && use.Stage == disks.Formatting:
			// Ignition's validator warns of this one.
		default:
			p.Report(deviceUsedTwice, use.At.Pos(), "%s cannot be %s: it is %s already",
				use.Path, use.Role(), earlier.Role()).
				Also(earlier.At.Pos(), "the other use").
				Hint("use the partition, array or volume that is built on this device, or use another device")
		}
	}
}
