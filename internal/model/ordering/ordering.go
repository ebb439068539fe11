// Package ordering works out, as systemd will, which units a boot starts and
// what each waits for: the written dependencies and the implicit ones.
package ordering

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Boot is the graph of a machine's units.
type Boot struct {
	units  []*unit
	byName map[systemd.UnitName]*unit
	mounts map[string]*unit
}

type unit struct {
	name  systemd.UnitName
	index int
	after []wait
	pulls []*unit
	// known says that after is complete enough to place the unit in the boot.
	known, stock bool
	// hasDefaults says that a target which pulls the unit in also waits for it.
	hasDefaults     bool
	started, pulled bool
	masked          bool
	phase           Phase
}

// wait is an ordering. at is where it is written, if it is.
type wait struct {
	on *unit
	at diag.Position
	// isAfter says that it is written as After=, the usual culprit of a cycle.
	isAfter bool
}

// New builds the graph.
func New(m *machine.Machine) *Boot {
	b := &Boot{byName: map[systemd.UnitName]*unit{}, mounts: map[string]*unit{}}
	for _, mountpoint := range m.System.Mounts {
		mount := b.unit(systemd.PathUnit(mountpoint, systemd.Mount))
		mount.known, mount.stock, mount.pulled, b.mounts[mountpoint] = true, true, true, mount
	}
	for _, mount := range m.Mounts() {
		b.mounts[mount.Where] = b.unit(mount.Name)
	}
	var roots []*unit
	for _, stock := range m.System.Units {
		if own := m.Unit(stock.Name); own != nil && own.Defined {
			continue
		}
		u := b.unit(stock.Name)
		u.known, u.stock = true, true
		b.order(u, stock.After, stock.Before)
		if stock.NeedsPath != "" {
			b.needMounts(u, stock.NeedsPath, diag.Position{})
		}
		if stock.Certain {
			roots = append(roots, u)
		}
	}
	for _, source := range m.Units {
		if !source.Name.IsTemplate() {
			b.addWritten(source)
			b.addImplicit(source)
		}
	}
	for _, mount := range m.Mounts() {
		b.addMount(mount)
	}
	b.addTargetDefaults()
	for _, root := range roots {
		root.start()
	}
	return b
}

func (b *Boot) unit(name systemd.UnitName) *unit {
	if name == "default.target" {
		name = systemd.MultiUser
	}
	if b.byName[name] == nil {
		b.byName[name] = &unit{name: name, index: len(b.units)}
		b.units = append(b.units, b.byName[name])
	}
	return b.byName[name]
}

func (b *Boot) order(u *unit, after, before []systemd.UnitName) {
	for _, name := range after {
		u.waitFor(wait{on: b.unit(name)})
	}
	for _, name := range before {
		b.unit(name).waitFor(wait{on: u})
	}
}

func (u *unit) waitFor(w wait) {
	if w.on != u {
		u.after = append(u.after, w)
	}
}

func (u *unit) pull(other *unit) {
	u.pulls, other.pulled = append(u.pulls, other), true
}

func (u *unit) start() {
	if !u.started && !u.masked {
		u.started = true
		for _, other := range u.pulls {
			other.start()
		}
	}
}

func (b *Boot) addWritten(source *machine.Unit) {
	u := b.unit(source.Name)
	u.known, u.masked = u.known || source.Defined, source.Masked
	for _, owner := range source.LinkedFrom {
		b.unit(owner).pull(u)
	}
	for _, setting := range source.Settings {
		var relate func(other *unit)
		switch setting.Section + "." + setting.Key {
		case "Unit.After":
			relate = func(other *unit) { u.waitFor(wait{other, setting.Pos(), true}) }
		case "Unit.Before":
			relate = func(other *unit) { other.waitFor(wait{u, setting.Pos(), false}) }
		case "Unit.Wants", "Unit.Requires", "Unit.BindsTo", "Unit.Upholds":
			relate = u.pull
		case "Install.WantedBy", "Install.RequiredBy", "Install.UpheldBy":
			if source.IsEnabled() {
				relate = func(other *unit) { other.pull(u) }
			}
		case "Unit.RequiresMountsFor", "Unit.WantsMountsFor", "Service.WorkingDirectory":
			for _, word := range systemd.Words(setting.Value) {
				if path, ok := systemd.Literal(word); ok && strings.HasPrefix(path, "/") {
					b.needMounts(u, path, setting.Pos())
				}
			}
		}
		if relate != nil {
			for name := range strings.FieldsSeq(setting.Value) {
				relate(b.unit(systemd.UnitName(name)))
			}
		}
	}
}

// needMounts makes u wait for the nearest mount that holds path, which in turn waits for those above it.
func (b *Boot) needMounts(u *unit, path string, at diag.Position) {
	for ancestor := range paths.Upward(path) {
		if mount := b.mounts[ancestor]; mount != nil && mount != u {
			u.waitFor(wait{on: mount, at: at})
			u.pull(mount)
			return
		}
	}
}

// IsStarted reports whether every boot starts the unit.
func (b *Boot) IsStarted(name systemd.UnitName) bool {
	return b.byName[name] != nil && b.byName[name].started
}

// IsPulledIn reports whether anything would start the unit, at boot or later.
func (b *Boot) IsPulledIn(name systemd.UnitName) bool {
	return b.byName[name] != nil && b.byName[name].pulled
}
