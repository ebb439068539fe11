package inspect

import (
	"fmt"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// IDMap compares the ids that a bind mount maps.
type IDMap struct {
	// Wanted is nil for a mount that should map no ids.
	Wanted *IDSwap
	// IsMapped says that the mount maps some ids, and Matches that it maps the wanted ones.
	IsMapped, Matches bool
}

// Differs reports whether the mount maps other ids than it should. A nil IDMap does not differ.
func (m *IDMap) Differs() bool { return m != nil && !m.Matches }

// IDSwap is the two users whose ids a mount exchanges.
type IDSwap struct{ From, To IDPair }

// IDPair is a user's id and the id of its primary group.
type IDPair struct{ UID, GID users.ID }

// String returns "UID:GID".
func (p IDPair) String() string { return fmt.Sprintf("%s:%s", p.UID, p.GID) }

// idMap returns nil for a mount that should map no ids, and adds no map to its source's.
//
// Older kernels tell only that a mount has a map. So the ids are read from the file in which the prepare service
// notes what it made the mount with.
func (in *Inspector) idMap(m Mount) *IDMap {
	isMapped := m.Bound.isIDMapped()
	if m.Planned.IDMap.IsZero() {
		if isMapped && !m.Origin.isIDMapped() {
			return &IDMap{IsMapped: true}
		}
		return nil
	}
	wanted := &IDSwap{From: in.idsOf(m.Planned.IDMap.From.Value), To: in.idsOf(m.Planned.IDMap.To.Value)}
	noted, _ := in.node.ReadFile(emit.IDMapFile(m.Planned))
	isAsNoted := strings.HasPrefix(noted, fmt.Sprintf("FROM=%s\nTO=%s\n", wanted.From, wanted.To))
	return &IDMap{Wanted: wanted, IsMapped: isMapped, Matches: isMapped && isAsNoted}
}

// idsOf returns the ids of a user. A number that no account has stands for both the uid and the gid.
func (in *Inspector) idsOf(user string) IDPair {
	if found, err := users.ParseUser(in.node.LookUp(machine.Passwd, user)); err == nil {
		return IDPair{found.UID, found.GID}
	}
	id, _ := users.ParseID(user)
	return IDPair{id, id}
}

// sourceThroughMount compares the source's owner at the mountpoint. If the mount swaps ids, they are swapped back.
func (in *Inspector) sourceThroughMount(m Mount, step plan.Step) Path {
	step.Path = m.Planned.Mountpoint
	if m.Planned.IDMap.IsZero() || step.Owner.IsZero() || !m.IDMap.IsMapped {
		return in.Path(step, m.Planned.At)
	}
	swap := m.IDMap.Wanted
	info, err := in.node.Stat(step.Path)
	info.UID = swapped(info.UID, swap.From.UID, swap.To.UID)
	info.GID = swapped(info.GID, swap.From.GID, swap.To.GID)
	return Path{Step: step, At: m.Planned.At, Ownership: in.ownership(ownershipOfStep(step), info, err)}
}

func swapped(id, a, b users.ID) users.ID {
	switch id {
	case a:
		return b
	case b:
		return a
	}
	return id
}
