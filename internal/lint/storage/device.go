package storage

import (
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/disks"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	deviceTooLate = finding.Code{
		Name: "device-too-late", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
		Effect: "Ignition makes partitions, then arrays, then LUKS volumes, then filesystems. An item that " +
			"needs a device of its own or a later step waits for it until Ignition fails.",
		Fix: "Stack them in that order, or make the upper one with a unit.",
	}
	deviceUnknown = finding.Code{
		Name: "device-unknown", Severity: diag.Warning, Evidence: finding.Compared,
		Effect: "The config makes no device of that name, but an unused one of nearly that name, or of that " +
			"name in another directory. Unless a disk has it already, Ignition or the mount waits in vain.",
		Fix: "Use the name in the hint.",
	}
	deviceUsedTwice = finding.Code{
		Name: "device-used-twice", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
		Effect: "One device is to be two things, such as a member of an array and a filesystem. Ignition " +
			"fails, or the later one destroys the earlier.",
		Fix: "Put the filesystem on the array or the volume.",
	}
	deviceAmbiguous = finding.Code{
		Name: "device-ambiguous", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "Partitions on two disks have one label, and the config uses it. udev links it to either.",
		Fix:    "Give each a label of its own.",
	}
	raidTooFew = finding.Code{
		Name: "raid-too-few", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
		Effect: "The level needs more devices than the array has beside its spares. Ignition fails.",
		Fix:    "Add devices, or use another level.",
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
					p.Report(deviceTooLate, use.At.Pos(),
						"%s cannot be %s: Ignition makes that %s only later", use.Path, use.Role(),
						made.Noun()).
						Also(made.At.Pos(), "the %s", made.Noun()).
						Hint("Ignition's order is partitions, arrays, LUKS volumes, filesystems; put each on an " +
							"earlier one")
				}
			}
		},
	},
	{
		Reports:  []finding.Code{deviceUnknown},
		Requires: []check.Requirement{deviceGraph},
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
			for _, device := range deviceGraph.Of(p).Devices {
				if first := deviceGraph.Of(p).Find(device.Path); first != device &&
					device.Stage == disks.Partitioning &&
					slices.ContainsFunc(first.Uses, func(use *disks.Use) bool { return use.Path == device.Path }) &&
					first.At != device.At {
					p.Report(deviceAmbiguous, device.At.Pos(), "%s may lead to either of two partitions", device.Path).
						Also(first.At.Pos(), "the other").Hint("give each a label of its own")
				}
			}
		},
	},
	{
		Reports: []finding.Code{raidTooFew},
		OnNode: func(p *check.Pass) {
			for _, array := range p.Config.Storage.Arrays {
				least := max(1, map[string]int{"4": 2, "5": 2, "6": 4,
					"10": 2}[strings.TrimPrefix(array.Level, "raid")])
				if active := len(array.Devices) - array.Spares; active < least {
					p.Report(raidTooFew, array.At.Near("level").Pos(),
						"%s needs %d devices beside its spares, and this array has %d", array.Level, least,
						max(active, 0)).
						Hint("add devices, or use another level").WarningIf(p.Config.Partial || array.HasOptions)
				}
			}
		},
	},
}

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
			if strings.HasPrefix(name, "/dev/") && mount.At.Get("with_mount_unit") == nil {
				graph.Use(name, disks.Running, &yamldoc.Node{Position: what.Pos()})
			}
		}
		return graph
	},
}

func unknownDevices(p *check.Pass) {
	graph := deviceGraph.Of(p)
	for _, use := range graph.Uses {
		directory, name := path.Split(use.Path)
		_, isStock := p.System.BootDisk.Partition(name)
		isOwnLabel := use.Device != nil && use.Device.Stage == disks.Formatting && use.Stage <= disks.Formatting
		labelsVolume := slices.ContainsFunc(p.Config.Storage.Volumes, func(v ignition.Volume) bool {
			return use.Path == disks.ByLabel+v.Label
		})
		if use.Device != nil && !isOwnLabel || isStock || labelsVolume || facts.IsPlaceholder(name) ||
			!slices.Contains([]string{disks.ByPartitionLabel, disks.ByLabel, disks.Arrays, disks.Mapper, "/dev/"},
				directory) {
			continue
		}
		for _, device := range facts.Capped(graph.Devices) {
			otherDirectory, other := path.Split(device.Path)
			isUnused := !slices.ContainsFunc(device.Uses, func(u *disks.Use) bool {
				return (u.Stage == disks.Running) == (use.Stage == disks.Running)
			})
			isNamesake := other == name && otherDirectory != directory &&
				(directory != "/dev/" || !strings.HasPrefix(name, "md"))
			if device.Stage < use.Stage && isUnused && (isNamesake ||
				otherDirectory == directory && isTypoOfLabel(name, other)) {
				p.Report(deviceUnknown, use.At.Pos(),
					"this config makes no %s before it is needed, but it makes %s", use.Path,
					device.Path).
					Also(device.At.Pos(), "the %s", device.Noun()).Hint("did you mean %s?", device.Path).
					AdviceIf(p.Config.Partial)
				break
			}
		}
	}
}

// isTypoOfLabel reports whether two labels differ in case or by one letter. Those that differ in a digit are siblings.
func isTypoOfLabel(a, b string) bool {
	withoutDigits := func(label string) string { return strings.TrimRight(label, "0123456789") }
	return strings.EqualFold(a, b) || withoutDigits(a) != withoutDigits(b) && len(a) > 2 &&
		(levenshtein.ComputeDistance(a, b) == 1 || suggest.OneSlipApart(a, b))
}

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
			p.Report(deviceUsedTwice, use.At.Pos(),
				"%s cannot be %s: it is %s already", use.Path, use.Role(), earlier.Role()).
				Also(earlier.At.Pos(), "the other use").Hint("name the partition, array or volume that is made of it")
		}
	}
}
