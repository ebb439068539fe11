package inspect

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// Mount is a planned bind mount as the node has it.
type Mount struct {
	Planned *plan.Mount
	Location
	// Paths are the source and the other paths that are prepared for the mount, as far as they can be reached.
	Paths []Path

	// The other fields are compared only for a mount that is up.

	Flags       *Value[FlagSet]
	Propagation *Value[Propagation]
	IDMap       *IDMap
	Label       *Label
	Submounts   []Submount
}

// Differs reports whether anything about the mount differs, its label and its paths included.
func (m Mount) Differs() bool {
	return m.DiffersInKernel() || m.Label.NeedsRelabel() || slices.ContainsFunc(m.Paths, Path.Differs)
}

// DiffersInKernel reports whether the mount itself differs, whatever the owners and labels of its files.
func (m Mount) DiffersInKernel() bool {
	hasOtherFlags := func(sub Submount) bool { return sub.Flags.Differs() }
	flagsDiffer := m.Flags.Differs() || slices.ContainsFunc(m.Submounts, hasOtherFlags)
	return m.ShowsOtherFiles() || flagsDiffer || m.Propagation.Differs()
}

// ShowsOtherFiles reports whether the mountpoint lacks the source or a submount, or maps other ids.
// No remount changes that.
func (m Mount) ShowsOtherFiles() bool {
	return !m.IsUp() || slices.ContainsFunc(m.Submounts, Submount.IsMissing) || m.IDMap.Differs()
}

// Mount compares a planned mount.
func (in *Inspector) Mount(planned *plan.Mount, table *MountTable) Mount {
	m := Mount{Planned: planned, Location: in.Locate(planned, table)}
	if m.IsUp() {
		m.Flags = compare(m.wantedFlags(), flagsOf(m.Bound))
		m.Propagation = compare(m.wantedPropagation(), m.foundPropagation())
		m.IDMap = in.idMap(m)
		m.Label = in.containerLabel(m)
		m.Submounts = in.submounts(m)
	}
	for _, step := range planned.Steps {
		// A mount that is up hides the paths within its mountpoint. Only the source still shows, through the mount.
		switch {
		case m.IsUp() && step.Path == planned.Source:
			m.Paths = append(m.Paths, in.sourceThroughMount(m, step))
		case !m.IsUp() || !paths.Within(step.Path, planned.Mountpoint):
			m.Paths = append(m.Paths, in.Path(step, planned.At))
		}
	}
	return m
}

// containerLabel returns nil unless the mount is labelled for containers.
func (in *Inspector) containerLabel(m Mount) *Label {
	if m.Planned.Labels != plan.LabelsForContainers {
		return nil
	}
	label := in.Label(m.Planned.Mountpoint, emit.ContainerFileLabel, m.Planned.At)
	label.Excuse = excuseIf(!strings.Contains(m.Bound.VFSOptions, "seclabel"), NoLabelSupport)
	return label
}
