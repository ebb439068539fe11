package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var writeChecks = []check{
	{
		Code: finding.Code{
			Name: "path-read-only", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "Something has to be created or changed where the target is read-only: Ignition fails, or the " +
				"mount does. It is a warning where the path may exist already.",
			Fix: "Use a path below `/var` or `/etc`, or list the directory under `image.directories` if your " +
				"image has it.",
		},
		inPlan: func(p *pass, planned *plan.Plan) {
			readOnlySources(p, planned)
			readOnlyPlannedMountpoints(p, planned)
			readOnlyPlannedHomes(p, planned)
		},
		onNode: func(p *pass) {
			readOnlyEntries(p)
			readOnlyMountpoints(p)
			readOnlyHomes(p)
		},
	},
	{
		Code: finding.Code{
			Name: "path-volatile", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "`/run`, `/tmp`, `/dev`, `/proc` and `/sys` are mounted anew at boot, so what Ignition writes " +
				"there is not on the running node.",
			Fix: "Write below `/etc` or `/var`, or create it at boot with a `tmpfiles.d` entry.",
		},
		onNode: func(p *pass) {
			for _, entry := range entriesByFault.of(p)[mountedAnew] {
				// The operator also writes to running nodes, where such a file lasts until the reboot.
				p.report(pathPos(entry.Entry),
					"%s %q will not be on the running node: that filesystem is mounted anew at boot",
					entry.Kind, entry.Path).
					Hint("write it below /etc or /var, or create it with a file in /etc/tmpfiles.d").
					WarningIf(p.System.ManagedByOperator)
			}
		},
	},
	{
		Code: finding.Code{
			Name: "path-collision", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "Two entries lead to one place through a symlink, or one lies below a file. Ignition fails.",
			Fix:    "Keep one entry, under its real path.",
		},
		onNode: func(p *pass) {
			for _, entry := range entriesByFault.of(p)[placeTaken] {
				first := p.EntryAt(entry.Place)
				p.report(pathPos(entry.Entry), "%s and %s are one place, %s", entry.Path, first.Path, entry.Place).
					Also(pathPos(first), "the other entry").Hint("keep one entry, as %s", entry.Place)
			}
			for _, entry := range entriesByFault.of(p)[belowFile] {
				file := p.fileAbove(entry.Place)
				p.report(pathPos(entry.Entry), "%s cannot exist: %s is a file", entry.Path, file.Path).
					Also(pathPos(file), "that file").Hint("move one of the two")
			}
		},
	},
	{
		Code: finding.Code{
			Name: "path-exists", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "The system already has a file or symlink there, and Ignition refuses to replace it. It is a " +
				"warning for a file that some releases may lack.",
			Fix: "Set `overwrite: true`, append to the file, or name the symlink's target.",
		},
		onNode: shippedPaths,
	},
}

// writeFault is why an entry will not be on the node as Ignition was told to write it.
type writeFault uint8

const (
	writable writeFault = iota
	placeTaken
	belowFile
	shippedLink
	readOnly
	mountedAnew
	shippedFile
	shippedDirectory
)

var entriesByFault = share(func(p *pass) map[writeFault][]machine.Entry { return groupBy(p.Entries, p.writeFault) })

func (p *pass) writeFault(entry machine.Entry) writeFault {
	access := p.AccessForIgnition(entry.Place)
	target, isLink := p.System.Links[entry.Place]
	isDirectory := slices.Contains(p.System.Directories, entry.Place)
	_, isFile := p.shipped(entry.Place)
	switch {
	case p.EntryAt(entry.Place) != entry.Entry:
		return placeTaken
	case p.fileAbove(entry.Place) != nil:
		return belowFile
	// Ignition leaves alone what is as it should be.
	case entry.Kind == paths.Directory && isDirectory,
		entry.Kind == paths.Link && isLink && p.Resolve(entry.Place) == target:
		return writable
	case isLink && (!entry.Overwrite || access == distro.ReadOnly):
		return shippedLink
	case access == distro.ReadOnly:
		return readOnly
	case access == distro.Volatile || access == distro.Kernel:
		return mountedAnew
	case isFile && !entry.Overwrite && (entry.Contents != nil || entry.Kind != paths.File):
		return shippedFile
	case (isDirectory || entry.Kind != paths.Directory && shippedParents.of(p)[entry.Place]) && !entry.Overwrite:
		return shippedDirectory
	}
	return writable
}

