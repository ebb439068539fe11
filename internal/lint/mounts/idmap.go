package mounts

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	idMapSource = finding.Code{
		Name: "idmap-source", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "The kernel maps no ids on NFS, CIFS, its own filesystems or the system's read-only image, nor " +
			"on a mount that is mapped already. The mount fails.",
		Fix: "Drop `idmap`, or map a directory of a local disk.",
	}
	idMapRoot = finding.Code{
		Name: "idmap-root", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
		Effect: "`idmap` swaps a user with root, so what that user creates on one side of the mount is root's on " +
			"the other. The user can leave a setuid program there, and run it as root.",
		Fix: "Map two users other than root, or make the mount `ro` and do not give it `suid`.",
	}
)

var idMapChecks = []check.Check{
	{
		Reports: []finding.Code{idMapSource},
		InPlan: func(p *check.Pass, planned *plan.Plan) {
			for _, mount := range planned.Mounts {
				if kind := unmappableFilesystem(mount); !mount.IDMap.IsZero() && kind != "" {
					p.Report(idMapSource, mount.IDMap.From.At.Pos(), "ids cannot be mapped on %s, which lies on %s",
						mount.Source, kind).
						Hint("drop idmap, or map a directory of a local disk")
				}
			}
		},
	},
	{
		Reports: []finding.Code{idMapRoot},
		InPlan:  mappingsOfRoot,
	},
}

// mappingsOfRoot reports a map between root and a user, if the user could leave a setuid program on either side. It
// treats from and to alike, because the map is a swap.
func mappingsOfRoot(p *check.Pass, planned *plan.Plan) {
	for _, mount := range planned.Mounts {
		if !planned.MapsRoot(mount) {
			continue
		}
		root := mount.IDMap.From
		user := mount.IDMap.To
		if !p.HasRootUIDOrGID(root.Value) {
			root = mount.IDMap.To
			user = mount.IDMap.From
		}
		disk := mount.SourceView.Filesystem
		sourceIgnoresSetuid := disk != nil && (disk.IsReadOnly() || disk.HasOption("nosuid", "noexec"))
		switch {
		case !mount.HasFlag(spec.ReadOnly) && !sourceIgnoresSetuid:
			p.Report(idMapRoot, root.At.Pos(),
				"%s could become root by writing a setuid program through this mount into %s",
				user.Value, mount.Source).
				Hint("add the option ro, or drop idmap and give the source to %s with user and group", user.Value)
		case !mount.HasFlag(spec.NoSetuid):
			p.Report(idMapRoot, root.At.Pos(), "with suid, a setuid program that %s leaves in %s runs as root from %s",
				user.Value, mount.Source, mount.Mountpoint).Hint("drop the option suid")
		}
	}
}

// unmappableFilesystem describes the filesystem of a source if the kernel maps no ids on it. Otherwise it returns "".
func unmappableFilesystem(mount *plan.Mount) string {
	switch view := mount.SourceView; {
	case view.Holder != nil && !view.Holder.IDMap.IsZero():
		return "a mount that is mapped already"
	case view.Access == distro.Kernel:
		return "a filesystem of the kernel's"
	case view.Access == distro.ReadOnly:
		return "the system's read-only image"
	case view.Filesystem != nil && slices.Contains([]string{"nfs", "nfs4", "cifs", "smb3"}, view.Filesystem.Type):
		return view.Filesystem.Type
	}
	return ""
}
