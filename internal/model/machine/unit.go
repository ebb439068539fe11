package machine

import (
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
	Enabled *bool
	Masked  bool
	// Settings are those of the file and then of the drop-ins, by name.
	Settings []Setting
	// LinkedFrom are the units in whose .wants or .requires directory the config links this one.
	LinkedFrom []systemd.UnitName

	file    *ignition.Text
	dropins []ignition.Dropin
}

// Setting is an assignment and the text that holds it.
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

// IsEnabled reports whether Ignition enables the unit.
func (u *Unit) IsEnabled() bool { return u.Enabled != nil && *u.Enabled }

// Unit returns the unit with that name, or nil if the config does not touch it.
func (m *Machine) Unit(name systemd.UnitName) *Unit { return m.units[name] }

func (m *Machine) addUnits() {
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
	for _, unit := range m.Units {
		unit.load()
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
		unit.LinkedFrom = append(unit.LinkedFrom, owner)
	}
}

func (u *Unit) load() {
	slices.SortStableFunc(u.dropins, func(a, b ignition.Dropin) int { return strings.Compare(a.Name, b.Name) })
	var texts []ignition.Text
	if u.Defined = u.file != nil; u.Defined {
		texts = append(texts, *u.file)
	}
	for _, dropin := range u.dropins {
		texts = append(texts, dropin.Contents)
	}
	for _, text := range texts {
		u.Defined = u.Defined && text.URL == ""
		settings := systemd.Parse(text.Data)
		u.Settings = slices.Grow(u.Settings, len(settings))
		for _, setting := range settings {
			u.Settings = append(u.Settings, Setting{setting, text.At})
		}
	}
}