// shipped reports whether a file is at a resolved path before Ignition writes any, and whether every release has it.
// useradd has filled each new home from /etc/skel by then.
func (p *pass) shipped(place string) (certain, found bool) {
	if certain, found = p.System.FilesBeforeIgnition[place]; found || !strings.Contains(place, "/.") {
		return certain, found
	}
	home := p.HomeHolding(place)
	if home == nil || providerOf(p.Users.Find(home.User)) != machine.Ignition ||
		home.Item != nil && home.Item.NoCreateHome {
		return false, false
	}
	certain, found = p.System.FilesBeforeIgnition[paths.Rebase(place, home.Place, "/etc/skel")]
	// useradd leaves a home that exists, such as a mountpoint, empty.
	return certain, found && !p.IgnitionMounts(home.Place)
}

// shippedParents are the directories that hold the files which the system ships.
var shippedParents = share(func(p *pass) map[string]bool {
	parents := map[string]bool{}
	for file := range p.System.FilesBeforeIgnition {
		parents[paths.Parent(file)] = true
	}
	for _, directory := range p.System.EtcDirectories {
		parents[directory] = true
	}
	return parents
})

func (p *pass) fileAbove(place string) *ignition.Entry {
	for ancestor := range paths.Upward(paths.Parent(place)) {
		if entry := p.EntryAt(ancestor); entry != nil && entry.Kind == paths.File {
			return entry
		}
	}
	return nil
}

func shippedPaths(p *pass) {
	for _, entry := range entriesByFault.of(p)[shippedLink] {
		p.report(pathPos(entry.Entry), "%s is a symlink on %s, which Ignition will not turn into a %s",
			entry.Place, p.System.Name, entry.Kind).Hint("use %s", p.System.Links[entry.Place])
	}
	for _, entry := range entriesByFault.of(p)[shippedFile] {
		hint := "set overwrite: true, or use append in place of contents"
		if slices.Contains([]string{"/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow"}, entry.Place) {
			hint += "; for accounts, use accounts.promote"
		}
		// Ignition leaves a link alone that has the right target already.
		mayBeSame := entry.Kind == paths.Link && slices.Contains(p.System.SymlinkedFiles, entry.Place)
		certain, _ := p.shipped(entry.Place)
		p.report(pathPos(entry.Entry), "%s ships %s, and Ignition fails on a file that exists",
			p.System.Name, entry.Place).Hint("%s", hint).WarningIf(!certain || mayBeSame)
	}
	for _, entry := range entriesByFault.of(p)[shippedDirectory] {
		p.report(pathPos(entry.Entry), "%s is a directory on %s, which Ignition will not turn into a %s",
			entry.Place, p.System.Name, entry.Kind).Hint("give the full path of the %s", entry.Kind).
			WarningIf(!slices.Contains(p.System.Directories, entry.Place) && !p.System.IsExact())
	}
}

func readOnlyEntries(p *pass) {
	for _, entry := range entriesByFault.of(p)[readOnly] {
		// A merged config may mount a filesystem there.
		p.report(pathPos(entry.Entry), "%s %q cannot be written: %s",
			entry.Kind, entry.Path, p.ReadOnlyReason(entry.Place)).
			Hint("use %s", machine.WritableAlternative(entry.Place)).
			WarningIf(p.Config.Partial && !paths.Within(entry.Place, "/usr"))
	}
}

