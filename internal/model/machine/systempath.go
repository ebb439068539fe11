package machine

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// trustedByRoot are the files and directories of the system that decide what root runs or who may be root.
var trustedByRoot = []string{
	"/etc/NetworkManager", "/etc/NetworkManager/dispatcher.d", "/etc/NetworkManager/system-connections",
	"/etc/containers", "/etc/containers/systemd", "/etc/ld.so.conf.d", "/etc/modprobe.d", "/etc/modules-load.d",
	"/etc/pam.d", "/etc/pki", "/etc/polkit-1", "/etc/polkit-1/rules.d", "/etc/profile.d", "/etc/security", "/etc/ssh",
	"/etc/ssh/sshd_config.d", "/etc/ssl", "/etc/sudoers", "/etc/sudoers.d", "/etc/sysctl.d", "/etc/systemd",
	"/etc/systemd/network", "/etc/systemd/system", "/etc/systemd/user", "/etc/sysusers.d", "/etc/tmpfiles.d",
	"/etc/udev", "/etc/udev/rules.d", "/run/systemd", "/run/systemd/system",
}

// IsSystemPath reports whether the system ships a resolved path, and depends on its owner and mode.
func (m *Machine) IsSystemPath(place string) bool {
	isShipped := slices.Contains(m.System.Files, place) || m.System.FilesBeforeIgnition[place] ||
		slices.Contains(m.System.EtcDirectories, place) || slices.Contains(m.System.LabelledForSystem, place)
	if isShipped || slices.Contains(trustedByRoot, place) || place == m.Resolve("/root")+"/.ssh" {
		return true
	}
	isSystemDirectory, _ := m.SystemDirectory(place)
	holdsNoPrograms := paths.WithinAny(place, m.Resolve("/usr/local/share"), m.Resolve("/usr/local/src"))
	return isSystemDirectory && !m.isForData(place) && !holdsNoPrograms
}

// isForData reports whether a resolved path is a directory that the system leaves empty for the user's data.
func (m *Machine) isForData(place string) bool {
	return slices.ContainsFunc([]string{"/srv", "/mnt", "/opt", "/media"}, func(directory string) bool {
		return place == m.Resolve(directory)
	})
}

// StockMode returns the mode that one of the system's paths has. Where the facts do not say, it is the usual mode.
func (m *Machine) StockMode(place string) int {
	for _, entry := range m.System.Tmpfiles {
		if entry.Path == place && entry.Mode != nil {
			return int(*entry.Mode)
		}
	}
	switch {
	case place == "/dev/shm":
		return 0o1777
	case place == "/etc/shadow", place == "/etc/gshadow":
		return 0
	case place == m.Resolve("/root")+"/.ssh":
		return 0o700
	case slices.Contains(m.System.Files, place), m.System.FilesBeforeIgnition[place]:
		return 0o644
	}
	return 0o755
}
