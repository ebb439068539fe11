//go:build linux

package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

const ignitionVersion = "v2.26.0"

// Image is a stand-in for a target system.
type Image struct {
	Name string
	// Target is what specs are rendered for.
	Target string

	suite, layout, osRelease string
	system                   func() *distro.System
}

// Images returns the stand-ins. Debian 13 has systemd 257 and util-linux 2.41.
// Debian 12 has systemd 252 and the classic mount, as RHCOS 9 does.
func Images() []Image {
	return []Image{
		{"fcos", "fcos", "trixie", "ostree", "ID=fedora\nVARIANT_ID=coreos\n", distro.FCOS},
		{"flatcar", "flatcar", "trixie", "flatcar", "ID=flatcar\n", distro.Flatcar},
		{"rhcos9", "openshift:4.18.0", "bookworm", "ostree", "ID=rhcos\nVARIANT_ID=coreos\n", distro.RHCOS},
	}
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
	base, err := cached(recipe{i.suite, []string{"scripts/base.sh"}, nil}, func(directory string) error {
		return run(script("base.sh", i.suite, directory))
	})
	if err != nil {
		return "", err
	}
	identity := i.identity()
	parts := []string{
		"scripts/shape.sh", "scripts/pack.sh",
		"guest/init", "guest/provision", "guest/var.mount", "guest/harness-check.service", "guest/nss_vendor.c",
	}
	return cached(recipe{i.Name, parts, []string{ignition, base, i.layout, fmt.Sprint(identity)}},
		func(directory string) error {
			identityDirectory := filepath.Join(directory, "identity")
			if err := writeFiles(identityDirectory, identity); err != nil {
				return err
			}
			if err := run(script("shape.sh", i.layout, base, filepath.Join(ignition, "ignition"), identityDirectory,
				directory)); err != nil {
				return err
			}
			return run(script("pack.sh", base, directory))
		})
}

// identity returns the files that make Debian pass for the system. Each id that
// the system does not pin is moved, so that nothing can come to rely on it.
func (i Image) identity() map[string]string {
	const shift = 300
	files := map[string]string{"os-release": i.osRelease + "NAME=\"Stand-in for " + i.system().Name + "\"\n"}
	add := func(database string, standing distro.Standing, line string) {
		if standing.InEtc {
			files["etc."+database] += line + "\n"
		}
		// Flatcar's vendor files hold every account; ostree's only those that are not in /etc.
		if !standing.InEtc || i.layout == "flatcar" {
			files["vendor."+database] += line + "\n"
		}
	}
	names := map[string]bool{}
	for _, user := range i.system().Accounts().Users {
		if !user.Pinned {
			user.UID, user.GID = user.UID%shift+shift, user.GID%shift+shift
		}
		line, _ := user.Line()
		add("passwd", user.Standing, line)
		names[user.Name] = true
	}
	for _, group := range i.system().Accounts().Groups {
		if !group.Pinned {
			group.GID = group.GID%shift + shift
		}
		line, _ := group.Line()
		add("group", group.Standing, line)
	}
	// Debian's own services run as these.
	for id, name := range []string{"messagebus", "systemd-network", "systemd-resolve"} {
		if !names[name] {
			add("passwd", distro.Standing{}, fmt.Sprintf("%s:x:%d:%[2]d::/:/usr/sbin/nologin", name, 450+id))
			add("group", distro.Standing{}, fmt.Sprintf("%s:x:%d:", name, 450+id))
		}
	}
	return files
}

// systemConfig returns the base config that the system's Ignition merges the user's into.
func (i Image) systemConfig() string {
	users := ""
	if admin := i.system().Accounts().Admin; admin != "" {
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
