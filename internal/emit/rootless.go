package emit

import (
	"cmp"
	"path"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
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
				Contents: &ignition.Text{Data: ignition.Marker + "\n", At: from.At},
			})
		}
		if !user.AtBoot {
			e.owners(user)
		}
		e.rootlessService(user)
		if user.HomeIsLate && user.UID != nil {
			e.waitForHome(user)
		}
	}
}

// waitForHome holds a user's systemd back until the home is mounted. It reads the user's units only once.
func (e *emitter) waitForHome(user *plan.Rootless) {
	var lines settings
	lines.set("RequiresMountsFor", e.quoted(systemd.Word, user.Home))
	if user.AtBoot && len(user.Makers) == 0 {
		lines.units("After", e.tag.Unit(user.Unit()))
	}
	// Under the usual name, it would replace the drop-in for all users.
	manager := systemd.UnitName("user@" + user.UID.String() + ".service")
	file := path.Join(manager.File()+".d", e.tag.file("zz-fcos-prep-home.conf"))
	e.file(file, origin(user.At, "holds the units of "+user.Name+" back until its home is mounted"), unitTemplate,
		[]part{{"Unit", lines}})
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
			entry.Path, entry.Amends = owned.Entry.Path, true
			// The link may be a child's, and Ignition takes none without a target.
			entry.Target = owned.Entry.Target
			if owned.Entry.Group != (ignition.Owner{}) {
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
}

// keepGroups lets users' containers open their GPUs. Such a container cannot take the host's groups, not even those
// that a CDI file names, but it can keep its user's.
func (e *emitter) keepGroups() {
	told := map[string]bool{}
	tell := func(container plan.UserContainer, at *yamldoc.Node) {
		if container.Quadlet == "" || container.NamesGroups || told[container.Quadlet] {
			return
		}
		told[container.Quadlet] = true
		e.file(path.Join(usersQuadlets, container.Quadlet+".d", e.tag.file(dropinName)),
			origin(at, "gives "+container.Quadlet+" the groups of its devices"), unitTemplate,
			[]part{{"Container", settings{{"GroupAdd", "keep-groups"}}}})
	}
	for _, use := range e.plan.GPUs.Uses {
		if device := e.plan.GPUs.Device(use.Name); device != nil {
			tell(use.UserContainer, device.At)
		}
	}
	for _, use := range e.plan.GPUs.PathUses {
		if !use.KeepsGroups {
			tell(use.UserContainer, use.Closed[0].At)
		}
	}
}

const usersQuadlets = machine.QuadletDirectory + "/users"
