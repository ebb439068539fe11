package sections

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// currentPlace returns where to look now for the files that a mount will find at a path.
// The earlier mounts will be up by then. If /data is to be bound on /srv and is still down, /srv/a is at /data/a now.
// For a nil mount, it returns the path.
func (f *blockerFinder) currentPlace(path string, mount *plan.Mount) string {
	for mount != nil {
		mount = f.lastHolderBefore(path, mount)
		if mount != nil && !f.inspector.Locate(mount, f.table).IsUp() {
			path = paths.Rebase(path, mount.Mountpoint, mount.Source)
		}
	}
	return path
}

// lastHolderBefore returns the last planned mount that holds a path and comes before another mount, or nil.
func (f *blockerFinder) lastHolderBefore(path string, later *plan.Mount) *plan.Mount {
	last := -1
	for place := range paths.Upward(path) {
		if rank, isPlanned := f.rankAt[place]; isPlanned && rank < f.rankAt[later.Mountpoint] {
			last = max(last, rank)
		}
	}
	if last < 0 {
		return nil
	}
	return f.wanted.Plan.Mounts[last]
}

// pathBlocker finds a user's link or an absent filesystem on the way to a path.
// The path is one that a mount needs or, for a nil mount, a home.
func (f *blockerFinder) pathBlocker(path string, mount *plan.Mount) *host.Blocker {
	place, link := host.Follow(f.node, f.currentPlace(path, mount))
	if link != "" {
		return &host.Blocker{
			Reason: link + " is a link that a user could have placed",
			Cure:   "remove it, or name its target in the spec",
		}
	}
	absent := cmp.Or(
		f.inspector.AbsentFilesystem(path, f.table, f.options.ComingMounts...),
		f.inspector.AbsentFilesystem(place, f.table, f.options.ComingMounts...),
		f.absentAdminsFilesystem(place),
	)
	if absent != "" {
		return &host.Blocker{
			Reason: fmt.Sprintf("%s belongs on the filesystem for %s, which is not mounted", path, absent),
			Cure:   "mount it",
		}
	}
	return nil
}

// absentAdminsFilesystem returns the mountpoint of a filesystem that should hold a place and is not mounted, or "".
// It finds the filesystems that the node has and the spec does not know of.
func (f *blockerFinder) absentAdminsFilesystem(place string) string {
	for directory := range paths.Upward(place) {
		if directory == "/" || f.table.Has(directory) || slices.Contains(f.options.ComingMounts, directory) {
			continue
		}
		if unit := systemd.PathUnit(directory, systemd.Mount); f.isAdminsMount(unit) && !f.wanted.HasUnit(unit) {
			return directory
		}
	}
	return ""
}

// isAdminsMount reports whether the node's administrator has set up a mount, by a unit or in /etc/fstab.
func (f *blockerFinder) isAdminsMount(unit systemd.UnitName) bool {
	if f.options.Replaceable[unit.File()] {
		return false
	}
	info, err := f.node.Lstat(unit.File())
	_, notGenerated := host.InstalledUnit(f.node, unit)
	hasOwnUnit := err == nil && info.Type.IsRegular() && notGenerated != nil
	return hasOwnUnit || host.Exists(f.node, "/run/systemd/generator/"+string(unit))
}

// ownershipBlocker finds a step's path that exists with another owner or mode, and is someone else's.
// The step is a mount's or, for a nil mount, a home's.
//
// A path is fcos-prep's if the caller knows that fcos-prep made it, or if an installed service sets its owner.
// What a link at the path leads to is never fcos-prep's.
func (f *blockerFinder) ownershipBlocker(step plan.Step, mount *plan.Mount, wasMadeByUs bool) *host.Blocker {
	current := f.currentPlace(step.Path, mount)
	if mount != nil && f.inspector.Locate(mount, f.table).IsUp() && paths.Within(step.Path, mount.Mountpoint) {
		if step.Path != mount.Source {
			return nil // The mount covers the path, so nothing touches it.
		}
		current = mount.Mountpoint
	}
	place, _ := host.Follow(f.node, current)
	if step.Owner.IsZero() || !host.Exists(f.node, place) {
		return nil
	}
	ownership := f.inspector.Path(plan.Step{Path: place, Owner: step.Owner}, nil).Ownership
	if !ownership.Differs() {
		return nil
	}
	_, found := ownership.Describe()
	cure := "name another path in the spec or, if this one is meant, run: " + ownershipCommands(step.Owner, place)
	switch {
	case place != current:
		return &host.Blocker{
			Reason: fmt.Sprintf("a link leads from %s to %s, which has %s", current, place, found),
			Cure:   cure,
		}
	case wasMadeByUs || f.options.Made[place] || f.installedServiceSetsOwner(step.Path):
		return nil
	}
	return &host.Blocker{Reason: place + " already exists, with " + found, Cure: cure}
}

// ownershipCommands returns the shell commands by which the user can give a path an owner and mode.
func ownershipCommands(wanted spec.Ownership, path string) string {
	var commands []string
	if owner := strings.TrimSuffix(wanted.User.Value+":"+wanted.Group.Value, ":"); owner != "" {
		commands = append(commands, "chown "+owner+" "+shell.Quote(path))
	}
	if wanted.Mode != nil {
		commands = append(commands, "chmod 0"+wanted.Mode.String()+" "+shell.Quote(path))
	}
	return strings.Join(commands, " && ")
}

func (f *blockerFinder) installedServiceSetsOwner(path string) bool {
	for _, file := range f.installed() {
		for _, step := range emit.OwnerStepsOf(file.Contents) {
			if step.Path == path {
				return true
			}
		}
	}
	return false
}
