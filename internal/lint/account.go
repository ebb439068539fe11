package lint

import (
	"cmp"
	"path"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

func (c *checker) checkAccounts() {
	// created holds the groups that Ignition has made so far, and the users, each perhaps with a group of its name.
	created := map[string]bool{c.System.Accounts().Admin: true}
	for _, group := range c.Config.Groups {
		c.checkGroup(group)
		created[group.Name] = true
	}
	for _, user := range c.Config.Users {
		if account := c.Users.Find(user.Name); account != nil && account.Provider == machine.Vendor {
			c.reportVendorUser(user)
		} else if !user.Deleted {
			c.checkUser(user, account)
			c.checkGroupsOf(user, created)
			c.checkHomeHidden(user)
		}
		created[user.Name] = true
	}
}

func (c *checker) checkGroup(group ignition.Group) {
	at, account := group.At.Near("name").Pos(), c.Groups.Find(group.Name)
	switch {
	case account == nil:
	case account.Provider == machine.Vendor:
		c.findings.Add(finding.AccountIsVendors, at, "Ignition cannot create or change group %q: %s has it outside /etc/group", group.Name, c.System.Name).
			Hint("remove it, and use accounts.promote.groups to copy it to /etc/group or accounts.memberships to join it")
	case group.Deleted:
	case account.Provider == machine.Stock:
		c.findings.Add(finding.GroupExists, at, "group %q is in /etc/group already, and Ignition before 2.26 fails on that", group.Name).Hint("remove it: it can be used as it is").WarningIf(true)
	default:
		c.checkName(group.At, group.Name)
		c.checkID(c.Groups, group.Origin, group.Name, group.GID)
	}
}

func (c *checker) reportVendorUser(user ignition.User) {
	account := c.Users.Find(user.Name)
	movesID := user.UID != nil && account.ID != nil && *user.UID != int(*account.ID)
	fails := movesID || user.Deleted || user.HasPassword || cmp.Or(user.Gecos, user.Home, user.Shell, user.PrimaryGroup) != ""
	outcome := "changes nothing"
	if fails {
		outcome = "makes Ignition fail"
	}
	c.findings.Add(finding.AccountIsVendors, user.At.Near("name").Pos(), "%s has user %q outside /etc/passwd, so declaring it %s", c.System.Name, user.Name, outcome).
		Hint("remove it, and use accounts.promote.users to copy it to /etc/passwd or accounts.memberships to give it groups").WarningIf(!fails && len(user.Groups) == 0)
}

func (c *checker) checkUser(user ignition.User, account *machine.Account) {
	c.checkID(c.Users, user.Origin, user.Name, user.UID)
	for _, field := range []struct {
		keys   []string
		value  string
		isPath bool
	}{{[]string{"gecos"}, user.Gecos, false}, {[]string{"home_dir", "homeDir"}, user.Home, true}, {[]string{"shell"}, user.Shell, true}} {
		if strings.ContainsAny(field.value, ":\n") || field.isPath && field.value != "" && !strings.ContainsAny(field.value[:1], "/*") {
			c.findings.Add(finding.AccountFieldInvalid, user.At.Near(field.keys...).Pos(), "useradd refuses %q as the %s", field.value, field.keys[0]).
				Hint("paths must be absolute, and no field can hold a colon or a line break")
		}
	}
	if account.Provider != machine.Ignition {
		return
	}
	c.checkName(user.At, user.Name)
	if home := c.Resolve(path.Clean(user.Home)); path.IsAbs(user.Home) && !user.NoCreateHome && c.accessForIgnition(home) == distro.ReadOnly && c.Presence(home) != machine.Available {
		c.findings.Add(finding.PathReadOnly, user.At.Near("home_dir", "homeDir").Pos(), "useradd cannot create the home directory %q: %s", user.Home, c.ReadOnlyReason(home)).
			Hint("use %s, or set no_create_home: true", machine.WritableAlternative(home)).WarningIf(c.Presence(home) == machine.Uncertain)
	}
	group := c.Groups.Find(user.Name)
	if user.PrimaryGroup == "" && !user.NoUserGroup && group.At != account.At && group.Provider != machine.Written {
		c.findings.Add(finding.GroupExists, user.At.Near("name").Pos(), "useradd fails for %q: it would create a group of that name, and one exists", user.Name).
			Also(group.At.Near("name").Pos(), "that group").Hint("add primary_group: %s, or use accounts.system_users", user.Name)
	}
}

// checkName refuses only what every build of shadow-utils refuses.
func (c *checker) checkName(item *yamldoc.Node, name string) {
	if name == "" || len(name) > 256 || name[0] == '-' || strings.ContainsAny(name, ":, \t\n") {
		c.findings.Add(finding.AccountFieldInvalid, item.Near("name").Pos(), "useradd and groupadd refuse the name %q", yamldoc.Abbreviate(name)).
			Hint("use letters, digits and _-. and start with a letter")
	}
}

func (c *checker) checkID(accounts *machine.Accounts, origin ignition.Origin, name string, number *int) {
	idName := accounts.Database.IDName()
	at, id := origin.At.Near(idName).Pos(), machine.ToID(number)
	if number != nil && id == nil {
		c.findings.Add(finding.AccountFieldInvalid, at, "%d is not a valid %s", *number, idName).Hint("use a number from 1 to 2147483647")
	}
	// The plan has checked the ids that it generates, and with the better position.
	if id == nil || origin.Generated {
		return
	}
	if holder := accounts.Holder(*id); holder != nil && holder.Name != name && holder.Provider != machine.Written {
		c.findings.Add(finding.IDCollision, at, "%s %s of %s belongs to %s", idName, id, name, holder.Describe(c.System)).
			Also(holder.At.Near(idName).Pos(), "%s is here", holder.Name).Hint("choose another %s, or leave it out to get a free one", idName)
	}
}

func (c *checker) checkGroupsOf(user ignition.User, created map[string]bool) {
	// exists reports whether Ignition finds the group by the time that it comes to this user.
	exists := func(name string, at *yamldoc.Node) (*machine.Account, bool) {
		group := c.Groups.Find(name)
		if id, err := users.ParseID(name); err == nil {
			return c.Groups.Holder(id), true
		}
		late := group != nil && (group.Provider == machine.Written || group.Provider == machine.Ignition && !created[name])
		if (group == nil || late) && !c.Groups.MayHave(name) {
			draft := c.findings.Add(finding.AccountUnknown, at.Pos(), "group %q does not exist when Ignition sets up user %s", name, user.Name).Hint("%s", c.Groups.Hint(name))
			if late {
				draft.Also(group.At.Pos(), "it is made later, here").Hint("declare it under passwd.groups, or join it through accounts.memberships")
			}
			return nil, false
		}
		return group, true
	}
	if user.PrimaryGroup != "" {
		exists(user.PrimaryGroup, user.At.Near("primary_group", "primaryGroup"))
	}
	for i, name := range user.Groups {
		at := user.At.Near("groups").Item(i)
		if group, ok := exists(name, at); ok && group != nil && group.Provider == machine.Vendor {
			c.findings.Add(finding.GroupNotInEtc, at.Pos(), "Ignition cannot put %s in group %q, which %s keeps outside /etc/group", user.Name, name, c.System.Name).
				Hint("move it to accounts.memberships: [{user: %s, groups: [%s]}]", user.Name, name)
		}
	}
}
