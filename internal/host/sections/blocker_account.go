package sections

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// findAccounts finds the blocked groups, users and homes. A blocked user takes along its own group and its home.
func (f *blockerFinder) findAccounts() {
	planned := f.wanted.Plan.Accounts
	for _, group := range planned.Groups {
		if f.addBlocker("group "+group.Name, group.At, f.idBlocker(machine.Group, group.Name, group.GID)) {
			f.blocked.accounts[account{machine.Group, group.Name}] = true
		}
	}
	for _, user := range planned.Users {
		if f.addBlocker("user "+user.Name, user.At, f.userBlocker(user)) {
			f.blocked.accounts[account{machine.Passwd, user.Name}] = true
			if !user.GroupExists {
				f.blocked.accounts[account{machine.Group, user.Name}] = true
			}
		}
		if f.blocked.hasUser(user.Name) {
			f.blocked.homes[user] = true
		} else if user.HomeStep != nil {
			f.blocked.homes[user] = f.addBlocker("the home of "+user.Name, user.At, f.homeBlocker(user))
		}
	}
}

// idBlocker finds an account that has the name but not the id, or the id but not the name.
// If the spec names no id, an account of that name is taken for the spec's only if it has a system id.
func (f *blockerFinder) idBlocker(database machine.Database, name string, wanted *users.ID) *host.Blocker {
	noun := database.Noun()
	key := database.IDName()
	_, id, exists := f.inspector.LookUp(database, name)
	switch {
	case exists && wanted != nil && id != *wanted:
		return &host.Blocker{
			Reason: fmt.Sprintf("it exists with %s %s", key, id),
			Cure:   fmt.Sprintf("give it %s %s in the spec, or another name", key, id),
		}
	case exists && wanted == nil && !machine.IsSystemID(id):
		return &host.Blocker{
			Reason: "a login " + noun + " has that name",
			Cure:   fmt.Sprintf("give it another name in the spec, or %s %s if that %s is meant", key, id, noun),
		}
	case !exists && wanted != nil:
		if holder, _, taken := f.inspector.LookUp(database, wanted.String()); taken {
			return &host.Blocker{
				Reason: fmt.Sprintf("%s %s belongs to %s", key, wanted, holder),
				Cure:   "give it another " + key + " in the spec",
			}
		}
	}
	return nil
}

func (f *blockerFinder) userBlocker(user *plan.User) *host.Blocker {
	// A user of passwd.users without a uid may have got any id, also a login user's.
	if mayHaveAnyID := user.Declared && user.UID == nil; !mayHaveAnyID {
		if blocker := f.idBlocker(machine.Passwd, user.Name, user.UID); blocker != nil {
			return blocker
		}
	}
	found, err := users.ParseUser(f.node.LookUp(machine.Passwd, user.Name))
	if err != nil {
		return cmp.Or(f.ownGroupBlocker(user), f.ownerBlocker("", user.Name))
	}
	return f.existingUserBlocker(user, found)
}

// ownGroupBlocker finds a group that a new user would take for its own, and whose files the user would get.
//
// An empty group is no blocker if it has a system id, or the user's id. A killed run leaves such a group.
func (f *blockerFinder) ownGroupBlocker(user *plan.User) *host.Blocker {
	group, err := users.ParseGroup(f.node.LookUp(machine.Group, user.Name))
	if err != nil || user.GroupExists {
		return nil
	}
	hasUsersID := user.UID != nil && group.GID == *user.UID
	if len(group.Members) == 0 && (machine.IsSystemID(group.GID) || hasUsersID) {
		return nil
	}
	return &host.Blocker{
		Reason: "a group of that name is in use, and would become the user's primary group",
		Cure:   "give the user another name, or list the group under system_groups",
	}
}

// existingUserBlocker finds a user that has another home or shell, and that fcos-prep is not known to have made.
func (f *blockerFinder) existingUserBlocker(user *plan.User, found users.User) *host.Blocker {
	var options string
	if user.Home != "" && !f.inspector.IsSameHome(found.Home, user.Home) {
		options += " --home " + shell.Quote(user.Home)
	}
	if user.Shell != "" && user.Shell != found.Shell {
		options += " --shell " + shell.Quote(user.Shell)
	}
	if options == "" || f.options.RecordedUsers[user.Name] || f.isMadeByScript(user.Name) {
		return nil
	}
	usermod := "usermod" + options + " " + shell.Quote(user.Name)
	return &host.Blocker{
		Reason: fmt.Sprintf("it exists with the home %s and the shell %s", found.Home, found.Shell),
		Cure:   "give it another name in the spec or, if that user is meant, run: " + usermod,
	}
}

// isMadeByScript reports whether an installed accounts script makes a user.
// Without a record, that is the only way to know a user for fcos-prep's.
// A user that Ignition made looks like any other.
func (f *blockerFinder) isMadeByScript(name string) bool {
	var accounts plan.Accounts
	for _, file := range f.installed() {
		if file.Unit == "" && emit.ChangesAccounts(file.Path) {
			emit.RecoverAccounts(&accounts, file.Contents, nil)
		}
	}
	return slices.ContainsFunc(accounts.Users, func(user *plan.User) bool { return user.Name == name })
}

func (f *blockerFinder) homeBlocker(user *plan.User) *host.Blocker {
	claimedPath, _ := f.node.ReadFile(homeClaim(user))
	isClaimed := claimedPath == user.HomeStep.Path
	return cmp.Or(f.pathBlocker(user.HomeStep.Path, nil), f.ownershipBlocker(*user.HomeStep, nil, isClaimed))
}
