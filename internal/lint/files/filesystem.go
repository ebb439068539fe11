package files

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var filesystemNotMounted = finding.Code{
	Name: "filesystem-not-mounted", Severity: diag.Error, Assumed: true, Evidence: finding.Upstream,
	Effect: "Ignition mounts the filesystem only while it writes files. Nothing mounts it on the running " +
		"node, so those files and homes are missing, and a bind mount from there shows the disk below. It is " +
		"a warning where only Butane's sections use the filesystem, and advice where nothing does.",
	Fix: "Set `with_mount_unit: true`.",
}

var filesystemChecks = []check.Check{
	{
		Reports:  []finding.Code{filesystemNotMounted},
		Requires: []check.Requirement{unmountedFilesystems},
		InPlan: func(p *check.Pass, planned *plan.Plan) {
			sourcesNotMounted(p, planned)
			homesNotMounted(p, planned)
		},
		OnNode: filesystemsNotMounted,
	},
}

// unmountedFilesystems holds the filesystems that only Ignition mounts, by their resolved path.
var unmountedFilesystems = &check.Analysis[map[string]ignition.Filesystem]{
	Compute: func(p *check.Pass) map[string]ignition.Filesystem {
		unmounted := map[string]ignition.Filesystem{}
		for _, filesystem := range p.Config.Filesystems {
			place := p.Resolve(filesystem.Path)
			// The system mounts its own /var, which is not this filesystem.
			isMountedBySystem := place == "/" || (place != "/var" && slices.Contains(p.System.Mounts, place))
			mayBeMounted := isMountedBySystem || p.MountAt(place) != nil || p.Config.Partial ||
				p.Mentions(filesystem.Path)
			if !mayBeMounted && !ignitionCannotMount(p, place) {
				unmounted[place] = filesystem
			}
		}
		return unmounted
	},
}

// unmountedHolder returns the filesystem that only Ignition mounts, if one is meant to hold a resolved path.
func unmountedHolder(p *check.Pass, place string) (ignition.Filesystem, bool) {
	filesystem, found := paths.Closest(unmountedFilesystems.Of(p), place)
	holder := p.MountHolding(place)
	return filesystem, found && (holder == nil || paths.Below(p.Resolve(filesystem.Path), holder.Where))
}

func sourcesNotMounted(p *check.Pass, planned *plan.Plan) {
	for _, mount := range planned.Mounts {
		if filesystem, found := unmountedHolder(p, mount.SourceView.Backing); found {
			p.Report(filesystemNotMounted, check.SourcePos(mount),
				"source %q is not on the filesystem for %s, which only Ignition mounts", mount.Source, filesystem.Path).
				Also(filesystem.At.Near("path").Pos(), "that filesystem").Hint("give it with_mount_unit: true")
		}
	}
}

func homesNotMounted(p *check.Pass, planned *plan.Plan) {
	for _, user := range planned.Accounts.Users {
		if user.HomeStep == nil {
			continue
		}
		if filesystem, found := unmountedHolder(p, user.HomeStep.Path); found {
			p.Report(filesystemNotMounted, user.At.Near("home_dir").Pos(),
				"the home of %s will be missing: it is made on the filesystem for %s, which only Ignition mounts",
				user.Name, filesystem.Path).
				Also(filesystem.At.Near("path").Pos(), "that filesystem").Hint("give it with_mount_unit: true")
		}
	}
}

// filesystemsNotMounted warns of such a filesystem if files or homes are written into it, and otherwise advises. An
// empty one that is the source of a mount, or whose path has a symlink, has a finding from another check.
func filesystemsNotMounted(p *check.Pass) {
	for place, filesystem := range unmountedFilesystems.Of(p) {
		at := filesystem.At.Near("path").Pos()
		_, viaLink := paths.Closest(p.System.Links, filesystem.Path)
		isWrittenThere := func(entry machine.Entry) bool { return paths.Below(entry.Place, place) }
		hasSourceThere := func(mount *machine.Mount) bool { return paths.Within(mount.Source, place) }
		switch {
		case slices.ContainsFunc(p.Entries, isWrittenThere):
			p.Report(filesystemNotMounted, at,
				"Ignition writes files into this filesystem, but nothing mounts it on %s afterwards", place).
				Hint("add with_mount_unit: true").WarningIf(true)
		case !viaLink && !slices.ContainsFunc(p.Mounts(), hasSourceThere):
			// The homes, and with them the SSH keys, are written there too.
			holdsHomes := slices.ContainsFunc(p.Config.Users, func(user ignition.User) bool {
				return !user.Generated && !user.NoCreateHome && paths.Within(p.HomeOf(&user), place)
			})
			p.Report(filesystemNotMounted, at,
				"only Ignition mounts this filesystem: nothing mounts it on %s afterwards", place).
				Hint("add with_mount_unit: true").WarningIf(true).AdviceIf(!holdsHomes)
		}
	}
}
