package sections

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Unmount is the first half of an undo. It is given the paths that are about to be removed, and passes over any that
// is no generated file. It takes down their mounts where that is safe, and removes the files that they have written.
// It also notes for Settle what the udev rules have set, so it is called even if no path is removed.
// The helper units are left to Settle: while its unit is loaded, a mount that stays would stop with its helper.
func Unmount(node host.Node, system *distro.System, unitFiles []string, log func(host.Step)) error {
	// Which rules the undo brings back is not known yet, so nothing is wanted.
	a := newApplier(node, host.Files{}.Want(node, system), Options{Log: log}, &blockedItems{})
	for _, file := range host.InstalledFiles(node) {
		a.saveFormerSettings(file)
		if !slices.Contains(unitFiles, file.Path) {
			continue
		}
		if file.Unit.Type() == systemd.Mount {
			a.unmountDropped(file)
		}
		written := a.cdiFilesOf(file)
		if ids := a.wanted.Tag.NVIDIAIDsFile(); file.Unit == a.wanted.Tag.NVIDIAUnit() && host.Exists(node, ids) {
			written = append(written, ids)
		}
		for _, name := range written {
			a.take(attempt(step(host.Removes, name, "remove "+name), host.Remove{Path: name}))
		}
	}
	return a.err
}

// Settle is the second half of an undo, for when the files are restored and systemd has read them. It brings mounts,
// device files and CDI files to what the installed generated files say. It writes no generated file, and touches no
// account.
func Settle(node host.Node, system *distro.System, log func(host.Step)) error {
	wanted := host.InstalledFiles(node).Want(node, system)
	options := Options{Log: log}
	blocked, err := findBlocked(node, wanted, options)
	if err != nil {
		return err
	}
	a := newApplier(node, wanted, options, blocked)
	a.noteBlockers(blocked.blockers)
	a.stopOrphans()
	if host.Exists(node, udevControl) {
		a.take(attempt(step(host.Reloads, "udev", "reload udev"), command("udevadm", "control", "--reload")))
	}
	a.repairMounts()
	a.repairGPUs()
	return a.err
}

// runningUnits is where systemd keeps a link for each unit that is running, named by this prefix and the unit.
const runningUnits = "/run/systemd/units/invocation:"

// stopOrphans stops the helper units that are still running although their files are gone.
func (a *applier) stopOrphans() {
	for _, link := range a.node.Glob(runningUnits + "fcos-prep-*") {
		unit := systemd.UnitName(strings.TrimPrefix(link, runningUnits))
		file := host.File{Path: unit.File(), Unit: unit}
		if !host.Exists(a.node, file.Path) && isSafeToStop(file) && emit.IsGeneratedUnit(unit) {
			a.take(attempt(step(host.Stops, unit, "stop "+string(unit)), systemctl("stop", unit)))
		}
	}
}
