package change

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// planUser plans a user's own properties.
// Keys and memberships are planned apart, so that they change even if this fails.
func (p *planning) planUser(wanted ignition.User) error {
	found, exists := p.accounts.user(wanted.Name)
	recorded := record.User{Comment: wanted.Gecos, Home: wanted.Home, Shell: wanted.Shell}
	recorded.ListsGroups = p.listsGroups(wanted.Name)
	var err error
	switch {
	case p.isBlockedBySections(machine.Passwd, wanted.Name):
		return errLeftOut
	case wanted.Deleted && exists:
		p.deleteUser(found)
		return nil
	case wanted.Deleted:
		return nil
	case !exists:
		err = p.createUser(wanted)
	case !wanted.Generated: // Package sections changes the users of system_users.
		err = p.changeUser(wanted, found)
	}
	if err != nil {
		return err
	}
	// A password that is in the way does not undo what has been planned above.
	recorded.Password = p.old.Users[wanted.Name].Password
	password := passwordOf(wanted)
	err = p.planPassword(machine.Passwd, wanted.Name, password, recorded.Password)
	if p.concludeItem("user "+wanted.Name, wanted.At, err) {
		recorded.Password = hashOfPassword(password)
	}
	p.plan.Record.Users[wanted.Name] = recorded
	return nil
}

// passwordOf returns "" for a user without password_hash. Ignition takes an empty hash for a locked password.
func passwordOf(user ignition.User) string {
	if user.PasswordHash == nil {
		return ""
	}
	return cmp.Or(*user.PasswordHash, "*")
}

// deleteUser is for should_exist: false. Unlike Ignition, it leaves the home.
func (p *planning) deleteUser(found users.User) {
	item := "user " + found.Name
	p.accountAction(host.Removes, item, "delete "+item, accountCommand{"userdel"}.on(found.Name))
	if host.Exists(p.node, found.Home) {
		p.note("the home of %s stays, and a later user with uid %d would own it: remove %s",
			found.Name, found.UID, found.Home)
	}
	if group, exists := p.accounts.group(found.Name); exists && group.GID == found.GID && len(group.Members) == 0 {
		p.accounts.forget(machine.Group, found.Name)
	}
	p.accounts.forget(machine.Passwd, found.Name)
}

// changeUser plans the shell and the comment of an existing user. It changes no id and moves no home.
func (p *planning) changeUser(wanted ignition.User, found users.User) error {
	if err := checkID(machine.Passwd, wanted.UID, found.UID); err != nil {
		return err
	}
	if group := wanted.PrimaryGroup; group != "" {
		if gid, exists := p.accounts.idOf(machine.Group, group); !exists || gid != found.GID {
			return needsUsermod(fmt.Sprintf("it exists with gid %d", found.GID), wanted.Name, "--gid", group)
		}
	}
	home := wanted.Home
	if home == "" && p.old.Users[wanted.Name].Home != "" {
		home = p.userWithoutConfig(wanted.Name).Home
	}
	if home != "" && !p.inspector.IsSameHome(found.Home, home) {
		return needsUsermod("its home is "+found.Home, wanted.Name, "--move-home --home", home)
	}
	properties := p.propertiesOf(wanted, found)
	for _, property := range properties {
		if err := p.checkProperty(property); err != nil {
			return err
		}
	}
	for _, property := range properties {
		p.changeProperty(wanted.Name, property)
	}
	return nil
}

func needsUsermod(reason, name, option, value string) *blocker {
	command := "usermod " + option + " " + shell.Quote(value) + " " + shell.Quote(name)
	return &blocker{reason: reason, cure: "provision the node anew, or run: " + command}
}

// userWithoutConfig returns the properties that a user has if no config names them.
func (p *planning) userWithoutConfig(name string) users.User {
	accounts := p.whole.System.Accounts
	for line := range strings.Lines(p.vendorsText("/etc/passwd") + "\n" + accounts.Users.Line(name)) {
		if user, err := users.ParseUser(strings.TrimSuffix(line, "\n")); err == nil && user.Name == name {
			return user
		}
	}
	user := users.User{
		Home:  path.Join(p.useraddDefault("HOME", "/home"), name),
		Shell: p.useraddDefault("SHELL", "/bin/bash"),
	}
	if name == accounts.Admin {
		user.Comment = accounts.AdminComment
	}
	return user
}

