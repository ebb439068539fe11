// Package machine answers questions about the node that a config will make out
// of a stock system: where a path leads, which accounts and units there are.
package machine

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/distro"
	"github.com/fcos-prep/fcos-prep/internal/ignition"
	"github.com/fcos-prep/fcos-prep/internal/systemd"
)

// Image is what a derived image has beyond the stock system.
type Image struct {
	Directories   []string
	Links         map[string]string
	Users, Groups []string
}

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
	makers           *string
	mounts           []*Mount
}

// New applies a config to a system.
func New(system *distro.System, image Image, config *ignition.Config) *Machine {
	m := &Machine{System: system, Config: config}
	m.addPaths(image)
	m.addAccounts(image)
	m.addUnits()
	return m
}

// Mentions reports whether a hand-written file holds the text, which may then
// be put to a use that we cannot follow.
func (m *Machine) Mentions(text string) bool {
	return slices.ContainsFunc(m.Entries, func(entry Entry) bool {
		return !entry.Generated && !strings.HasPrefix(entry.Place, systemd.UnitDirectory) &&
			slices.ContainsFunc(entry.Texts(), func(t ignition.Text) bool { return strings.Contains(t.Data, text) })
	})
}
