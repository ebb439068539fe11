// Package ordering works out, as systemd will, which units a boot starts and
// what each waits for: the written dependencies and the implicit ones.
package ordering

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Boot is the graph of a machine's units.
type Boot struct {
	machine *machine.Machine
	units   []*unit
	byName  map[systemd.UnitName]*unit
	// mounts are the mount units by their mountpoints.
	mounts map[string]*unit
}

type unit struct {
	name  systemd.UnitName
	index int
	// source is nil for a unit that is only named.
	source *machine.Unit
	after  []wait
	pulls  []*unit
	// checks are the units that have to be up, but are not started for this one.
	checks []*unit
	// hasDefaults says that the unit is known, and has its type's default dependencies.
	hasDefaults bool
	// stops says that a shutdown stops the unit, in the reverse of its order.
	stops bool
	// queued units have a job in the boot's transaction. That of a started one starts it.
	started, queued, pulled bool
	assumed, proven         Phase
}

// wait is an ordering. at is the setting of the config that causes it, if one does.
type wait struct {
	on    *unit
	at    diag.Position
	cause cause
}

// cause is where an ordering comes from. The higher it is, the likelier it is the mistake in a cycle.
type cause uint8

const (
	byDefault cause = iota
	bySetting
	byBefore
	byAfter
)

// New builds the graph.
func New(m *machine.Machine) *Boot {
	loaded := slices.DeleteFunc(m.Loaded(), func(source *machine.Unit) bool { return source.Name.IsTemplate() })
	b := &Boot{machine: m, byName: make(map[systemd.UnitName]*unit, len(loaded)*3/2), mounts: map[string]*unit{}}
	for _, source := range loaded {
		u := b.unit(source.Name)
		u.source = source
		u.hasDefaults = u.isKnown() && !systemd.IsFalse(source.Last("Unit", "DefaultDependencies").Value)
		if u.isKnown() && source.Name.Type() == systemd.Mount {
			b.mounts[source.Mountpoint()] = u
		}
	}
	for _, source := range loaded {
		u := b.unit(source.Name)
		if b.addWritten(u); u.isKnown() {
			b.addImplicit(u)
		}
	}
	b.addTargetDefaults()
	b.unit(systemd.MultiUser).start()
	return b
}

// isKnown reports whether we have all the settings of the unit.
func (u *unit) isKnown() bool {
	return u.source != nil && (u.source.Defined || u.source.Stock) && !u.source.Masked
}

func (u *unit) isStock() bool { return u.isKnown() && u.source.Stock }

func (u *unit) isMasked() bool { return u.source != nil && u.source.Masked }

func (b *Boot) unit(name systemd.UnitName) *unit {
	if name == "default.target" {
		name = systemd.MultiUser
	}
	u := b.byName[name]
	if u == nil {
		u = &unit{name: name, index: len(b.units)}
		b.byName[name], b.units = u, append(b.units, u)
	}
	return u
}

func (u *unit) waitFor(w wait) {
	// systemd ignores an ordering before a device, which comes when it comes.
	if w.on != u && u.name.Type() != systemd.Device {
		u.after = append(u.after, w)
	}
}

func (u *unit) pull(other *unit) {
	u.pulls, other.pulled = append(u.pulls, other), true
}

func (u *unit) start() {
	if u.started || u.isMasked() {
		return
	}
	u.started, u.queued = true, true
	for _, other := range u.pulls {
		other.start()
	}
	for _, other := range u.checks {
		other.queued = !other.isMasked()
	}
}

func (b *Boot) addWritten(u *unit) {
	for _, link := range u.source.Starters() {
		b.unit(link.Owner).pull(u)
	}
	for _, setting := range u.source.Settings {
		if setting.Section != "Unit" {
			continue
		}
		var relate func(other *unit)
		switch setting.Key {
		case "After":
			relate = func(other *unit) { u.waitFor(wait{other, setting.Pos(), byAfter}) }
		case "Before":
			relate = func(other *unit) { other.waitFor(wait{u, setting.Pos(), byBefore}) }
		case "Wants", "Requires", "BindsTo", "Upholds":
			relate = u.pull
		case "Requisite":
			relate = func(other *unit) { u.checks = append(u.checks, other) }
		case "Conflicts":
			u.stops = u.stops || strings.Contains(setting.Value, "shutdown.target") ||
				strings.Contains(setting.Value, "umount.target")
		case "RequiresMountsFor", "WantsMountsFor":
			if setting.Key == "RequiresMountsFor" || b.hasWantsMountsFor() {
				b.needMountsForEach(u, setting, "")
			}
		}
		if relate != nil {
			for name := range strings.FieldsSeq(setting.Value) {
				relate(b.unit(systemd.UnitName(name)))
			}
		}
	}
}

func (b *Boot) hasWantsMountsFor() bool { return b.machine.System.Systemd >= 256 }

// needMountsForEach takes a list of paths, which are relative to directory unless that is empty.
func (b *Boot) needMountsForEach(u *unit, setting machine.Setting, directory string) {
	for _, word := range systemd.Words(setting.Value) {
		if directory != "" {
			word, _, _ = strings.Cut(directory+"/"+word, ":") // what follows is a symlink to it
		}
		b.needMounts(u, word, setting.Pos())
	}
}

// needMounts makes u wait for the nearest mount that holds a path, which in turn waits for those above it.
// systemd goes by the path's text, and follows no symlink.
func (b *Boot) needMounts(u *unit, value string, at diag.Position) {
	text, isLiteral := systemd.Literal(value)
	if !isLiteral || !path.IsAbs(text) {
		return
	}
	for ancestor := range paths.Upward(path.Clean(text)) {
		if mount := b.mounts[ancestor]; mount != nil && mount != u {
			u.waitFor(wait{mount, at, bySetting})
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

// IsAfter reports whether a unit waits for another, directly or through those that the boot starts.
func (b *Boot) IsAfter(later, earlier systemd.UnitName) bool {
	if b.byName[later] == nil || b.byName[earlier] == nil {
		return false
	}
	goal := b.byName[earlier]
	return b.byName[later].pathTo(goal, func(u *unit) bool { return u.started || u == goal }) != nil
}

// pathTo returns a shortest chain of waits from u to goal, through the units that count, or nil.
func (u *unit) pathTo(goal *unit, counts func(*unit) bool) []Step {
	chains := map[*unit][]Step{u: nil}
	for queue := []*unit{u}; len(queue) > 0; queue = queue[1:] {
		for _, w := range queue[0].after {
			if _, seen := chains[w.on]; !seen && counts(w.on) {
				chains[w.on] = append(slices.Clip(chains[queue[0]]), Step{queue[0].name, w.at})
				if queue = append(queue, w.on); w.on == goal {
					return chains[goal]
				}
			}
		}
	}
	return nil
}
