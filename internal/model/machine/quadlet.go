package machine

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// QuadletDirectory holds the Quadlets of the system, and below "users" those of users.
const QuadletDirectory = "/etc/containers/systemd"

// Quadlet is a file from which Podman generates a service (podman-systemd.unit(5)).
type Quadlet struct {
	Entry
	// File is its name, and Section the one that its suffix calls for.
	File, Section string
}

// QuadletSection returns the section that a Quadlet of that name has, or "" if it is not the name of one.
func QuadletSection(file string) string {
	suffix := path.Ext(file)
	if systemd.IsQuadletSuffix(suffix) {
		return systemd.Type(suffix).Section()
	}
	return ""
}

// QuadletManager returns the systemd whose generator reads a resolved path, if any does.
func (m *Machine) QuadletManager(place string) (Manager, bool) {
	if rest, forUsers := strings.CutPrefix(place, QuadletDirectory+"/users/"); forUsers {
		first, _, _ := strings.Cut(rest, "/")
		id, err := users.ParseID(first)
		switch {
		case err != nil:
			return Manager{IsUsers: true}, true
		case m.Users.Holder(id) != nil:
			return Manager{true, m.Users.Holder(id).Name}, true
		}
		return Manager{true, first}, true
	}
	if strings.Contains(place, "/.config/containers/systemd/") {
		home := cmp.Or(m.HomeHolding(place), &Home{User: "root", Place: m.Resolve("/root")})
		return Manager{true, home.User}, paths.Below(place, home.Place+"/.config/containers/systemd")
	}
	return Manager{}, paths.Below(place, QuadletDirectory)
}

func (m *Machine) quadlets() (units []*Unit) {
	type owner struct {
		Manager
		name string
	}
	dropins := map[owner][]ignition.Dropin{}
	for _, entry := range m.Entries {
		manager, isRead := m.QuadletManager(entry.Place)
		file, directory := path.Base(entry.Place), path.Base(paths.Parent(entry.Place))
		switch name, inDropins := strings.CutSuffix(directory, ".d"); {
		case !isRead || entry.Kind == paths.Directory:
		case inDropins && path.Ext(file) == ".conf" && entry.Contents != nil:
			key := owner{manager, name}
			dropins[key] = append(dropins[key], ignition.Dropin{Name: file, Contents: *entry.Contents})
		case !inDropins && QuadletSection(file) != "":
			unit := &Unit{Origin: entry.Origin, Manager: manager, Quadlet: &Quadlet{entry, file, QuadletSection(file)}}
			// Where the text is not all in contents, as with a link, the unit counts as not seen.
			if unit.file = entry.Contents; unit.file == nil || len(entry.Appends) > 0 {
				unit.file = &ignition.Text{URL: entry.Path, At: entry.At}
			}
			units = append(units, unit)
		}
	}
	for _, unit := range units {
		file := systemd.UnitName(unit.Quadlet.File)
		for _, name := range slices.Compact(append([]systemd.UnitName{file, file.Template()}, file.Families()...)) {
			unit.dropins = append(unit.dropins, dropins[owner{unit.Manager, string(name)}]...)
			if unit.Manager.User != "" {
				unit.dropins = append(unit.dropins, dropins[owner{Manager{IsUsers: true}, string(name)}]...)
			}
		}
		// The drop-ins of the service are systemd's to read, and stay with the unit of that name.
		new(Machine).loadTexts(unit)
		unit.Name = serviceOf(unit)
	}
	return units
}

func serviceOf(unit *Unit) systemd.UnitName {
	quadlet := unit.Quadlet
	if name := unit.Last(quadlet.Section, "ServiceName").Value; name != "" {
		return systemd.UnitName(name + string(systemd.Service))
	}
	stem := strings.TrimSuffix(quadlet.File, path.Ext(quadlet.File))
	if quadlet.Section != "Container" && quadlet.Section != "Kube" {
		bare := strings.TrimSuffix(stem, "@")
		stem = bare + "-" + strings.ToLower(quadlet.Section) + stem[len(bare):]
	}
	return systemd.UnitName(stem + string(systemd.Service))
}
