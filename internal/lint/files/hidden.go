package files

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var pathHidden = finding.Code{
	Name: "path-hidden", Severity: diag.Warning, Evidence: finding.Booted,
	Effect: "Ignition writes files and home directories before any mount unit starts. A mount on a directory above " +
		"them then hides them. A mount also hides the owner and mode of its mountpoint.",
	Fix: "For a bind mount, write the file below the mount's source. For a disk, give it a `path` under " +
		"`storage.filesystems`.",
	Example: pathHiddenExample,
}

var hiddenChecks = []check.Check{
	{
		Reports:  []finding.Code{pathHidden},
		Requires: []check.Requirement{entriesByFault, facts.Boot},
		InPlan: func(p *check.Pass, planned *plan.Plan) {
			homesThatAreMountpoints(p, planned)
			hiddenDirectories(p, planned)
		},
		OnNode: func(p *check.Pass) {
			hiddenSystemPaths(p)
			hiddenEntries(p)
			directoriesUnderHandWrittenMounts(p)
			hiddenHomes(p)
		},
	},
}

func hiddenEntries(p *check.Pass) {
	for _, entry := range entriesByFault.Of(p)[writable] {
		// A directory, or an empty file exactly there, is the usual way to make a mountpoint.
		if entry.Kind == paths.Directory || entry.Generated ||
			(entry.Contents == nil && p.MountAt(entry.Place) != nil) {
			continue
		}
		mount, place := coveringMount(p, entry.Place)
		if mount == nil {
			continue
		}
		draft := p.Report(pathHidden, check.PathPos(entry.Entry),
			"%s will be hidden by the mount on %s, which starts after Ignition has written it", entry.Path, place).
			Also(check.WherePos(mount.Unit), "the mount is declared here").
			Hint("list the disk under storage.filesystems with this mountpoint as its path, " +
				"so that Ignition writes to it").
			OncePer("the files below " + place)
		inSource := paths.Rebase(entry.Place, place, mount.Source)
		if mount.IsBind() && mount.Source != "" && p.AccessForIgnition(p.Resolve(inSource)) == distro.Writable {
			draft.Hint("write it to %s, in the mount's source", inSource)
		} else if !isOfDisk(mount) {
			draft.Hint("write it outside the mount, and copy it in with a unit that runs after the mount")
		}
	}
}

// isOfDisk reports whether a mount is of a block device, and so of the only kind that Ignition can mount too.
func isOfDisk(mount *machine.Mount) bool {
	tag, _, _ := strings.Cut(mount.Last("Mount", "What").Value, "=")
	return paths.Below(mount.Source, "/dev") || slices.Contains([]string{"LABEL", "UUID", "PARTLABEL", "PARTUUID"}, tag)
}

// hiddenHomes reports a home that a mount will cover. That matters most for the SSH keys, without which nobody can get
// in to repair the node.
func hiddenHomes(p *check.Pass) {
	for _, user := range facts.ManagedUsers(p) {
		home := p.Resolve(path.Join("/", cmp.Or(user.Home, "/home/"+user.Name)))
		if mount, place := coveringMount(p, home); mount != nil && !user.NoCreateHome && !user.Generated &&
			user.Name != "root" {
			p.Report(pathHidden, user.At.Near("home_dir", "homeDir", "name").Pos(),
				"the home of %s, with any SSH keys, will be hidden by the mount on %s", user.Name, place).
				Also(check.WherePos(mount.Unit), "the mount is declared here").
				Hint("%s", hintForHiddenHome(p, user.Name, mount)).OncePer("the homes below " + place)
		}
	}
}

func hintForHiddenHome(p *check.Pass, user string, mount *machine.Mount) string {
	// SELinux lets sshd read the keys in /var/lib/NAME, and in few other places outside /var/home.
	hint := "give the user a home_dir outside the mount, such as /var/lib/" + user
	// OpenShift's operator does not move a home.
	if p.System.ManagedByOperator {
		hint = "use a mountpoint outside the home"
	}
	if isOfDisk(mount) {
		hint += ", or mount the disk through storage.filesystems"
	}
	return hint
}

// hiddenDirectories reports a directory whose owner or mode the config sets, if the mount over it will show others.
func hiddenDirectories(p *check.Pass, planned *plan.Plan) {
	byMountpoint := make(map[string]*plan.Mount, len(planned.Mounts))
	for _, mount := range planned.Mounts {
		byMountpoint[mount.Mountpoint] = mount
	}
	for _, entry := range p.Entries {
		mount, covered := paths.Closest(byMountpoint, entry.Place)
		if entry.Kind != paths.Directory || !covered || mount.HidesSource() {
			continue
		}
		// What is on a hand-written mount within this one stays in view.
		if inner := p.MountHolding(entry.Place); inner != nil && paths.Below(inner.Where, mount.Mountpoint) {
			continue
		}
		var setByMount spec.Ownership
		if entry.Place == mount.Mountpoint {
			setByMount = mount.Owner
		}
		shown := paths.Rebase(entry.Place, mount.Mountpoint, mount.Source)
		if hasOwnPermissions(entry.Entry, setByMount) && p.EntryAt(shown) == nil {
			draft := p.Report(pathHidden, check.PathPos(entry.Entry),
				"the owner and mode of %s will be hidden by the mount on %s", entry.Path, mount.Mountpoint).
				Also(mount.At.Pos(), "the mount is declared here").
				Hint("change its path to %s, in the mount's source", shown)
			if entry.Place == mount.Mountpoint {
				draft.Hint("move user, group and mode to the item of bind_mounts, which sets them on its source")
			}
			// A mode of 0 or the like is the usual guard against writing to a mountpoint that is not mounted.
			draft.AdviceIf(entry.Mode != nil && *entry.Mode&0o200 == 0)
		}
	}
}

