package files

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/placeholder"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	pathReadOnly = finding.Code{
		Name: "path-read-only", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "The path is in a read-only part of the system, such as `/usr` or a new directory in `/`. Ignition " +
			"cannot create it and the boot fails, or a mount that needs it fails.",
		Fix: "Use a path below `/var` or `/etc`. If your own image has the directory, list it under " +
			"`image.directories`.",
		Example: pathReadOnlyExample,
	}
	pathVolatile = finding.Code{
		Name: "path-volatile", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "`/run`, `/tmp`, `/dev`, `/proc` and `/sys` are mounted afresh at every boot. What Ignition writes " +
			"there is gone when the node starts.",
		Fix:     "Write below `/etc` or `/var`, or create the path at every boot with a line in `/etc/tmpfiles.d`.",
		Example: pathVolatileExample,
	}
	pathCollision = finding.Code{
		Name: "path-collision", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "Two entries are the same path once symlinks are followed, or one entry is below another that is a " +
			"file. Ignition fails.",
		Fix:     "Keep one of the two entries, and use the path without symlinks.",
		Example: pathCollisionExample,
	}
	pathExists = finding.Code{
		Name: "path-exists", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Usually: diag.Warning,
		Effect: "The system already has a file, directory or symlink at this path. Ignition refuses to replace it, " +
			"and the boot fails.",
		Fix: "To replace a file, set `overwrite: true`. To add to it, use `append`. For a symlink to a directory, " +
			"use the path of its target.",
		Example: pathExistsExample,
	}
)

var writeChecks = []check.Check{
	{
		Reports:  []finding.Code{pathReadOnly},
		Requires: []check.Requirement{entriesByFault, facts.MountpointsByFault},
		InPlan: func(p *check.Pass, planned *plan.Plan) {
			readOnlySources(p, planned)
			readOnlyPlannedMountpoints(p, planned)
			readOnlyPlannedHomes(p, planned)
		},
		OnNode: func(p *check.Pass) {
			readOnlyEntries(p)
			readOnlyMountpoints(p)
			readOnlyHomes(p)
		},
	},
	{
		Reports:  []finding.Code{pathVolatile},
		Requires: []check.Requirement{entriesByFault},
		OnNode: func(p *check.Pass) {
			for _, entry := range entriesByFault.Of(p)[mountedAnew] {
				// The operator also writes to running nodes, where such a file lasts until the reboot.
				p.Report(pathVolatile, check.PathPos(entry.Entry),
					"%s %q will be gone when the node starts: its filesystem is mounted afresh at every boot",
					entry.Kind, entry.Path).
					Hint("%s", withTreeAdvice(entry, hintForVolatile(entry.Place))).OncePer(sharedDirectory(entry)).
					WarningIf(p.System.ManagedByOperator)
			}
		},
	},
	{
		Reports:  []finding.Code{pathCollision},
		Requires: []check.Requirement{entriesByFault},
		OnNode: func(p *check.Pass) {
			for _, entry := range entriesByFault.Of(p)[placeTaken] {
				first := p.EntryAt(entry.Place)
				p.Report(pathCollision, check.PathPos(entry.Entry),
					"%s and %s are the same path once symlinks are followed: %s",
					entry.Path, first.Path, entry.Place).
					Also(check.PathPos(first), "the other entry is here").
					Hint("keep one entry, with the path %s", entry.Place)
			}
			for _, entry := range entriesByFault.Of(p)[belowFile] {
				file := fileAbove(p, entry.Place)
				p.Report(pathCollision, check.PathPos(entry.Entry), "%s cannot exist: %s is a file",
					entry.Path, file.Path).
					Also(check.PathPos(file), "the file is written here").Hint("give one of the two another path").
					OncePer(file.Path)
			}
		},
	},
	{
		Reports:  []finding.Code{pathExists},
		Requires: []check.Requirement{entriesByFault},
		OnNode:   shippedPaths,
	},
}

// writeFault is why an entry will not be on the node as Ignition was told to write it.
type writeFault uint8

const (
	writable         writeFault = iota // no fault
	placeTaken                         // an earlier entry leads to the same place
	belowFile                          // another entry makes one of its parents a file
	shippedLink                        // the system has a symlink there
	readOnly                           // Ignition cannot write there
	mountedAnew                        // the running node has another filesystem there, as on /run
	shippedFile                        // the system has a file there, and the entry lacks overwrite
	shippedDirectory                   // the system has a directory there, and the entry lacks overwrite
)

