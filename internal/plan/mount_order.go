package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/graph"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// MaxInnerMounts bounds the pairs of a source and a mount inside it, which can grow as the square of the input.
const MaxInnerMounts = 200_000

// Cycle is a ring of mounts, each of which waits for the next.
type Cycle []CycleStep

// CycleStep is a member of a cycle, and why it waits for the next.
type CycleStep struct {
	Mount  *Mount
	Reason string
}

// reason is why one mount waits for another.
type reason string

const (
	holdsMountpoint reason = "holds its mountpoint"
	holdsSource     reason = "holds its source"
	named           reason = "is named in after, before or required_by"
	carriedAlong    reason = "lies in its recursive source"
	// keptOut is for a mount inside a source that is not recursive. Made later,
	// it would propagate in, so waiting for it makes every boot alike. It never makes a cycle.
	keptOut reason = "lies in its source"
)

type wait struct {
	on     *Mount
	reason reason
}

// liesOn reports whether the waiting mount needs the other for one of its paths, which systemd works out by itself.
func (w wait) liesOn() bool { return w.reason == holdsMountpoint || w.reason == holdsSource }

// appearance is a place where a mount shows: its mountpoint and, below a two-way mount, that one's source too.
type appearance struct {
	path  string
	mount *Mount
}

type orderer struct {
	*planner
	// all are sorted by mountpoint; a mount's rank is its index until the order is known.
	all   []*Mount
	waits [][]wait
	// appearances are sorted by path.
	appearances []appearance
	room        int
}

// order works out what each mount waits for, and returns them in an order that
// does not depend on the file's. Mounts on a cycle are left out.
//
// The graph is taken apart twice: first to drop the keptOut waits that would
// close a cycle, as they are only a nicety, and then for the order itself.
func (p *planner) order(mounts []*Mount) []*Mount {
	slices.SortFunc(mounts, func(a, b *Mount) int { return cmp.Compare(a.Mountpoint, b.Mountpoint) })
	o := orderer{planner: p, all: mounts, waits: make([][]wait, len(mounts)), room: MaxInnerMounts}

	for i, mount := range mounts {
		mount.rank = i
		// No mount waits for a relay in its source: it receives the relay, or has a relay of its own.
		if mount.Relay == nil {
			o.addAppearances(mount)
		}
	}
	slices.SortStableFunc(o.appearances, func(a, b appearance) int { return cmp.Compare(a.path, b.path) })
	p.mounts.appearances = o.appearances
	for _, mount := range mounts {
		o.findWaits(mount)
	}
	_, tangleOf := o.graph().Components()
	for i := range o.waits {
		o.waits[i] = slices.DeleteFunc(o.waits[i], func(w wait) bool {
			dropped := w.reason == keptOut && tangleOf[w.on.rank] == tangleOf[i]
			mounts[i].showsInnerMount = mounts[i].showsInnerMount || dropped
			return dropped
		})
	}

	var ordered []*Mount
	waits := o.graph()
	components, componentOf := waits.Components()
	for _, members := range components {
		if len(members) > 1 {
			o.dropCycle(waits, members, componentOf)
			continue
		}
		o.schedule(mounts[members[0]])
		ordered = append(ordered, mounts[members[0]])
	}
	for rank, mount := range slices.Backward(ordered) {
		// systemd stops whatever lies on a mount together with it.
		for _, w := range o.waits[mount.rank] {
			w.on.RefusesStop = w.on.RefusesStop || mount.RefusesStop && w.liesOn()
		}
		mount.rank = rank
	}
	return ordered
}

func (o *orderer) addAppearances(mount *Mount) {
	place := mount.Mountpoint
	for range maxChain {
		o.appearances = append(o.appearances, appearance{place, mount})
		parent, _ := paths.Closest(o.mounts.planned, paths.Parent(place))
		if parent == nil || !parent.IsTwoWay() || parent.HidesSource() {
			return
		}
		place = paths.Rebase(place, parent.Mountpoint, parent.Source)
	}
}

func (o *orderer) graph() graph.Graph {
	edges := make(graph.Graph, len(o.waits))
	for i, waits := range o.waits {
		for _, w := range waits {
			edges[i] = append(edges[i], w.on.rank)
		}
	}
	return edges
}

func (o *orderer) findWaits(mount *Mount) {
	add := func(waiter, on *Mount, why reason) {
		if on != nil && waiter != nil && on != waiter {
			o.waits[waiter.rank] = append(o.waits[waiter.rank], wait{on, why})
		}
	}
	parent, _ := paths.Closest(o.mounts.planned, paths.Parent(mount.Mountpoint))
	add(mount, parent, holdsMountpoint)
	holder, _ := paths.Closest(o.mounts.planned, mount.Source)
	add(mount, holder, holdsSource)
	for _, unit := range mount.Declared.After {
		add(mount, o.plannedUnit(unit.Value), named)
	}
	for _, unit := range mount.Followers() {
		add(o.plannedUnit(unit), mount, named)
	}

	why := carriedAlong
	if !mount.Recursive {
		why = keptOut
	}
	inner := below(o.appearances, mount.Source, func(a appearance) string { return a.path })
	if !o.spend(mount, len(inner)) {
		return
	}
	for _, other := range inner {
		if !paths.Within(other.mount.Mountpoint, mount.Mountpoint) {
			add(mount, other.mount, why)
		}
	}
}

func (o *orderer) spend(mount *Mount, pairs int) bool {
	if o.room >= 0 && o.room < pairs {
		o.findings.Add(finding.LimitExceeded, mount.At.Pos(),
			"the sources hold more than the limit of %d mounts in all", MaxInnerMounts).
			Hint("bind narrower directories, or keep the mountpoints out of them")
	}
	o.room = max(o.room-pairs, -1)
	return o.room >= 0
}

// below returns the items, sorted by path, that lie strictly below directory.
func below[T any](sorted []T, directory string, pathOf func(T) string) []T {
	prefix := strings.TrimSuffix(directory, "/")
	search := func(bound string) int {
		i, _ := slices.BinarySearchFunc(sorted, bound, func(item T, bound string) int {
			return cmp.Compare(pathOf(item), bound)
		})
		return i
	}
	return sorted[search(prefix+"/"):search(prefix+"0")] // "0" follows "/" in ASCII
}

// itself is the pathOf argument of below for a list of plain paths.
func itself(place string) string { return place }

func (o *orderer) plannedUnit(name systemd.UnitName) *Mount {
	if mount := o.mounts.planned[name.Path()]; mount != nil && mount.Unit == name {
		return mount
	}
	return nil
}

// dropCycle leaves a tangle of mounts out of the plan, and records one ring of it.
func (o *orderer) dropCycle(waits graph.Graph, members, componentOf []int) {
	first := members[0]
	inTangle := func(rank int) bool { return componentOf[rank] == componentOf[first] }
	second := waits[first][slices.IndexFunc(waits[first], inTangle)]
	var cycle Cycle
	rank := first
	for _, next := range waits.Path(second, first, componentOf) {
		why := o.waits[rank][slices.Index(waits[rank], next)].reason
		cycle, rank = append(cycle, CycleStep{o.all[rank], string(why)}), next
	}
	o.Cycles = append(o.Cycles, cycle)
	for _, rank := range members {
		delete(o.mounts.planned, o.all[rank].Mountpoint)
	}
}
