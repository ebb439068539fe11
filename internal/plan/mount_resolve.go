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
	// appearances are the places at which the listed mounts show, sorted.
	appearances []appearance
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
		handWritten: map[string]*machine.Mount{}, resetThrough: map[string][]string{}, owned: map[string]bool{},
	}
	for _, mount := range p.Machine.Mounts() {
		p.mounts.handWritten[mount.Where] = mount
	}
	byMountpoint := func(m spec.Mount) string { return m.Mountpoint }
	listed := slices.DeleteFunc(spec.JoinBy(p.resolve(declared), byMountpoint, p.joinMounts),
		func(item spec.Mount) bool { return !p.canBeWritten(item) || !p.hasItsPlace(item) })
	for _, item := range listed {
		delete(p.mounts.handWritten, item.Mountpoint)
	}
	p.mounts.handWrittenPlaces = slices.Sorted(maps.Keys(p.mounts.handWritten))

	// Only the order shows which relays are needed, and a listed mount may then lie on one of them.
	p.orderMounts(listed, nil)
	if relays := p.findRelays(); len(relays) > 0 {
		p.orderMounts(listed, relays)
	}
	p.mounts.places = slices.AppendSeq(slices.Clone(p.mounts.handWrittenPlaces), maps.Keys(p.mounts.planned))
	slices.Sort(p.mounts.places)
	p.joinOwners()
	for _, mount := range p.Mounts {
		p.planKind(mount)
		// A relay needs no source or mount point planned: the mount that it passes on has made both.
		if mount.Relay == nil {
			p.planSource(mount)
			p.planMountpoint(mount)
		}
		p.planShutdown(mount)
	}
}

func (p *planner) orderMounts(listed []spec.Mount, relays []relayItem) {
	var mounts []*Mount
	for _, item := range listed {
		mounts = append(mounts, p.newMount(item))
	}
	for _, item := range relays {
		if p.hasItsPlace(item.Mount) {
			mount := p.newMount(item.Mount)
			mount.Relay = item.relay
			// A later mount that is made in the very moment of the bind still propagates, with its own flags.
			// systemd then finds the relay mounted, and runs only its services.
			mount.FlagsByService = true
			mounts = append(mounts, mount)
		}
	}
	p.mounts.planned = make(map[string]*Mount, len(mounts))
	p.mounts.bySource = map[string][]*Mount{}
	for _, mount := range mounts {
		p.mounts.planned[mount.Mountpoint] = mount
		p.mounts.bySource[mount.Source] = append(p.mounts.bySource[mount.Source], mount)
	}
	p.Mounts = p.order(mounts)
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
	// A unit in /etc has the last word over a line of fstab. A child may have the very unit that this mount gets.
	case rival != nil && !rival.FromFstab && !rival.IsRendered():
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
		Source: item.Source, Mountpoint: item.Mountpoint,
		MountEffect: MountEffect{
			Recursive: isTrue(item.Recursive), Owner: item.Owner, Labels: p.labels(item), IDMap: p.idMap(item),
		},
		MountTiming: MountTiming{Remote: isTrue(item.Remote)},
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
	// What a user owns in the source would be root's at the mountpoint, a setuid program included.
	if _, named := chosen[spec.NoSetuid]; !named && p.MapsRoot(mount) {
		chosen[spec.NoSetuid] = spec.Located[spec.Option]{Value: spec.NoSetuid}
	}
	for _, restriction := range spec.Restrictions() {
		if option, named := chosen[restriction]; named {
			mount.Flags = append(mount.Flags, option.Value)
		}
	}
	mount.Propagation = chosen[""].Value
	mount.PrivateForFlags = mount.Propagation == "" && slices.ContainsFunc(mount.Flags, spec.Option.Protects)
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

// MapsRoot reports whether a mount swaps root, or root's group, with another.
func (p *Plan) MapsRoot(mount *Mount) bool {
	if mount.IDMap.IsZero() {
		return false
	}
	return p.Machine.HasRootUIDOrGID(mount.IDMap.From.Value) || p.Machine.HasRootUIDOrGID(mount.IDMap.To.Value)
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
