package plan

import (
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// CopyOrder is the place in the shutdown of the mounts that appear below a mountpoint, as copies of the source's.
//
// systemd makes a unit for each copy, which comes after our mount and before local-fs.target.
// If our mount comes after that target, the shutdown meets a cycle, and skips some unit's stop.
type CopyOrder uint8

// The orders.
const (
	// ByDefault is for a mount that is early, or gets no copies.
	ByDefault CopyOrder = iota
	// StoppedWithMount takes the copies out of local-fs.target.
	StoppedWithMount
	// StoppedWithSource is for a two-way mount, whose copies take the source's own mounts along, and so must stay
	// until the services have stopped. Its WaitUnit, which has ended long before a shutdown, waits for the late units.
	StoppedWithSource
)

func (p *planner) planShutdown(mount *Mount) {
	// What lies within a network filesystem is remote too, unless we know better, and stays out of local-fs.target.
	onlyRemote := mount.Remote && !mount.LooksLocal && !mount.AfterServices && !mount.showsInnerMount
	receives := mount.IsTwoWay() || mount.showsInnerMount && !mount.IsIsolated()
	switch {
	case mount.Phase == ordering.Early, mount.Kind == paths.File, onlyRemote, !mount.Recursive && !receives:
	case mount.IsTwoWay():
		mount.Copies = StoppedWithSource
	// A copy's unit could have no name below a mountpoint this long.
	case len(mount.Unit)+len("-.d") <= systemd.MaxNameLength:
		mount.Copies = StoppedWithMount
		for _, place := range below(p.mounts.places, mount.Mountpoint, itself) {
			mount.UnitsBelow = append(mount.UnitsBelow, systemd.PathUnit(place, systemd.Mount))
		}
	}
}
