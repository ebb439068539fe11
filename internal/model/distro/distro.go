// Package distro holds what differs between the target systems, as data. No
// other package compares a variant's name to decide what a node needs.
package distro

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Access says what can be done at a place in the filesystem.
type Access uint8

// The kinds of place.
const (
	Writable Access = iota
	ReadOnly
	// Volatile places are writable, but mounted anew at each boot.
	Volatile
	// Kernel places hold what the kernel puts there.
	Kernel
)

// ResolvConf is a file that exists only once a service has written it.
const ResolvConf = "/etc/resolv.conf"

// System is what we know about a stock system.
type System struct {
	Name string
	// HasFacts is false for variants that only pass through.
	HasFacts bool
	// OSReleaseIDs are the values of ID, or of ID/VARIANT_ID, by which a node is recognised.
	OSReleaseIDs []string

	Links  map[string]string
	Places map[string]Access
	// Directories are known to exist. The list is complete for the top level only.
	Directories []string
	// Files are well known to be files on the running system.
	Files []string
	// SymlinkedFiles are those among Files that cannot be a mountpoint.
	SymlinkedFiles []string
	// FilesBeforeIgnition cannot be written without overwrite. The value says whether every release has the file.
	FilesBeforeIgnition map[string]bool
	// Mounts are the mountpoints of the system's own local mount units.
	Mounts []string
	// Units are the system's units whose place in the boot is known.
	Units []Unit
	// ResolvConfWriter is the unit after which ResolvConf exists.
	ResolvConfWriter systemd.UnitName

	// Accounts returns the vendor's users and groups.
	Accounts func() Accounts
	// VendorDirectory holds the vendor's passwd and group files.
	VendorDirectory string
	// ShadowListsVendor says that /etc/shadow and /etc/gshadow name the vendor's accounts already.
	ShadowListsVendor bool
	NoLoginShell      string

	// ManagedByOperator says that the config may arrive on a running node,
	// and can hold only whole files, which always overwrite, and units.
	ManagedByOperator bool
	// ClassicMount says that mount(8) may use the old kernel interface, which
	// cannot clear a flag, keep inherited ones or reach submounts.
	ClassicMount bool
	// HasContainerBooleans says that the SELinux policy is container-selinux.
	HasContainerBooleans bool
	// HasSysext says that system extensions are merged over /usr and /opt.
	HasSysext bool
}

// Unit is a stock unit and its ordering.
type Unit struct {
	Name          systemd.UnitName
	After, Before []systemd.UnitName
	// NeedsPath is a path whose mounts the unit requires.
	NeedsPath string
	// Certain says that the unit is part of every boot, with this ordering.
	Certain bool
}

// Access returns what can be done at a resolved path.
func (s *System) Access(path string) Access {
	access, _ := paths.Closest(s.Places, path)
	return access
}

// IsReservedMountpoint reports whether systemd refuses a mount unit there
// (mount_point_is_api and mount_point_ignore in its mount-setup.c).
func IsReservedMountpoint(path string) bool {
	return paths.WithinAny(path, "/sys/fs/cgroup", "/run/host", "/run/credentials") || slices.Contains([]string{
		"/dev", "/dev/shm", "/dev/pts", "/dev/console", "/run",
		"/proc", "/proc/sys", "/proc/kmsg", "/proc/sys/kernel/random/boot_id",
		"/sys", "/sys/kernel/security", "/sys/firmware/efi/efivars",
		"/sys/fs/bpf", "/sys/fs/pstore", "/sys/fs/selinux", "/sys/fs/smackfs",
	}, path)
}
