package machine

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Unit is a unit as systemd will load it, whether the config gives it as a
// unit, as files, or as drop-ins and links for a unit of the system.
type Unit struct {
	ignition.Origin
	Name systemd.UnitName
	// Defined says that the config has the unit's file, so that Settings is complete.
	Defined bool
	// FromFstab says that a line of /etc/fstab defines it.
	FromFstab bool
	// Stock says that the system defines it. Only Loaded returns such a unit with all its settings.
	Stock bool
	// Enabled is nil if the config does not say.
	Enabled *bool
	Masked  bool
	// Settings come from the unit's file, and then from its drop-ins in the order of their names.
	Settings []Setting
	// LinkedFrom are the units in whose .wants or .requires directory the config links this one.
	LinkedFrom []Link
	// Manager is the systemd that runs the unit.
	Manager Manager
	// Quadlet is the file that the unit is generated from, or nil.
	Quadlet *Quadlet

	file    *ignition.Text
	dropins []ignition.Dropin
}

// IsMadeForFilesystem reports whether Butane has written the unit, for a filesystem's with_mount_unit.
// At is then the filesystem's item.
func (u *Unit) IsMadeForFilesystem() bool { return u.At.Get("with_mount_unit") != nil }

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

// replacesStock reports whether the config defines the unit, so that a stock unit of the same name does not count.
func (u *Unit) replacesStock() bool { return u.file != nil || u.FromFstab }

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

// Setting is an assignment in a unit.
type Setting struct {
	systemd.Setting
	// Text is the file or drop-in that holds the assignment. It is nil for a setting of a stock unit.
	Text *yamldoc.Node
}

// Pos returns the setting's position in the user's file.
func (s Setting) Pos() finding.Position { return s.Text.LinePos(s.Line) }

// Last returns the setting that is in effect for a key. Its value is empty if there is none.
func (u *Unit) Last(section, key string) Setting {
	for _, setting := range slices.Backward(u.Settings) {
		if setting.Key == key && setting.Section == section {
			return setting
		}
	}
	return Setting{Text: u.At.Near("name", "path")}
}

// List returns the settings in effect for a key that adds to a list. An empty value clears the settings before it.
func (u *Unit) List(section, key string) (settings []Setting) {
	for _, setting := range u.Settings {
		if setting.Key != key || setting.Section != section {
			continue
		}
		if setting.Value == "" {
			settings = nil
		} else {
			settings = append(settings, setting)
		}
	}
	return settings
}

// Starters returns the units that start this unit, because the config links or enables it.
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

// HasFamilyDropins reports whether the config has a drop-in for many units: for all of a type, as in service.d, or for
// all that start alike, as in systemd-.service.d.
func (m *Machine) HasFamilyDropins() bool {
	return len(m.typeDropins) > 0 || slices.ContainsFunc(m.Units, func(u *Unit) bool {
		return len(u.dropins) > 0 && strings.HasSuffix(u.Name.Stem(), "-")
	})
}

// Loaded returns every unit that systemd will know: the system's, with the config's changes, and then the config's.
// The caller must not change the units, because machines share them.
func (m *Machine) Loaded() []*Unit {
	units := make([]*Unit, 0, len(m.System.Units)+len(m.Units))
	hasFamilyDropins := m.HasFamilyDropins()
	for _, shipped := range m.base.units() {
		changed := m.units[shipped.Name]
		if changed == nil && !hasFamilyDropins {
			units = append(units, shipped)
			continue
		}
		unit := *cmp.Or(changed, shipped)
		if unit.replacesStock() {
			continue
		}
		unit.Stock = true
		unit.Settings = slices.Clone(shipped.Settings)
		m.loadSettings(&unit)
		units = append(units, &unit)
	}
	for _, unit := range m.Units {
		if _, stock := m.System.Units[unit.Name]; !stock || unit.replacesStock() {
			units = append(units, unit)
		}
	}
	return units
}

// UnitWithoutFile returns a unit that has no file, such as the unit of a mount made by hand.
// Its only settings come from the drop-ins of its families, such as mount.d.
func (m *Machine) UnitWithoutFile(name systemd.UnitName) *Unit {
	unit := &Unit{Name: name}
	m.loadSettings(unit)
	return unit
}

// NamePos returns the position of a unit's name, or of the path that Butane made the name from.
func (u *Unit) NamePos() finding.Position { return u.At.Near("name", "path").Pos() }

