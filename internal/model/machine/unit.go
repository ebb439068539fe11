package machine

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Unit is a unit as systemd will load it, whether the config gives it as a
// unit, as files, or as drop-ins and links for a unit of the system.
type Unit struct {
	ignition.Origin
	Name systemd.UnitName
	// Defined says that the config has the unit's file, so that Settings are all there are.
	Defined bool
	// FromFstab says that a line of /etc/fstab defines it.
	FromFstab bool
	// Stock says that the system defines it. Only Loaded returns such a unit with all its settings.
	Stock   bool
	Enabled *bool
	Masked  bool
	// Settings are those of the file and then of the drop-ins, by name.
	Settings []Setting
	// LinkedFrom are the units in whose .wants or .requires directory the config links this one.
	LinkedFrom []Link
	// Manager is the systemd that runs the unit.
	Manager Manager
	// Quadlet is the file that the unit is generated from, if it is.
	Quadlet *Quadlet

	file    *ignition.Text
	dropins []ignition.Dropin
}

// Texts returns the unit's file, if the config has it, and its own drop-ins.
func (u *Unit) Texts() []ignition.Text {
	var texts []ignition.Text
	if u.file != nil {
		texts = append(texts, *u.file)
	}
	for _, dropin := range u.dropins {
		texts = append(texts, dropin.Contents)
	}
	return texts
}

// IsRendered reports whether fcos-prep wrote the unit's file, in this run or an earlier one.
func (u *Unit) IsRendered() bool { return u.file != nil && ignition.IsGenerated(u.file.Data) }

// HasFile reports whether the config writes the unit's file, though perhaps from a URL.
func (u *Unit) HasFile() bool { return u.file != nil }

// Dialect returns how the unit's texts are read.
func (u *Unit) Dialect() systemd.Dialect {
	if u.Quadlet != nil {
		return systemd.Quadlet
	}
	return systemd.Native
}

// Link is a unit that wants or requires another.
type Link struct {
	Owner    systemd.UnitName
	Required bool
}

// Setting is an assignment and the text that holds it, which is nil for a setting of the system's.
type Setting struct {
	systemd.Setting
	Text *yamldoc.Node
}

// Pos returns the setting's place in the user's file.
func (s Setting) Pos() diag.Position { return s.Text.LinePos(s.Line) }

// Last returns the setting that is in effect for a key. Its value is empty if there is none.
func (u *Unit) Last(section, key string) Setting {
	for _, setting := range slices.Backward(u.Settings) {
		if setting.Key == key && setting.Section == section {
			return setting
		}
	}
	return Setting{Text: u.At.Near("name", "path")}
}

// List returns the settings of a key that adds to a list, from the last empty one on, which clears it.
func (u *Unit) List(section, key string) (settings []Setting) {
	for _, setting := range u.Settings {
		if setting.Key == key && setting.Section == section {
			if settings = append(settings, setting); setting.Value == "" {
				settings = nil
			}
		}
	}
	return settings
}

// Starters returns the units that the config has start this one, by a link or by enabling it.
func (u *Unit) Starters() []Link {
	links := slices.Clone(u.LinkedFrom)
	if !u.IsEnabled() {
		return links
	}
	for _, key := range []string{"WantedBy", "RequiredBy", "UpheldBy"} {
		for _, setting := range u.List("Install", key) {
			for owner := range strings.FieldsSeq(setting.Value) {
				links = append(links, Link{systemd.UnitName(owner), key == "RequiredBy"})
			}
		}
	}
	return links
}

// Loaded returns every unit that systemd will know: the system's, with the config's changes, and then the config's.
func (m *Machine) Loaded() []*Unit {
	units := make([]*Unit, 0, len(m.System.Units)+len(m.Units))
	hasDropins := len(m.typeDropins) > 0 ||
		slices.ContainsFunc(m.Units, func(u *Unit) bool { return len(u.dropins) > 0 })
	for _, name := range slices.Sorted(maps.Keys(m.System.Units)) {
		unit := Unit{Name: name}
		if changed := m.units[name]; changed != nil {
			unit = *changed
		}
		if unit.file != nil || unit.FromFstab {
			continue
		}
		shipped := m.System.Units[name].Settings()
		unit.Stock, unit.Settings = true, make([]Setting, 0, len(shipped))
		for _, setting := range shipped {
			unit.Settings = append(unit.Settings, Setting{Setting: setting})
		}
		if hasDropins {
			m.loadTexts(&unit)
		}
		units = append(units, &unit)
	}
	for _, unit := range m.Units {
		if _, stock := m.System.Units[unit.Name]; !stock || unit.file != nil || unit.FromFstab {
			units = append(units, unit)
		}
	}
	return units
}

