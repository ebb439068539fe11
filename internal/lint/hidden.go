package lint

import (
	"cmp"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var hiddenChecks = []check{
	{
		Code: finding.Code{
			Name: "path-hidden", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "Ignition writes the file or home directory before any mount unit starts, and a mount then " +
				"covers it.",
			Fix: "Write the file below the mount's source.",
		},
		inPlan: homesThatAreMountpoints,
		onNode: func(p *pass) {
			hiddenEntries(p)
			hiddenHomes(p)
		},
	},
	{
		Code: finding.Code{
			Name: "filesystem-not-mounted", Severity: diag.Warning, Evidence: finding.Upstream,
			Effect: "Ignition mounts the filesystem only while it writes files. Nothing mounts it on the running " +
				"node, so those files are missing.",
			Fix: "Set `with_mount_unit: true`.",
		},
		onNode: filesystemsNotMounted,
	},
}

func hiddenEntries(p *pass) {
	for _, entry := range entriesByFault.of(p)[writable] {
		// A directory, or an empty file exactly there, is the usual way to make a mountpoint.
		if entry.Kind == paths.Directory || entry.Generated || entry.Contents == nil && p.MountAt(entry.Place) != nil {
			continue
		}
		mount, place := p.cover(entry.Place)
		if mount == nil {
			continue
		}
		draft := p.report(pathPos(entry.Entry),
			"%s will be hidden by the mount on %s, which starts after Ignition has written it", entry.Path, place).
			Also(wherePos(mount.Unit), "that mount").
			Hint("give the filesystem a path under storage.filesystems, so that Ignition writes into it")
		if mount.IsBind() && mount.Source != "" {
			draft.Hint("write it as %s", paths.Rebase(entry.Place, place, mount.Source))
		}
	}
}

// hiddenHomes matters most for the SSH keys, without which nobody can get in to repair the node.
func hiddenHomes(p *pass) {
	for _, user := range p.managedUsers() {
		home := p.Resolve(path.Join("/", cmp.Or(user.Home, "/home/"+user.Name)))
		if mount, place := p.cover(home); mount != nil && !user.NoCreateHome && !user.Generated && user.Name != "root" {
			p.report(user.At.Near("home_dir", "homeDir", "name").Pos(),
				"the home of %s, with any SSH keys, will be hidden by the mount on %s", user.Name, place).
				Also(wherePos(mount.Unit), "that mount").
				Hint("give the user a home_dir outside the mount, or mount the disk through storage.filesystems")
		}
	}
}

// cover returns the mount that will hide what Ignition writes at a place, and its mountpoint.
// Nothing is hidden on a filesystem that Ignition wrote into, below an overlay, which may
// show it, or by a mount of a directory onto itself or of the system's own.
func (p *pass) cover(written string) (*machine.Mount, string) {
	for place := range paths.Upward(written) {
		switch mount := p.MountAt(place); {
		case p.IgnitionMounts(place), mount != nil && mount.Type == "overlay":
			return nil, ""
		case mount == nil, mount.Source == place, slices.Contains(p.System.Mounts, place):
		case boot.of(p).IsStarted(mount.Name):
			return mount, place
		}
	}
	return nil, ""
}

func homesThatAreMountpoints(p *pass, planned *plan.Plan) {
	for _, user := range planned.Accounts.Users {
		if mount := user.HomeMount; mount != nil {
			p.report(user.At.Near("home_dir").Pos(),
				"the home of %s is a mountpoint, so it will belong to the owner of %s", user.Name, mount.Source).
				Also(mount.At.Pos(), "the mount").Hint("add user: %s to the mount", user.Name)
		}
	}
}

func filesystemsNotMounted(p *pass) {
	for _, filesystem := range p.Config.Filesystems {
		place := p.Resolve(filesystem.Path)
		// The system mounts its own /var, which is not this filesystem.
		bySystem := place == "/" || place != "/var" && slices.Contains(p.System.Mounts, place)
		if p.MountAt(place) != nil || p.ignitionCannotMount(place) ||
			bySystem || p.Config.Partial || p.Mentions(filesystem.Path) {
			continue
		}
		if slices.ContainsFunc(p.Entries, func(entry machine.Entry) bool { return paths.Below(entry.Place, place) }) {
			p.report(filesystem.At.Near("path").Pos(),
				"Ignition writes files into this filesystem, but nothing mounts it on %s afterwards", place).
				Hint("add with_mount_unit: true")
		}
	}
}
