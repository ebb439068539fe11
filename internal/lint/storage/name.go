package storage

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/disks"
	"github.com/fcos-prep/fcos-prep/internal/syntax/placeholder"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/udev"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	deviceNeverMade = finding.Code{
		Name: "device-never-made", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "udev never creates this name under `/dev/disk`. Ignition or the mount waits for the device until " +
			"it times out.",
		Example: `
storage:
  filesystems:
    - device: /dev/disk/by_label/data
      format: xfs`,
		Fix: "Use a name from `/dev/disk/by-id`, `by-label` or `by-partlabel`. The hint gives the likely one.",
	}
	deviceNameUnstable = finding.Code{
		Name: "device-name-unstable", Severity: diag.Advice, Evidence: finding.Upstream,
		Effect: "The kernel hands out names such as `/dev/sdb` in the order in which it finds disks. A mount, a " +
			"swap or a line of `/etc/crypttab` uses the name at every boot, and may get another disk.",
		Example: `
storage:
  filesystems:
    - device: /dev/sdb
      path: /var/data
      format: xfs
      with_mount_unit: true`,
		Fix: "Use a name from `/dev/disk/by-id`, `by-label` or `by-partlabel`.",
	}
)

var nameChecks = []check.Check{
	{
		Reports:  []finding.Code{deviceNeverMade, deviceNameUnstable},
		Requires: []check.Requirement{deviceGraph, facts.UdevRules},
		OnNode: func(p *check.Pass) {
			reported := map[finding.Position]bool{}
			for _, name := range slices.Concat(namesAtEachBoot(p), namesForIgnition(p)) {
				if !reported[name.at] && !placeholder.In(name.path) {
					reported[name.at] = true
					checkDeviceName(p, name)
				}
			}
		},
	},
}

// deviceName is a value of the config that names a device.
type deviceName struct {
	path string
	at   finding.Position
	// atEachBoot says that the running node uses the name, and not only Ignition.
	atEachBoot bool
}

func namesForIgnition(p *check.Pass) (names []deviceName) {
	for _, use := range deviceGraph.Of(p).Uses {
		if use.Stage != disks.Running {
			names = append(names, deviceName{path: use.Path, at: use.At.Pos()})
		}
	}
	// The graph leaves out a disk that is only wiped.
	for _, disk := range p.Config.Storage.Disks {
		names = append(names, deviceName{path: disk.Device, at: disk.At.Near("device").Pos()})
	}
	return names
}

// namesAtEachBoot returns the devices of the mounts and swaps, in units or in fstab, and of /etc/crypttab.
func namesAtEachBoot(p *check.Pass) (names []deviceName) {
	for _, unit := range p.Units {
		section := "Mount"
		if unit.Name.Type() == systemd.Swap {
			section = "Swap"
		}
		what := unit.Last(section, "What")
		if !strings.HasPrefix(what.Value, "/dev/") || unit.Masked {
			continue
		}
		at := what.Pos()
		if unit.IsMadeForFilesystem() {
			at = unit.At.Near("device").Pos()
		}
		names = append(names, deviceName{what.Value, at, true})
	}
	for line := range facts.LinesOf(p.EntryAt("/etc/crypttab")) {
		if fields := strings.Fields(line.Text); len(fields) > 1 {
			names = append(names, deviceName{fields[1], line.At, true})
		}
	}
	return names
}

func checkDeviceName(p *check.Pass, name deviceName) {
	if fault, hint := disks.NameFault(name.path); fault != "" {
		if !mayMakeLink(p, name) {
			p.Report(deviceNeverMade, name.at, "udev never creates %s: %s", name.path, fault).Hint("%s", hint)
		}
		return
	}
	if name.atEachBoot && disks.IsUnstableName(name.path) {
		p.Report(deviceNameUnstable, name.at, "%s may name another disk at a later boot, as the kernel numbers "+
			"disks in the order in which it finds them", name.path).
			Hint("%s", hintForStableName(p, name.path))
	}
}

// mayMakeLink reports whether a udev rule of the config may make a name in time. Ignition runs before any such rule.
func mayMakeLink(p *check.Pass, name deviceName) bool {
	return name.atEachBoot && slices.ContainsFunc(facts.UdevRules.Of(p), func(rule facts.UdevRule) bool {
		return slices.ContainsFunc(rule.Tokens, func(token udev.Token) bool {
			return token.Key == "SYMLINK" && strings.Contains(token.Value, "disk")
		})
	})
}

// hintForStableName says how to name a device in a way that lasts. Ignition cannot format a device by the label that
// it is about to give it, but it can by the label of its partition.
func hintForStableName(p *check.Pass, device string) string {
	if made := deviceGraph.Of(p).Find(device); made != nil && path.Dir(made.Path)+"/" == disks.ByPartitionLabel {
		return "use " + made.Path
	}
	return "use its name in /dev/disk/by-id; or, for a mount, its filesystem's label in /dev/disk/by-label"
}
