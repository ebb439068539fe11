package machine

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/sysusers"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// Home is a user's home directory.
type Home struct {
	User  string
	Place string
	// Item is the user's item of passwd.users, or nil for a user that the config only relies on.
	Item *ignition.User
}

// HomeOf returns the resolved home directory of an item of passwd.users.
func (m *Machine) HomeOf(user *ignition.User) string {
	usual := "/home/" + user.Name
	if user.Name == "root" {
		usual = "/root"
	}
	return m.Resolve(path.Clean(cmp.Or(user.Home, usual)))
}

// HomeHolding returns the home, of any user but root, that a resolved path is within, or nil.
// Any directory in /home counts as the home of the user of its name, whom another config may create.
func (m *Machine) HomeHolding(place string) *Home {
	if m.homes == nil {
		m.homes = map[string]*Home{}
		for i := range m.Config.Users {
			user := &m.Config.Users[i]
			if home := m.HomeOf(user); user.Name != "root" && !user.Deleted && paths.Parent(home) != "/" {
				m.homes[home] = &Home{user.Name, home, user}
			}
		}
	}
	if home, found := paths.Closest(m.homes, place); found {
		return home
	}
	base := m.Resolve("/home")
	for ancestor := range paths.Upward(place) {
		if paths.Parent(ancestor) == base {
			return &Home{User: path.Base(ancestor), Place: ancestor}
		}
	}
	return nil
}

// Login is where a user lives, as far as the hand-written config and the system tell.
type Login struct {
	// Home is as it was typed. Group is the primary one, or empty if it is not known.
	Home, Group string
	// HomeIsMade says that the directory is the user's before Ignition writes any file.
	HomeIsMade bool
	// KnownToIgnition says that the user exists by then.
	KnownToIgnition bool
}

// LoginOf returns that of a user who is not the spec's. For one that another config makes, it is the usual one.
func (m *Machine) LoginOf(name string) Login {
	login := Login{Home: "/home/" + name, Group: name, HomeIsMade: true, KnownToIgnition: true}
	if user, err := users.ParseUser(m.Users.Vendor().Line(name)); err == nil {
		login.Home, login.Group = user.Home, m.System.Accounts.PrimaryGroup(name)
	}
	if i := slices.IndexFunc(m.Config.Users, func(user ignition.User) bool { return user.Name == name }); i >= 0 {
		item := m.Config.Users[i]
		if item.NoUserGroup {
			login.Group = ""
		}
		login.Home, login.Group = cmp.Or(item.Home, login.Home), cmp.Or(item.PrimaryGroup, login.Group)
		login.HomeIsMade = !item.NoCreateHome
	} else if home, found := m.homeMadeLater(name); found {
		return Login{Home: cmp.Or(home, login.Home)}
	}
	return login
}

// homeMadeLater is for a user of a service's useradd, of sysusers.d or of a line in /etc/passwd.
func (m *Machine) homeMadeLater(name string) (home string, found bool) {
	if maker, made := m.Users.Maker(name); made {
		words := append(strings.FieldsFunc(maker.line, separatesWords), "")
		isOption := func(word string) bool { return word == "-d" || word == "--home-dir" || word == "--home" }
		if i := slices.IndexFunc(words, isOption); i >= 0 {
			home = words[i+1]
		}
		return home, true
	}
	for _, entry := range m.Entries {
		isPasswd := entry.Place == Passwd.File()
		if !isPasswd && paths.Parent(entry.Place) != "/etc/sysusers.d" {
			continue
		}
		findHome := homeInSysusers
		if isPasswd {
			findHome = homeInPasswd
		}
		for _, text := range entry.Texts() {
			if home, found := findHome(text.Data, name); found {
				return home, true
			}
		}
	}
	return "", false
}

func homeInPasswd(text, name string) (home string, found bool) {
	for line := range strings.SplitSeq(text, "\n") {
		if user, err := users.ParseUser(line); err == nil && user.Name == name {
			return user.Home, true
		}
	}
	return "", false
}

func homeInSysusers(text, name string) (home string, found bool) {
	for _, entry := range sysusers.Parse(text) {
		if entry.Type == sysusers.User && entry.Name == name {
			return cmp.Or(entry.Home, "/"), true
		}
	}
	return "", false
}
