package spec

import (
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// Accounts is the accounts section.
type Accounts struct {
	// Promote has one item for each file that has the key.
	Promote     []Promote
	Users       []User
	Groups      []Group
	Memberships []Membership
}

// Method is how a vendor account gets into /etc.
type Method string

// The methods. The empty one lets the plan choose.
const (
	Append Method = "append"
	Boot   Method = "boot"
)

// Promote lists vendor accounts that must be in /etc.
type Promote struct {
	Users, Groups []Name
	Method        Located[Method]
}

// User is an item of system_users.
type User struct {
	At          *yamldoc.Node
	Name        Name
	UID         *users.ID
	Home, Shell string
	Groups      []Name
}

// Group is an item of system_groups.
type Group struct {
	At   *yamldoc.Node
	Name Name
	GID  *users.ID
}

// Membership is an item of memberships.
type Membership struct {
	User   Name
	Groups []Name
}

func accountsValue() reader[Accounts] {
	names := oneOrMore(nameValue())
	promote := convert(object(
		key("users", "vendor users; each brings its primary group", names, func(p *Promote) *[]Name { return &p.Users }),
		key("groups", "vendor groups", names, func(p *Promote) *[]Name { return &p.Groups }),
		key("method", "append: Ignition appends the lines; boot: an early unit copies the running system's own. By default append, where the target allows it",
			located(choice[Method](string(Append), string(Boot))), func(p *Promote) *Located[Method] { return &p.Method }),
	), func(p Promote, _ *yamldoc.Node) []Promote { return []Promote{p} })
	user := convert(object(
		required(key("name", "the user's name", nameValue(), func(u *User) *Name { return &u.Name })),
		key("uid", "the user's id; by default a free system id", idValue(), func(u *User) **users.ID { return &u.UID }),
		key("home_dir", "the home directory, which is created; by default /", accountPathValue(), func(u *User) *string { return &u.Home }),
		key("shell", "the login shell; by default nologin", accountPathValue(), func(u *User) *string { return &u.Shell }),
		key("groups", "supplementary groups, the vendor's included", names, func(u *User) *[]Name { return &u.Groups }),
	), func(u User, at *yamldoc.Node) User {
		u.At = at
		return u
	})
	group := convert(object(
		required(key("name", "the group's name", nameValue(), func(g *Group) *Name { return &g.Name })),
		key("gid", "the group's id; by default a free system id", idValue(), func(g *Group) **users.ID { return &g.GID }),
	), func(g Group, at *yamldoc.Node) Group {
		g.At = at
		return g
	})
	membership := object(
		required(key("user", "an account made elsewhere, such as core", nameValue(), func(m *Membership) *Name { return &m.User })),
		required(key("groups", "groups that it joins; its other groups stay", names, func(m *Membership) *[]Name { return &m.Groups })),
	)
	return object(
		key("promote", "make vendor accounts visible in /etc/passwd and /etc/group, with the vendor's ids", promote, func(a *Accounts) *[]Promote { return &a.Promote }),
		key("system_users", "service accounts to create", list(user), func(a *Accounts) *[]User { return &a.Users }),
		key("system_groups", "system groups to create", list(group), func(a *Accounts) *[]Group { return &a.Groups }),
		key("memberships", "groups for existing accounts", list(membership), func(a *Accounts) *[]Membership { return &a.Memberships }),
	)
}
