package spec

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Precedence says which items beat others, and hears of each value that gives way.
// An item beats only earlier ones, and with them all that those beat.
type Precedence struct {
	Beats func(winner, beaten *yamldoc.Node) bool
	// BeatsAny is false for an item that Beats need not be asked about.
	BeatsAny func(winner *yamldoc.Node) bool
	Note     func(what string, winner, beaten *yamldoc.Node)
}

// Override gives each item the values of the later ones that beat it, key by key, so that they then
// join without a conflict. A list is one value. resolve says which paths are the same mountpoint.
func (s *Spec) Override(order Precedence, resolve func(string) string) {
	override(order, mountKeys(), s.Mounts, func(m *Mount) (**yamldoc.Node, string) {
		return &m.At, "the mount on " + resolve(m.Mountpoint)
	})
	for i := range s.Mounts {
		s.Mounts[i].TypedSource, s.Mounts[i].TypedMountpoint = s.Mounts[i].Source, s.Mounts[i].Mountpoint
	}
	override(order, gpuKeys(), s.GPUs, func(g *GPU) (**yamldoc.Node, string) { return &g.At, g.String() })
	override(order, userKeys(), s.Accounts.Users, func(u *User) (**yamldoc.Node, string) {
		return &u.At, "user " + u.Name.Value
	})
	override(order, groupKeys(), s.Accounts.Groups, func(g *Group) (**yamldoc.Node, string) {
		return &g.At, "group " + g.Name.Value
	})
	override(order, membershipKeys(), s.Accounts.Memberships, func(m *Membership) (**yamldoc.Node, string) {
		return &m.At, "the memberships of " + m.User.Value
	})
	override(order, promoteKeys(), s.Accounts.Promote, func(p *Promote) (**yamldoc.Node, string) {
		return &p.At, "promote"
	})
	s.Accounts.Rootless = unbeaten(order, s.Accounts.Rootless, func(name Name) (*yamldoc.Node, string) {
		return name.At, "accounts.rootless"
	})
}

// Override drops the snapshots and links that give way to another file's.
func (i *Image) Override(order Precedence) {
	i.Snapshots = unbeaten(order, i.Snapshots, func(name Located[string]) (*yamldoc.Node, string) {
		return name.At, "image.snapshot"
	})
	i.Links = unbeaten(order, i.Links, func(link Link) (*yamldoc.Node, string) {
		return link.At, "the link " + link.Path
	})
}

// unbeaten returns the items that no other with the same name beats.
func unbeaten[T any](order Precedence, items []T, identify func(T) (*yamldoc.Node, string)) (kept []T) {
	// winners holds, for each name, one unbeaten item of each later file that beats any.
	winners := map[string][]*yamldoc.Node{}
	for _, item := range slices.Backward(items) {
		at, name := identify(item)
		later := winners[name]
		if i := slices.IndexFunc(later, func(other *yamldoc.Node) bool { return order.Beats(other, at) }); i >= 0 {
			order.Note(name, later[i], at)
			continue
		}
		kept = append(kept, item)
		if last := len(later) - 1; last >= 0 && later[last].Pos().File == at.Pos().File {
			later[last] = at
		} else if order.BeatsAny(at) {
			winners[name] = append(later, at)
		}
	}
	slices.Reverse(kept)
	return kept
}

// override goes from the last item to the first. An item that a winner has replaced in every key has nothing
// more to give to the earlier ones, which keeps the winners of one subject few however many files repeat it.
func override[S any](order Precedence, k keys[S], items []S, identify func(*S) (**yamldoc.Node, string)) {
	winners := map[string][]*S{}
	for i := len(items) - 1; i >= 0; i-- {
		at, subject := identify(&items[i])
		isReplaced := false
		for _, winner := range slices.Backward(winners[subject]) {
			if winnerAt, _ := identify(winner); order.Beats(*winnerAt, *at) {
				isReplaced = isReplaced || hasAllKeysOf(*winnerAt, *at)
				*at = k.override(order, subject, &items[i], winner, *at, *winnerAt)
			}
		}
		if !isReplaced && order.BeatsAny(*at) {
			winners[subject] = append(winners[subject], &items[i])
		}
	}
}

// hasAllKeysOf reports whether a map sets every key that another does, at any depth.
func hasAllKeysOf(node, other *yamldoc.Node) bool {
	return !slices.ContainsFunc(other.Pairs, func(pair yamldoc.Pair) bool {
		own := node.Get(pair.Key.Value)
		return !pair.Value.IsNull() && (own.IsNull() || !hasAllKeysOf(own, pair.Value))
	})
}

// override returns the beaten item's map with the winner's values, so that findings point to those.
func (k keys[S]) override(order Precedence, subject string, into, more *S, beaten, winner *yamldoc.Node) *yamldoc.Node {
	for _, f := range k {
		if mine, theirs := beaten.Get(f.name), winner.Get(f.name); !mine.IsNull() && !theirs.IsNull() {
			beaten = beaten.Replacing(f.name, f.override(order, f.name+" of "+subject, into, more, mine, theirs))
		}
	}
	return beaten
}

// keyByKeyOverride has a key whose value is a map give way key by key.
func keyByKeyOverride[S, T any](f field[S], inner keys[T], place func(*S) *T) field[S] {
	f.override = func(order Precedence, subject string, into, more *S, beaten, winner *yamldoc.Node) *yamldoc.Node {
		return inner.override(order, subject, place(into), place(more), beaten, winner)
	}
	return f
}

// WithInheritedSources lets a mount that beats another leave out the source, as it may any other key.
func WithInheritedSources(roots []*yamldoc.Node, order Precedence) []*yamldoc.Node {
	roots = slices.Clone(roots)
	earlier := map[string][]*yamldoc.Node{}
	for i, root := range roots {
		mounts := slices.Clone(root.Get("bind_mounts").Elements())
		for j, mount := range mounts {
			mountpoint := mount.Get("mountpoint").Text()
			for _, other := range slices.Backward(earlier[mountpoint]) {
				if mounts[j].Get("source") != nil {
					break
				}
				if order.Beats(mount, other) {
					mounts[j] = mount.With("source", other.Get("source"))
					roots[i] = root.Replacing("bind_mounts", root.Get("bind_mounts").WithItems(mounts))
				}
			}
			if mount.Kind == yamldoc.Map {
				earlier[mountpoint] = append(earlier[mountpoint], mounts[j])
			}
		}
	}
	return roots
}
