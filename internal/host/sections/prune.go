package sections

import (
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// nameLeftovers tells which dropped entries and memberships stay in the generated files, and which are taken out.
func (a *applier) nameLeftovers() {
	for _, leftover := range a.wanted.Leftovers {
		a.take(note("%s is not in the spec any more; --prune removes it", leftover))
	}
	for _, leftover := range a.wanted.Pruning {
		if leftover.Cards != nil && !a.blocked.gpus {
			a.take(attempt(step(host.Removes, leftover.String(), "remove "+leftover.String())))
		}
	}
}

// removeDroppedFiles removes generated files that the spec no longer has, and returns them.
//
// A helper that a planned mount has outgrown is always removed, as it would go on acting on the mount. Any other file
// is removed only with --prune. Two kinds stay in any case: the helper of a blocked mount, and, while any item is
// blocked, a file that is wanted under another tag. Its successor may be among the files that are not installed.
func (a *applier) removeDroppedFiles() (removed host.Files) {
	for _, dropped := range a.inspector.Dropped() {
		mayLackSuccessor := len(a.blocked.blockers) > 0 && a.isWantedUnderOtherTag(dropped.Path)
		if mayLackSuccessor || a.blocked.mounts[dropped.OutgrownBy] {
			continue
		}
		if !a.options.Prune && dropped.OutgrownBy == nil {
			a.take(note("%s is not in the spec any more; --prune removes it", dropped.Path))
			continue
		}
		a.removeFile(dropped.File)
		removed = append(removed, dropped.File)
	}
	return removed
}

func (a *applier) isWantedUnderOtherTag(dropped string) bool {
	return slices.ContainsFunc(a.wanted.Files, func(wanted host.File) bool {
		return emit.WithoutTag(wanted.Path) == emit.WithoutTag(dropped)
	})
}

// removeFile removes a generated file, with its links, its mount and the CDI files that it has written.
func (a *applier) removeFile(file host.File) {
	names := slices.Concat(a.linksTo(file), a.cdiFilesOf(file), []string{file.Path})
	if file.Unit.Type() == systemd.Mount {
		a.unmountDropped(file)
	}
	a.saveFormerSettings(file)
	names = append(names, a.directoriesEmptiedBy(names)...)
	a.take(fileChange(step(host.Removes, file.Path, "remove "+file.Path), removals(names)...))
	if emit.IsLingerFile(file.Path) {
		user := path.Base(file.Path)
		// logind does not watch the file, and would leave the user's units running until the next boot.
		if a.node.IsActive("systemd-logind.service") {
			a.take(attempt(step(host.Changes, "user "+user, "tell logind that "+user+" no longer lingers"),
				command("loginctl", "disable-linger", "--", user)))
		}
		a.take(note("%s keeps its subordinate ids, but logind may now stop its units", user))
	}
	if emit.SetsDevicePermissions(file.Path) && !a.resetsDevices(file) && !a.isWantedUnderOtherTag(file.Path) {
		a.take(note("the GPU device files keep their permissions until the next reboot"))
	}
}

// directoriesEmptiedBy returns the directories of a unit's links or drop-ins that hold nothing but one of some paths.
func (a *applier) directoriesEmptiedBy(removed []string) (directories []string) {
	for _, name := range removed {
		directory := paths.Parent(name)
		isUnits := paths.Parent(directory) == systemd.UnitDirectory || paths.Below(directory, machine.QuadletDirectory)
		if isUnits && len(a.node.List(directory)) == 1 && a.isPlainDirectory(directory) {
			directories = append(directories, directory)
		}
	}
	return directories
}

// isPlainDirectory is false for a link, and for a directory that the config has an item for.
func (a *applier) isPlainDirectory(place string) bool {
	info, err := a.node.Lstat(place)
	return err == nil && info.Type.IsDir() && a.wanted.Whole.EntryAt(place) == nil
}

// cdiFilesOf returns the CDI files that a generated file has written.
func (a *applier) cdiFilesOf(file host.File) []string {
	if tag := emit.TagOf(file.Path); file.Path == tag.CDIScript() {
		return a.node.Glob(tag.CDIFile("*"))
	}
	return nil
}

// unmountDropped takes away the mount of a unit that is being removed, if the mount is the unit's and that is safe.
func (a *applier) unmountDropped(unit host.File) {
	table, err := inspect.ReadMountTable(a.node)
	if err != nil {
		a.stopOn(err)
		return
	}
	mountpoint := unit.Unit.Path()
	found := a.inspector.Locate(&plan.Mount{Source: emit.SourceOf(unit.Contents), Mountpoint: mountpoint}, table)
	var reason string
	switch {
	case found.Presence() == inspect.NotMounted:
		return
	case found.Presence() == inspect.WrongSource && !found.ShowsEarlierSource():
		reason = "what is mounted there is not the source in its unit"
	default:
		reason = unmountBlocker(a.node, unit.Unit, found)
	}
	if reason != "" {
		a.take(note("%s stays mounted until the next reboot, because %s", mountpoint, reason))
		return
	}
	a.take(unmount(found.Top(), unit.Unit))
}

// removeUnusedScripts removes each shared script that no unit runs, and that the config does not have.
// It is told what the run has removed and installed, as a dry run leaves the node's files as they were.
func (a *applier) removeUnusedScripts(removed, installed host.Files) {
	others := host.InstalledFilesBut(a.node, slices.Concat(removed, installed).Paths())
	for _, file := range others {
		if !emit.IsSharedScript(file.Path) {
			continue
		}
		isInConfig := a.wanted.Files.Has(file.Path) || a.wanted.WritesByHand(file.Path)
		if !isInConfig && !others.AnyRuns(file.Path) {
			a.take(attempt(step(host.Removes, file.Path, "remove "+file.Path), host.Remove{Path: file.Path}))
		}
	}
}
