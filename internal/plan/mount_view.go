package plan

import (
	"cmp"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// A chain of mounts of mounts is followed this far.
const maxChain = 40

// View is what a path shows just before some mount is made.
type View struct {
	// Backing is the path on the stock system or a hand-written mount whose contents appear there.
	Backing string
	Access  distro.Access
	// Kind is empty if nothing is known to be there.
	Kind paths.Kind
	// Holder is the closest planned mount that holds the path, if any.
	Holder *Mount
	// Filesystem is the hand-written mount that Backing is on, if any.
	Filesystem *machine.Mount

	// Where a read-only mount is in the way, the path can be written as writablePath before writableBefore is made.
	writablePath   string
	writableBefore *Mount
}

// resolveThroughMounts returns what a path shows just before a mount is made.
//
// It follows the path through the planned mounts that come earlier, from each mountpoint to its source, until it
// arrives on a real filesystem. Each step leaves only the mounts before the one just followed, so the walk ends.
func (p *planner) resolveThroughMounts(place string, before *Mount) View {
	seen := View{writablePath: place, writableBefore: before}
	scope := place
	for range maxChain {
		holder := p.holderBefore(scope, before)
		handWritten, found := paths.Closest(p.mounts.handWritten, scope)
		if found && (holder == nil || paths.Below(handWritten.Where, holder.Mountpoint)) {
			seen.Filesystem = handWritten
		}
		if holder == nil || seen.Filesystem != nil {
			break
		}
		if seen.Holder = cmp.Or(seen.Holder, holder); place == holder.Mountpoint {
			seen.Kind = cmp.Or(seen.Kind, holder.Kind)
		}
		place, before = paths.Rebase(place, holder.Mountpoint, holder.Source), holder
		if holder.HasFlag(spec.ReadOnly) {
			seen.writablePath, seen.writableBefore = place, holder
		}
		// A mount that is not recursive shows what the mounts inside its source cover.
		if scope = place; !holder.Recursive {
			scope = holder.Source
			if seen.writableBefore == holder {
				seen.writableBefore = p.firstToCover(place, holder)
			}
		}
	}
	seen.Backing, seen.Kind = place, cmp.Or(seen.Kind, p.Machine.KindAt(place))
	if seen.Filesystem == nil {
		seen.Access = p.System.Access(place)
	}
	return seen
}

// firstToCover returns the outermost mount inside a mount's source that holds place, or else the mount itself.
func (p *planner) firstToCover(place string, mount *Mount) *Mount {
	first := mount
	for {
		inner := p.holderBefore(place, first)
		if inner == nil || !paths.Below(inner.Mountpoint, mount.Source) {
			return first
		}
		first = inner
	}
}

// holderBefore returns the closest planned mount that holds place and is made before another.
func (p *planner) holderBefore(place string, before *Mount) *Mount {
	for ancestor := range paths.Upward(place) {
		if mount := p.mounts.planned[ancestor]; mount != nil && mount.rank < before.rank {
			return mount
		}
	}
	return nil
}
