package emit

import (
	"cmp"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

const (
	accountsScript    = ScriptDirectory + "/accounts.sh"
	membershipsScript = ScriptDirectory + "/memberships.sh"
)

// ChangesAccounts reports whether a generated file is one of the scripts for accounts, or the unit of one.
func ChangesAccounts(file string) bool {
	return slices.ContainsFunc(
		[]string{accountsScript, membershipsScript, plan.AccountsUnit.File(), plan.MembershipsUnit.File()},
		func(name string) bool { return file == TagOf(file).file(name) })
}

func (e *emitter) accounts() {
	accounts := e.plan.Accounts
	if !accounts.CreatedAtBoot {
		e.ignitionAccounts(accounts)
	}
	e.appends(accounts.Promotions)
	if script := newScript(accounts, false); len(script.Steps) > 0 {
		from := origin(script.at, "does for accounts, early in each boot, what Ignition cannot")
		e.file(e.tag.file(accountsScript), from, accountsTemplate, script)
		command := Command{"/usr/bin/bash", accountsScript}
		if e.tag != "" {
			// The MachineConfigs of a pool share the unit, so that their scripts
			// take turns and a mount can wait for all.
			const each = `for script in ` + AccountsScripts + `; do bash "$script" || failed=1; done; exit ${failed:-0}`
			command = Command{"/usr/bin/bash", "-c", each}
		}
		e.service(plan.AccountsUnit, from, earlyService("Set up the accounts of the fcos-prep spec", command))
	}
	e.lateMemberships(accounts)
	for _, user := range accounts.Users {
		if user.HomeService != nil {
			e.homeService(user)
		}
	}
}

func (e *emitter) lateMemberships(accounts plan.Accounts) {
	late := script{Joins: true}
	for _, membership := range accounts.Memberships {
		if len(membership.Makers) > 0 {
			late.add(membership.At, addMemberCall{membership.User, membership.Group}.command())
		}
	}
	for _, user := range accounts.Rootless {
		if len(user.Makers) > 0 {
			late.delegate(user)
		}
	}
	if len(late.Steps) == 0 {
		return
	}
	from, file := origin(late.at, "adds the memberships of accounts that a service creates"),
		e.tag.file(membershipsScript)
	e.file(file, from, accountsTemplate, late)
	s := service{Description: "Add the memberships of accounts that services create"}
	s.Commands = []Command{{"/usr/bin/bash", file}}
	s.Unit.units("After", plan.AccountsUnit)
	s.Unit.units("After", accounts.Makers()...)
	s.Install.units("WantedBy", systemd.MultiUser)
	e.service(e.tag.Unit(plan.MembershipsUnit), from, s)
}

// earlyService runs once /etc is writable and before udev, which looks up the names in its rules as it starts.
func earlyService(description string, command Command) service {
	s := service{Description: description, Commands: []Command{command}}
	s.Unit.units("After", "systemd-remount-fs.service", "systemd-sysusers.service")
	s.Unit.units("Before", "systemd-udevd.service", "systemd-tmpfiles-setup.service", systemd.Sysinit)
	s.Install.units("WantedBy", systemd.Sysinit)
	return s
}

func (e *emitter) ignitionAccounts(accounts plan.Accounts) {
	for _, group := range accounts.Groups {
		e.config.Groups = append(e.config.Groups, ignition.Group{
			Origin: origin(group.At, "a system group"), Name: group.Name, GID: toInt(group.GID), System: true,
			First: group.First,
		})
	}
	groupsOf := map[string][]string{}
	for _, membership := range accounts.Memberships {
		if !membership.AtBoot {
			groupsOf[membership.User] = append(groupsOf[membership.User], membership.Group)
		}
	}
	for _, user := range accounts.Users {
		item := ignition.User{
			Origin: origin(user.At, "a service account"), Name: user.Name, UID: toInt(user.UID), System: true,
			Home: user.Home, Shell: user.Shell, Groups: groupsOf[user.Name], First: user.First,
			NoCreateHome: user.Home != "" && (user.HomeStep == nil || user.HomeService != nil),
		}
		if user.GroupExists {
			item.PrimaryGroup = user.Name
		}
		e.config.Users = append(e.config.Users, item)
	}
}

func toInt(id *users.ID) *int {
	if id == nil {
		return nil
	}
	return new(int(*id))
}

func (e *emitter) appends(promotions []*plan.Promotion) {
	add := func(path, line string, at *yamldoc.Node) {
		i := slices.IndexFunc(e.config.Entries, func(entry ignition.Entry) bool { return entry.Path == path })
		if i < 0 {
			from := origin(at, "makes vendor accounts visible to programs that read "+path)
			i = len(e.config.Entries)
			e.config.Entries = append(e.config.Entries, ignition.Entry{
				Origin: from, Kind: paths.File, Path: path, Appends: []ignition.Text{{At: from.At}},
			})
		}
		e.config.Entries[i].Appends[0].Data += line + "\n"
	}
	for _, promotion := range promotions {
		if promotion.Method == spec.Append {
			add(promotion.Database.File(), promotion.Line, promotion.At)
			if promotion.ShadowLine != "" {
				add("/etc/"+promotion.Database.Shadow(), promotion.ShadowLine, promotion.At)
			}
		}
	}
}

func (e *emitter) homeService(user *plan.User) {
	home := user.HomeService
	s := service{Description: "Create the home directory of " + user.Name, Commands: e.step(*user.HomeStep)}
	s.Unit.units("After", plan.AccountsUnit, systemd.LocalFSPre)
	s.Unit.set("RequiresMountsFor", e.quoted(systemd.Word, user.HomeStep.Path))
	if home.Phase != ordering.Late && !home.Optional {
		s.Unit.units("Before", systemd.Basic)
	}
	s.Install.units("WantedBy", systemd.MultiUser)
	e.service(e.tag.Unit(home.Unit), origin(user.At, "creates the home directory of "+user.Name), s)
}

// script is the accounts script: calls of its functions, and which functions those need.
type script struct {
	Steps                                    []Command
	Creates, PromotesUsers, Joins, Delegates bool
	at                                       *yamldoc.Node
}

func (s *script) add(at *yamldoc.Node, step Command) {
	s.Steps = append(s.Steps, step)
	s.at = cmp.Or(s.at, at)
}

func (s *script) delegate(user *plan.Rootless) {
	s.add(user.At, addSubordinateIDsCall{user.Name}.command())
	s.PromotesUsers, s.Delegates = true, true
}

// AccountsScript returns the boot unit's script with the steps that Ignition
// takes too, so that it can bring a running node to the plan.
func AccountsScript(accounts plan.Accounts) (string, error) {
	return render(accountsTemplate, newScript(accounts, true))
}

func newScript(accounts plan.Accounts, everything bool) script {
	var s script
	add := s.add
	if everything || accounts.CreatedAtBoot {
		for _, group := range accounts.Groups {
			add(group.At, addGroupCall{group.Name, group.GID}.command())
		}
		for _, user := range accounts.Users {
			add(user.At, addUserCall{user.Name, user.UID, user.Home, user.Shell}.command())
		}
		s.Creates = len(s.Steps) > 0
		s.PromotesUsers = s.Creates
	}
	for _, promotion := range accounts.Promotions {
		if everything || promotion.Method == spec.Boot {
			add(promotion.At, promoteCall{promotion.Database, promotion.Name}.command())
			s.PromotesUsers = s.PromotesUsers || promotion.Database == machine.Passwd
		}
	}
	for _, membership := range accounts.Memberships {
		if everything || membership.AtBoot && len(membership.Makers) == 0 {
			add(membership.At, addMemberCall{membership.User, membership.Group}.command())
			s.Joins = true
		}
	}
	for _, user := range accounts.Rootless {
		if everything || len(user.Makers) == 0 {
			s.delegate(user)
		}
	}
	return s
}
