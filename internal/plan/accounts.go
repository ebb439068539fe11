package plan

import (
	"cmp"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// AccountsUnit does at boot what Ignition cannot do for accounts.
const AccountsUnit systemd.UnitName = "fcos-prep-accounts.service"

// Accounts is the plan for users and groups. Those with a fixed id come first,
// so that no free id is handed out before it is claimed.
type Accounts struct {
	Groups      []*Group
	Users       []*User
	Promotions  []*Promotion
	Memberships []Membership
	// CreatedAtBoot says that the boot unit creates Groups and Users, rather than Ignition.
	CreatedAtBoot bool
}

// Group is a group to create.
type Group struct {
	At   *yamldoc.Node
	Name string
	GID  *users.ID
}

// User is a user to create. Its primary group has its name.
type User struct {
	At   *yamldoc.Node
	Name string
	UID  *users.ID
	// Home and Shell are empty where passwd.users decides them.
	Home, Shell string
	// GroupExists says that the primary group is there before the user.
	GroupExists bool
	// HomeStep creates the home directory. It is nil where a mount's step does, or none is needed.
	HomeStep *Step
	// HomeService takes that step at boot. Without one, useradd creates the directory.
	HomeService *HomeService
	// Declared says that passwd.users has the user too.
	Declared bool
}

// Membership puts a user in a supplementary group.
type Membership struct {
	At          *yamldoc.Node
	User, Group string
	// AtBoot is false where Ignition's useradd can do it.
	AtBoot bool
}

func (p *planner) planAccounts(declared spec.Accounts) {
	p.Accounts.CreatedAtBoot = p.System.ManagedByOperator
	for _, group := range p.joinGroups(declared.Groups) {
		if p.claim(p.machine.Groups, group.Name, group.GID, group.At) {
			p.Accounts.Groups = append(p.Accounts.Groups, &Group{group.At, group.Name.Value, group.GID})
		}
	}
	for _, user := range p.joinUsers(declared.Users) {
		p.addUser(user)
	}
	slices.SortStableFunc(p.Accounts.Groups, func(a, b *Group) int { return fixedFirst(a.GID, b.GID) })
	slices.SortStableFunc(p.Accounts.Users, func(a, b *User) int { return fixedFirst(a.UID, b.UID) })

	for _, promote := range declared.Promote {
		p.planPromotions(promote)
	}
	for _, user := range declared.Users {
		for _, group := range user.Groups {
			p.addMembership(user.Name, group)
		}
	}
	for _, membership := range declared.Memberships {
		for _, group := range membership.Groups {
			p.addMembership(membership.User, group)
		}
	}
}

func fixedFirst(a, b *users.ID) int {
	switch {
	case (a == nil) == (b == nil):
		return 0
	case a == nil:
		return 1
	}
	return -1
}

func (p *planner) joinGroups(groups []spec.Group) []spec.Group {
	return joinBy(groups, func(g spec.Group) string { return g.Name.Value }, func(into *spec.Group, more spec.Group) {
		mergeOptional(merger{p.findings, "group " + more.Name.Value, into.At, more.At}, "gid", &into.GID, more.GID)
	})
}

func (p *planner) joinUsers(declared []spec.User) []spec.User {
	return joinBy(declared, func(u spec.User) string { return u.Name.Value }, func(into *spec.User, more spec.User) {
		m := merger{p.findings, "user " + more.Name.Value, into.At, more.At}
		mergeOptional(m, "uid", &into.UID, more.UID)
		mergeValue(m, "home_dir", &into.Home, more.Home)
		mergeValue(m, "shell", &into.Shell, more.Shell)
	})
}

// claim reserves a name and an id for a new account, and reports whether it is to be created.
func (p *planner) claim(accounts *machine.Accounts, name spec.Name, id *users.ID, item *yamldoc.Node) bool {
	noun, idName := accounts.Database.Noun(), accounts.Database.IDName()
	existing := accounts.Find(name.Value)
	if existing != nil && (existing.At == nil || name.Value == p.System.Accounts().Admin) {
		p.findings.Add(finding.AccountIsVendors, name.At.Pos(), "%s %q cannot be created: %s has it already", noun, name.Value, p.System.Name).
			Hint("remove this item: the %s can be used as it is, and accounts.promote.%ss puts it in %s", noun, noun, accounts.Database.File())
		return false
	}
	if id != nil {
		if holder := accounts.Holder(*id); holder != nil && holder != existing {
			p.findings.Add(finding.IDCollision, item.Near(idName).Pos(), "%s %s of %s belongs to %s", idName, id, name.Value, holder.Describe(p.System)).
				Also(holder.At.Near(idName).Pos(), "%s is here", holder.Name).Hint("choose another %s, or leave it out to get a free one", idName)
		}
	}
	accounts.Add(machine.Account{Name: name.Value, Provider: machine.Spec, ID: id, System: true, At: item})
	return true
}

func (p *planner) addUser(declared spec.User) {
	name := declared.Name.Value
	existing := p.machine.Users.Find(name)
	if !p.claim(p.machine.Users, declared.Name, declared.UID, declared.At) {
		return
	}
	user := &User{At: declared.At, Name: name, UID: declared.UID, Home: declared.Home, Shell: declared.Shell}
	user.Declared = existing != nil && existing.Provider == machine.Ignition
	group := p.machine.Groups.Find(name)
	if user.Declared {
		user.GroupExists = group != nil && group.At != existing.At
	} else {
		user.GroupExists = group != nil && group.Provider != machine.Written
		user.Home, user.Shell = cmp.Or(user.Home, "/"), cmp.Or(user.Shell, p.System.NoLoginShell)
	}
	if user.GroupExists && group.Provider == machine.Vendor {
		// Static programs would find the user but not its group.
		p.promote(p.machine.Groups, declared.Name, spec.Located[spec.Method]{})
	}
	p.machine.Groups.Add(machine.Account{Name: name, Provider: machine.Spec, System: true, At: declared.At})
	p.Accounts.Users = append(p.Accounts.Users, user)
}

// require returns the account that a name or decimal id stands for, and
// reports a name that nothing provides. It is nil for both.
func (p *planner) require(accounts *machine.Accounts, name spec.Name) *machine.Account {
	if id, err := users.ParseID(name.Value); err == nil {
		return accounts.Holder(id)
	}
	account := accounts.Find(name.Value)
	if account == nil && name.Value != "" && !accounts.MayGain(name.Value) {
		p.findings.Add(finding.AccountUnknown, name.At.Pos(), "%s has no %s %q, and the config does not create it", p.System.Name, accounts.Database.Noun(), name.Value).
			Hint("%s", accounts.Hint(name.Value))
	}
	return account
}

func (p *planner) addMembership(userName, groupName spec.Name) {
	user, group := p.require(p.machine.Users, userName), p.require(p.machine.Groups, groupName)
	key := [2]string{userName.Value, groupName.Value}
	if p.joined[key] {
		return
	}
	p.joined[key] = true
	// useradd takes only groups that are in /etc/group by then, and Ignition creates groups before users.
	inEtcInTime := group != nil && (group.Provider == machine.Stock ||
		(group.Provider == machine.Spec || group.Provider == machine.Ignition) && p.machine.Users.Find(group.Name) == nil)
	byUseradd := user != nil && user.Provider == machine.Spec && inEtcInTime && !p.Accounts.CreatedAtBoot
	p.Accounts.Memberships = append(p.Accounts.Memberships, Membership{groupName.At, key[0], key[1], !byUseradd})
}

// waitsForAccounts reports whether an owner exists only once the boot unit has run.
func (p *planner) waitsForAccounts(owners ...*machine.Account) bool {
	return p.Accounts.CreatedAtBoot && slices.ContainsFunc(owners, func(a *machine.Account) bool { return a != nil && a.Provider == machine.Spec })
}
