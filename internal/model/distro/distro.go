// Package distro holds what differs between the target systems, as data. No
// other package compares a variant's name to decide what a node needs.
//
// The facts are the files in facts/, whose format is that of System. A user's snapshot has the same.
// compiled.go is generated from them, as parsing one would take longer than all the checks of a small config.
package distro

//go:generate go run ../../dev/compilefacts

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
)

// System is what we know about a stock system.
type System struct {
	Format int `json:"format,omitzero"`
	// Snapshot is nil for the built-in facts.
	Snapshot *Snapshot `json:"snapshot,omitzero"`
	Release  `json:"release,omitzero"`
	Features `json:"features,omitzero"`
	Accounts Accounts `json:"accounts,omitzero"`
	Paths    `json:"paths,omitzero"`
	Software Software `json:"software,omitzero"`
	BootDisk BootDisk `json:"boot_disk,omitzero"`
	// Tmpfiles are the directories whose owner or mode systemd-tmpfiles sets at each boot, by their real path.
	Tmpfiles []tmpfiles.Entry `json:"tmpfiles,omitzero"`
	// Units are those whose place in the boot is known. Each has the settings that decide it, and the links
	// that enable other units are among its Wants=. Those that the default target does not reach may be absent.
	Units map[systemd.UnitName]Unit `json:"units,omitzero"`

	// HasFacts is false for variants that only pass through.
	HasFacts bool `json:"-"`
	// Mounts are the mountpoints of Units.
	Mounts []string `json:"-"`
}

// Release names a system.
type Release struct {
	Name string `json:"name,omitzero"`
	// OSReleaseIDs are the values of ID, or of ID/VARIANT_ID, by which a node is recognised.
	OSReleaseIDs []string `json:"ids,omitzero"`
	// Version is that of a snapshot's system. It is there for the reader of the file.
	Version string `json:"version,omitzero"`
}

// Features are what a system's programs can do.
type Features struct {
	// Systemd is the oldest version of systemd among the system's releases.
	Systemd int `json:"systemd,omitzero"`
	// ManagedByOperator says that the config may arrive on a running node, beside
	// others, and can hold only whole files, which always overwrite, and units.
	ManagedByOperator bool `json:"operator,omitzero"`
	// SSHDSocket says that sshd.socket listens for sshd.
	SSHDSocket bool `json:"sshd_socket,omitzero"`
	// FullPreset says that the first boot also disables each unit that no preset enables.
	FullPreset bool `json:"full_preset,omitzero"`
	// ReadsSpec2 says that Ignition converts a config of an older spec.
	ReadsSpec2 bool `json:"ignition_spec_2,omitzero"`
	// NewMount says that in some release mount(8) uses the new kernel interface,
	// with which systemd does not learn of a bind mount's _netdev.
	NewMount bool `json:"new_mount,omitzero"`
	// ClassicMount says that in some release mount(8) uses the old kernel interface, which
	// cannot clear a flag, keep inherited ones or reach submounts.
	ClassicMount bool `json:"classic_mount,omitzero"`
	// IDMapsMounts says that mount(8) is known to take X-mount.idmap.
	IDMapsMounts bool `json:"idmap_mount,omitzero"`
	// EnforcesSELinux says that a wrong label denies access.
	EnforcesSELinux bool `json:"selinux,omitzero"`
	// HasContainerBooleans says that the SELinux policy is container-selinux.
	HasContainerBooleans bool `json:"container_booleans,omitzero"`
	// HasSysext says that system extensions are merged over /usr and /opt.
	HasSysext bool `json:"sysext,omitzero"`
	// NVIDIAService is a bash script of the system's that loads NVIDIA's driver with insmod, if it has one.
	NVIDIAService systemd.UnitName `json:"nvidia_service,omitzero"`
	// ResolvConfWriter is the unit after which ResolvConf exists.
	ResolvConfWriter systemd.UnitName `json:"resolv_conf_writer,omitzero"`
}

// Unit is the lines of a stock unit, by section.
type Unit map[string][]string

// Settings returns the lines as a unit file's.
func (u Unit) Settings() []systemd.Setting {
	sections, count := make([]string, 0, 4), 0
	for section, lines := range u {
		sections, count = append(sections, section), count+len(lines)
	}
	slices.Sort(sections)
	settings := make([]systemd.Setting, 0, count)
	for _, section := range sections {
		for _, line := range u[section] {
			key, value, _ := strings.Cut(line, "=")
			settings = append(settings, systemd.Setting{Section: section, Key: key, Value: value})
		}
	}
	return settings
}

// The systems.
var (
	// FCOS is Fedora CoreOS 41 and later.
	FCOS = sync.OnceValue(func() *System { return compiled("fcos") })
	// Flatcar is Flatcar Container Linux.
	Flatcar = sync.OnceValue(func() *System { return compiled("flatcar") })
	// RHCOS is the node of OpenShift. The facts hold for both RHCOS 9 and 10.
	RHCOS = sync.OnceValue(func() *System { return compiled("rhcos") })
	// Generic stands for a variant that we hold no facts for. It has only the units that systemd's boot rests on.
	Generic = sync.OnceValue(func() *System {
		units := maps.Clone(FCOS().Units)
		maps.DeleteFunc(units, func(name systemd.UnitName, _ Unit) bool {
			return name.Type() == systemd.Mount || strings.HasPrefix(string(name), "NetworkManager")
		})
		return &System{Release: Release{Name: "this system"}, Units: units}
	})
)

func (s *System) findMounts() {
	s.Mounts = nil
	for name := range s.Units {
		if name.Type() == systemd.Mount {
			s.Mounts = append(s.Mounts, name.Path())
		}
	}
	slices.Sort(s.Mounts)
}
