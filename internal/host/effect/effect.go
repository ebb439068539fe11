// Package effect says how a change to one of the system's own settings takes effect on a running node.
//
// Most files are read when they are needed, and have no entry here. Units and Quadlets have none either: what happens
// to those depends on their state.
package effect

import (
	"path"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Effect is what has to happen after a path has changed. The zero value is nothing.
// Its lists are shared, and must not be changed.
type Effect struct {
	// Readers are the names that a daemon has on different systems. It is restarted if it runs.
	Readers []systemd.UnitName
	// Check must succeed before a reader that is in use gets the file.
	Check emit.Command
	// AfterWrite and AfterRemoval are run if the node has the program.
	AfterWrite, AfterRemoval emit.Command
	// isReadAtBoot says that some of the change waits for the next boot.
	isReadAtBoot bool
	// outlastsFile says that what the file has set stays in force after its removal, until the next boot.
	outlastsFile bool
}

// NeedsReboot reports whether a new or changed file takes its full effect only at the next boot.
func (e Effect) NeedsReboot() bool { return e.isReadAtBoot }

// RemovalNeedsReboot is NeedsReboot for a file that is removed.
func (e Effect) RemovalNeedsReboot() bool { return e.isReadAtBoot || e.outlastsFile }

// Of returns the effect of a change to a resolved path.
func Of(place string) Effect {
	isHostKey, _ := path.Match("/etc/ssh/ssh_host_*", place)
	switch {
	case isHostKey:
		return sshd()
	case paths.Within(place, "/etc/tmpfiles.d"):
		return Effect{AfterWrite: runIfConfFile(place, "systemd-tmpfiles", "--create", place)}
	case paths.Within(place, "/etc/sysusers.d"):
		return Effect{AfterWrite: runIfConfFile(place, "systemd-sysusers", place)}
	case paths.Within(place, "/etc/resolv.conf"):
		// systemd-tmpfiles makes the usual link where nothing else is.
		return Effect{AfterRemoval: emit.Command{"systemd-tmpfiles", "--create", "--boot", "--prefix=" + place}}
	case paths.Within(place, machine.LingerDirectory):
		user := path.Base(place)
		return Effect{
			AfterWrite:   emit.Command{"loginctl", "enable-linger", "--", user},
			AfterRemoval: emit.Command{"loginctl", "disable-linger", "--", user},
		}
	}
	for directory := range paths.Upward(place) {
		if effect, isListed := fixedEffects()[directory]; isListed {
			return effect
		}
	}
	return Effect{}
}

// fixedEffects has the effects that do not name the changed file. The effect of a directory is that of all in it.
var fixedEffects = sync.OnceValue(func() map[string]Effect {
	effects := map[string]Effect{}
	add := func(effect Effect, places ...string) {
		for _, place := range places {
			effects[place] = effect
		}
	}
	add(sshd(), withDropins("/etc/ssh/sshd_config")...)
	add(restart("chronyd.service"), "/etc/chrony.conf", "/etc/chrony.d")
	add(restart("zincati.service"), "/etc/zincati")
	add(restart("locksmithd.service"), "/etc/flatcar/update.conf")
	add(restart("systemd-journald.service"), withDropins("/etc/systemd/journald.conf")...)
	add(restart("systemd-resolved.service"), withDropins("/etc/systemd/resolved.conf")...)
	add(restart("systemd-timesyncd.service"), withDropins("/etc/systemd/timesyncd.conf")...)
	add(runAndOutlastFile("systemctl", "restart", "systemd-sysctl.service"), "/etc/sysctl.conf", "/etc/sysctl.d")
	add(runAndOutlastFile("systemctl", "restart", "systemd-modules-load.service"), "/etc/modules-load.d")
	add(runOnEveryChange("update-ca-trust"), "/etc/pki/ca-trust/source")
	add(runOnEveryChange("update-ca-certificates"), "/etc/ssl/certs")
	add(Effect{isReadAtBoot: true}, readAtBoot()...)
	return effects
})

// readAtBoot are the settings that no running program reads again, or only by a restart that would cut the node off
// from its network, its users or its containers.
func readAtBoot() []string {
	return []string{
		"/etc/NetworkManager", "/etc/systemd/network", "/etc/hostname",
		"/etc/docker/daemon.json", "/etc/containerd",
		"/etc/sysconfig/nftables.conf", "/etc/nftables", // A restart flushes the rules of running containers too.
		"/etc/udev/rules.d", // A device that is there already keeps what the old rules gave it.
		"/etc/systemd/system.conf", "/etc/systemd/system.conf.d", "/etc/systemd/logind.conf",
		"/etc/systemd/logind.conf.d", "/etc/systemd/zram-generator.conf", "/etc/systemd/zram-generator.conf.d",
		"/etc/modprobe.d", "/etc/selinux/config", "/etc/audit/rules.d", "/etc/crypttab", "/etc/multipath.conf",
		"/etc/kdump.conf", "/etc/vconsole.conf", "/etc/extensions", "/var/lib/extensions", "/opt/extensions",
		"/etc/flatcar/enabled-sysext.conf", "/boot", "/oem",
	}
}

// sshd has a check because a socket may start it, and it then reads its config only when someone logs in.
func sshd() Effect {
	return Effect{Readers: []systemd.UnitName{"sshd.service", "ssh.service"}, Check: emit.Command{"sshd", "-t"}}
}

func restart(daemon systemd.UnitName) Effect { return Effect{Readers: []systemd.UnitName{daemon}} }

// runAndOutlastFile runs a command on every change. What a removed file has set stays in force until the next boot.
func runAndOutlastFile(command ...string) Effect {
	return Effect{AfterWrite: command, AfterRemoval: command, outlastsFile: true}
}

func runOnEveryChange(command ...string) Effect {
	return Effect{AfterWrite: command, AfterRemoval: command}
}

func withDropins(file string) []string { return []string{file, file + ".d"} }

// runIfConfFile returns no command for a file that the boot would not read.
func runIfConfFile(file string, command ...string) emit.Command {
	if path.Ext(file) != ".conf" {
		return nil
	}
	return command
}