// entriesByFault holds each entry under its first fault, so that one cause gives one finding.
var entriesByFault = &check.Analysis[map[writeFault][]machine.Entry]{
	Requires: []check.Requirement{shippedParents},
	Compute: func(p *check.Pass) map[writeFault][]machine.Entry {
		return facts.GroupBy(p.Entries, func(entry machine.Entry) writeFault { return writeFaultOf(p, entry) })
	},
}

func writeFaultOf(p *check.Pass, entry machine.Entry) writeFault {
	access := p.AccessForIgnition(entry.Place)
	target, isLink := p.System.Links[entry.Place]
	isDirectory := slices.Contains(p.System.Directories, entry.Place)
	_, isFile := existsBeforeIgnition(p, entry.Place)
	switch {
	case p.EntryAt(entry.Place) != entry.Entry:
		return placeTaken
	case fileAbove(p, entry.Place) != nil:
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
	case (isDirectory || (entry.Kind != paths.Directory && shippedParents.Of(p)[entry.Place])) && !entry.Overwrite:
		return shippedDirectory
	}
	return writable
}

// existsBeforeIgnition reports whether a file is at a resolved path before Ignition writes any, and whether that is
// certain for every release. useradd has filled each new home from /etc/skel by then.
func existsBeforeIgnition(p *check.Pass, place string) (certain, found bool) {
	if certain, found = p.System.FilesBeforeIgnition[place]; found || !strings.Contains(place, "/.") {
		return certain, found
	}
	home := p.HomeHolding(place)
	if home == nil || facts.ProviderOf(p.Users.Find(home.User)) != machine.Ignition ||
		(home.Item != nil && home.Item.NoCreateHome) {
		return false, false
	}
	certain, found = p.System.FilesBeforeIgnition[paths.Rebase(place, home.Place, "/etc/skel")]
	// useradd leaves a home that exists, such as a mountpoint, empty.
	return certain, found && !p.IgnitionMounts(home.Place)
}

// shippedParents holds the directories in which the system ships files.
var shippedParents = &check.Analysis[map[string]bool]{
	Compute: func(p *check.Pass) map[string]bool {
		parents := map[string]bool{}
		for file := range p.System.FilesBeforeIgnition {
			parents[paths.Parent(file)] = true
		}
		for _, directory := range p.System.EtcDirectories {
			parents[directory] = true
		}
		return parents
	},
}

// fileAbove returns the config's file that stands where a resolved path needs a directory, or nil.
func fileAbove(p *check.Pass, place string) *ignition.Entry {
	for ancestor := range paths.Upward(paths.Parent(place)) {
		if entry := p.EntryAt(ancestor); entry != nil && entry.Kind == paths.File {
			return entry
		}
	}
	return nil
}

func shippedPaths(p *check.Pass) {
	for _, entry := range entriesByFault.Of(p)[shippedLink] {
		target := p.System.Links[entry.Place]
		hint := "remove this entry, or give it another path: the system needs its link to " + target
		if entry.Kind == paths.Directory && p.AccessForIgnition(target) == distro.Writable {
			hint = "use " + target
		}
		p.Report(pathExists, check.PathPos(entry.Entry),
			"%s is a symlink on %s, and Ignition will not replace it with a %s", entry.Place, p.System.Name,
			entry.Kind).
			Hint("%s", hint)
	}
	for _, entry := range entriesByFault.Of(p)[shippedFile] {
		// Ignition leaves a link alone that has the right target already.
		mayBeSame := entry.Kind == paths.Link && slices.Contains(p.System.SymlinkedFiles, entry.Place)
		certain, _ := existsBeforeIgnition(p, entry.Place)
		shipper := p.System.Name
		releases := p.System.OnlyIn[entry.Place]
		if releases.Exists() {
			shipper += " " + releases.String()
		}
		p.Report(pathExists, check.PathPos(entry.Entry),
			"%s already has %s, and Ignition fails rather than overwrite it",
			shipper, entry.Place).
			Hint("%s", hintForShippedFile(p, entry)).WarningIf(!certain || mayBeSame).
			AdviceIf(releases.Exists() && !p.System.InStable(releases))
	}
	for _, entry := range entriesByFault.Of(p)[shippedDirectory] {
		p.Report(pathExists, check.PathPos(entry.Entry),
			"%s is a directory on %s, and Ignition will not replace it with a %s", entry.Place, p.System.Name,
			entry.Kind).
			Hint("add the name of the %s to the path", entry.Kind).
			WarningIf(!slices.Contains(p.System.Directories, entry.Place) && !p.System.IsSnapshot())
	}
}

