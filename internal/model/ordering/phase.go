package ordering

import "github.com/fcos-prep/fcos-prep/internal/syntax/systemd"

// Phase is the earliest stage of the boot in which a unit can be up.
type Phase uint8

// The phases, in order.
const (
	// Early is before local-fs.target.
	Early Phase = iota + 1
	// BeforeServices is before basic.target, which ordinary services wait for.
	BeforeServices
	// Late is among the ordinary services.
	Late
)

// Phase returns how early a unit can be up. A unit that we cannot place counts
// as late, because waiting for it then makes no cycle.
func (b *Boot) Phase(name systemd.UnitName) Phase {
	return b.unit(name).earliest()
}

func (u *unit) earliest() Phase {
	if u.phase != 0 {
		return u.phase
	}
	switch unitType := u.name.Type(); {
	case u.name == systemd.Basic, u.name == systemd.Network, u.name == systemd.RemoteFS:
		u.phase = Late
	case u.name == systemd.LocalFS, !u.known && unitType == systemd.Socket:
		u.phase = BeforeServices
		return u.phase
	case u.known, unitType == systemd.Device, u.name.IsInstanceOf("systemd-fsck", "systemd-cryptsetup"):
		u.phase = Early
	default:
		u.phase = Late
	}
	for _, w := range u.after {
		u.phase = max(u.phase, w.on.earliest())
	}
	return u.phase
}
