package host

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// beforeID covers an account that has the name but not the id, or the id but not the name.
func (c *clearance) beforeID(database machine.Database, name string, wanted *users.ID) obstruction {
	noun, key := database.Noun(), database.IDName()
	_, id, exists := c.lookUp(database, name)
	switch {
	case exists && wanted != nil && id != *wanted:
		return obstructed(fmt.Sprintf("give it %s %s in the spec, or another name", key, id), "it exists with %s %s",
			key, id)
	case exists && wanted == nil && !machine.IsSystemID(id):
		return obstructed(fmt.Sprintf("give it another name in the spec, or %s %s if that %s is meant", key, id, noun),
			"a login %s has that name", noun)
	case !exists && wanted != nil:
		if holder, _, taken := c.lookUp(database, wanted.String()); taken {
			return obstructed("give it another "+key+" in the spec", "%s %s belongs to %s", key, wanted, holder)
		}
	}
	return obstruction{}
}

func (c *clearance) beforeGroup(group *plan.Group) obstruction {
	return c.beforeID(machine.Group, group.Name, group.GID)
}

func (c *clearance) beforeUser(user *plan.User) obstruction {
	found, err := users.ParseUser(c.node.LookUp(machine.Passwd, user.Name))
	// passwd.users may have given it any id.
	if byID := c.beforeID(machine.Passwd, user.Name, user.UID); byID.what != "" && (!user.Declared || user.UID != nil) {
		return byID
	}
	if err != nil {
		// It would get the files of such a group. An empty system group is what a killed run leaves.
		group, err := users.ParseGroup(c.node.LookUp(machine.Group, user.Name))
		isOwn := user.UID != nil && group.GID == *user.UID
		if err == nil && !user.GroupExists && (len(group.Members) > 0 || !machine.IsSystemID(group.GID) && !isOwn) {
			return obstructed("give the user another name, or list the group under system_groups",
				"a group of that name is in use, and would become its own")
		}
		return c.beforeOwner("", user.Name)
	}
	change := ""
	if user.Home != "" && !isSameHome(c.node, found.Home, user.Home) {
		change += " --home " + shell.Quote(user.Home)
	}
	if user.Shell != "" && user.Shell != found.Shell {
		change += " --shell " + shell.Quote(user.Shell)
	}
	if change == "" || c.madeByScript(user.Name) {
		return obstruction{}
	}
	return obstructed("give it another name in the spec or, if that user is meant, run: usermod"+change+" "+user.Name,
		"it exists with the home %s and the shell %s", found.Home, found.Shell)
}

// madeByScript is the only way to know a user for fcos-prep's: one that Ignition made looks like any other.
func (c *clearance) madeByScript(name string) bool {
	var accounts plan.Accounts
	for _, have := range c.installed {
		if have.unit == "" && emit.ChangesAccounts(have.path) {
			emit.RecoverAccounts(&accounts, have.contents, nil)
		}
	}
	return slices.ContainsFunc(accounts.Users, func(user *plan.User) bool { return user.Name == name })
}

// homeClaim exists from when a home was found missing until it is its user's.
// Meanwhile a killed run, or a source below it, may leave it root's.
func homeClaim(user *plan.User) string { return StateDirectory + "/home-" + user.Name }

func (c *clearance) beforeHome(user *plan.User) obstruction {
	claimed, _ := c.node.ReadFile(homeClaim(user))
	return cmp.Or(c.beforePath(user.HomeStep.Path, nil),
		c.beforeOwnership(*user.HomeStep, nil, claimed == user.HomeStep.Path))
}
