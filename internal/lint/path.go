package lint

import (
	"cmp"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func pathPos(entry *ignition.Entry) diag.Position { return entry.At.Near("path").Pos() }

func (c *checker) checkPaths() {
	for _, entry := range c.Entries {
		if c.checkCollision(entry) && c.checkWritable(entry) {
			c.checkHidden(entry)
		}
		c.checkOwner(entry, c.Users, entry.User.Name)
		c.checkOwner(entry, c.Groups, entry.Group.Name)
	}
	for _, filesystem := range c.Config.Filesystems {
		c.checkFilesystem(filesystem)
	}
}

// checkCollision reports whether the entry has its place to itself.
func (c *checker) checkCollision(entry machine.Entry) bool {
	if first := c.EntryAt(entry.Place); first != entry.Entry {
		c.findings.Add(finding.PathCollision, pathPos(entry.Entry), "%s and %s are one place, %s", entry.Path, first.Path, entry.Place).
			Also(pathPos(first), "the other entry").Hint("keep one entry, as %s", entry.Place)
		return false
	}
	for ancestor := range paths.Upward(paths.Parent(entry.Place)) {
		if file := c.EntryAt(ancestor); file != nil && file.Kind == ignition.File {
			c.findings.Add(finding.PathCollision, pathPos(entry.Entry), "%s cannot exist: %s is a file", entry.Path, file.Path).
				Also(pathPos(file), "that file").Hint("move one of the two")
			return false
		}
	}
	return true
}

// checkWritable reports whether Ignition can write the entry so that it is there after the boot.
func (c *checker) checkWritable(entry machine.Entry) bool {
	at, access := pathPos(entry.Entry), c.accessForIgnition(entry.Place)
	target, isStockLink := c.System.Links[entry.Place]
	isStockDirectory := slices.Contains(c.System.Directories, entry.Place)
	isCertain, isStockFile := c.System.FilesBeforeIgnition[entry.Place]
	switch {
	case entry.Kind == ignition.Directory && isStockDirectory, entry.Kind == ignition.Link && isStockLink && c.Resolve(entry.Place) == target:
		return true
	case isStockLink && (!entry.Overwrite || access == distro.ReadOnly):
		c.findings.Add(finding.PathExists, at, "%s is a symlink on %s, which Ignition will not turn into a %s", entry.Place, c.System.Name, entry.Kind).Hint("use %s", target)
	case access == distro.ReadOnly:
		c.findings.Add(finding.PathReadOnly, at, "%s %q cannot be written: %s", entry.Kind, entry.Path, c.ReadOnlyReason(entry.Place)).
			Hint("use %s", machine.WritableAlternative(entry.Place)).WarningIf(c.Config.Partial && !paths.Within(entry.Place, "/usr"))
	case access == distro.Volatile || access == distro.Kernel:
		// The operator also writes to running nodes, where such a file lasts until the reboot.
		c.findings.Add(finding.PathVolatile, at, "%s %q will not be on the running node: that filesystem is mounted anew at boot", entry.Kind, entry.Path).
			Hint("write it below /etc or /var, or create it with a file in /etc/tmpfiles.d").WarningIf(c.System.ManagedByOperator)
	case !entry.Overwrite && (entry.Contents != nil || entry.Kind != ignition.File) && isStockFile:
		c.findings.Add(finding.PathExists, at, "%s ships %s, and Ignition fails on a file that exists", c.System.Name, entry.Place).
			Hint("set overwrite: true, or use append in place of contents; for accounts, use accounts.promote").WarningIf(!isCertain)
	case isStockDirectory && !entry.Overwrite:
		c.findings.Add(finding.PathExists, at, "%s is a directory on %s, which Ignition will not turn into a %s", entry.Place, c.System.Name, entry.Kind).
			Hint("give the full path of the %s", entry.Kind)
	default:
		return true
	}
	return false
}

func (c *checker) checkHidden(entry machine.Entry) {
	// A directory, or an empty file exactly there, is the usual way to make a mountpoint.
	if entry.Kind == ignition.Directory || entry.Generated || entry.Contents == nil && c.mounts[entry.Place] != nil {
		return
	}
	if mount, place := c.cover(entry.Place); mount != nil {
		draft := c.findings.Add(finding.PathHidden, pathPos(entry.Entry), "%s will be hidden by the mount on %s, which starts after Ignition has written it", entry.Path, place).
			Also(wherePos(mount.Unit), "that mount").Hint("give the filesystem a path under storage.filesystems, so that Ignition writes into it")
		if mount.IsBind() && mount.Source != "" {
			draft.Hint("write it as %s", paths.Rebase(entry.Place, place, mount.Source))
		}
	}
}

// checkHomeHidden matters most for the SSH keys, without which nobody can get in to repair the node.
func (c *checker) checkHomeHidden(user ignition.User) {
	home := c.Resolve(path.Join("/", cmp.Or(user.Home, "/home/"+user.Name)))
	if mount, place := c.cover(home); mount != nil && !user.NoCreateHome && !user.Generated && user.Name != "root" {
		c.findings.Add(finding.PathHidden, user.At.Near("home_dir", "homeDir", "name").Pos(), "the home of %s, with any SSH keys, will be hidden by the mount on %s", user.Name, place).
			Also(wherePos(mount.Unit), "that mount").Hint("give the user a home_dir outside the mount, or mount the disk through storage.filesystems")
	}
}

// cover returns the mount that will hide what Ignition writes at a place, and its mountpoint.
func (c *checker) cover(written string) (*machine.Mount, string) {
	for place := range paths.Upward(written) {
		switch mount := c.mounts[place]; {
		case c.filesystems[place], mount != nil && mount.Type == "overlay":
			return nil, ""
		case mount != nil && c.boot.IsStarted(mount.Name) && mount.Source != place && !slices.Contains(c.System.Mounts, place):
			return mount, place
		}
	}
	return nil, ""
}

func (c *checker) checkOwner(entry machine.Entry, accounts *machine.Accounts, name string) {
	noun := accounts.Database.Noun()
	if name == "" || accounts.Find(name) != nil || accounts.MayHave(name) || c.unknownOwners[noun+" "+name] {
		return
	}
	c.unknownOwners[noun+" "+name] = true
	draft := c.findings.Add(finding.AccountUnknown, entry.At.Near(noun).Near("name").Pos(), "%s %q does not exist when Ignition writes %s", noun, name, entry.Path).
		Hint("%s; image.%ss also serves for one from a config that merges this one", accounts.Hint(name), noun)
	if accounts.MayGain(name) {
		draft.Hint("it is created only during the boot: give it a fixed id, and use that id here")
	}
}

func (c *checker) checkFilesystem(filesystem ignition.Filesystem) {
	at, place := filesystem.At.Near("path").Pos(), c.Resolve(filesystem.Path)
	if c.mounts[place] != nil {
		return
	}
	if _, nested := paths.Closest(c.filesystems, paths.Parent(place)); !nested && c.Presence(place) == machine.Impossible {
		c.reportUncreatable(at, place)
		return
	}
	mountedElsewhere := c.Config.Partial || slices.Contains(c.System.Mounts, place) && place != "/var" || place == "/" || c.Mentions(filesystem.Path)
	if !mountedElsewhere && slices.ContainsFunc(c.Entries, func(entry machine.Entry) bool { return paths.Below(entry.Place, place) }) {
		c.findings.Add(finding.FilesystemNotMounted, at, "Ignition writes files into this filesystem, but nothing mounts it on %s afterwards", place).
			Hint("add with_mount_unit: true")
	}
}
