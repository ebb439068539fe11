package host

import (
	"fmt"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// idPair is a user's id and that of its primary group.
type idPair struct{ uid, gid users.ID }

func (p idPair) String() string { return fmt.Sprintf("%s:%s", p.uid, p.gid) }

// idsOf takes an id without an account for its group's too.
func (v *verifier) idsOf(user string) idPair {
	if found, err := users.ParseUser(v.node.LookUp(machine.Passwd, user)); err == nil {
		return idPair{found.UID, found.GID}
	}
	id, _ := users.ParseID(user)
	return idPair{id, id}
}

// idMap reads what the mount was made with from the prepare service's note, as older kernels do not tell.
func (s subject) idMap(live liveMount) {
	const none = "no ids mapped"
	isMapped := live.bound.hasFlag("idmapped")
	if live.IDMap.IsZero() {
		if isMapped && !live.origin.hasFlag("idmapped") {
			s.add(Differs, aspectIDMap, none, "mapped ids")
		}
		return
	}
	from, to := s.idsOf(live.IDMap.From.Value), s.idsOf(live.IDMap.To.Value)
	note, _ := s.node.ReadFile(emit.IDMapFile(live.Mount))
	otherwise := none
	if isMapped {
		otherwise = "another map"
	}
	s.holds(isMapped && strings.HasPrefix(note, fmt.Sprintf("FROM=%s\nTO=%s\n", from, to)), aspectIDMap,
		fmt.Sprintf("%s as %s", from, to), otherwise)
}

// stepThrough checks the source's owner at the mountpoint, where the mount may show other ids.
func (s subject) stepThrough(live liveMount, step plan.Step) {
	if live.IDMap.IsZero() || step.Owner.IsZero() || !live.bound.hasFlag("idmapped") {
		s.step(step)
		return
	}
	from, to := s.idsOf(live.IDMap.From.Value), s.idsOf(live.IDMap.To.Value)
	swap := func(id, a, b users.ID) users.ID {
		if swapped, found := map[users.ID]users.ID{a: b, b: a}[id]; found {
			return swapped
		}
		return id
	}
	info, err := s.node.Stat(step.Path)
	info.UID, info.GID = swap(info.UID, from.uid, to.uid), swap(info.GID, from.gid, to.gid)
	s.ownershipOf(info, err, step.Owner.User.Value, step.Owner.Group.Value, step.Owner.Mode)
}
