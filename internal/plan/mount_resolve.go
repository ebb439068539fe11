package plan

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// mountTable holds every mount by its mountpoint.
type mountTable struct {
	own map[string]*Mount
	// foreign are the mount units that the config writes itself.
	foreign map[string]*machine.Mount
	// owned are the sources whose owner a mount sets.
	owned map[string]bool
}

func (p *planner) planMounts(declared []spec.Mount) {
	p.mounts = mountTable{own: make(map[string]*Mount, len(declared)), foreign: map[string]*machine.Mount{}, owned: map[string]bool{}}
	for _, mount := range p.machine.Mounts() {
		p.mounts.foreign[mount.Where] = mount
	}
	var mounts []*Mount
	for _, item := range joinBy(p.resolve(declared), func(m spec.Mount) string { return m.Mountpoint }, p.mergeMounts) {
		if p.checkMountpoint(item) {
			mount := p.newMount(item)
			p.mounts.own[mount.Mountpoint], mounts = mount, append(mounts, mount)
		}
	}
	p.Mounts = p.order(mounts)
	p.joinOwners()
	for _, mount := range p.Mounts {
		p.planSource(mount)
		p.planMountpoint(mount)
		p.checkEmergency(mount)
	}
	p.checkRequiredMounts()
}

// resolve follows symlinks: first the target's and the config's, then the config's as the mounts show them.
func (p *planner) resolve(declared []spec.Mount) []spec.Mount {
	resolved := slices.Clone(declared)
	sources := make(map[string]string, len(declared))
	for i := range resolved {
		m := &resolved[i]
		m.Source, m.Mountpoint = p.machine.Resolve(m.Source), p.machine.Resolve(m.Mountpoint)
		sources[m.Mountpoint] = m.Source
	}
	if !slices.ContainsFunc(p.machine.Entries, func(e machine.Entry) bool { return e.Kind == ignition.Link }) {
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
			m.Source = p.machine.ResolveThrough(m.Source, backing)
		}
		m.Mountpoint = p.machine.ResolveThrough(m.Mountpoint, backing)
	}
	return resolved
}

func (p *planner) mergeMounts(into *spec.Mount, more spec.Mount) {
	if into.Source != more.Source {
		p.reportDuplicate(more, into.At.Near("mountpoint").Pos(), "the mount of "+into.Source)
		return
	}
	m := merger{p.findings, "the mount on " + more.Mountpoint, into.At, more.At}
	mergeValue(m, "type", &into.Type, more.Type)
	mergeOptional(m, "recursive", &into.Recursive, more.Recursive)
	mergeOptional(m, "create_source", &into.CreateSource, more.CreateSource)
	mergeOptional(m, "remote", &into.Remote, more.Remote)
	mergeOptional(m, "relabel", &into.Relabel, more.Relabel)
	mergeOwnership(m, &into.Owner, more.Owner)
	into.Options = append(slices.Clip(into.Options), more.Options...)
	into.RequiredBy = append(slices.Clip(into.RequiredBy), more.RequiredBy...)
	into.After = append(slices.Clip(into.After), more.After...)
}

func (p *planner) reportDuplicate(mount spec.Mount, other diag.Position, description string) {
	p.findings.Add(finding.MountDuplicate, mount.At.Near("mountpoint").Pos(), "two mounts lead to one place, %s", mount.Mountpoint).
		Also(other, "%s is there too", description).Hint("remove one of the two, or give it another mountpoint")
}

