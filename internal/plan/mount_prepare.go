package plan

import (
	"cmp"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/tmpfiles"
)

// Step creates a file or directory, or sets its ownership, or both.
type Step struct {
	Path   string
	Kind   paths.Kind
	Create bool
	// Private says that a new directory is closed to others, as useradd makes a home.
	Private bool
	Owner   spec.Ownership
	// MayFail is for a step that is taken for another mount, which is the only one to suffer if it fails.
	MayFail bool
	// Exposed says that a user can place a link on the way to Path.
	Exposed bool
}

// addStep has a step taken before a mount or, where a read-only mount is in the way, before that one.
func (p *planner) addStep(mount *Mount, step Step, needsAccounts bool) {
	seen := p.resolveThroughMounts(step.Path, mount)
	step.Path = seen.writablePath
	before := seen.writableBefore
	// An owner stays with its own mount where it can, to be restored at a restart, and to fail alone.
	if direct := p.resolveThroughMounts(step.Path, mount); !step.Owner.IsZero() && direct.Holder == nil &&
		direct.Backing == seen.Backing {
		before = mount
	}
	step.MayFail = before != mount && (!step.Create || seen.Filesystem != nil)
	if n := len(before.Steps); n == 0 || before.Steps[n-1] != step {
		before.Steps = append(before.Steps, step)
	}
	if needsAccounts {
		before.waitForAccounts()
	}
}

func (m *Mount) waitForAccounts() {
	m.After, m.Wants = sortedSet(append(m.After, AccountsUnit)), sortedSet(append(m.Wants, AccountsUnit))
}

// joinOwners refuses two mounts that give one source different owners.
func (p *planner) joinOwners() {
	// For each source, the first mounts to name a user, a group and a mode.
	setters := map[string][3]*Mount{}
	for _, mount := range p.Mounts {
		first, compared := setters[mount.Source], map[*Mount]bool{}
		for i, named := range []bool{mount.Owner.User.Value != "", mount.Owner.Group.Value != "",
			mount.Owner.Mode != nil} {
			if earlier := first[i]; named && earlier == nil {
				first[i] = mount
			} else if named && !compared[earlier] {
				joined := earlier.Declared
				joined.JoinOwner(mount.Declared, p.findings)
				compared[earlier] = true
			}
		}
		setters[mount.Source] = first
		p.mounts.owned[mount.Source] = first[0] != nil
	}
}

// IsResetBy reports whether an entry for the source names another owner or mode than the mount does.
func (m *Mount) IsResetBy(entry tmpfiles.Entry) bool {
	differs := func(named, reset string) bool { return named != "" && reset != "" && named != reset }
	return differs(m.Owner.User.Value, entry.User) || differs(m.Owner.Group.Value, entry.Group) ||
		m.Owner.Mode != nil && entry.Mode != nil && int(*m.Owner.Mode) != int(*entry.Mode)
}

// tmpfilesResets reports whether systemd-tmpfiles gives the source another owner or mode than the mount names.
func (p *planner) tmpfilesResets(mount *Mount) bool {
	if mount.Owner.IsZero() {
		return false
	}
	resets := func(place string) bool { return slices.ContainsFunc(p.Machine.TmpfilesAt(place), mount.IsResetBy) }
	known, asked := p.mounts.resetThrough[mount.Source]
	if !asked {
		for _, view := range p.mounts.bySource[mount.Source] {
			if !view.HasFlag(spec.ReadOnly) && len(p.Machine.TmpfilesAt(view.Mountpoint)) > 0 {
				known = append(known, view.Mountpoint)
			}
		}
		p.mounts.resetThrough[mount.Source] = known
	}
	return !mount.HidesSource() && resets(mount.Source) || slices.ContainsFunc(known, resets)
}

// planKind settles whether the source is a file or a directory.
func (p *planner) planKind(mount *Mount) {
	mount.SourceView = p.resolveThroughMounts(mount.Source, mount)
	mount.MountpointView = p.resolveThroughMounts(mount.Mountpoint, mount)
	// The config may have made a well-known file, such as /etc/localtime, a link to one that we do not know.
	if mount.SourceView.Kind == "" && slices.Contains(p.System.Files, mount.Declared.TypedSource) {
		mount.SourceView.Kind = paths.File
	}
	mount.Kind = cmp.Or(mount.Declared.Type, mount.SourceView.Kind, mount.MountpointView.Kind, paths.Directory)
}

// planSource settles who creates the source and gives it its owner.
func (p *planner) planSource(mount *Mount) {
	seen, asked := mount.SourceView, mount.Declared.CreateSource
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
	leftToSystemd := !mount.Relabels() && seen.writableBefore == mount &&
		(seen.Kind != "" || p.initCreates(mount.Source, seen))
	if writable && (!mount.Owner.IsZero() || create && !leftToSystemd) {
		step := Step{Path: mount.Source, Kind: mount.Kind, Create: create, Owner: mount.Owner}
		p.addStep(mount, step, p.waitsForAccounts(user, group))
	}
	if writable && mount.Phase == ordering.Early && p.tmpfilesResets(mount) {
		mount.OwnerAgain = &Step{Path: seen.writablePath, Kind: mount.Kind, Owner: mount.Owner}
		if !mount.HasFlag(spec.ReadOnly) && mount.IDMap.IsZero() {
			mount.OwnerAgain.Path = mount.Mountpoint
		}
	}
	if mount.Labels == LabelsForContainers && mount.Phase == ordering.Early && !mount.Optional {
		mount.LabelAgain = slices.DeleteFunc([]string{mount.Source, mount.Mountpoint}, func(place string) bool {
			return len(p.Machine.TmpfilesAt(place)) == 0
		})
	}
	if p.waitsForAccounts(p.Machine.Users.Find(mount.IDMap.From.Value), p.Machine.Users.Find(mount.IDMap.To.Value)) {
		mount.waitForAccounts()
	}
}

// initCreates reports whether SELinux lets systemd make a directory, which gets its label from either of its paths.
func (p *planner) initCreates(place string, seen View) bool {
	return p.System.InitCanCreate(place) && p.System.InitCanCreate(seen.Backing)
}

// planMountpoint creates the mountpoint where systemd would not: it makes a missing directory
// by itself, but before version 253 never a file, nothing through a read-only mount, and under SELinux not everywhere.
func (p *planner) planMountpoint(mount *Mount) {
	for _, place := range []string{mount.Source, mount.Mountpoint} {
		if p.resolveThroughMounts(paths.Parent(place), mount).Kind == paths.File {
			mount.BelowFiles = append(mount.BelowFiles, place)
		}
	}
	seen := mount.MountpointView
	if mount.NeedsMountpoint() && seen.IsCreatable() &&
		(mount.Kind == paths.File || mount.Relabels() || seen.writableBefore != mount ||
			!p.initCreates(mount.Mountpoint, seen)) {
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
