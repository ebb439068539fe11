package machine

import (
	"cmp"
	"path"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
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