// directoriesUnderHandWrittenMounts only advises, as such a mount may bring the same owner and mode itself.
func directoriesUnderHandWrittenMounts(p *check.Pass) {
	for _, entry := range entriesByFault.Of(p)[writable] {
		if entry.Kind != paths.Directory || !hasOwnPermissions(entry.Entry, spec.Ownership{}) {
			continue
		}
		if mount, place := coveringMount(p, entry.Place); mount != nil && !mount.Generated {
			p.Report(pathHidden, check.PathPos(entry.Entry),
				"the owner and mode of %s will be hidden by the mount on %s", entry.Path, place).
				Also(check.WherePos(mount.Unit), "the mount is declared here").
				Hint("set them with a z line in /etc/tmpfiles.d, which is applied after the mount").AdviceIf(true)
		}
	}
}

// hasOwnPermissions reports whether a directory has a mode, owner or group other than the default, which the mount
// does not set on its source anyway.
func hasOwnPermissions(entry *ignition.Entry, setByMount spec.Ownership) bool {
	losesMode := entry.Mode != nil && *entry.Mode != 0o755 && setByMount.Mode == nil
	losesUser := !machine.IsRootOwner(entry.User) && setByMount.User.Value == ""
	losesGroup := !machine.IsRootOwner(entry.Group) && setByMount.Group.Value == ""
	return losesMode || losesUser || losesGroup
}

// hiddenSystemPaths reports a mount over the admin's home, or over a file of OpenShift's operator. For a hand-written
// mount it only advises: its filesystem may well hold a copy, as in OpenShift's own recipes.
func hiddenSystemPaths(p *check.Pass) {
	reported := map[*machine.Mount]bool{}
	checkWritten := func(written, what, hint string) {
		if mount, place := coveringMount(p, written); mount != nil && !reported[mount] &&
			!mayBeCopied(p, mount, written) {
			reported[mount] = true
			p.Report(pathHidden, check.WherePos(mount.Unit), "the mount on %s hides %s", place, what).
				Hint("%s", hint).AdviceIf(!mount.Generated)
		}
	}
	admin := p.System.Accounts.Admin
	isAdmin := func(user ignition.User) bool { return user.Name == admin }
	if admin != "" && !slices.ContainsFunc(p.Config.Users, isAdmin) {
		home := p.Resolve("/home/" + admin)
		hint := "use a mountpoint outside that home"
		if mount, _ := coveringMount(p, home); mount != nil && isOfDisk(mount) {
			hint += ", or mount the disk through storage.filesystems"
		}
		checkWritten(home, "the home of "+admin+", with any SSH keys that the platform puts there", hint)
	}
	for _, file := range p.System.OperatorFiles {
		checkWritten(file, file+", which OpenShift writes before the mount starts",
			"use a mountpoint that does not contain this file, "+
				"or copy the file to the source in a unit that runs before the mount")
	}
}

// mayBeCopied reports whether the config may put a copy of a written path into the mount that covers it.
func mayBeCopied(p *check.Pass, mount *machine.Mount, written string) bool {
	if !mount.IsBind() || mount.Source == "" {
		return p.Mentions(mount.Where)
	}
	return p.Mentions(mount.Source) || p.KindAt(paths.Rebase(written, p.Resolve(mount.Where), mount.Source)) != ""
}

// coveringMount returns the mount that will hide what Ignition writes at a resolved path, and its mountpoint.
// It is the deepest mount above the path that the boot starts, with these exceptions:
//
//   - Nothing is hidden on a filesystem that Ignition itself mounts and writes into.
//   - Nothing is hidden below an overlay, which may show the path.
//   - A directory that is mounted on itself, the root, and the system's own mounts hide nothing.
func coveringMount(p *check.Pass, written string) (*machine.Mount, string) {
	for place := range paths.Upward(written) {
		switch mount := p.MountAt(place); {
		case p.IgnitionMounts(place), mount != nil && mount.Type == "overlay":
			return nil, ""
		case mount == nil, mount.Source == place, place == "/", slices.Contains(p.System.Mounts, place):
		case facts.Boot.Of(p).IsStarted(mount.Name):
			return mount, place
		}
	}
	return nil, ""
}

func homesThatAreMountpoints(p *check.Pass, planned *plan.Plan) {
	for _, user := range planned.Accounts.Users {
		if mount := user.HomeMount; mount != nil {
			p.Report(pathHidden, user.At.Near("home_dir").Pos(),
				"the home of %s is a mountpoint, so it will belong to the owner of %s", user.Name, mount.Source).
				Also(mount.At.Pos(), "the mount is declared here").
				Hint("set the key user: %s on the mount", user.Name)
		}
	}
}