func hintForShippedFile(p *check.Pass, entry machine.Entry) string {
	switch {
	case isFromTree(entry):
		// An item of storage.trees has no such key.
		return "also list " + entry.Path + " under storage.files, with overwrite: true and no contents"
		// OpenShift's operator refuses an append.
	case entry.Kind != paths.File || path.Ext(entry.Place) == ".json" || p.System.ManagedByOperator:
		return "set overwrite: true"
	case slices.Contains([]string{"/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow"}, entry.Place):
		// To overwrite the file drops the system's accounts, and those that Ignition has just created.
		return "use append instead of contents" +
			p.InSpec("; to change an account that the system ships, use accounts.promote")
	}
	return "set overwrite: true, or use append instead of contents"
}

func isFromTree(entry machine.Entry) bool { return entry.At.Get("local") != nil }

// withTreeAdvice completes a hint about one file of a tree, whose path the user cannot set by itself.
func withTreeAdvice(entry machine.Entry, hint string) string {
	if isFromTree(entry) {
		return hint + "; to move this file, change the tree's path or move the file within the local directory"
	}
	return hint
}

// sharedDirectory returns what has to move together with an entry: its item of storage.trees, or else its directory.
// An entry directly below a top directory such as /usr or /run stands alone.
func sharedDirectory(entry machine.Entry) string {
	if isFromTree(entry) {
		return entry.At.Pos().String()
	}
	if entry.Kind == paths.Directory || strings.Count(entry.Place, "/") <= 2 {
		return entry.Place
	}
	return paths.Parent(entry.Place)
}

func readOnlyEntries(p *check.Pass) {
	for _, entry := range entriesByFault.Of(p)[readOnly] {
		// A merged config may mount a filesystem there.
		p.Report(pathReadOnly, check.PathPos(entry.Entry), "%s %q cannot be written: %s",
			entry.Kind, entry.Path, p.ReadOnlyReason(entry.Place)).
			Hint("%s", withTreeAdvice(entry, hintForReadOnly(p, entry.Place))).OncePer(sharedDirectory(entry)).
			WarningIf(p.Config.Partial && !paths.Within(entry.Place, "/usr"))
	}
}

func readOnlyMountpoints(p *check.Pass) {
	reportImpossible := func(at finding.Position, place string) *finding.Draft {
		// Before composefs, a unit could lift the immutable attribute of / and make the directory.
		return p.Report(pathReadOnly, at, "mountpoint %q cannot be created: %s", place, p.ReadOnlyReason(place)).
			Hint("use %s, or %s", machine.WritableAlternative(place), hintForOwnImage(p, place)).
			WarningIf(p.Mentions("chattr") || p.Mentions("/usr/bin/chattr"))
	}
	for _, filesystem := range p.Config.Filesystems {
		if place := p.Resolve(filesystem.Path); p.MountAt(place) == nil && ignitionCannotMount(p, place) {
			reportImpossible(filesystem.At.Near("path").Pos(), place)
		}
	}
	units := slices.Clone(facts.MountpointsByFault.Of(p)[facts.Mountable])
	for _, mount := range p.Mounts() {
		// A line of fstab often names a directory that the image has and our facts do not list, such as /boot/efi.
		isPath := mount.Where != "" && !placeholder.In(mount.Where)
		if mount.FromFstab && isPath && p.Presence(mount.Where) == machine.Impossible {
			units = append(units, mount.Unit)
		}
	}
	for _, unit := range units {
		place := unit.Mountpoint()
		holder := p.MountHolding(paths.Parent(place))
		switch presence := p.Presence(place); {
		case holder != nil && holder.Where != "/":
			// It lies on one of the config's mounts, and not on the image.
		case presence == machine.Impossible:
			// A line of fstab that the boot does not need may be there for a mount by hand.
			isOptional := unit.FromFstab && unit.AsMount().HasOption("noauto", "nofail")
			found := reportImpossible(check.WherePos(unit), place).WarningIf(isOptional)
			if isHandWritten := !unit.FromFstab && !unit.Generated && unit.At.Get("contents") != nil; isHandWritten {
				writable := machine.WritableAlternative(place)
				found.Hint("use %s in a unit named %s, or %s",
					writable, systemd.PathUnit(writable, unit.Name.Type()), hintForOwnImage(p, place))
			}
		case presence == machine.Uncertain:
			p.Report(pathReadOnly, check.WherePos(unit),
				"mountpoint %q cannot be created, so the image must have it: %s", place, p.ReadOnlyReason(place)).
				Hint("use a path below /var, or %s", hintForOwnImage(p, place)).
				WarningIf(true)
		}
	}
}

