package distro

import (
	"maps"
	"slices"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// What every systemd-based target shares.
var (
	commonLinks = map[string]string{
		"/bin": "/usr/bin", "/sbin": "/usr/sbin", "/lib": "/usr/lib", "/lib64": "/usr/lib64",
		"/var/run": "/run", "/var/lock": "/run/lock",
	}
	commonPlaces = map[string]Access{
		"/usr": ReadOnly, "/etc": Writable, "/var": Writable,
		"/run": Volatile, "/tmp": Volatile, "/dev/shm": Volatile,
		"/dev": Kernel, "/proc": Kernel, "/sys": Kernel,
	}
	commonDirectories = []string{
		"/", "/boot", "/dev", "/dev/pts", "/dev/shm", "/etc", "/proc", "/run", "/sys", "/sys/fs/cgroup", "/tmp",
		"/usr", "/usr/bin", "/usr/lib", "/usr/lib/modules", "/usr/lib64", "/usr/libexec", "/usr/sbin", "/usr/share",
		"/var", "/var/lib", "/var/log",
	}
	accountFiles = map[string]bool{"/etc/passwd": true, "/etc/group": true, "/etc/shadow": true, "/etc/gshadow": true}
	commonFiles  = []string{
		"/etc/passwd", "/etc/group", "/etc/shadow", "/etc/gshadow",
		ResolvConf, "/etc/hosts", "/etc/hostname", "/etc/machine-id", "/etc/localtime", "/etc/os-release",
		"/etc/nsswitch.conf",
		"/usr/lib/os-release", "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/kmsg",
		"/dev/fuse", "/dev/kvm", "/dev/kfd", "/dev/net/tun",
	}
	commonMounts = []string{
		"/tmp", "/dev/hugepages", "/dev/mqueue",
		"/sys/fs/fuse/connections", "/sys/kernel/config", "/sys/kernel/debug", "/sys/kernel/tracing",
	}
)

// FCOS is Fedora CoreOS 41 and later.
var FCOS = sync.OnceValue(func() *System {
	system := ostree("Fedora CoreOS", "fedora/coreos")
	system.Accounts = vendorAccounts("fcos", accountFacts{
		inEtc:    []string{"root", "adm", "wheel", "sudo", "systemd-journal", "docker"},
		unpinned: []string{"kvm", "render", "sgx", "docker"},
	})
	system.SymlinkedFiles = append(system.SymlinkedFiles, ResolvConf)
	system.ResolvConfWriter = resolved
	return system
})

// RHCOS is the node of OpenShift. The facts hold for both RHCOS 9 and 10.
var RHCOS = sync.OnceValue(func() *System {
	system := ostree("OpenShift", "rhcos", "scos", "rhel/coreos", "centos/coreos")
	system.Accounts = vendorAccounts("rhcos", accountFacts{
		inEtc:    []string{"root", "adm", "wheel", "sudo", "systemd-journal"},
		unpinned: []string{"kvm", "render", "sgx", "input"},
	})
	system.ResolvConfWriter = systemd.NetworkOnline
	system.FilesBeforeIgnition = nil
	system.ManagedByOperator = true
	system.ClassicMount = true
	return system
})

func ostree(name string, osReleaseIDs ...string) *System {
	return &System{
		Name: name, HasFacts: true, OSReleaseIDs: osReleaseIDs,
		Links: with(commonLinks, map[string]string{
			"/home": "/var/home", "/opt": "/var/opt", "/srv": "/var/srv", "/mnt": "/var/mnt",
			"/root": "/var/roothome", "/usr/local": "/var/usrlocal", "/media": "/run/media",
			"/ostree": "/sysroot/ostree",
		}),
		Places: with(commonPlaces, map[string]Access{"/": ReadOnly}),
		Directories: slices.Concat(commonDirectories, []string{
			"/sysroot", "/var/home", "/var/opt", "/var/srv", "/var/mnt", "/var/roothome", "/var/usrlocal",
		}),
		Files:               commonFiles,
		SymlinkedFiles:      []string{"/etc/localtime", "/etc/os-release"},
		FilesBeforeIgnition: with(accountFiles, map[string]bool{"/etc/hosts": false, "/etc/chrony.conf": false}),
		Mounts:              slices.Concat(commonMounts, []string{"/var", "/boot"}),
		Units: append(bootUnits(), Unit{
			Name: "NetworkManager.service", After: names(systemd.Basic), Before: names(systemd.Network), Certain: true,
		}),
		VendorDirectory:      "/usr/lib",
		ShadowListsVendor:    true,
		NoLoginShell:         "/usr/sbin/nologin",
		HasContainerBooleans: true,
	}
}

// Flatcar is Flatcar Container Linux.
var Flatcar = sync.OnceValue(func() *System {
	return &System{
		Name: "Flatcar", HasFacts: true, OSReleaseIDs: []string{"flatcar"},
		Links: with(commonLinks, map[string]string{
			"/usr/share/oem": "/oem", "/etc/coreos": "/etc/flatcar",
		}),
		Places: with(commonPlaces, map[string]Access{"/": Writable, "/media": Volatile}),
		Directories: slices.Concat(commonDirectories, []string{
			"/home", "/opt", "/mnt", "/media", "/root", "/oem",
		}),
		Files:               commonFiles,
		SymlinkedFiles:      []string{ResolvConf, "/etc/localtime", "/etc/os-release", "/etc/nsswitch.conf"},
		FilesBeforeIgnition: with(accountFiles, map[string]bool{"/etc/flatcar/update.conf": false}),
		Mounts:              slices.Concat(commonMounts, []string{"/media", "/oem"}),
		Units:               bootUnits(),
		ResolvConfWriter:    resolved,
		Accounts: vendorAccounts("flatcar", accountFacts{
			inEtc:    []string{"root", "core", "docker", "sudo", "wheel", "systemd-journal"},
			unpinned: []string{"messagebus"},
		}),
		VendorDirectory: "/usr/share/baselayout",
		NoLoginShell:    "/sbin/nologin",
		// One spec version covers releases before and after util-linux 2.39.
		ClassicMount: true,
		HasSysext:    true,
	}
})

// Generic stands for a variant that we hold no facts for.
var Generic = sync.OnceValue(func() *System {
	return &System{Name: "this system", Units: bootUnits(), Accounts: func() Accounts { return Accounts{} }}
})

func with[V any](common, own map[string]V) map[string]V {
	maps.Copy(own, common)
	return own
}
