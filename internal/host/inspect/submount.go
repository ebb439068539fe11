package inspect

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// Submount is a mount inside a bind mount's source, and its copy below the mountpoint.
type Submount struct {
	// Place is where the copy belongs.
	Place    string
	Original *KernelMount
	// Copy is nil if the place does not show the original.
	Copy *KernelMount
	// Required is false where the bind mount receives no later mounts. The original may be such a later mount.
	Required bool
	// Flags is compared for a copy, if the bind mount has restrictions such as ro.
	Flags *Value[FlagSet]
}

// IsMissing reports whether the copy has to be there, and is not.
func (s Submount) IsMissing() bool { return s.Copy == nil && s.Required }

// submounts compares the mounts inside the source of a mount that is up.
//
// A recursive mount should have a copy of each. Any other mount should have none. But a mount that is private for the
// sake of its flags may have received copies before it was private, and those are returned for their flags.
func (in *Inspector) submounts(m Mount) []Submount {
	planned := m.Planned
	if !planned.Recursive && !planned.PrivateForFlags {
		return nil
	}
	var submounts []Submount
	for _, original := range m.Origin.Descendants(m.realSource) {
		place := paths.Rebase(original.Mountpoint, m.realSource, planned.Mountpoint)
		if place == planned.Mountpoint || !m.copiesAlong(original) || in.isHiddenByInnerMount(place, planned) {
			continue
		}
		sub := Submount{Place: place, Original: original}
		// A relay shows the config's own mounts in a mount that is private for its flags.
		isRelayed := planned.PrivateForFlags && in.configMountsOn(original.Mountpoint)
		sub.Required = !planned.IsIsolated() || isRelayed
		if stack := m.Table.stack(place); len(stack) > 0 && stack[0].content() == original.content() {
			sub.Copy = stack[0]
			sub.Flags = restrictionsOf(sub.Copy, planned.Restrictions())
		}
		if planned.Recursive || sub.Copy != nil {
			submounts = append(submounts, sub)
		}
	}
	return submounts
}

// copiesAlong reports whether a recursive bind of the source shows a mount that is inside the source.
func (m Mount) copiesAlong(original *KernelMount) bool {
	isVisible := m.Table.holderWithout(original.Mountpoint, m.Bound) == original
	isUnbindable := original.anyUpTo(m.Origin, (*KernelMount).isUnbindable)

	// A bind mount does not hold itself, whether it lies in its source or has propagated there.
	isInOwnMountpoint := !m.Planned.HidesSource() && paths.Within(original.Mountpoint, m.Planned.Mountpoint)
	isInOwnCopy := original.anyUpTo(m.Origin, func(other *KernelMount) bool {
		return other.content() == m.Bound.content()
	})
	return isVisible && !isUnbindable && !isInOwnMountpoint && !isInOwnCopy
}

// isHiddenByInnerMount reports whether another planned mount, below the outer one, covers a place.
// That mount is compared by itself.
func (in *Inspector) isHiddenByInnerMount(place string, outer *plan.Mount) bool {
	return slices.ContainsFunc(in.wanted.Plan.Mounts, func(inner *plan.Mount) bool {
		return paths.Below(inner.Mountpoint, outer.Mountpoint) && paths.Within(place, inner.Mountpoint)
	})
}

// configMountsOn reports whether the config has a mount on a place, planned or hand-written.
func (in *Inspector) configMountsOn(place string) bool {
	return in.wanted.Plan.Machine.MountAt(place) != nil || in.plansMountOn(place)
}
