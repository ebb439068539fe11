package host

import (
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// clearance says which items Apply must leave alone, since they would change what is someone else's.
//
// It is settled before the first change, while nothing of this run's can be mistaken for
// another's. An item that is held gets none of its files either: the next boot would do the harm.
type clearance struct {
	verifier
	table *mountTable
	// installed are the generated files that the node has.
	installed []file
	notes     []action

	heldMounts   map[*plan.Mount]bool
	heldHomes    map[*plan.User]bool
	heldAccounts map[account]bool
	heldGPUs     bool
}

type account struct {
	database machine.Database
	name     string
}

// obstruction is what stands in an item's way, and what the user can do about it. The zero value is none.
type obstruction struct{ what, cure string }

func obstructed(cure, format string, args ...any) obstruction {
	return obstruction{fmt.Sprintf(format, args...), cure}
}

func findClearance(node Observer, wanted Wanted) (*clearance, error) {
	table, err := readMountTable(node)
	if err != nil {
		return nil, err
	}
	c := &clearance{
		verifier: verifier{Wanted: wanted, node: node}, table: table, installed: generatedOn(node),
		heldMounts: map[*plan.Mount]bool{}, heldHomes: map[*plan.User]bool{}, heldAccounts: map[account]bool{},
	}
	accounts := wanted.Plan.Accounts
	for _, group := range accounts.Groups {
		if c.hold("group "+group.Name, group.At, c.beforeGroup(group)) {
			c.heldAccounts[account{machine.Group, group.Name}] = true
		}
	}
	for _, user := range accounts.Users {
		if c.hold("user "+user.Name, user.At, c.beforeUser(user)) {
			c.heldAccounts[account{machine.Passwd, user.Name}] = true
			c.heldAccounts[account{machine.Group, user.Name}] = c.heldAccounts[account{machine.Group, user.Name}] ||
				!user.GroupExists
		}
		c.heldHomes[user] = c.heldAccounts[account{machine.Passwd, user.Name}] ||
			user.HomeStep != nil && c.hold("the home of "+user.Name, user.At, c.beforeHome(user))
	}
	for _, mount := range wanted.Plan.Mounts {
		c.heldMounts[mount] = c.hold("mount "+mount.Mountpoint, mount.At, c.beforeMount(mount))
	}
	for _, rule := range wanted.Plan.GPUs.Rules {
		c.heldGPUs = c.heldGPUs || c.hold("gpus", rule.At, c.beforeOwner(rule.User.Name, rule.Group.Name))
	}
	return c, nil
}

// hold tells of an obstruction, and reports whether there is one.
func (c *clearance) hold(item string, at *yamldoc.Node, found obstruction) bool {
	if found.what == "" {
		return false
	}
	c.notes = append(c.notes, note("%s is left as it is: %s. To go on, %s", item, found.what, found.cure))
	c.about(item, at).add(Differs, aspectObstacle, "nothing in the way", found.what)
	return true
}

func (c *clearance) beforeOwner(user, group string) obstruction {
	for _, owner := range []account{{machine.Passwd, user}, {machine.Group, group}} {
		if c.heldAccounts[owner] {
			return obstructed("settle that "+owner.database.Noun(), "it needs %s %s", owner.database.Noun(), owner.name)
		}
	}
	return obstruction{}
}

// clearedAccounts returns the plan without the held accounts, and without what would give them a group.
func (c *clearance) clearedAccounts() *plan.Plan {
	cleared := *c.Plan
	accounts := &cleared.Accounts
	accounts.Groups = slices.DeleteFunc(slices.Clone(accounts.Groups), func(group *plan.Group) bool {
		return c.heldAccounts[account{machine.Group, group.Name}]
	})
	accounts.Users = slices.DeleteFunc(slices.Clone(accounts.Users), func(user *plan.User) bool {
		return c.heldAccounts[account{machine.Passwd, user.Name}]
	})
	for i, user := range accounts.Users {
		// A home that is only spelt another way stays: usermod refuses the change while the user runs anything.
		found, err := users.ParseUser(c.node.LookUp(machine.Passwd, user.Name))
		if err == nil && user.Home != "" && isSameHome(c.node, found.Home, user.Home) {
			accounts.Users[i] = new(*user)
			accounts.Users[i].Home = found.Home
		}
	}
	accounts.Memberships = slices.DeleteFunc(slices.Clone(accounts.Memberships), func(m plan.Membership) bool {
		return c.beforeOwner(m.User, m.Group).what != ""
	})
	accounts.Rootless = slices.DeleteFunc(slices.Clone(accounts.Rootless), func(user *plan.Rootless) bool {
		return c.heldAccounts[account{machine.Passwd, user.Name}]
	})
	return &cleared
}

// clearedFiles returns the generated files of the items that are not held.
func (c *clearance) clearedFiles() []file {
	held := map[string]bool{}
	items := map[*yamldoc.Node]bool{}
	for mount, isHeld := range c.heldMounts {
		items[mount.At] = isHeld
	}
	for _, rule := range c.Plan.GPUs.Rules {
		items[rule.At] = c.heldGPUs
	}
	for _, user := range c.Plan.Accounts.Rootless {
		held[user.LingerFile()] = c.heldAccounts[account{machine.Passwd, user.Name}]
		held[c.tag.Unit(user.Unit()).File()] = held[user.LingerFile()]
	}
	for user, isHeld := range c.heldHomes {
		if user.HomeService != nil {
			held[c.tag.Unit(user.HomeService.Unit).File()] = isHeld
		}
	}
	return withScripts(slices.DeleteFunc(slices.Clone(c.files), func(f file) bool {
		return emit.IsSharedScript(f.path) || items[f.item] || held[f.path] ||
			len(c.heldAccounts) > 0 && emit.ChangesAccounts(f.path)
	}), c.files)
}
