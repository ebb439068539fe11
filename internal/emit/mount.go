package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

const flagsScript = ScriptDirectory + "/bind-flags.sh"

func (e *emitter) mounts() {
	if i := slices.IndexFunc(e.plan.Mounts, func(m *plan.Mount) bool { return m.FlagsByService }); i >= 0 {
		e.file(flagsScript, origin(e.plan.Mounts[i].At, "sets mount flags where mount(8) cannot"), flagsTemplate, nil)
	}
	for _, mount := range e.plan.Mounts {
		e.mount(mount)
		if name := mount.PrepareUnit(); name != "" {
			e.service(name, origin(mount.At, "prepares the mount on "+mount.Mountpoint), e.prepareService(mount))
		}
		if name := mount.FlagsUnit(); name != "" {
			e.service(name, origin(mount.At, "sets the flags of "+mount.Mountpoint), flagsService(mount))
		}
	}
}

func (e *emitter) mount(mount *plan.Mount) {
	var unit, install settings
	gate, wantedBy := placeInBoot(mount)
	if gate != systemd.LocalFS && gate != systemd.RemoteFS {
		// The default dependencies would order it before one of those two, in a cycle.
		unit.set("DefaultDependencies", "no")
		unit.units("Conflicts", "umount.target")
		unit.units("Before", "umount.target")
		unit.units("After", systemd.LocalFSPre)
	}
	unit.units("Before", gate)
	unit.units("Before", mount.RequiredBy...)
	unit.units("Wants", mount.Wants...)
	unit.units("After", mount.After...)
	unit.units("Requires", mount.PrepareUnit())
	unit.units("After", mount.PrepareUnit())
	if mount.RefusesStop {
		unit.units("Requires", mount.FlagsUnit())
		unit.set("RefuseManualStop", "yes")
	} else {
		// Without its flags, the mount is taken down again.
		unit.units("BindsTo", mount.FlagsUnit())
	}
	if mount.SourceMustExist {
		// systemd would create the source if it went missing after the service's check.
		unit.set("AssertPathExists", e.quoted(systemd.Value, mount.Source))
	}
	// Only wanted: a required mount that fails means emergency mode.
	install.units("WantedBy", wantedBy)
	install.units("RequiredBy", mount.RequiredBy...)

	from := origin(mount.At, "mounts "+mount.Source+" on "+mount.Mountpoint)
	from.At.Position = mount.At.Near("mountpoint").Pos()
	e.unit(mount.Unit, from, true, mountTemplate, struct {
		Unit, Install               settings
		Source, Mountpoint, Options string
	}{unit, install, mount.Source, mount.Mountpoint, joinOptions(options(mount))})
}

// placeInBoot returns the target that waits for the mount, if one can, and the target that starts it.
func placeInBoot(mount *plan.Mount) (gate, wantedBy systemd.UnitName) {
	switch {
	case mount.Phase == ordering.Early:
		return systemd.LocalFS, systemd.LocalFS
	case mount.Phase == ordering.BeforeServices:
		return systemd.Basic, systemd.Basic
	case mount.Remote && !mount.AfterServices:
		return systemd.RemoteFS, systemd.RemoteFS
	}
	return "", systemd.MultiUser
}

func options(mount *plan.Mount) []spec.Option {
	all := []spec.Option{"bind"}
	if mount.Recursive {
		all[0] = "rbind"
	}
	if mount.FlagsByService {
		// The old mount(8) gets these right for the top, which is then never unrestricted for long.
		all = append(all, mount.Restrictions()...)
	} else {
		all = append(all, mount.Flags...)
		for _, flag := range mount.SubmountFlags() {
			all = append(all, flag+"=recursive")
		}
	}
	all = append(all, Propagation(mount)...)
	if mount.Remote {
		all = append(all, "_netdev")
	}
	return all
}

// Propagation returns the changes of propagation that follow the bind, in order.
func Propagation(mount *plan.Mount) []spec.Option {
	named := mount.Propagation
	switch {
	case named == "" && mount.Recursive:
		return []spec.Option{"r" + spec.Slave, "r" + spec.Shared}
	case named == "":
		return []spec.Option{spec.Slave, spec.Shared}
	case mount.Recursive && !mount.IsTwoWay() && named == named.Propagation():
		// Left as peers of the source's, the submounts would take those along when the mount stops.
		return []spec.Option{"r" + spec.Slave, named}
	}
	return []spec.Option{named}
}

