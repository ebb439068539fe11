package plan

import (
	"cmp"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// Step creates a file or directory, or sets its ownership, or both.
type Step struct {
	Path   string
	Kind   paths.Kind
	Create bool
	// Private says that a new directory is closed to others, as useradd makes a home.
	Private bool
	Owner   spec.Ownership
}

// addStep has a step taken before a mount or, where a read-only mount is in the way, before that one.
func (p *planner) addStep(before *Mount, step Step, needsAccounts bool) {
	seen := p.look(step.Path, before)
	step.Path, before = seen.writablePath, seen.writableBefore
	if n := len(before.Steps); n == 0 || before.Steps[n-1] != step {
		before.Steps = append(before.Steps, step)
	}
	if needsAccounts {
		before.After = sortedSet(append(before.After, AccountsUnit))
		before.Wants = sortedSet(append(before.Wants, AccountsUnit))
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
			joined := earlier.Declared
			joined.JoinOwner(mount.Declared, p.findings)
		} else {
			first[mount.Source] = mount
		}
		p.mounts.owned[mount.Source] = p.mounts.owned[mount.Source] || mount.Owner.User.Value != ""
	}
}

// planSource settles whether the source is a file or a directory, and who creates it and gives it its owner.
func (p *planner) planSource(mount *Mount) {
	mount.SourceView, mount.MountpointView = p.look(mount.Source, mount), p.look(mount.Mountpoint, mount)
	seen, asked := mount.SourceView, mount.Declared.CreateSource
	mount.Kind = cmp.Or(mount.Declared.Type, seen.Kind, mount.MountpointView.Kind, paths.Directory)
	if isTrue(asked) && mount.Kind == paths.File {
		p.findings.Add(finding.InvalidValue, mount.At.Near("create_source").Pos(),
			"create_source makes a directory, but this source is a file").Hint("write the file under storage.files")
	}
	writable := seen.Access == distro.Writable || seen.Access == distro.Volatile
	create := writable && mount.Kind == paths.Directory && (asked == nil || *asked)
	mount.SourceMustExist = !create && (writable || seen.Kind != paths.Directory)
	mount.WaitsForNothing = len(mount.After) == 0 && mount.Phase == ordering.Early

	user, group := p.require(p.Machine.Users, mount.Owner.User), p.require(p.Machine.Groups, mount.Owner.Group)
	// systemd creates a missing source by itself, but only at the last moment and not through a read-only mount.
	if writable && (!mount.Owner.IsZero() || create && (mount.Relabel || seen.writableBefore != mount)) {
		step := Step{Path: mount.Source, Kind: mount.Kind, Create: create, Owner: mount.Owner}
		p.addStep(mount, step, p.waitsForAccounts(user, group))
	}
}

// planMountpoint creates the mountpoint where systemd would not: it makes a missing directory
// by itself, but before version 253 never a file, and nothing through a read-only mount.
func (p *planner) planMountpoint(mount *Mount) {
	for _, place := range []string{mount.Source, mount.Mountpoint} {
		if p.look(paths.Parent(place), mount).Kind == paths.File {
			mount.BelowFiles = append(mount.BelowFiles, place)
		}
	}
	seen := mount.MountpointView
	if mount.NeedsMountpoint() && seen.IsCreatable() &&
		(mount.Kind == paths.File || mount.Relabel || seen.writableBefore != mount) {
		p.addStep(mount, Step{Path: mount.Mountpoint, Kind: mount.Kind, Create: true}, false)
	}
}

// NeedsMountpoint reports whether the mountpoint may be missing.
func (m *Mount) NeedsMountpoint() bool {
	return m.Source != m.Mountpoint && m.MountpointView.Kind == ""
}

// IsCreatable reports whether something can be made at the path. Of the kernel's filesystems, only /dev takes files.
func (v View) IsCreatable() bool {
	return v.Access != distro.ReadOnly && (v.Access != distro.Kernel || paths.Within(v.Backing, "/dev"))
}
