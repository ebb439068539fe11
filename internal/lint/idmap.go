package lint

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var idMapChecks = []check{
	{
		Code: finding.Code{
			Name: "idmap-source", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "The kernel maps no ids on NFS, CIFS, its own filesystems or the system's read-only image, nor " +
				"on a mount that is mapped already. The mount fails.",
			Fix: "Drop `idmap`, or map a directory of a local disk.",
		},
		inPlan: func(p *pass, planned *plan.Plan) {
			for _, mount := range planned.Mounts {
				if kind := unmappable(mount); !mount.IDMap.IsZero() && kind != "" {
					p.report(mount.IDMap.From.At.Pos(), "ids cannot be mapped on %s, which lies on %s", mount.Source,
						kind).
						Hint("drop idmap, or map a directory of a local disk")
				}
			}
		},
	},
	{
		Code: finding.Code{
			Name: "idmap-root", Severity: diag.Advice, Evidence: finding.Booted,
			Effect: "What the `to` user creates through the mount is root's in the source, a setuid program " +
				"included. Whoever can reach the source can run that as root.",
			Fix: "Map from another user than root, make the mount `ro`, or close the source's parent to others.",
		},
		inPlan: func(p *pass, planned *plan.Plan) {
			for _, mount := range planned.Mounts {
				if ids := mount.IDMap; !ids.IsZero() && machine.IsRoot(ids.From.Value) &&
					!mount.HasFlag(spec.ReadOnly) {
					p.report(ids.From.At.Pos(), "%s can make setuid programs of root's in %s", ids.To.Value,
						mount.Source).
						Hint("map from another user, add the option ro, or close the directory above the source")
				}
			}
		},
	},
}

func unmappable(mount *plan.Mount) string {
	switch seen := mount.SourceView; {
	case seen.Holder != nil && !seen.Holder.IDMap.IsZero():
		return "a mount that is mapped already"
	case seen.Access == distro.Kernel:
		return "a filesystem of the kernel's"
	case seen.Access == distro.ReadOnly:
		return "the system's read-only image"
	case seen.Filesystem != nil && slices.Contains([]string{"nfs", "nfs4", "cifs", "smb3"}, seen.Filesystem.Type):
		return seen.Filesystem.Type
	}
	return ""
}
