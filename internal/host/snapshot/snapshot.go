// Package snapshot reads the facts of package distro off a system's files. It runs nothing,
// and records names, paths and numbers only. What a node changes by itself or through its config is left out,
// so that a node and its image give the same snapshot.
package snapshot

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

// Taken is a snapshot, and what the user should know about it.
type Taken struct {
	System *distro.System
	// HasOwnConfig says that the system has booted and keeps no pristine /etc, so that its config counts as shipped.
	HasOwnConfig bool
}

// Take records the system at the root of a file system.
func Take(root fs.FS) (Taken, error) {
	t := newTree(root)
	release := distro.ParseOSRelease(cmp.Or(t.read("/usr/lib/os-release"), t.read("/etc/os-release")))
	if release["ID"] == "" {
		return Taken{}, cmp.Or(t.err, errors.New("it has no /usr/lib/os-release, so it is not the root of a system"))
	}
	system := &distro.System{Format: distro.FormatVersion}
	system.OSReleaseIDs = slices.DeleteFunc(release.IDs(), func(id string) bool { return !distro.IsReleaseWord(id) })
	if version := cmp.Or(release["OSTREE_VERSION"], release["VERSION_ID"]); distro.IsReleaseWord(version) {
		system.Version = version
	}
	system.Features = t.features()
	system.Accounts = t.accounts()
	system.Paths = t.paths()
	system.Software = t.software()
	system.Tmpfiles = t.tmpfiles()
	t.addUnits(system)
	slices.Sort(t.unread)
	system.Snapshot = &distro.Snapshot{Unread: slices.Compact(t.unread)}
	switch {
	case t.err != nil:
		return Taken{}, t.err
	case len(system.Units) == 0:
		return Taken{}, errors.New("it has no systemd units, so it is not a system that boots")
	case len(system.Accounts.Users.Lines) == 0:
		return Taken{}, errors.New("it has no passwd file that can be read")
	}
	return Taken{System: system, HasOwnConfig: t.isBooted() && t.etc == "/etc"}, nil
}
