package inspect

import "github.com/fcos-prep/fcos-prep/internal/input/spec"

// Propagation is how new mounts pass between a bind mount and others (mount_namespaces(7)).
type Propagation struct {
	Tie Tie
	// SharedOnward says that a Private or Receives mount is in a peer group of its own, and so sends to its own copies.
	SharedOnward bool
}

// Tie is how a bind mount is tied to its source.
type Tie uint8

const (
	// Private mounts get no new mounts from the source.
	Private Tie = iota
	// Receives is for a mount that gets the source's new mounts, and sends none back.
	Receives
	// TwoWay mounts are peers of the source.
	TwoWay
	// Unbindable mounts are private, and cannot be the source of another bind mount.
	Unbindable
)

// wantedPropagation returns what the mount's options give on this node.
// They can tie a mount no closer than its source allows: nothing is received from a private source.
func (m Mount) wantedPropagation() Propagation {
	if m.Planned.PrivateForFlags {
		return Propagation{Tie: Private, SharedOnward: true}
	}
	oneWay := Private
	if m.sourceSends() {
		oneWay = Receives
	}
	switch m.Planned.Propagation.Propagation() {
	case spec.Private:
		return Propagation{Tie: Private}
	case spec.Unbindable:
		return Propagation{Tie: Unbindable}
	case spec.Slave:
		return Propagation{Tie: oneWay}
	case spec.Shared:
		if m.Origin.isShared() {
			return Propagation{Tie: TwoWay}
		}
	}
	return Propagation{Tie: oneWay, SharedOnward: true}
}

func (m Mount) foundPropagation() Propagation {
	switch {
	case m.Bound.isUnbindable():
		return Propagation{Tie: Unbindable}
	case m.Bound.IsPeerOf(m.Origin):
		return Propagation{Tie: TwoWay}
	// A mount of a private source can have a master too: the mount's own copy, below a two-way mount.
	case m.Bound.HasMaster() && m.sourceSends():
		return Propagation{Tie: Receives, SharedOnward: m.Bound.isShared()}
	}
	return Propagation{Tie: Private, SharedOnward: m.Bound.isShared()}
}

// sourceSends is false for a private source.
func (m Mount) sourceSends() bool { return m.Origin.isShared() || m.Origin.HasMaster() }