// checkMountpoint makes the checks without which no unit can be written. The
// others are made on the finished config, for hand-written units too.
func (p *planner) checkMountpoint(mount spec.Mount) bool {
	at, place := mount.At.Near("mountpoint").Pos(), mount.Mountpoint
	name := systemd.PathUnit(place, systemd.Mount)
	_, sourceErr := systemd.MountPath(mount.Source)
	_, mountpointErr := systemd.MountPath(place)
	switch foreign := p.mounts.foreign[place]; {
	case sourceErr != nil:
		p.findings.Add(finding.InvalidValue, mount.At.Near("source").Pos(), "%q cannot be mounted by systemd: %v", mount.Source, sourceErr).Hint("choose another name")
	case mountpointErr != nil:
		p.findings.Add(finding.InvalidValue, at, "%q cannot be mounted on by systemd: %v", place, mountpointErr).Hint("choose another name")
	case p.machine.Loops(mount.Source) || p.machine.Loops(place):
		p.findings.Add(finding.InvalidValue, mount.At.Pos(), "a path of this mount leads into a loop of symlinks").Hint("correct the target of the link")
	case slices.Contains([]string{"/", "/etc", "/usr", "/var", "/sysroot"}, place):
		p.findings.Add(finding.MountReserved, at, "a bind mount on %s would hide the running system", place).Hint("mount on a directory below it")
	case distro.IsReservedMountpoint(place):
		ReportReserved(p.findings, at, place)
	case len(name) > systemd.MaxNameLength:
		p.findings.Add(finding.UnitNameTooLong, at, "the unit for this mountpoint needs a name of %d bytes, and %d is the most", len(name), systemd.MaxNameLength).
			Hint("use a shorter mountpoint; a dash, a space or another escaped byte takes four")
	case foreign != nil:
		p.reportDuplicate(mount, foreign.At.Near("path", "name").Pos(), "the config's own mount")
	default:
		return true
	}
	return false
}

// ReportReserved refuses a mountpoint that systemd keeps for itself.
func ReportReserved(findings *finding.List, at diag.Position, mountpoint string) {
	findings.Add(finding.MountReserved, at, "systemd refuses a mount unit on %s, which it manages itself", mountpoint).Hint("mount on another directory")
}

func (p *planner) newMount(item spec.Mount) *Mount {
	mount := &Mount{
		At: item.At, Unit: systemd.PathUnit(item.Mountpoint, systemd.Mount), Source: item.Source, Mountpoint: item.Mountpoint,
		Recursive: isTrue(item.Recursive), Relabel: isTrue(item.Relabel), Remote: isTrue(item.Remote), Owner: item.Owner, declared: item,
	}
	// A propagation's restriction is "", so the map holds at most one of those too.
	chosen := map[spec.Option]spec.Located[spec.Option]{}
	for _, option := range item.Options {
		if first, taken := chosen[option.Value.Restriction()]; !taken {
			chosen[option.Value.Restriction()] = option
		} else if first.Value != option.Value {
			p.findings.Add(finding.InvalidValue, option.At.Pos(), "options %s and %s contradict each other", first.Value, option.Value).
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
	for _, unit := range item.RequiredBy {
		mount.RequiredBy = append(mount.RequiredBy, unit.Value)
	}
	mount.RequiredBy = sortedSet(mount.RequiredBy)
	return mount
}

func sortedSet(units []systemd.UnitName) []systemd.UnitName {
	slices.Sort(units)
	return slices.Compact(units)
}

// checkEmergency warns where the boot itself would require a mount.
func (p *planner) checkEmergency(mount *Mount) {
	for _, unit := range mount.declared.RequiredBy {
		if slices.Contains([]systemd.UnitName{systemd.LocalFS, systemd.Sysinit, systemd.Basic}, unit.Value) {
			p.findings.Add(finding.MountEmergency, unit.At.Pos(), "if this mount fails, so does %s, and the node does not finish booting", unit.Value).
				Hint("name the services that need the mount; it is up before them anyway")
		}
	}
	if mount.Mountpoint == "/var/tmp" {
		p.findings.Add(finding.MountEmergency, mount.At.Near("mountpoint").Pos(), "%s requires /var/tmp, so if this mount fails no service starts", systemd.Basic).
			Hint("mount on a directory below it")
	}
}

func (p *planner) checkRequiredMounts() {
	for _, foreign := range p.machine.Mounts() {
		required := foreign.IsEnabled() && strings.Contains(foreign.Last("Install", "RequiredBy").Value, string(systemd.LocalFS))
		if mount, below := paths.Closest(p.mounts.own, foreign.Where); below && required {
			p.findings.Add(finding.MountEmergency, mount.At.Pos(), "if this mount fails, so does the required mount on %s, and the node enters emergency mode", foreign.Where).
				Also(foreign.At.Pos(), "the required mount").Hint("mount that filesystem below the source, %s, and set recursive: true", mount.Source)
		}
	}
}