// hintForOwnImage says how to declare that the user's image has a directory which the stock system lacks.
func hintForOwnImage(p *check.Pass, directory string) string {
	return p.SpecOr("list "+directory+" under image.directories", "pass --allow "+string(pathReadOnly.Name)) +
		" if your image has it"
}

// ignitionCannotMount reports whether a mountpoint is missing in a place where Ignition cannot create it.
func ignitionCannotMount(p *check.Pass, place string) bool {
	return !p.OnIgnitionsFilesystem(paths.Parent(place)) && p.Presence(place) == machine.Impossible
}

func readOnlyHomes(p *check.Pass) {
	for _, user := range facts.CreatedUsers(p) {
		home := p.Resolve(path.Clean(user.Home))
		createsHome := path.IsAbs(user.Home) && !user.NoCreateHome
		if createsHome && p.AccessForIgnition(home) == distro.ReadOnly && p.Presence(home) != machine.Available {
			found := p.Report(pathReadOnly, user.At.Near("home_dir", "homeDir").Pos(),
				"useradd cannot create the home directory %q: %s", user.Home, p.ReadOnlyReason(home)).
				Hint("use %s, or set no_create_home: true", machine.WritableAlternative(home)).
				WarningIf(p.Presence(home) == machine.Uncertain)
			// SSH keys need a home, in a place where SELinux lets sshd read them.
			if len(user.SSHKeys) > 0 {
				found.Hint("use %s/%s", p.Resolve("/home"), user.Name)
			}
		}
	}
}

func readOnlySources(p *check.Pass, planned *plan.Plan) {
	for _, mount := range planned.Mounts {
		if !facts.SourceCannotExist(p, mount) {
			continue
		}
		backing := mount.SourceView.Backing
		p.Report(pathReadOnly, check.SourcePos(mount), "source %q does not exist and cannot be created: %s",
			mount.Source, p.ReadOnlyReason(backing)).
			Hint("use %s, or list it under image.directories if your image has it",
				machine.WritableAlternative(backing))
	}
}

// readOnlyPlannedMountpoints covers what the finished config does not show: what lies below another bind mount.
func readOnlyPlannedMountpoints(p *check.Pass, planned *plan.Plan) {
	for _, mount := range planned.Mounts {
		at := mount.At.Near("mountpoint").Pos()
		view := mount.MountpointView
		switch {
		case !mount.NeedsMountpoint() || view.IsCreatable():
		case view.Access == distro.Kernel:
			p.Report(pathReadOnly, at, "mountpoint %q cannot be created, so the kernel must provide %s",
				mount.Mountpoint, view.Backing).
				Hint("list %s under image.directories if the kernel provides it", view.Backing).WarningIf(true)
		case view.Holder != nil && !p.InImage(view.Backing):
			p.Report(pathReadOnly, at, "mountpoint %q cannot be created, so it must exist as %s: %s",
				mount.Mountpoint, view.Backing, p.ReadOnlyReason(view.Backing)).
				Also(view.Holder.At.Pos(), "the mountpoint is inside this mount").
				Hint("list %s under image.directories if your image has it", view.Backing).WarningIf(true)
		}
	}
}

func readOnlyPlannedHomes(p *check.Pass, planned *plan.Plan) {
	for _, user := range planned.Accounts.Users {
		if home := p.Resolve(user.Home); user.HomeIsReadOnly {
			p.Report(pathReadOnly, user.At.Near("home_dir").Pos(), "home_dir %q cannot be created: %s",
				user.TypedHome, p.ReadOnlyReason(home)).
				Hint("use %s, or leave home_dir out", machine.WritableAlternative(home)).
				WarningIf(p.Presence(home) != machine.Impossible)
		}
	}
}
