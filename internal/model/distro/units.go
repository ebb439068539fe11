package distro

import "github.com/fcos-prep/fcos-prep/internal/syntax/systemd"

const resolved systemd.UnitName = "systemd-resolved.service"

func names(units ...systemd.UnitName) []systemd.UnitName { return units }

// bootUnits is the skeleton of bootup(7), and the stock units that configs name most.
func bootUnits() []Unit {
	units := []Unit{
		{Name: systemd.LocalFSPre, Certain: true},
		{Name: systemd.LocalFS, After: names(systemd.LocalFSPre), Certain: true},
		{
			Name: "systemd-tmpfiles-setup.service", After: names(systemd.LocalFS), Before: names(systemd.Sysinit),
			Certain: true,
		},
		{Name: resolved, After: names(systemd.LocalFS), Before: names(systemd.Network)},
		{Name: systemd.Sysinit, After: names(systemd.LocalFS), Certain: true},
		{Name: "sockets.target", Before: names(systemd.Basic), Certain: true},
		{Name: "paths.target", Before: names(systemd.Basic), Certain: true},
		{Name: systemd.Basic, After: names(systemd.Sysinit), NeedsPath: "/var/tmp", Certain: true},
		{
			Name: "systemd-journal-flush.service", Before: names("systemd-tmpfiles-setup.service"),
			NeedsPath: "/var/log/journal", Certain: true,
		},
		{Name: systemd.Network, Certain: true},
		{Name: systemd.NetworkOnline, After: names(systemd.Network)},
		{Name: systemd.RemoteFS, After: names(systemd.RemoteFSPre), Certain: true},
		{Name: systemd.MultiUser, After: names(systemd.Basic), Certain: true},
	}
	for _, name := range names(
		"swap.target", "cryptsetup.target", "systemd-journald.service", "systemd-remount-fs.service",
		"systemd-modules-load.service", "systemd-sysctl.service", "systemd-sysusers.service",
		"systemd-udevd.service", "systemd-udev-trigger.service", "systemd-udev-settle.service",
	) {
		units = append(units, Unit{Name: name, Before: names(systemd.Sysinit)})
	}
	for _, name := range names(
		"containerd.service", "crio.service", "docker.service", "kubelet.service", "podman.service",
		"chronyd.service", "sshd.service", "zincati.service", "NetworkManager-wait-online.service",
	) {
		units = append(units, Unit{Name: name, After: names(systemd.Basic)})
	}
	return units
}