// ChangesUnits reports whether the config adds to the system's units, or alters any.
func (m *Machine) ChangesUnits() bool { return len(m.Units)+len(m.typeDropins) > 0 }

// Unknown returns a unit of which we know only the drop-ins for its families, such as one for a mount made by hand.
func (m *Machine) Unknown(name systemd.UnitName) *Unit {
	unit := &Unit{Name: name}
	m.loadTexts(unit)
	return unit
}

// IsEnabled reports whether Ignition enables the unit.
func (u *Unit) IsEnabled() bool { return u.Enabled != nil && *u.Enabled }

// Unit returns the unit with that name, or nil if the config does not touch it.
func (m *Machine) Unit(name systemd.UnitName) *Unit { return m.units[name] }

func (m *Machine) addUnits() {
	m.typeDropins = map[systemd.UnitName][]ignition.Dropin{}
	m.units = make(map[systemd.UnitName]*Unit, len(m.Config.Units))
	for _, item := range m.Config.Units {
		unit := m.touchUnit(item.Name, item.Origin)
		unit.Enabled, unit.Masked = item.Enabled, item.Masked
		unit.file, unit.dropins = item.Contents, slices.Clone(item.Dropins)
	}
	for _, entry := range m.Entries {
		if paths.Below(entry.Place, systemd.UnitDirectory) {
			m.addUnitEntry(entry)
		}
	}
	m.addFstab()
	for _, unit := range m.Units {
		m.loadTexts(unit)
	}
}

func (m *Machine) touchUnit(name systemd.UnitName, origin ignition.Origin) *Unit {
	if m.units[name] == nil {
		m.units[name] = &Unit{Origin: origin, Name: name}
		m.Units = append(m.Units, m.units[name])
	}
	return m.units[name]
}

func (m *Machine) addUnitEntry(entry Entry) {
	directory, base := path.Split(strings.TrimPrefix(entry.Place, systemd.UnitDirectory+"/"))
	suffix := path.Ext(strings.TrimSuffix(directory, "/"))
	owner, ownerErr := systemd.ParseUnitName(strings.TrimSuffix(directory, suffix+"/"))
	name, nameErr := systemd.ParseUnitName(base)
	switch {
	case directory == "" && nameErr == nil && entry.Contents != nil:
		unit := m.touchUnit(name, entry.Origin)
		unit.Origin, unit.file = entry.Origin, entry.Contents
	case directory == "" && nameErr == nil && entry.Target == "/dev/null":
		m.touchUnit(name, entry.Origin).Masked = true
	case ownerErr == nil && suffix == ".d" && path.Ext(base) == ".conf" && entry.Contents != nil:
		unit := m.touchUnit(owner, entry.Origin)
		unit.dropins = append(unit.dropins, ignition.Dropin{Name: base, Contents: *entry.Contents})
	case ownerErr == nil && nameErr == nil && (suffix == ".wants" || suffix == ".requires"):
		unit := m.touchUnit(name, entry.Origin)
		unit.LinkedFrom = append(unit.LinkedFrom, Link{owner, suffix == ".requires"})
	case suffix == ".d" && path.Ext(base) == ".conf" && entry.Contents != nil:
		family := systemd.UnitName(strings.TrimSuffix(directory, ".d/"))
		m.typeDropins[family] = append(m.typeDropins[family], ignition.Dropin{Name: base, Contents: *entry.Contents})
	}
}

// dropinsOf returns a unit's drop-ins and its families', by name. Of two with one name, the more specific counts.
func (m *Machine) dropinsOf(u *Unit) []ignition.Dropin {
	dropins := slices.Clone(u.dropins)
	for _, name := range u.Name.Families() {
		if family := m.units[name]; family != nil {
			dropins = append(dropins, family.dropins...)
		}
		dropins = append(dropins, m.typeDropins[name]...)
	}
	slices.SortStableFunc(dropins, func(a, b ignition.Dropin) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(dropins, func(a, b ignition.Dropin) bool { return a.Name == b.Name })
}

func (m *Machine) loadTexts(u *Unit) {
	var texts []ignition.Text
	if u.Defined = u.file != nil || u.FromFstab; u.file != nil {
		texts = append(texts, *u.file)
	}
	for _, dropin := range m.dropinsOf(u) {
		texts = append(texts, dropin.Contents)
	}
	for _, text := range texts {
		u.Defined = u.Defined && text.URL == ""
		settings, _ := u.Dialect().Parse(text.Data)
		u.Settings = slices.Grow(u.Settings, len(settings))
		for _, setting := range settings {
			u.Settings = append(u.Settings, Setting{setting, text.At})
		}
	}
}
