package machine

import (
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
)

func (m *Machine) tmpfilesByPlace() map[string][]tmpfiles.Entry {
	if m.tmpfiles != nil {
		return m.tmpfiles
	}
	m.tmpfiles = map[string][]tmpfiles.Entry{}
	add := func(entries []tmpfiles.Entry) {
		for _, entry := range entries {
			if place := m.Resolve(entry.Path); entry.Adjusts() {
				m.tmpfiles[place] = append(m.tmpfiles[place], entry)
			}
		}
	}
	add(m.System.Tmpfiles)
	for _, entry := range m.Entries {
		if paths.Parent(entry.Place) == "/etc/tmpfiles.d" && path.Ext(entry.Place) == ".conf" {
			for _, text := range entry.Texts() {
				add(tmpfiles.Parse(text.Data))
			}
		}
	}
	return m.tmpfiles
}

// TmpfilesAt returns the entries, the system's and the config's, that set the owner or mode of a resolved path.
func (m *Machine) TmpfilesAt(place string) (entries []tmpfiles.Entry) {
	for ancestor := range paths.Upward(place) {
		for _, entry := range m.tmpfilesByPlace()[ancestor] {
			if ancestor == place || entry.IsRecursive() {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// SystemNeedsLabels reports whether the system depends on the SELinux labels at and below a resolved path:
// one of its own directories or files, or a home, whose labels the login goes by.
func (m *Machine) SystemNeedsLabels(place string) bool {
	if slices.Contains(m.System.Files, place) || paths.WithinAny(place, m.System.LabelledForSystem...) {
		return true
	}
	if m.MountAt(place) != nil && !slices.Contains(m.System.Mounts, place) {
		return false // the config's own filesystem
	}
	isSystemDirectory, _ := m.SystemDirectory(place)
	home := m.Resolve("/home")
	holdsKeys := path.Base(place) == ".ssh" && paths.Below(place, home)
	return (isSystemDirectory && !m.isForData(place)) || paths.Parent(place) == home || holdsKeys
}

// SystemDirectory reports whether a resolved path is a writable directory that the
// system keeps for its own ends, and whether every user may write there.
func (m *Machine) SystemDirectory(place string) (isSystemDirectory, forEveryone bool) {
	for _, entry := range m.System.Tmpfiles {
		if entry.Path == place && (entry.User == "" || entry.User == "root") {
			return true, entry.Mode != nil && *entry.Mode&0o002 != 0
		}
	}
	access := m.System.Access(place)
	isWritable := access == distro.Writable || access == distro.Volatile
	return slices.Contains(m.System.Directories, place) && isWritable, place == "/dev/shm"
}
