package plan

import (
	"maps"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// mountTable holds every mount by its mountpoint.
type mountTable struct {
	planned     map[string]*Mount
	handWritten map[string]*machine.Mount
	// handWrittenPlaces are the keys of handWritten, and places those of both maps, sorted.
	handWrittenPlaces, places []string
	bySource                  map[string][]*Mount
	// resetThrough holds, for a source, those of its mountpoints that systemd-tmpfiles adjusts.
	resetThrough map[string][]string
	// owned are the sources whose owner a mount sets.
	owned map[string]bool
}

// Obstacle is why a mountpoint can have no generated unit.
type Obstacle uint8

// The obstacles.
const (
	// HidesSystem is for a directory that the running system lives in.
	HidesSystem Obstacle = iota + 1
	// Reserved is for a place that systemd keeps for itself.
	Reserved
	NameTooLong
	// Taken is for a place that has another mount.
	Taken
)

// DroppedMount is an item of bind_mounts that gets no unit. Its paths are resolved.
type DroppedMount struct {
	spec.Mount
	Obstacle Obstacle
	// RivalAt is the mount that has Taken the place, and RivalSource its source if it is the spec's.
	RivalAt     *yamldoc.Node
	RivalSource string
}

func (p *planner) planMounts(declared []spec.Mount) {
	p.mounts = mountTable{
		planned: make(map[string]*Mount, len(declared)), handWritten: map[string]*machine.Mount{},
		bySource: map[string][]*Mount{}, resetThrough: map[string][]string{}, owned: map[string]bool{},
	}
	for _, mount := range p.Machine.Mounts() {
		p.mounts.handWritten[mount.Where] = mount
	}
	var mounts []*Mount
	byMountpoint := func(m spec.Mount) string { return m.Mountpoint }
	for _, item := range spec.JoinBy(p.resolve(declared), byMountpoint, p.joinMounts) {
		if p.canBeWritten(item) && p.hasItsPlace(item) {
			mount := p.newMount(item)
			p.mounts.planned[mount.Mountpoint], mounts = mount, append(mounts, mount)
			p.mounts.bySource[mount.Source] = append(p.mounts.bySource[mount.Source], mount)
		}
	}
	maps.DeleteFunc(p.mounts.handWritten, func(place string, _ *machine.Mount) bool {
		return p.mounts.planned[place] != nil
	})
	p.mounts.handWrittenPlaces = slices.Sorted(maps.Keys(p.mounts.handWritten))
	p.Mounts = p.order(mounts)
	p.mounts.places = slices.AppendSeq(slices.Clone(p.mounts.handWrittenPlaces), maps.Keys(p.mounts.planned))
	slices.Sort(p.mounts.places)
	p.joinOwners()
	for _, mount := range p.Mounts {
		p.planSource(mount)
		p.planMountpoint(mount)
		p.planShutdown(mount)
	}
}

// resolve follows symlinks: first the target's and the config's, then the config's as the mounts show them.
func (p *planner) resolve(declared []spec.Mount) []spec.Mount {
	resolved := slices.Clone(declared)
	sources := make(map[string]string, len(declared))
	for i := range resolved {
		m := &resolved[i]
		m.Source, m.Mountpoint = p.Machine.Resolve(m.Source), p.Machine.Resolve(m.Mountpoint)
		sources[m.Mountpoint] = m.Source
	}
	if !slices.ContainsFunc(p.Machine.Entries, func(e machine.Entry) bool { return e.Kind == paths.Link }) {
		return resolved
	}
	backing := func(place string) string {
		for mountpoint := range paths.Upward(paths.Parent(place)) {
			if source, mounted := sources[mountpoint]; mounted {
				return paths.Rebase(place, mountpoint, source)
			}
		}
		return place
	}
	for i := range resolved {
		m := &resolved[i]
		if !paths.Within(m.Source, m.Mountpoint) || m.Source == m.Mountpoint {
			m.Source = p.Machine.ResolveThrough(m.Source, backing)
		}
		m.Mountpoint = p.Machine.ResolveThrough(m.Mountpoint, backing)
	}
	return resolved
}

func (p *planner) joinMounts(into *spec.Mount, more spec.Mount) {
	if into.Source == more.Source {
		into.Join(more, p.findings)
	} else {
		p.Dropped = append(p.Dropped, DroppedMount{more, Taken, into.At.Near("mountpoint"), into.Source})
	}
}

// canBeWritten refuses the resolved paths that no unit can hold.
func (p *planner) canBeWritten(mount spec.Mount) bool {
	_, sourceErr := systemd.MountPath(mount.Source)
	_, mountpointErr := systemd.MountPath(mount.Mountpoint)
	switch {
	case sourceErr != nil:
		p.findings.Add(finding.InvalidValue, mount.At.Near("source").Pos(),
			"%q cannot be mounted by systemd: %v", mount.Source, sourceErr).Hint("choose another name")
	case mountpointErr != nil:
		p.findings.Add(finding.InvalidValue, mount.At.Near("mountpoint").Pos(),
			"%q cannot be mounted on by systemd: %v", mount.Mountpoint, mountpointErr).Hint("choose another name")
	case p.Machine.Loops(mount.Source) || p.Machine.Loops(mount.Mountpoint):
		p.findings.Add(finding.InvalidValue, mount.At.Pos(), "a path of this mount leads into a loop of symlinks").
			Hint("correct the target of the link")
	default:
		return true
	}
	return false
}

// hasItsPlace drops a mount whose mountpoint can have no unit.
func (p *planner) hasItsPlace(mount spec.Mount) bool {
	dropped, place := DroppedMount{Mount: mount}, mount.Mountpoint
	switch rival := p.mounts.handWritten[place]; {
	case slices.Contains([]string{"/", "/etc", "/usr", "/var", "/sysroot"}, place):
		dropped.Obstacle = HidesSystem
	case distro.IsReservedMountpoint(place):
		dropped.Obstacle = Reserved
	case len(systemd.PathUnit(place, systemd.Mount)) > systemd.MaxNameLength:
		dropped.Obstacle = NameTooLong
	// A unit in /etc has the last word over a line of fstab.
	case rival != nil && !rival.FromFstab:
		dropped.Obstacle, dropped.RivalAt = Taken, rival.At.Near("path", "name")
	default:
		return true
	}
	p.Dropped = append(p.Dropped, dropped)
	return false
}

func (p *planner) newMount(item spec.Mount) *Mount {
	mount := &Mount{
		At: item.At, Declared: item, Unit: systemd.PathUnit(item.Mountpoint, systemd.Mount),
		Source: item.Source, Mountpoint: item.Mountpoint, Owner: item.Owner,
		Recursive: isTrue(item.Recursive), Remote: isTrue(item.Remote), Labels: p.labels(item), IDMap: p.idMap(item),
	}
	// A propagation's restriction is "", so the map holds at most one of those too.
	chosen := map[spec.Option]spec.Located[spec.Option]{}
	for _, option := range item.Options {
		if first, taken := chosen[option.Value.Restriction()]; !taken {
			chosen[option.Value.Restriction()] = option
		} else if first.Value != option.Value {
			p.findings.Add(finding.InvalidValue, option.At.Pos(), "options %s and %s contradict each other",
				first.Value, option.Value).
				Also(first.At.Pos(), "%s is here", first.Value).Hint("keep one of the two")
		}
	}
	for _, restriction := range spec.Restrictions() {
		if option, named := chosen[restriction]; named {
			mount.Flags = append(mount.Flags, option.Value)
		}
	}
	mount.Propagation = chosen[""].Value
	mount.RefusesStop = mount.IsTwoWay()
	mount.FlagsByService = p.System.ClassicMount && len(mount.Flags) > 0
	mount.RequiredBy, mount.Before = unitSet(item.RequiredBy), unitSet(item.Before)
	return mount
}

func (p *planner) labels(item spec.Mount) Labels {
	switch relabel, containers := isTrue(item.Relabel), isTrue(item.Containers); {
	case relabel && containers:
		p.findings.Add(finding.InvalidValue, item.At.Near("containers").Pos(),
			"containers and relabel contradict each other, as a file has one label").
			Also(item.At.Near("relabel").Pos(), "relabel is here").Hint("keep containers if containers use the mount")
	case relabel:
		return LabelsOfMountpoint
	case containers && p.System.HasContainerBooleans:
		return LabelsForContainers
	}
	return OwnLabels
}

func (p *planner) idMap(item spec.Mount) spec.IDMap {
	from, to := p.require(p.Machine.Users, item.IDMap.From), p.require(p.Machine.Users, item.IDMap.To)
	switch {
	case item.IDMap.IsZero():
	case !p.System.IDMapsMounts:
		p.findings.Add(finding.TargetUnsupported, item.IDMap.From.At.Pos(),
			"idmap cannot work on %s, whose mount command is not known to map ids", p.System.Name).
			Hint("give the source its owner with user and group, or map ids in the container runtime; " +
				"image.snapshot lifts this for a system that can")
	case item.IDMap.From.Value == item.IDMap.To.Value || from != nil && from == to:
		p.findings.Add(finding.InvalidValue, item.IDMap.To.At.Pos(), "idmap maps %s to itself", item.IDMap.From.Value).
			Hint("name the owner in the source under from, and the owner at the mountpoint under to")
	}
	return item.IDMap
}

func unitSet(named []spec.Located[systemd.UnitName]) (units []systemd.UnitName) {
	for _, unit := range named {
		units = append(units, unit.Value)
	}
	return sortedSet(units)
}

func sortedSet(units []systemd.UnitName) []systemd.UnitName {
	slices.Sort(units)
	return slices.Compact(units)
}