func joinOptions(all []spec.Option) string {
	words := make([]string, len(all))
	for i, option := range all {
		words[i] = string(option)
	}
	return strings.Join(words, ",")
}

// followMount makes a helper start as often as its mount does, and stop only if that may.
func (s *service) followMount(mount *plan.Mount) {
	s.Unit.set("StartLimitIntervalSec", "0")
	if mount.RefusesStop {
		s.Unit.set("RefuseManualStop", "yes")
	}
}

func (e *emitter) prepareService(mount *plan.Mount) service {
	s := service{Description: "Prepare the bind mount on " + mount.Mountpoint}
	// It runs again for each start of the mount, and never while the mount is up.
	s.Unit.set("StopWhenUnneeded", "yes")
	s.followMount(mount)
	s.Unit.units("After", systemd.LocalFSPre)
	s.Unit.units("After", mount.After...)
	s.Unit.set("RequiresMountsFor", e.quoted(systemd.Word, paths.Parent(mount.Mountpoint)))
	if !mount.HidesSource() {
		s.Unit.set("RequiresMountsFor", e.quoted(systemd.Word, mount.Source))
	}

	if mount.SourceIsDevice {
		s.Commands = append(s.Commands, Command{"-/usr/bin/udevadm", "settle"})
	}
	// stat says in the journal why it fails, which test does not.
	switch {
	case mount.SourceMustExist && mount.Kind == paths.File:
		s.Commands = append(s.Commands,
			Command{"/usr/bin/stat", "-Lc", "%F", mount.Source}, Command{"/usr/bin/test", "!", "-d", mount.Source})
	case mount.SourceMustExist:
		s.Commands = append(s.Commands, Command{"/usr/bin/stat", "-Lc", "%F", mount.Source + "/"})
	}
	for _, step := range mount.Steps {
		s.Commands = append(s.Commands, StepCommands(step)...)
	}
	if mount.Relabel {
		// Labels go by path. A private bind shows the contents there, writable, before anything can use them.
		const relabel = `test ! -e /sys/fs/selinux/enforce || { mount --bind "$1" "$2" && restorecon -R "$2"; }`
		s.Commands = append(s.Commands, Command{
			"/usr/bin/unshare", "--mount", "/usr/bin/sh", "-c", relabel, "relabel", mount.Source, mount.Mountpoint,
		})
	}
	return s
}

// StepCommands returns the commands that take a step.
func StepCommands(step plan.Step) []Command {
	var commands []Command
	switch {
	case step.Create && step.Kind == paths.File:
		commands = append(commands,
			Command{"/usr/bin/mkdir", "-pZ", paths.Parent(step.Path)},
			Command{"/usr/bin/sh", "-c", `test -e "$1" || touch "$1"`, "create", step.Path})
	case step.Create && step.Private:
		commands = append(commands, Command{"/usr/bin/mkdir", "-pZ", "-m", "0700", step.Path})
	case step.Create:
		commands = append(commands, Command{"/usr/bin/mkdir", "-pZ", step.Path})
	}
	if owner := strings.TrimSuffix(step.Owner.User.Value+":"+step.Owner.Group.Value, ":"); owner != "" {
		commands = append(commands, Command{"/usr/bin/chown", owner, step.Path})
	}
	if step.Owner.Mode != nil {
		// With fewer than five digits, chmod keeps a directory's setgid bit.
		commands = append(commands, Command{"/usr/bin/chmod", fmt.Sprintf("0%s", step.Owner.Mode), step.Path})
	}
	return commands
}

func flagsService(mount *plan.Mount) service {
	flags, submountFlags := joinOptions(mount.Flags), joinOptions(mount.SubmountFlags())
	s := service{
		Description: "Set the flags of the bind mount on " + mount.Mountpoint,
		Commands:    []Command{{"/usr/bin/bash", flagsScript, mount.Mountpoint, mount.Source, flags, submountFlags}},
	}
	gate, _ := placeInBoot(mount)
	s.Unit.units("BindsTo", mount.Unit)
	s.Unit.units("After", mount.Unit)
	s.Unit.units("Before", gate)
	s.Unit.units("Before", mount.RequiredBy...)
	s.followMount(mount)
	s.Install.units("RequiredBy", mount.RequiredBy...)
	return s
}
