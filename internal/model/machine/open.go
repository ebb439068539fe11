package machine

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// IsRoot reports whether a name or an id, which may be left out, stands for root.
func IsRoot(user string) bool { return user == "" || user == "root" || user == "0" }

// HasRootUIDOrGID reports whether a user, given by name or id, is known to have uid 0,
// or root's group as its primary one.
func (m *Machine) HasRootUIDOrGID(user string) bool {
	account := m.Users.Find(user)
	if id, err := users.ParseID(user); err == nil {
		if id == 0 {
			return true
		}
		account = m.Users.Holder(id)
	}
	if account == nil {
		return false
	}
	group := m.LoginOf(account.Name).Group
	return (account.ID != nil && *account.ID == 0) || group == "root" || group == "0"
}

// IsRootsOwn is IsRoot for the user or group of an entry.
func IsRootsOwn(owner ignition.Owner) bool {
	return IsRoot(owner.Name) && (owner.ID == nil || *owner.ID == 0)
}

// IsOpenToUsers reports whether someone but root is known to be able to write to a resolved directory.
func (m *Machine) IsOpenToUsers(place string) bool {
	if m.open == nil {
		m.open = m.openDirectories()
	}
	if home := m.HomeHolding(place); home != nil && home.Place == place && m.Users.Find(home.User) != nil &&
		(home.Item == nil || !home.Item.NoCreateHome) {
		return true
	}
	return m.open[place] || paths.Parent(place) == "/run/user"
}

func (m *Machine) openDirectories() map[string]bool {
	const writableByOthers = 0o022
	open := map[string]bool{"/dev/shm": true}
	for _, entry := range m.Entries {
		if entry.Kind == paths.Directory &&
			(!IsRootsOwn(entry.User) || entry.Mode != nil && *entry.Mode&writableByOthers != 0) {
			open[entry.Place] = true
		}
	}
	for place, entries := range m.tmpfilesByPlace() {
		for _, entry := range entries {
			open[place] = open[place] || !IsRoot(entry.User) || entry.Mode != nil && *entry.Mode&writableByOthers != 0
		}
	}
	for place, mount := range m.mountAt {
		setsMode := slices.ContainsFunc(mount.Options, func(option string) bool {
			return strings.HasPrefix(option, "mode=")
		})
		open[place] = open[place] || mount.Type == "tmpfs" && !setsMode // 1777 by default
	}
	for _, unit := range m.Units {
		if !IsRoot(unit.Last("Service", "User").Value) {
			for _, directory := range unit.Directories() {
				open[m.Resolve(directory)] = true
			}
		}
	}
	return open
}

// Directories returns those that systemd makes for a service, and gives to its user.
func (u *Unit) Directories() (directories []string) {
	for _, kind := range systemd.ExecutionDirectories() {
		for _, setting := range u.List("Service", kind.Key) {
			for _, word := range systemd.Words(setting.Value) {
				name, _, _ := strings.Cut(word, ":") // what follows is a symlink to it
				directories = append(directories, path.Join(kind.Parent, name))
			}
		}
	}
	return directories
}
