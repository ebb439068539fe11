package emit

import (
	"cmp"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

const logind systemd.UnitName = "systemd-logind.service"

// IsLingerFile reports whether a path is one that only has to exist, whoever made it.
func IsLingerFile(file string) bool { return paths.Parent(file) == machine.LingerDirectory }

func (e *emitter) rootless() {
	for _, user := range e.plan.Accounts.Rootless {
		if e.plan.Machine.EntryAt(user.LingerFile()) == nil {
			from := origin(user.At, "starts the units of "+user.Name+" at boot")
			// A /var that is kept over a reprovision has the file already.
			e.config.Entries = append(e.config.Entries, ignition.Entry{
				Origin: from, Kind: paths.File, Path: user.LingerFile(), Mode: new(0o644), Overwrite: true,
				Contents: &ignition.Text{Data: Marker + "\n", At: from.At},
			})
		}
		if !user.AtBoot {
			e.owners(user)
		}
		e.rootlessService(user)
	}
}

// owners adds the directories on the way, and items that are joined to the hand-written ones to give them their owner.
func (e *emitter) owners(user *plan.Rootless) {
	for _, owned := range user.Owned {
		entry := ignition.Entry{
			Origin: origin(user.At, "belongs to "+user.Name), Kind: owned.Kind, Path: owned.Place,
			User: ignition.Owner{Name: user.Name}, Group: ignition.Owner{Name: user.Group},
		}
		if owned.IsHome {
			entry.Mode = new(0o700)
		}
		if owned.Entry != nil {
			if entry.Path, entry.Amends = owned.Entry.Path, true; owned.Entry.Group != (ignition.Owner{}) {
				entry.Group = ignition.Owner{}
			}
		}
		e.config.Entries = append(e.config.Entries, entry)
	}
}

func (e *emitter) rootlessService(user *plan.Rootless) {
	s := service{Description: "Give " + user.Name + " what the config has put in its home"}
	if user.AtBoot {
		for _, step := range user.Steps() {
			s.Commands = append(s.Commands, e.step(step)...)
		}
	}
	if len(user.Makers) > 0 {
		// logind has passed over a user that did not exist yet.
		s.Commands = append(s.Commands, Command{"/usr/bin/loginctl", "enable-linger", user.Name})
		s.Unit.units("After", e.tag.Unit(plan.MembershipsUnit), logind)
	} else if !user.HomeIsLate {
		s.Unit.units("Before", logind)
	}
	if len(s.Commands) == 0 {
		return
	}
	s.Unit.units("After", plan.AccountsUnit, systemd.Sysinit)
	if user.After != "" {
		s.Unit.units("After", e.tag.Unit(user.After))
	}
	s.Unit.set("RequiresMountsFor", e.quoted(systemd.Word, cmp.Or(user.Home, "/")))
	s.Install.units("WantedBy", systemd.MultiUser)
	e.service(e.tag.Unit(user.Unit()), origin(user.At, "gives "+user.Name+" what is in its home"), s)
}

// userManagers has users' units start in good time, as those cannot name a unit of the system.
func (e *emitter) userManagers() {
	var lines settings
	at := e.plan.GPUs.TargetAt
	if users := e.plan.Accounts.Rootless; len(users) > 0 {
		// A user's Quadlet waits for it, for 90 seconds if nothing starts it.
		lines.units("Wants", systemd.NetworkOnline)
		at = users[0].At
	}
	if len(e.plan.GPUs.CDI) > 0 || len(lines) > 0 && e.plan.GPUs.TargetAt != nil {
		lines.units("After", plan.GPUTarget)
	}
	if len(lines) > 0 {
		file := path.Join(systemd.UnitName("user@.service").File()+".d", e.tag.file(dropinName))
		e.file(file, origin(at, "orders users' own units in the boot"), unitTemplate, []part{{"Unit", lines}})
	}
	var told []string
	for _, use := range e.plan.GPUs.Uses {
		device := e.plan.GPUs.Device(use.Name)
		if use.Quadlet == "" || use.NamesGroups || device == nil || slices.Contains(told, use.Quadlet) {
			continue
		}
		// The groups in a CDI file are the host's, which a user's container cannot take. It can keep its user's.
		told = append(told, use.Quadlet)
		e.file(path.Join(usersQuadlets, use.Quadlet+".d", e.tag.file(dropinName)),
			origin(device.At, "gives "+use.Quadlet+" the groups of its devices"), unitTemplate,
			[]part{{"Container", settings{{"GroupAdd", "keep-groups"}}}})
	}
}

const usersQuadlets = machine.QuadletDirectory + "/users"