// IsEnabled reports whether Ignition enables the unit.
func (u *Unit) IsEnabled() bool { return u.Enabled != nil && *u.Enabled }

// Unit returns the unit with that name, or nil if the config does not touch it.
func (m *Machine) Unit(name systemd.UnitName) *Unit { return m.units[name] }

// addUnits collects the units of systemd.units, of the files in /etc/systemd/system, and of /etc/fstab.
func (m *Machine) addUnits() {
	m.typeDropins = map[systemd.UnitName][]ignition.Dropin{}
	m.units = make(map[systemd.UnitName]*Unit, len(m.Config.Units))
	for _, item := range m.Config.Units {
		unit := m.touchUnit(item.Name, item.Origin)
		unit.Enabled = item.Enabled
		unit.Masked = item.Masked
		unit.file = item.Contents
		unit.dropins = slices.Clone(item.Dropins)
	}
	for _, entry := range m.Entries {
		if paths.Below(entry.Place, systemd.UnitDirectory) {
			m.addUnitEntry(entry)
		}
	}
	m.addFstab()
	for _, unit := range m.Units {
		m.loadSettings(unit)
	}
}

// touchUnit returns the unit with that name, and adds it first if it is new.
func (m *Machine) touchUnit(name systemd.UnitName, origin ignition.Origin) *Unit {
	if m.units[name] == nil {
		m.units[name] = &Unit{Origin: origin, Name: name}
		m.Units = append(m.Units, m.units[name])
	}
	return m.units[name]
}

// addUnitEntry reads an entry below /etc/systemd/system, which may be:
//
//	a.service                 a unit's file, or a link to /dev/null that masks the unit
//	a.service.d/b.conf        a drop-in for a unit
//	a.target.wants/b.service  a link that starts a unit; .requires is alike
//	service.d/b.conf          a drop-in for every unit of a type
func (m *Machine) addUnitEntry(entry Entry) {
	directory, base := path.Split(strings.TrimPrefix(entry.Place, systemd.UnitDirectory+"/"))
	suffix := path.Ext(strings.TrimSuffix(directory, "/"))
	owner, ownerErr := systemd.ParseUnitName(strings.TrimSuffix(directory, suffix+"/"))
	name, nameErr := systemd.ParseUnitName(base)
	isUnit := directory == "" && nameErr == nil
	isDropin := suffix == ".d" && path.Ext(base) == ".conf" && entry.Contents != nil
	switch {
	case isUnit && entry.Contents != nil:
		unit := m.touchUnit(name, entry.Origin)
		unit.Origin = entry.Origin
		unit.file = entry.Contents
	case isUnit && entry.Target == "/dev/null":
		m.touchUnit(name, entry.Origin).Masked = true
	case isDropin && ownerErr == nil:
		unit := m.touchUnit(owner, entry.Origin)
		unit.dropins = append(unit.dropins, ignition.Dropin{Name: base, Contents: *entry.Contents})
	case ownerErr == nil && nameErr == nil && (suffix == ".wants" || suffix == ".requires"):
		unit := m.touchUnit(name, entry.Origin)
		unit.LinkedFrom = append(unit.LinkedFrom, Link{owner, suffix == ".requires"})
	case isDropin:
		family := systemd.UnitName(strings.TrimSuffix(directory, ".d/"))
		m.typeDropins[family] = append(m.typeDropins[family], ignition.Dropin{Name: base, Contents: *entry.Contents})
	}
}

// dropinsOf returns the drop-ins of a unit and of its families, sorted by name. The families of a-b.service are
// a-.service and service. Of two drop-ins with one name, the more specific counts (systemd.unit(5)).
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

// loadSettings parses a unit's file and drop-ins, appends their settings, and sets Defined.
func (m *Machine) loadSettings(u *Unit) {
	var texts []ignition.Text
	if u.file != nil {
		texts = append(texts, *u.file)
	}
	for _, dropin := range m.dropinsOf(u) {
		texts = append(texts, dropin.Contents)
	}
	u.Defined = u.replacesStock()
	for _, text := range texts {
		u.Defined = u.Defined && text.URL == ""
		settings, _ := u.Dialect().Parse(text.Data)
		u.Settings = slices.Grow(u.Settings, len(settings))
		for _, setting := range settings {
			u.Settings = append(u.Settings, Setting{setting, text.At})
		}
	}
}
