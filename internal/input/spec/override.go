package spec

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Precedence says which items override which, going by the files that hold them.
// An item can beat only earlier items. If a beats b, and b beats c, then a beats c.
type Precedence struct {
	Beats func(winner, beaten *yamldoc.Node) bool
	// BeatsAny is a short cut: it is false for an item that beats nothing at all.
	BeatsAny func(winner *yamldoc.Node) bool
	// Note records an override for explain. what names the value, as in "uid of user web".
	Note func(what string, winner, beaten *yamldoc.Node)
}

// Override gives each item the values of the later items that beat it, key by key, so that the items then
// join without a conflict. A list is replaced whole. resolve returns one path for all spellings of a mountpoint.
func (s *Spec) Override(order Precedence, resolve func(string) string) {
	override(order, mountKeys(), s.Mounts, func(m *Mount) (**yamldoc.Node, string) {
		return &m.At, "the mount on " + resolve(m.Mountpoint)
	})
	for i := range s.Mounts {
		s.Mounts[i].keepTypedPaths()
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

// Override drops the snapshots and links that another file overrides.
func (i *Image) Override(order Precedence) {
	i.Snapshots = unbeaten(order, i.Snapshots, func(name Located[string]) (*yamldoc.Node, string) {
		return name.At, "image.snapshot"
	})
	i.Links = unbeaten(order, i.Links, func(link Link) (*yamldoc.Node, string) {
		return link.At, "the link " + link.Path
	})
}

// unbeaten returns the items that no other item of the same name beats. identify gives an item's node and name.
func unbeaten[T any](order Precedence, items []T, identify func(T) (*yamldoc.Node, string)) (kept []T) {
	// winners holds, for each name, one unbeaten item from each later file that overrides some other file.
	winners := map[string][]*yamldoc.Node{}
	for _, item := range slices.Backward(items) {
		at, name := identify(item)
		later := winners[name]
		if i := slices.IndexFunc(later, func(other *yamldoc.Node) bool { return order.Beats(other, at) }); i >= 0 {
			order.Note(name, later[i], at)
			continue
		}
		kept = append(kept, item)
		last := len(later) - 1
		if last >= 0 && later[last].Pos().File == at.Pos().File {
			later[last] = at
		} else if order.BeatsAny(at) {
			winners[name] = append(later, at)
		}
	}
	slices.Reverse(kept)
	return kept
}

// override gives each item the values of the items that beat it and have the same subject.
// identify returns the address of an item's At field, and its subject, such as "user web".
//
// It goes from the last item to the first, and collects the winners of each subject on the way. An item does not
// become a winner if another has replaced all its keys, since it has nothing of its own to give. That keeps the
// winners few, however many files repeat a subject.
func override[S any](order Precedence, ks keys[S], items []S, identify func(*S) (**yamldoc.Node, string)) {
	winners := map[string][]*S{}
	for i := len(items) - 1; i >= 0; i-- {
		item := &items[i]
		at, subject := identify(item)
		isReplaced := false
		for _, winner := range slices.Backward(winners[subject]) {
			if winnerAt, _ := identify(winner); order.Beats(*winnerAt, *at) {
				isReplaced = isReplaced || hasAllKeysOf(*winnerAt, *at)
				o := overrider{order: order, subject: subject, beaten: *at, winner: *winnerAt}
				*at = ks.override(o, item, winner)
			}
		}
		if !isReplaced && order.BeatsAny(*at) {
			winners[subject] = append(winners[subject], item)
		}
	}
}

// hasAllKeysOf reports whether a map sets every key that the other map sets, at any depth.
func hasAllKeysOf(node, other *yamldoc.Node) bool {
	for _, pair := range other.Pairs {
		if pair.Value.IsNull() {
			continue
		}
		if own := node.Get(pair.Key.Value); own.IsNull() || !hasAllKeysOf(own, pair.Value) {
			return false
		}
	}
	return true
}

// overrider is the context for letting one value beat another, as joiner is for joining two.
type overrider struct {
	order Precedence
	// subject names the value, as in "user web" or "uid of user web".
	subject        string
	beaten, winner *yamldoc.Node
}

// override copies the keys that both maps set from winner to into.
// It returns the beaten map with the winner's nodes under those keys, so that findings point to the winning file.
func (ks keys[S]) override(o overrider, into, winner *S) *yamldoc.Node {
	result := o.beaten
	for _, k := range ks {
		ofKey := overrider{order: o.order, beaten: o.beaten.Get(k.name), winner: o.winner.Get(k.name)}
		if !ofKey.beaten.IsNull() && !ofKey.winner.IsNull() {
			ofKey.subject = k.name + " of " + o.subject
			result = result.Replacing(k.name, k.override(ofKey, into, winner))
		}
	}
	return result
}

// overriddenKeyByKey marks a key whose value is a map with the keys inner. An override then replaces only the inner
// keys that the winner sets, and not the whole map.
func overriddenKeyByKey[S, T any](k mapKey[S], inner keys[T], field func(*S) *T) mapKey[S] {
	k.override = func(o overrider, into, winner *S) *yamldoc.Node {
		return inner.override(o, field(into), field(winner))
	}
	return k
}

// overriddenSilently marks a key whose override is not recorded, because the two values can only be two spellings
// of the same thing.
func overriddenSilently[S any](k mapKey[S]) mapKey[S] {
	replace := k.override
	k.override = func(o overrider, into, winner *S) *yamldoc.Node {
		o.order.Note = func(string, *yamldoc.Node, *yamldoc.Node) {}
		return replace(o, into, winner)
	}
	return k
}

// WithInheritedSources returns the files with a source added to each mount that has none, but beats a mount on the
// same mountpoint. So an override may leave out source, although the key is required. Call it before Decode.
func WithInheritedSources(
	roots []*yamldoc.Node, order Precedence, vars *variable.Vars, findings *finding.List,
) []*yamldoc.Node {
	roots = slices.Clone(roots)
	// byMountpoint has, from each file, the last mount on the mountpoint that has a source.
	byMountpoint := map[string][]*yamldoc.Node{}
	for i, root := range roots {
		mounts := slices.Clone(root.Get("bind_mounts").Elements())
		for j, mount := range mounts {
			var mountpoint string
			if written := mount.Get("mountpoint"); !vars.IsNull(written, findings) {
				mountpoint, _ = vars.Expand(written, findings)
			}
			mounts[j] = withInheritedSource(mount, byMountpoint[mountpoint], order)
			if mounts[j] != mount {
				roots[i] = root.Replacing("bind_mounts", root.Get("bind_mounts").WithItems(mounts))
			}
			if mount.Kind == yamldoc.Map && mounts[j].Get("source") != nil {
				byMountpoint[mountpoint] = appendLastOfFile(byMountpoint[mountpoint], mounts[j])
			}
		}
	}
	return roots
}

// appendLastOfFile appends a node, in place of the last one if that is in the same file.
func appendLastOfFile(nodes []*yamldoc.Node, node *yamldoc.Node) []*yamldoc.Node {
	if last := len(nodes) - 1; last >= 0 && nodes[last].Pos().File == node.Pos().File {
		nodes = nodes[:last]
	}
	return append(nodes, node)
}

// withInheritedSource gives a mount that has no source the source of the last earlier mount that it beats.
func withInheritedSource(mount *yamldoc.Node, earlier []*yamldoc.Node, order Precedence) *yamldoc.Node {
	if mount.Get("source") != nil {
		return mount
	}
	for _, other := range slices.Backward(earlier) {
		if order.Beats(mount, other) {
			return mount.With("source", other.Get("source"))
		}
	}
	return mount
}

// ReportForgottenOverrides reports each mount that has no source, and so seems meant to change the mount of an earlier
// file. It returns the files without those mounts. Call it after WithInheritedSources.
func ReportForgottenOverrides(roots []*yamldoc.Node, findings *finding.List) []*yamldoc.Node {
	roots = slices.Clone(roots)
	byMountpoint := map[string]*yamldoc.Node{}
	for i, root := range roots {
		written := root.Get("bind_mounts")
		kept := slices.DeleteFunc(slices.Clone(written.Elements()), func(mount *yamldoc.Node) bool {
			earlier := byMountpoint[mount.Get("mountpoint").Text()]
			if earlier == nil || mount.Get("source") != nil {
				return false
			}
			findings.Add(finding.MissingKey, mount.Pos(), "this mount has no source, and does not override the other").
				Also(earlier.Pos(), "the other mount on that mountpoint").
				Hint("put override: true at the top of the file that includes the other, or pass --override")
			return true
		})
		if len(kept) < len(written.Elements()) {
			roots[i] = root.Replacing("bind_mounts", written.WithItems(kept))
		}
		for _, mount := range kept {
			if mountpoint := mount.Get("mountpoint").Text(); mountpoint != "" {
				byMountpoint[mountpoint] = mount
			}
		}
	}
	return roots
}
