//go:build linux

package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

const ignitionVersion = "v2.26.0"

// Image is a stand-in for a target system.
type Image struct {
	Name string
	// Target is what specs are rendered for.
	Target string

	base              base
	layout, osRelease string
	system            func() *distro.System
	// extra is what shape.sh and pack.sh add to the layout. Only a VM can boot an image with one.
	extra string
}

// base is a Debian userland. Debian 13 has systemd 257 and util-linux 2.41.
// Debian 12 has systemd 252 and the classic mount, as RHCOS 9 does.
type base struct{ name, suite, packages string }

var (
	trixie   = base{"trixie", "trixie", ""}
	bookworm = base{"bookworm", "bookworm", ""}
	full     = base{
		"trixie-full", "trixie", "selinux-policy-default policycoreutils ostree ostree-boot nfs-kernel-server",
	}
	programs = base{
		"trixie-programs", "trixie",
		"podman crun uidmap dbus-user-session openssh-server openssh-client sudo network-manager " +
			"gdisk mdadm cryptsetup-bin dmsetup e2fsprogs xfsprogs dosfstools",
	}
)

const fcosRelease = "ID=fedora\nVARIANT_ID=coreos\n"

// Images returns one stand-in for each target.
func Images() []Image {
	return []Image{
		{"fcos", "fcos", trixie, "ostree", fcosRelease, distro.FCOS, ""},
		{"flatcar", "flatcar", trixie, "flatcar", "ID=flatcar\n", distro.Flatcar, ""},
		{"rhcos9", "openshift:4.18.0", bookworm, "ostree", "ID=rhcos\nVARIANT_ID=coreos\n", distro.RHCOS, ""},
	}
}

// AllImages also has fcos with SELinux enforcing, as a real ostree deployment with an NFS
// server, and with the programs that read what a config writes.
func AllImages() []Image {
	return append(Images(),
		Image{"programs", "fcos", programs, "ostree", fcosRelease, distro.FCOS, ""},
		Image{"selinux", "fcos", full, "ostree", fcosRelease, distro.FCOS, "selinux"},
		Image{"ostree", "fcos", full, "ostree", fcosRelease, distro.FCOS, "deployment"})
}

// ImageNamed returns one of AllImages.
func ImageNamed(name string) Image {
	return AllImages()[slices.IndexFunc(AllImages(), func(i Image) bool { return i.Name == name })]
}

// Build returns the image's directory in the cache, and builds what is missing.
func (i Image) Build() (string, error) {
	ignition, err := cached(recipe{"ignition", []string{"scripts/ignition.sh"}, []string{ignitionVersion}},
		func(directory string) error {
			return run(script("ignition.sh", ignitionVersion, directory))
		})
	if err != nil {
		return "", err
	}
	baseRecipe := recipe{i.base.name, []string{"scripts/base.sh"}, []string{i.base.packages}}
	base, err := cached(baseRecipe, func(directory string) error {
		return run(script("base.sh", append([]string{i.base.suite, directory}, strings.Fields(i.base.packages)...)...))
	})
	if err != nil {
		return "", err
	}
	identity := i.identity()
	parts := []string{
		"scripts/shape.sh", "scripts/pack.sh", "guest/init", "guest/provision", "guest/harness-check.service",
		"guest/nss_vendor.c", "guest/flatcar/nvidia.service", "guest/flatcar/setup-nvidia", "guest/ostree/var.mount",
		"guest/ostree/NetworkManager.service", "guest/ostree/NetworkManager-wait-online.service",
	}
	program := filepath.Join(ignition, "ignition")
	if i.extra != "" {
		parts = append(parts, "scripts/"+i.extra+".sh")
	}
	if i.extra == "selinux" {
		program += "-selinux"
	}
	return cached(recipe{i.Name, parts, []string{program, base, i.layout, fmt.Sprint(identity)}},
		func(directory string) error {
			identityDirectory := filepath.Join(directory, "identity")
			if err := writeFiles(identityDirectory, identity); err != nil {
				return err
			}
			if err := run(script("shape.sh", i.layout, base, program, identityDirectory, directory)); err != nil {
				return err
			}
			return run(script("pack.sh", base, directory, i.extra))
		})
}

// Tree returns the directory that is the image's root before its first boot.
func (i Image) Tree() (string, error) {
	directory, err := i.Build()
	if deployments, _ := filepath.Glob(directory + "/disk/ostree/deploy/*/deploy/*.0"); len(deployments) > 0 {
		return deployments[0], err
	}
	return directory + "/disk/root", err
}

// systemConfig returns the base config that the system's Ignition merges the user's into.
func (i Image) systemConfig() string {
	users := ""
	if admin := i.system().Accounts.Admin; admin != "" {
		users = fmt.Sprintf(`{"name": %q, "groups": ["adm", "sudo", "systemd-journal", "wheel"]}`, admin)
	}
	return `{"ignition": {"version": "3.0.0"}, "passwd": {"users": [` + users + `]}}`
}

func writeFiles(directory string, files map[string]string) error {
	var err error
	for name, contents := range files {
		name = filepath.Join(directory, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(contents), 0o644))
	}
	return err
}
