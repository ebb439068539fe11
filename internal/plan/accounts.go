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

const (
	// AccountsUnit does at boot what Ignition cannot do for accounts.
	AccountsUnit systemd.UnitName = "fcos-prep-accounts.service"
	// MembershipsUnit adds the memberships that have to wait for a service of the config.
	MembershipsUnit systemd.UnitName = "fcos-prep-memberships.service"
)

// Accounts is the plan for users and groups. Those with a fixed id come first,
// so that no free id is handed out before it is claimed.
type Accounts struct {
	Groups      []*Group
	Users       []*User
	Promotions  []*Promotion
	Memberships []Membership
	Rootless    []*Rootless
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
	// Shipped says that the system has the name, as far as we know.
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
	// First says that it goes before passwd.groups, one of which might get its id.
	First bool
}

// User is a user to create. Its primary group has its name.
type User struct {
	At   *yamldoc.Node
	Name string
	UID  *users.ID
	// First says that it goes before passwd.users, one of which might get its id.
	First bool
	// Home and Shell are empty where passwd.users decides them.
	Home, Shell string
	// TypedHome is Home as the spec has it, before its symlinks were followed.
	TypedHome string
	// GroupExists says that the primary group is there before the user.
	GroupExists bool
	// HomeStep creates the home directory. It is nil where a mount's step does, or none is needed.
	HomeStep *Step
	// HomeService takes that step at boot. Without one, useradd creates the directory.
	HomeService *HomeService
	// Declared says that passwd.users has the user too.
	Declared bool
	// HomeIsReadOnly says that, as far as we know, nothing can create the home directory.
	HomeIsReadOnly bool
	// HomeIsShared says that the home is a directory of the system's, which stays as it is.
	HomeIsShared bool
	// HomeMount is a mount exactly on the home, which nothing makes the user's.
	HomeMount *Mount
}

// Membership puts a user in a supplementary group.
type Membership struct {
	At          *yamldoc.Node
	User, Group string
	// AtBoot is false where Ignition's useradd can do it.
	AtBoot bool
	// Makers are the services that create the user or the group. With any, MembershipsUnit does it.
	Makers []machine.Maker
}

// Makers returns the services that MembershipsUnit waits for.
func (a Accounts) Makers() (units []systemd.UnitName) {
	for _, membership := range a.Memberships {
		for _, maker := range membership.Makers {
			units = append(units, maker.Unit.Name)
		}
	}
	for _, user := range a.Rootless {
		units = append(units, user.Makers...)
	}
	return sortedSet(units)
}

// rewritesAtBoot reports whether AccountsUnit may change the files of a database.
func (a Accounts) rewritesAtBoot(database machine.Database) bool {
	changesUsers := a.CreatedAtBoot && len(a.Users) > 0
	changesGroups := a.CreatedAtBoot && len(a.Groups) > 0 ||
		slices.ContainsFunc(a.Memberships, func(m Membership) bool { return m.AtBoot && len(m.Makers) == 0 })
	for _, promotion := range a.Promotions {
		if promotion.Method == spec.Boot {
			changesUsers, changesGroups = changesUsers || promotion.Database == machine.Passwd, true
		}
	}
	return changesUsers || changesGroups && database == machine.Group
}

func (p *planner) planAccounts(declared spec.Accounts) {
	p.Accounts.CreatedAtBoot = p.System.ManagedByOperator
	for _, group := range spec.JoinGroups(declared.Groups, p.findings) {
		p.claim(p.Machine.Groups, group.Name, group.GID, group.At)
		p.Accounts.Groups = append(p.Accounts.Groups, &Group{At: group.At, Name: group.Name.Value, GID: group.GID})
	}
	for _, user := range spec.JoinUsers(declared.Users, p.findings) {
		p.addUser(user)
	}
	slices.SortStableFunc(p.Accounts.Groups, func(a, b *Group) int { return fixedFirst(a.GID, b.GID) })
	slices.SortStableFunc(p.Accounts.Users, func(a, b *User) int { return fixedFirst(a.UID, b.UID) })
	p.claimBeforeHandWritten()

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

// claimBeforeHandWritten puts fixed ids first where Ignition might hand one to a hand-written account.
// All of them go then, as that account would otherwise move on to the next.
func (p *planner) claimBeforeHandWritten() {
	atRisk := map[machine.Database]bool{}
	for _, claim := range p.Accounts.Claims {
		accounts := p.Machine.Accounts(claim.Database)
		atRisk[claim.Database] = atRisk[claim.Database] ||
			claim.ID != nil && accounts.MayHandOut(*claim.ID, claim.Name.Value)
	}
	for _, group := range p.Accounts.Groups {
		group.First = group.GID != nil && atRisk[machine.Group]
	}
	for _, user := range p.Accounts.Users {
		user.First = user.UID != nil && atRisk[machine.Passwd]
	}
}

// claim reserves a name and an id for a new account. It is planned even if the system seems to
// have the name: that is an error, and one who allows it knows the system better.
func (p *planner) claim(accounts *machine.Accounts, name spec.Name, id *users.ID, item *yamldoc.Node) Claim {
	existing := accounts.Find(name.Value)
	claim := Claim{At: item, Database: accounts.Database, Name: name, ID: id}
	claim.Shipped = existing != nil && (existing.At == nil || name.Value == p.System.Accounts.Admin)
	if !claim.Shipped {
		if id != nil && accounts.Holder(*id) != existing {
			claim.Holder = accounts.Holder(*id)
		}
		accounts.Add(machine.Account{Name: name.Value, Provider: machine.Spec, ID: id, System: true, At: item})
	}
	p.Accounts.Claims = append(p.Accounts.Claims, claim)
	return claim
}

func (p *planner) addUser(declared spec.User) {
	name := declared.Name.Value
	existing := p.Machine.Users.Find(name)
	claim := p.claim(p.Machine.Users, declared.Name, declared.UID, declared.At)
	user := &User{At: declared.At, Name: name, UID: declared.UID, Home: declared.Home, Shell: declared.Shell}

	// root and the administrator keep their home and shell too.
	user.Declared = existing != nil && (existing.Provider == machine.Ignition || existing.Provider == machine.Stock)
	group := p.Machine.Groups.Find(name)
	if claim.Shipped && !slices.ContainsFunc(p.Accounts.Groups, func(g *Group) bool { return g.Name == name }) {
		group = nil // a system without the user lacks its group too
	}
	if user.Declared {
		user.GroupExists = group != nil && group.At != existing.At
	} else {
		user.GroupExists = group != nil && group.Provider != machine.Line
		user.Home, user.Shell = cmp.Or(user.Home, "/"), cmp.Or(user.Shell, p.System.Accounts.NoLoginShell)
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
	membership := Membership{At: groupName.At, User: key[0], Group: key[1], AtBoot: !byUseradd}
	for i, accounts := range []*machine.Accounts{p.Machine.Users, p.Machine.Groups} {
		if maker, found := accounts.Maker(key[i]); found && !p.boot().IsAfter(systemd.Sysusers, maker.Unit.Name) {
			membership.Makers = append(membership.Makers, maker)
		}
	}
	p.Accounts.Memberships = append(p.Accounts.Memberships, membership)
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
