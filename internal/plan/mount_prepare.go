package plan

import (
	"cmp"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// Step creates a file or directory, or sets its ownership, or both.
type Step struct {
	Path   string
	Kind   ignition.Kind
	Create bool
	// Private says that a new directory is closed to others, as useradd makes a home.
	Private bool
	Owner   spec.Ownership
}

// A chain of mounts of mounts is followed this far.
const maxChain = 40

// view is what a path shows just before some mount is made.
type view struct {
	// backing is the path on the stock system or a foreign mount whose contents appear there.
	backing string
	foreign bool
	// mount is the plan's mount exactly there, if any, and holder the closest that holds the path.
	mount, holder *Mount
	// Where a read-only mount is in the way, the path can be written as writablePath before writableBefore is made.
	writablePath   string
	writableBefore *Mount
}

func (p *planner) look(place string, before *Mount) view {
	seen := view{writablePath: place, writableBefore: before}
	scope := place
	for range maxChain {
		holder := p.holderBefore(scope, before)
		foreign, underForeign := paths.Closest(p.mounts.foreign, scope)
		if seen.foreign = underForeign && (holder == nil || paths.Below(foreign.Where, holder.Mountpoint)); holder == nil || seen.foreign {
			break
		}
		if seen.holder = cmp.Or(seen.holder, holder); place == holder.Mountpoint {
			seen.mount = cmp.Or(seen.mount, holder)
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
	seen.backing = place
	return seen
}

// firstToCover returns the outermost mount inside a mount's source that holds place, or else the mount itself.
func (p *planner) firstToCover(place string, mount *Mount) *Mount {
	first := mount
	for inner := p.holderBefore(place, mount); inner != nil && paths.Below(inner.Mountpoint, mount.Source); inner = p.holderBefore(place, inner) {
		first = inner
	}
	return first
}

// holderBefore returns the closest of the plan's mounts that holds place and is made before another.
func (p *planner) holderBefore(place string, before *Mount) *Mount {
	for ancestor := range paths.Upward(place) {
		if mount := p.mounts.own[ancestor]; mount != nil && mount.rank < before.rank {
			return mount
		}
	}
	return nil
}

func (p *planner) access(seen view) distro.Access {
	if seen.foreign {
		return distro.Writable
	}
	return p.System.Access(seen.backing)
}

func (p *planner) kind(seen view) ignition.Kind {
	if seen.mount != nil {
		return seen.mount.Kind
	}
	return p.machine.KindAt(seen.backing)
}

// addStep has a step taken before a mount or, where a read-only mount is in the way, before that one.
func (p *planner) addStep(before *Mount, step Step, needsAccounts bool) {
	seen := p.look(step.Path, before)
	step.Path, before = seen.writablePath, seen.writableBefore
	if n := len(before.Steps); n == 0 || before.Steps[n-1] != step {
		before.Steps = append(before.Steps, step)
	}
	if needsAccounts {
		before.After, before.Wants = sortedSet(append(before.After, AccountsUnit)), sortedSet(append(before.Wants, AccountsUnit))
	}
}

// joinOwners refuses two mounts that give one source different owners.
func (p *planner) joinOwners() {
	first := map[string]*Mount{}
	for _, mount := range p.Mounts {
		if mount.Owner.IsZero() {
			continue
		}
		if earlier := first[mount.Source]; earlier != nil {
			owner := earlier.Owner
			mergeOwnership(merger{p.findings, mount.Source, earlier.At, mount.At}, &owner, mount.Owner)
		} else {
			first[mount.Source] = mount
		}
		p.mounts.owned[mount.Source] = p.mounts.owned[mount.Source] || mount.Owner.User.Value != ""
	}
}

func (p *planner) planSource(mount *Mount) {
	seen := p.look(mount.Source, mount)
	access, known := p.access(seen), p.kind(seen)
	p.settleKind(mount, known)
	writable := access == distro.Writable || access == distro.Volatile
	create := writable && mount.Kind == ignition.Directory
	if asked := mount.declared.CreateSource; asked != nil {
		if *asked && mount.Kind == ignition.File {
			p.findings.Add(finding.InvalidValue, mount.At.Near("create_source").Pos(), "create_source makes a directory, but this source is a file").
				Hint("write the file under storage.files")
		}
		create = create && *asked
	}
	mount.SourceMustExist = !create && (writable || known != ignition.Directory)
	p.checkSource(mount, seen, access)

	user, group := p.require(p.machine.Users, mount.Owner.User), p.require(p.machine.Groups, mount.Owner.Group)
	// systemd creates a missing source by itself, but only at the last moment and not through a read-only mount.
	if writable && (!mount.Owner.IsZero() || create && (mount.Relabel || seen.writableBefore != mount)) {
		p.addStep(mount, Step{Path: mount.Source, Kind: mount.Kind, Create: create, Owner: mount.Owner}, p.waitsForAccounts(user, group))
	}
}

func (p *planner) settleKind(mount *Mount, known ignition.Kind) {
	covered := p.kind(p.look(mount.Mountpoint, mount))
	mount.Kind = cmp.Or(mount.declared.Type, known, covered, ignition.Directory)
	switch {
	case known != "" && known != mount.Kind:
		p.findings.Add(finding.MountTypeMismatch, mount.At.Near("type").Pos(), "type is %s, but %s is a %s", mount.Kind, mount.Source, known).Hint("remove type")
	case covered != "" && covered != mount.Kind:
		p.findings.Add(finding.MountTypeMismatch, mount.At.Near("mountpoint").Pos(), "a %s cannot be mounted on %s, which is a %s", mount.Kind, mount.Mountpoint, covered).
			Hint("give the mountpoint as the full path that the %s should have", mount.Kind)
	case cmp.Or(mount.declared.Type, known, covered) == "" && looksLikeFile(mount.Source):
		p.findings.Add(finding.MountSourceType, mount.At.Near("source").Pos(), "source %q is named like a file, but is taken for a directory", mount.Source).
			Hint("add type: file, or type: directory if it is one")
	}
}

func looksLikeFile(source string) bool {
	return slices.Contains([]string{
		".cfg", ".cnf", ".conf", ".crt", ".db", ".env", ".img", ".ini", ".json", ".key", ".log", ".pem", ".pid",
		".sh", ".so", ".sock", ".socket", ".toml", ".txt", ".xml", ".yaml", ".yml",
	}, path.Ext(source))
}

func (p *planner) checkSource(mount *Mount, seen view, access distro.Access) {
	at := mount.At.Near("source").Pos()
	change := ""
	switch {
	case !mount.Owner.IsZero():
		change = "given an owner or mode"
	case mount.Relabel:
		change = "relabelled"
	case isTrue(mount.declared.CreateSource) && p.kind(seen) == "":
		change = "created"
	case mount.HasFlag(spec.ReadWrite) && access == distro.ReadOnly:
		change = "made writable"
	}
	switch {
	case access == distro.ReadOnly && p.machine.Presence(seen.backing) == machine.Impossible:
		p.findings.Add(finding.PathReadOnly, at, "source %q does not exist and cannot be created: %s", mount.Source, p.machine.ReadOnlyReason(seen.backing)).
			Hint("use %s, or list it under image.directories if your image has it", machine.WritableAlternative(seen.backing))
	case change != "" && (access == distro.ReadOnly || access == distro.Kernel):
		p.findings.Add(finding.InvalidValue, at, "source %q cannot be %s: it belongs to the system image or the kernel", mount.Source, change).
			Hint("drop that key or option; for a GPU node, use gpus")
	case seen.holder != nil && seen.holder.Propagation.Propagation() == spec.Unbindable:
		p.findings.Add(finding.MountSourceUnusable, at, "source %q lies on an unbindable mount", mount.Source).
			Also(seen.holder.At.Pos(), "that mount").Hint("bind %s instead", paths.Rebase(mount.Source, seen.holder.Mountpoint, seen.holder.Source))
	case access == distro.Volatile && mount.SourceMustExist && len(mount.After) == 0 && mount.Phase == ordering.Early:
		p.findings.Add(finding.MountSourceUnusable, at, "source %q is gone after each boot, and the mount does not wait for what creates it", mount.Source).
			Hint("name that unit under after").WarningIf(true)
	}
}

func (p *planner) planMountpoint(mount *Mount) {
	seen := p.look(mount.Mountpoint, mount)
	at := mount.At.Near("mountpoint").Pos()
	for _, place := range []string{mount.Source, mount.Mountpoint} {
		if p.kind(p.look(paths.Parent(place), mount)) == ignition.File {
			p.findings.Add(finding.MountTypeMismatch, mount.At.Pos(), "%s cannot exist: %s is a file", place, paths.Parent(place)).Hint("use a path in a directory")
		}
	}
	switch access := p.access(seen); {
	case mount.Source == mount.Mountpoint || p.kind(seen) != "":
	case access == distro.ReadOnly && seen.holder != nil && !p.machine.InImage(seen.backing):
		p.findings.Add(finding.PathReadOnly, at, "mountpoint %q cannot be created, so it must exist as %s: %s", mount.Mountpoint, seen.backing, p.machine.ReadOnlyReason(seen.backing)).
			Also(seen.holder.At.Pos(), "it lies in this mount").Hint("list %s under image.directories if your image has it", seen.backing).WarningIf(true)
	case access == distro.Kernel && !paths.Within(seen.backing, "/dev"):
		p.findings.Add(finding.PathReadOnly, at, "mountpoint %q cannot be created, so the kernel must provide %s", mount.Mountpoint, seen.backing).
			Hint("list %s under image.directories if it does", seen.backing).WarningIf(true)
	case access == distro.ReadOnly:
	// systemd creates a missing directory by itself, but before version 253 never a file.
	case mount.Kind == ignition.File || mount.Relabel || seen.writableBefore != mount:
		p.addStep(mount, Step{Path: mount.Mountpoint, Kind: mount.Kind, Create: true}, false)
	}
}
