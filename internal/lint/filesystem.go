package lint

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var filesystemChecks = []check{
	{
		Code: finding.Code{
			Name: "filesystem-not-mounted", Severity: diag.Warning, Evidence: finding.Upstream,
			Effect: "Ignition mounts the filesystem only while it writes files. Nothing mounts it on the running " +
				"node, so those files are missing, and a bind mount from there shows the disk below. It is advice " +
				"where Ignition writes nothing there.",
			Fix: "Set `with_mount_unit: true`.",
		},
		inPlan: sourcesNotMounted,
		onNode: filesystemsNotMounted,
	},
}

// unmountedFilesystems are those that only Ignition mounts, by their place.
var unmountedFilesystems = share(func(p *pass) map[string]ignition.Filesystem {
	unmounted := map[string]ignition.Filesystem{}
	for _, filesystem := range p.Config.Filesystems {
		place := p.Resolve(filesystem.Path)
		// The system mounts its own /var, which is not this filesystem.
		bySystem := place == "/" || place != "/var" && slices.Contains(p.System.Mounts, place)
		if p.MountAt(place) == nil && !p.ignitionCannotMount(place) &&
			!bySystem && !p.Config.Partial && !p.Mentions(filesystem.Path) {
			unmounted[place] = filesystem
		}
	}
	return unmounted
})

func sourcesNotMounted(p *pass, planned *plan.Plan) {
	for _, mount := range planned.Mounts {
		filesystem, found := paths.Closest(unmountedFilesystems.of(p), mount.SourceView.Backing)
		holder := mount.SourceView.Filesystem
		if found && (holder == nil || paths.Below(p.Resolve(filesystem.Path), holder.Where)) {
			p.report(sourcePos(mount), "source %q is not on the filesystem for %s, which only Ignition mounts",
				mount.Source, filesystem.Path).
				Also(filesystem.At.Near("path").Pos(), "that filesystem").Hint("give it with_mount_unit: true")
		}
	}
}

func filesystemsNotMounted(p *pass) {
	for place, filesystem := range unmountedFilesystems.of(p) {
		at := filesystem.At.Near("path").Pos()
		_, viaLink := paths.Closest(p.System.Links, filesystem.Path)
		switch {
		case slices.ContainsFunc(p.Entries, func(entry machine.Entry) bool { return paths.Below(entry.Place, place) }):
			p.report(at, "Ignition writes files into this filesystem, but nothing mounts it on %s afterwards", place).
				Hint("add with_mount_unit: true")
		case !viaLink && !slices.ContainsFunc(p.Mounts(), func(mount *machine.Mount) bool {
			return paths.Within(mount.Source, place)
		}):
			// The homes, and with them the SSH keys, are written there too.
			holdsHomes := paths.Within(p.Resolve("/home"), place) && len(p.Config.Users) > 0
			p.report(at, "only Ignition mounts this filesystem: nothing mounts it on %s afterwards", place).
				Hint("add with_mount_unit: true").AdviceIf(!holdsHomes)
		}
	}
}
