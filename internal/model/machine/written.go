package machine

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Manager is a running systemd. The zero value is the system's.
type Manager struct {
	IsUsers bool
	// User is a name, or a uid that no known account has. It is empty where every user's manager is meant.
	User string
}

// Written returns every unit in which something is written by hand: the system's, the users', and those of Quadlets.
//
// The last two kinds are not among Units, which the plan rests on.
func (m *Machine) Written() []*Unit {
	if m.written == nil {
		m.written = slices.DeleteFunc(append([]*Unit{}, m.Units...), func(unit *Unit) bool {
			isByHand := func(text ignition.Text) bool { return !text.At.Generated }
			return unit.Generated && !slices.ContainsFunc(unit.Texts(), isByHand)
		})
		m.written = slices.Concat(m.written, m.userUnits(), m.quadlets())
	}
	return m.written
}

// UserUnitDirectory returns the directory of users' units that a resolved path lies below, and whose units those are.
func (m *Machine) UserUnitDirectory(place string) (string, Manager, bool) {
	for _, shared := range []string{"/etc/systemd/user", "/etc/xdg/systemd/user"} {
		if paths.Below(place, shared) {
			return shared, Manager{IsUsers: true}, true
		}
	}
	if strings.Contains(place, "/systemd/user/") {
		for _, own := range []string{"/.config/systemd/user", "/.local/share/systemd/user"} {
			if home := m.HomeHolding(place); home != nil && paths.Below(place, home.Place+own) {
				return home.Place + own, Manager{true, home.User}, true
			}
		}
	}
	return "", Manager{}, false
}

// userUnits reads each directory of users' units as the system's is read.
func (m *Machine) userUnits() (units []*Unit) {
	managers := map[Manager]*Machine{}
	var order []Manager
	for _, entry := range m.Entries {
		directory, manager, found := m.UserUnitDirectory(entry.Place)
		if !found {
			continue
		}
		if managers[manager] == nil {
			managers[manager] = &Machine{units: map[systemd.UnitName]*Unit{},
				typeDropins: map[systemd.UnitName][]ignition.Dropin{}}
			order = append(order, manager)
		}
		managers[manager].addUnitEntry(Entry{entry.Entry, paths.Rebase(entry.Place, directory, systemd.UnitDirectory)})
	}
	for _, manager := range order {
		for _, unit := range managers[manager].Units {
			managers[manager].loadTexts(unit)
			unit.Manager = manager
			units = append(units, unit)
		}
	}
	return units
}

// LingerDirectory holds a file for each user whose manager starts at boot.
const LingerDirectory = "/var/lib/systemd/linger"

// Lingers reports whether the config has a user's manager start at boot, or may.
func (m *Machine) Lingers(user string) bool {
	return m.EntryAt(path.Join(LingerDirectory, user)) != nil || m.Mentions("enable-linger") ||
		m.Mentions(LingerDirectory) || slices.ContainsFunc(m.Units, func(unit *Unit) bool {
		return unit.Name.IsInstanceOf("user") && len(unit.LinkedFrom) > 0
	})
}
