package machine

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/fstab"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Fstab is the file from which systemd-fstab-generator makes units.
const Fstab = "/etc/fstab"

// addFstab adds the units that the generator makes. A unit file of the config has the last word over one of them.
func (m *Machine) addFstab() {
	file := m.EntryAt(Fstab)
	if file == nil {
		return
	}
	for _, text := range file.Texts() {
		for _, entry := range fstab.Parse(text.Data) {
			at := &yamldoc.Node{Position: text.At.LinePos(entry.Line)}
			switch {
			case entry.Type == "swap" && path.IsAbs(entry.Source):
				m.addFstabSwap(entry, at)
			case entry.Type != "swap" && entry.Type != "autofs" && path.IsAbs(entry.Target):
				m.addFstabMount(entry, at)
			}
		}
	}
}

// fstabUnit is a unit that is being made from a line.
type fstabUnit struct {
	*Unit
	at *yamldoc.Node
}

func (m *Machine) newFstabUnit(name systemd.UnitName, at *yamldoc.Node) fstabUnit {
	unit := m.touchUnit(name, ignition.Origin{At: at})
	if unit.file != nil || unit.FromFstab {
		return fstabUnit{new(Unit), at}
	}
	unit.Origin, unit.FromFstab = ignition.Origin{At: at}, true
	return fstabUnit{unit, at}
}

func (u fstabUnit) set(section, key, value string) {
	setting := systemd.Setting{Section: section, Key: key, Value: strings.ReplaceAll(value, "%", "%%")}
	u.Settings = append(u.Settings, Setting{setting, u.at})
}

func (m *Machine) addFstabSwap(entry fstab.Entry, at *yamldoc.Node) {
	name := systemd.PathUnit(path.Clean(entry.Source), systemd.Swap)
	unit := m.newFstabUnit(name, at)
	unit.set("Swap", "What", entry.Source)
	unit.set("Swap", "Options", strings.Join(entry.Options, ","))
	unit.setDependencies(entry)
	if !lastSays(entry.Options, "noauto", "auto") {
		m.link(name, "swap.target", !lastSays(entry.Options, "nofail", "fail"))
	}
}

func (m *Machine) addFstabMount(entry fstab.Entry, at *yamldoc.Node) {
	// Unlike a unit, a line may name its place through a symlink.
	place := m.Resolve(path.Clean(entry.Target))
	if distro.IsReservedMountpoint(place) {
		return
	}
	name := systemd.PathUnit(place, systemd.Mount)
	unit, options := m.newFstabUnit(name, at), entry.Options
	automounted := slices.Contains(options, "x-systemd.automount") ||
		slices.Contains(options, "comment=systemd.automount")
	if strings.HasPrefix(entry.Type, "nfs") && !automounted && lastSays(options, "bg", "fg") {
		options = append([]string{"nofail"}, options...)
	}
	unit.set("Mount", "What", entry.Source)
	unit.set("Mount", "Where", place)
	unit.set("Mount", "Type", entry.Type)
	unit.set("Mount", "Options", strings.Join(options, ","))
	unit.setDependencies(entry)

	started := name
	if automounted {
		started = name.WithType(systemd.Automount)
		automount := m.newFstabUnit(started, at)
		automount.set("Automount", "Where", place)
		for _, timeout := range entry.Values("x-systemd.idle-timeout") {
			automount.set("Automount", "TimeoutIdleSec", timeout)
		}
	}
	wantedBy, requiredBy := entry.Values("x-systemd.wanted-by"), entry.Values("x-systemd.required-by")
	for i, owner := range slices.Concat(wantedBy, requiredBy) {
		m.link(started, systemd.UnitName(owner), i >= len(wantedBy))
	}
	if len(wantedBy)+len(requiredBy) > 0 {
		// The generator drops the default dependencies then, since version 256.
		if m.System.Systemd >= 256 {
			unit.set("Unit", "DefaultDependencies", "no")
			unit.set("Unit", "Conflicts", "umount.target")
		}
		return
	}
	target, optional := systemd.LocalFS, lastSays(options, "nofail", "fail")
	if (&Mount{Type: entry.Type, Options: options}).IsRemote() {
		target = systemd.RemoteFS
	}
	if !optional {
		unit.set("Unit", "Before", string(target))
	}
	if automounted || !lastSays(options, "noauto", "auto") {
		m.link(started, target, !optional)
	}
}

func (u fstabUnit) setDependencies(entry fstab.Entry) {
	for _, dependency := range []struct {
		option string
		keys   []string
	}{
		{"after", []string{"After"}}, {"before", []string{"Before"}},
		{"requires", []string{"After", "Requires"}}, {"wants", []string{"After", "Wants"}},
	} {
		for _, other := range entry.Values("x-systemd." + dependency.option) {
			if paths.Below(other, "/dev") {
				other = string(systemd.PathUnit(path.Clean(other), systemd.Device))
			} else if path.IsAbs(other) {
				other = string(systemd.PathUnit(path.Clean(other), systemd.Mount))
			}
			for _, key := range dependency.keys {
				u.set("Unit", key, other)
			}
		}
	}
	for _, place := range entry.Values("x-systemd.requires-mounts-for") {
		u.set("Unit", "RequiresMountsFor", place)
	}
}

func (m *Machine) link(name, owner systemd.UnitName, required bool) {
	unit := m.units[name]
	unit.LinkedFrom = append(unit.LinkedFrom, Link{owner, required})
}

// lastSays reports whether, of two opposite options, the first comes last.
func lastSays(options []string, yes, no string) bool {
	for _, option := range slices.Backward(options) {
		if option == yes || option == no {
			return option == yes
		}
	}
	return false
}
