package plan

import (
	"cmp"
	"slices"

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
	// Claims are the accounts that the spec asks for, and References those that it takes to exist.
	Claims     []Claim
	References []Reference
}

// Claim is an item of system_users or system_groups, with what stands in its way.
type Claim struct {
	At       *yamldoc.Node
	Database machine.Database
	Name     spec.Name
	ID       *users.ID
	// Shipped says that the system has the name, so the account is not created.
	Shipped bool
	// Holder is another account that has the id, if one does.
	Holder *machine.Account
}

// Reference is a use of an account's name.
type Reference struct {
	Accounts *machine.Accounts
	Name     spec.Name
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
	// HomeIsReadOnly says that nothing can create the home directory.
	HomeIsReadOnly bool
	// HomeMount is a mount exactly on the home, which nothing makes the user's.
	HomeMount *Mount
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
	for _, group := range spec.JoinGroups(declared.Groups, p.findings) {
		if p.claim(p.Machine.Groups, group.Name, group.GID, group.At) {
			p.Accounts.Groups = append(p.Accounts.Groups, &Group{group.At, group.Name.Value, group.GID})
		}
	}
	for _, user := range spec.JoinUsers(declared.Users, p.findings) {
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

// claim reserves a name and an id for a new account, and reports whether it is to be created.
func (p *planner) claim(accounts *machine.Accounts, name spec.Name, id *users.ID, item *yamldoc.Node) bool {
	existing := accounts.Find(name.Value)
	claim := Claim{At: item, Database: accounts.Database, Name: name, ID: id}
	claim.Shipped = existing != nil && (existing.At == nil || name.Value == p.System.Accounts().Admin)
	if !claim.Shipped {
		if id != nil && accounts.Holder(*id) != existing {
			claim.Holder = accounts.Holder(*id)
		}
		accounts.Add(machine.Account{Name: name.Value, Provider: machine.Spec, ID: id, System: true, At: item})
	}
	p.Accounts.Claims = append(p.Accounts.Claims, claim)
	return !claim.Shipped
}

func (p *planner) addUser(declared spec.User) {
	name := declared.Name.Value
	existing := p.Machine.Users.Find(name)
	if !p.claim(p.Machine.Users, declared.Name, declared.UID, declared.At) {
		return
	}
	user := &User{At: declared.At, Name: name, UID: declared.UID, Home: declared.Home, Shell: declared.Shell}
	user.Declared = existing != nil && existing.Provider == machine.Ignition
	group := p.Machine.Groups.Find(name)
	if user.Declared {
		user.GroupExists = group != nil && group.At != existing.At
	} else {
		user.GroupExists = group != nil && group.Provider != machine.Line
		user.Home, user.Shell = cmp.Or(user.Home, "/"), cmp.Or(user.Shell, p.System.NoLoginShell)
	}
	if user.GroupExists && group.Provider == machine.Vendor {
		// Static programs would find the user but not its group.
		p.promote(p.Machine.Groups, declared.Name, spec.Located[spec.Method]{})
	}
	p.Machine.Groups.Add(machine.Account{Name: name, Provider: machine.Spec, System: true, At: declared.At})
	p.Accounts.Users = append(p.Accounts.Users, user)
}

// require returns the account that a name or decimal id stands for, or nil, and records the use of a name.
func (p *planner) require(accounts *machine.Accounts, name spec.Name) *machine.Account {
	if id, err := users.ParseID(name.Value); err == nil {
		return accounts.Holder(id)
	}
	if name.Value != "" {
		p.Accounts.References = append(p.Accounts.References, Reference{accounts, name})
	}
	return accounts.Find(name.Value)
}

func (p *planner) addMembership(userName, groupName spec.Name) {
	user, group := p.require(p.Machine.Users, userName), p.require(p.Machine.Groups, groupName)
	key := [2]string{userName.Value, groupName.Value}
	if p.joined[key] {
		return
	}
	p.joined[key] = true
	byUseradd := isFromSpec(user) && p.isInEtcBeforeUsers(group) && !p.Accounts.CreatedAtBoot
	p.Accounts.Memberships = append(p.Accounts.Memberships, Membership{groupName.At, key[0], key[1], !byUseradd})
}

// isInEtcBeforeUsers reports whether useradd can put any user in the group. It takes only those that are in
// /etc/group by then. Ignition creates groups before users, but a user's own group only with that user.
func (p *planner) isInEtcBeforeUsers(group *machine.Account) bool {
	if group == nil {
		return false
	}
	created := group.Provider == machine.Spec || group.Provider == machine.Ignition
	return group.Provider == machine.Stock || created && p.Machine.Users.Find(group.Name) == nil
}

func isFromSpec(account *machine.Account) bool {
	return account != nil && account.Provider == machine.Spec
}

// waitsForAccounts reports whether an owner exists only once the boot unit has run.
func (p *planner) waitsForAccounts(owners ...*machine.Account) bool {
	return p.Accounts.CreatedAtBoot && slices.ContainsFunc(owners, isFromSpec)
}
