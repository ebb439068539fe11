package emit

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// mountDropins changes other units for a mount's sake. changed are those that an earlier mount has seen to.
func (e *emitter) mountDropins(mount *plan.Mount, changed map[systemd.UnitName]bool) {
	once := func(unit systemd.UnitName, why, section string, lines settings) {
		if !changed[unit] {
			changed[unit] = true
			e.dropin(unit, origin(mount.At, why), section, lines)
		}
	}
	for _, automount := range mount.IdleAutomounts {
		once(automount, "keeps "+automount.Path()+" mounted, as the mount on "+mount.Mountpoint+" would go with it",
			"Automount", settings{{"TimeoutIdleSec", "0"}})
	}
	if mount.Copies != plan.StoppedWithMount {
		return
	}
	var unit settings
	gate, _ := placeInBoot(mount)
	unit.stopWithoutDefaults()
	// The copies stay for as long as the mount's own users do.
	unit.units("Before", gate)
	unit.units("Before", slices.DeleteFunc(mount.Followers(), func(follower systemd.UnitName) bool {
		return follower.Type() == systemd.Mount
	})...)
	once(CopiesOf(mount), "keeps the mounts below "+mount.Mountpoint+" from making a cycle at shutdown", "Unit", unit)
	for _, own := range mount.UnitsBelow {
		once(own, "exempts "+string(own)+" from the drop-in of the same name for its parent's copies", "Unit", nil)
	}
}

// CopiesOf returns the name whose drop-ins systemd applies to every mount below a mountpoint.
func CopiesOf(mount *plan.Mount) systemd.UnitName {
	return systemd.UnitName(mount.Unit.Stem() + "-" + string(systemd.Mount))
}
