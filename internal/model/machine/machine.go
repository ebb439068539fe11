// Package machine answers questions about the node that a config will make out
// of a stock system: where a path leads, which accounts and units there are.
package machine

import (
	"path"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
)

// Image is what a derived image has beyond the stock system.
type Image struct {
	Directories   []string
	Links         map[string]string
	Users, Groups []string
}

// IsEmpty reports whether the image has nothing of its own.
func (i Image) IsEmpty() bool { return len(i.Directories)+len(i.Links)+len(i.Users)+len(i.Groups) == 0 }

// Machine is a system with a config applied.
type Machine struct {
	System *distro.System
	Config *ignition.Config
	// Entries are the config's, each with its resolved path.
	Entries []Entry
	// Units are those that the config defines or changes, in its order.
	Units         []*Unit
	Users, Groups *Accounts

	links            map[string]string
	entries          map[string]*ignition.Entry
	directories      map[string]bool
	imageDirectories map[string]bool
	units            map[systemd.UnitName]*Unit
	// typeDropins are those for all units of a type, such as service.d.
	typeDropins  map[systemd.UnitName][]ignition.Dropin
	mountAt      map[string]*Mount
	filesystemAt map[string]bool
	// derived says that the spec describes an image of its own, and gives no snapshot of it.
	derived bool
	// These are worked out on first use.
	written   []*Unit
	commands  *commands
	changes   []pathChange
	homes     map[string]*Home
	makers    *accountMakers
	mounts    []*Mount
	mentioned map[string]bool
	inFiles   map[string]bool
	open      map[string]bool
	tmpfiles  map[string][]tmpfiles.Entry
}

// New applies a config to a system.
func New(system *distro.System, image Image, config *ignition.Config) *Machine {
	m := &Machine{System: system, Config: config}
	m.derived = !image.IsEmpty() && !system.IsExact()
	m.addPaths(image)
	m.addAccounts(image)
	m.addUnits()
	m.indexMounts()
	return m
}

// Mentions reports whether a hand-written file or command names a unit or a
// path, or something below that path. It may then be put to a use that we cannot follow.
func (m *Machine) Mentions(word string) bool {
	if m.mentioned == nil {
		m.mentioned = map[string]bool{}
		for _, entry := range m.Entries {
			for _, text := range entry.Texts() {
				if !entry.Generated && !paths.Below(entry.Place, systemd.UnitDirectory) &&
					len(text.Data) <= maxScriptSize {
					m.noteMentions(text.Data)
				}
			}
		}
		for _, unit := range m.Units {
			for _, setting := range unit.Settings {
				if strings.HasPrefix(setting.Key, "Exec") && !setting.Text.Generated {
					m.noteMentions(setting.Value)
				}
			}
		}
	}
	return m.mentioned[word]
}

// MentionsInFile reports whether a hand-written file that is no unit names a resolved path, or something below it.
func (m *Machine) MentionsInFile(place string) bool {
	if m.inFiles == nil {
		m.inFiles = map[string]bool{}
		for _, entry := range m.Entries {
			_, isQuadlet := m.QuadletManager(entry.Place)
			_, _, isUsers := m.UserUnitDirectory(entry.Place)
			if entry.Generated || isQuadlet || isUsers || paths.Below(entry.Place, systemd.UnitDirectory) {
				continue
			}
			for _, text := range entry.Texts() {
				m.notePaths(text.Data[:min(len(text.Data), maxScriptSize)])
			}
			m.notePaths(entry.Target)
		}
	}
	return m.inFiles[place]
}

func (m *Machine) notePaths(text string) {
	for word := range strings.FieldsFuncSeq(text, separatesWords) {
		if paths.IsPlausible(word) {
			for ancestor := range paths.Upward(m.Resolve(path.Clean(word))) {
				m.inFiles[ancestor] = true
			}
		}
	}
}

// A larger file is data, not a script or a configuration.
const maxScriptSize = 1 << 20

func separatesWords(r rune) bool { return r <= ' ' || strings.ContainsRune(`=:;,"'()`, r) }

func (m *Machine) noteMentions(text string) {
	for word := range strings.FieldsFuncSeq(text, separatesWords) {
		// A command of a unit may have a prefix.
		for ancestor := range paths.Upward(strings.TrimLeft(strings.TrimSuffix(word, "/"), "-@+!")) {
			m.mentioned[ancestor] = true
		}
	}
}
