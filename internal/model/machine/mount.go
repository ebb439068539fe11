package machine

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Mount is a mount unit that the config defines.
type Mount struct {
	*Unit
	// Where is the mountpoint: Where= as a clean path, or else the path that the unit's name stands for.
	// It is empty when only the node can tell.
	Where string
	// Source is What= as a clean path, or empty if it is not one.
	Source  string
	Type    string
	Options []string
}

// Mounts returns the mount units that the config defines, in /etc/fstab too, and does not mask.
func (m *Machine) Mounts() []*Mount {
	if m.mounts != nil {
		return m.mounts
	}
	m.mounts = []*Mount{}
	for _, unit := range m.Units {
		if unit.Name.Type() == systemd.Mount && unit.Defined && !unit.Masked {
			m.mounts = append(m.mounts, unit.AsMount())
		}
	}
	return m.mounts
}

// AsMount reads a mount unit.
func (u *Unit) AsMount() *Mount {
	return &Mount{
		Unit: u, Where: u.Mountpoint(), Source: literalPath(u.Last("Mount", "What").Value),
		Type: u.Last("Mount", "Type").Value, Options: strings.Split(u.Last("Mount", "Options").Value, ","),
	}
}

// IsOptional reports whether the mount has the option nofail, with which its target does not wait for it.
// The boot may still wait, if another unit needs the mount.
func (m *Mount) IsOptional() bool { return optionWins(m.Options, "nofail", "fail") }

// IsReadOnly reports whether nothing can be written on the mount.
func (m *Mount) IsReadOnly() bool {
	return optionWins(m.Options, "ro", "rw") || slices.Contains([]string{"erofs", "iso9660", "squashfs"}, m.Type)
}

// Expires reports whether the config has an automount unit of that name, which unmounts when idle.
func (m *Machine) Expires(automount systemd.UnitName) bool {
	unit := m.units[automount]
	if unit == nil || unit.Masked {
		return false
	}
	timeout := unit.Last("Automount", "TimeoutIdleSec").Value
	return strings.ContainsAny(timeout, "123456789") // 0 and infinity turn it off
}

// WhereSetting returns the Where= of a mount or automount unit.
func (u *Unit) WhereSetting() Setting {
	if u.Name.Type() == systemd.Automount {
		return u.Last("Automount", "Where")
	}
	return u.Last("Mount", "Where")
}

// Mountpoint returns the path of a mount or automount unit, or "" if only the node can tell.
func (u *Unit) Mountpoint() string {
	if where := u.WhereSetting().Value; where != "" {
		return literalPath(where)
	}
	return u.Name.Path()
}

// literalPath returns the value of a setting as a clean path, or "" if it is relative or has a specifier.
func literalPath(value string) string {
	if text, ok := systemd.Literal(value); ok && path.IsAbs(text) {
		return path.Clean(text)
	}
	return ""
}

// HasOption reports whether the mount has one of the options.
func (m *Mount) HasOption(options ...string) bool {
	return slices.ContainsFunc(m.Options, func(option string) bool { return slices.Contains(options, option) })
}

// IsBind reports whether it is a bind mount.
func (m *Mount) IsBind() bool {
	return m.HasOption("bind", "rbind") || m.Type == "bind" || m.Type == "rbind"
}

// IsRemote reports whether systemd takes the mount to need the network.
func (m *Mount) IsRemote() bool { return m.HasOption("_netdev") || m.HasNetworkType() }

// HasNetworkType reports whether the filesystem type alone makes the mount remote.
// Unlike _netdev, the type also holds for each copy and bind mount of the mount.
func (m *Mount) HasNetworkType() bool {
	return slices.Contains([]string{
		"afs", "ceph", "cifs", "davfs", "gfs", "gfs2", "glusterfs", "lustre", "ncp", "ncpfs",
		"nfs", "nfs4", "ocfs2", "orangefs", "pvfs2", "smb3", "smbfs", "sshfs",
	}, strings.TrimPrefix(m.Type, "fuse."))
}