// userProperty is a field of /etc/passwd. Its name is also the option of usermod.
type userProperty struct {
	name string
	// wanted and recorded are empty if the config, or the config before it, leaves the field open.
	wanted, recorded string
	found            string
	// plain is the value without a config.
	plain string
}

func (p *planning) propertiesOf(wanted ignition.User, found users.User) []userProperty {
	old := p.old.Users[wanted.Name]
	plain := p.userWithoutConfig(wanted.Name)
	return []userProperty{
		{name: "shell", wanted: wanted.Shell, found: found.Shell, recorded: old.Shell, plain: plain.Shell},
		{name: "comment", wanted: wanted.Gecos, found: found.Comment, recorded: old.Comment, plain: plain.Comment},
	}
}

// newValue returns the value to set, and whether it differs from the node's.
// A field that the config no longer names goes back to its plain value, unless someone has changed it since.
func (u userProperty) newValue() (value string, differs bool) {
	if u.wanted == "" {
		return u.plain, u.recorded != "" && u.found == u.recorded && u.found != u.plain
	}
	return u.wanted, u.found != u.wanted
}

func (u userProperty) isEdited() bool {
	_, differs := u.newValue()
	return differs && u.found != cmp.Or(u.recorded, u.plain)
}

func (p *planning) checkProperty(property userProperty) error {
	switch {
	case !property.isEdited() || p.options.Force:
		return nil
	case property.recorded != "":
		return edited(fmt.Sprintf("it has been given the %s %q", property.name, property.found))
	}
	return unrecorded(fmt.Sprintf("it has the %s %q", property.name, property.found))
}

func (p *planning) changeProperty(name string, property userProperty) {
	value, differs := property.newValue()
	if !differs {
		return
	}
	text := fmt.Sprintf("give user %s the %s %q", name, property.name, value)
	usermod := accountCommand{"usermod", "--" + property.name, value}
	action := p.accountAction(host.Changes, "user "+name, text, usermod.on(name))
	if property.isEdited() {
		p.keepCopyOfAccountFile(action, machine.Passwd.File())
	}
}

// planDroppedUser takes away the password. The user's keys and memberships go as dropped items of their own.
// One of the system's own users, such as core, also gets back its shell and comment.
func (p *planning) planDroppedUser(name string) {
	recorded := p.old.Users[name]
	p.plan.Record.Users[name] = recorded
	if recorded.IsPruned {
		return
	}
	if !p.options.Prune {
		p.drop("user "+name, "apply --prune takes away its keys, password and memberships")
		return
	}
	found, _ := p.accounts.user(name)
	accounts := p.whole.System.Accounts
	isSystemsOwnUser := name == accounts.Admin || accounts.Users.Line(name) != ""
	password := recorded.Password
	if isSystemsOwnUser {
		for _, property := range p.propertiesOf(ignition.User{Name: name}, found) {
			p.changeProperty(name, property)
		}
		recorded = record.User{}
		p.note("user %s is not in the config any more, and loses the keys and password that the config gave it", name)
	} else {
		p.note("user %s is not in the config any more; its account and its home stay", name)
	}
	// Someone who has left loses even a password that they have set themselves.
	own := p.accounts.passwords[accountKey{machine.Passwd, name}]
	if !isSystemsOwnUser && !isNoPassword(own) {
		password = hashOfPassword(own)
	}
	if p.concludeItem("user "+name, nil, p.planPassword(machine.Passwd, name, "", password)) {
		recorded.Password = ""
		recorded.ListsGroups = false
		recorded.IsPruned = true
		p.plan.Record.Users[name] = recorded
	}
	p.noteOtherAccess(found, isSystemsOwnUser)
}