func readOnlyMountpoints(p *pass) {
	impossible := func(at diag.Position, place string) {
		// Before composefs, a unit could lift the immutable attribute of / and make the directory.
		p.report(at, "mountpoint %q cannot be created: %s", place, p.ReadOnlyReason(place)).
			Hint("use %s, or list %s under image.directories if your image has it",
				machine.WritableAlternative(place), place).
			WarningIf(p.Mentions("chattr") || p.Mentions("/usr/bin/chattr"))
	}
	for _, filesystem := range p.Config.Filesystems {
		if place := p.Resolve(filesystem.Path); p.MountAt(place) == nil && p.ignitionCannotMount(place) {
			impossible(filesystem.At.Near("path").Pos(), place)
		}
	}
	for _, unit := range mountpointsByFault.of(p)[mountable] {
		place := unit.Mountpoint()
		switch presence := p.Presence(place); {
		case p.MountHolding(paths.Parent(place)) != nil:
		case presence == machine.Impossible:
			impossible(wherePos(unit), place)
		case presence == machine.Uncertain:
			p.report(wherePos(unit), "mountpoint %q cannot be created, so the image must have it: %s",
				place, p.ReadOnlyReason(place)).
				Hint("use a path below /var, or list %s under image.directories if your image has it", place).
				WarningIf(true)
		}
	}
}

func (p *pass) ignitionCannotMount(place string) bool {
	return !p.OnIgnitionsFilesystem(paths.Parent(place)) && p.Presence(place) == machine.Impossible
}

func readOnlyHomes(p *pass) {
	for _, user := range p.createdUsers() {
		home := p.Resolve(path.Clean(user.Home))
		created := path.IsAbs(user.Home) && !user.NoCreateHome
		if created && p.AccessForIgnition(home) == distro.ReadOnly && p.Presence(home) != machine.Available {
			p.report(user.At.Near("home_dir", "homeDir").Pos(), "useradd cannot create the home directory %q: %s",
				user.Home, p.ReadOnlyReason(home)).
				Hint("use %s, or set no_create_home: true", machine.WritableAlternative(home)).
				WarningIf(p.Presence(home) == machine.Uncertain)
		}
	}
}

func readOnlySources(p *pass, planned *plan.Plan) {
	for _, mount := range p.plannedSources(planned, sourceImpossible) {
		backing := mount.SourceView.Backing
		p.report(sourcePos(mount), "source %q does not exist and cannot be created: %s",
			mount.Source, p.ReadOnlyReason(backing)).
			Hint("use %s, or list it under image.directories if your image has it",
				machine.WritableAlternative(backing))
	}
}

// readOnlyPlannedMountpoints covers what the finished config does not show: what lies below another bind mount.
func readOnlyPlannedMountpoints(p *pass, planned *plan.Plan) {
	for _, mount := range planned.Mounts {
		at, seen := mount.At.Near("mountpoint").Pos(), mount.MountpointView
		switch {
		case !mount.NeedsMountpoint() || seen.IsCreatable():
		case seen.Access == distro.Kernel:
			p.report(at, "mountpoint %q cannot be created, so the kernel must provide %s",
				mount.Mountpoint, seen.Backing).
				Hint("list %s under image.directories if it does", seen.Backing).WarningIf(true)
		case seen.Holder != nil && !p.InImage(seen.Backing):
			p.report(at, "mountpoint %q cannot be created, so it must exist as %s: %s",
				mount.Mountpoint, seen.Backing, p.ReadOnlyReason(seen.Backing)).
				Also(seen.Holder.At.Pos(), "it lies in this mount").
				Hint("list %s under image.directories if your image has it", seen.Backing).WarningIf(true)
		}
	}
}

func readOnlyPlannedHomes(p *pass, planned *plan.Plan) {
	for _, user := range planned.Accounts.Users {
		if home := p.Resolve(user.Home); user.HomeIsReadOnly {
			p.report(user.At.Near("home_dir").Pos(), "home_dir %q cannot be created: %s",
				user.TypedHome, p.ReadOnlyReason(home)).
				Hint("use %s, or leave home_dir out", machine.WritableAlternative(home)).
				WarningIf(p.Presence(home) != machine.Impossible)
		}
	}
}
