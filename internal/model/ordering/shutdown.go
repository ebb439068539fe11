package ordering

import (
	"maps"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// ShutdownCycle returns the ring that a shutdown meets because of a submount of a recursive bind mount, or nil.
//
// The kernel copies the source's submounts, and systemd makes a unit for each copy, with default dependencies: it comes
// after the bind mount, and before local-fs.target. The boot never starts those units, but a shutdown stops them.
// If the bind mount comes after local-fs.target, systemd then drops some unit's stop job to break the ring.
func (b *Boot) ShutdownCycle(mount *machine.Mount) []Step {
	u := b.byName[mount.Name]
	if u == nil || !u.started || !u.stops || !mount.HasOption("rbind") || mount.Source == "" {
		return nil
	}
	chain := u.pathTo(b.unit(systemd.LocalFS), func(u *unit) bool { return u.started && u.stops })
	if chain == nil {
		return nil
	}
	source := b.machine.Resolve(mount.Source)
	for _, place := range slices.Sorted(maps.Keys(b.mounts)) {
		inner := b.mounts[place]
		if !paths.Below(place, source) || paths.Within(place, mount.Where) || !inner.started {
			continue
		}
		copied := paths.Rebase(place, source, mount.Where)
		unit := b.machine.Unknown(systemd.PathUnit(copied, systemd.Mount))
		hasDefaults := !systemd.IsFalse(unit.Last("Unit", "DefaultDependencies").Value)
		if hasDefaults && !isExtrinsic(copied) && b.mounts[copied] == nil && !inner.source.AsMount().HasNetworkType() {
			return append(chain, Step{Unit: systemd.LocalFS}, Step{Unit: unit.Name})
		}
	}
	return nil
}
