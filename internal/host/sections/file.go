package sections

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// reloadPending exists from the first change of a file until systemd and udev have read the changes.
const reloadPending = host.StateDirectory + "/reload-pending"

// udevControl exists while udev runs.
const udevControl = "/run/udev/control"

// fileChange is an action after which a reload is due, even if this run is killed.
func fileChange(described host.Step, operations ...host.Operation) action {
	return vital(described, append([]host.Operation{host.Write{Path: reloadPending}}, operations...)...)
}

// refuseForeignFiles fails if someone else's file has the path of a generated one.
// It comes before any change, so that a refusal leaves the node as it was.
func refuseForeignFiles(node host.Observer, wanted host.Files, replaceable map[string]bool) error {
	var refusals []error
	for _, file := range wanted {
		if _, err := file.Installed(node); errors.Is(err, host.ErrForeign) && !replaceable[file.Path] {
			refusals = append(refusals,
				fmt.Errorf("%s is %w: move it away, or unmask the unit, and run apply again", file.Path, err))
		}
	}
	return errors.Join(refusals...)
}

// repairFiles removes and installs generated files, and then has systemd and udev read them.
func (a *applier) repairFiles() {
	a.nameLeftovers()
	wasCutShort := host.Exists(a.node, reloadPending)
	removed := a.removeDroppedFiles()
	changed := len(removed) > 0
	unblocked := a.blocked.unblockedFiles(a.wanted)
	for _, file := range unblocked {
		if a.installFile(file) {
			changed = true
		}
	}
	a.removeUnusedScripts(removed, unblocked)
	if changed || host.Exists(a.node, reloadPending) {
		a.reload(removed)
	}
	if wasCutShort {
		a.stopOrphans() // The killed run may have removed their files.
	}
}

// installFile writes a file and enables it, as far as needed. It reports whether either was needed.
func (a *applier) installFile(wanted host.File) (changed bool) {
	file := a.inspector.GeneratedFile(wanted)
	if file.ContentsDiffer() {
		a.saveFormerSettings(file.Found)
		isStillWanted := func(link string) bool { return slices.Contains(wanted.Links(), link) }
		staleLinks := slices.DeleteFunc(a.linksTo(file.Found), isStillWanted)
		write := host.Write{Path: wanted.Path, Contents: wanted.Contents}
		operations := append(removals(staleLinks), write)
		a.take(fileChange(step(host.Writes, wanted.Path, "write "+wanted.Path), operations...))
	}
	if len(file.MissingLinks) > 0 {
		enable := step(host.Enables, wanted.Unit, "enable "+string(wanted.Unit))
		a.take(fileChange(enable, a.linking(wanted, file.MissingLinks)...))
	}
	return file.ContentsDiffer() || len(file.MissingLinks) > 0
}

// linking returns the operations that make the links which enable a unit, as systemctl enable makes them.
func (a *applier) linking(unit host.File, links []string) (operations []host.Operation) {
	for _, link := range links {
		if directory := paths.Parent(link); !host.Exists(a.node, directory) {
			operations = append(operations,
				host.Put{Path: directory, Object: host.Object{Kind: paths.Directory, Mode: 0o755}})
		}
		operations = append(operations, host.Put{Path: link, Object: host.Object{Kind: paths.Link, Target: unit.Path}})
	}
	return operations
}

// linksTo returns the links on the node that enable an installed unit. A link that leads elsewhere is someone else's.
func (a *applier) linksTo(installed host.File) []string {
	return slices.DeleteFunc(installed.Links(), func(link string) bool {
		target, _ := a.node.Readlink(link)
		return path.Base(target) != string(installed.Unit)
	})
}

func removals(names []string) (operations []host.Operation) {
	for _, name := range names {
		operations = append(operations, host.Remove{Path: name})
	}
	return operations
}

// reload has systemd and udev read their files, and has systemd forget the units that were removed.
func (a *applier) reload(removed host.Files) {
	operations := []host.Operation{command("systemctl", "daemon-reload")}
	if host.Exists(a.node, udevControl) {
		operations = append(operations, command("udevadm", "control", "--reload"))
	}
	// Both commands fail for a unit that systemd has already forgotten.
	for _, file := range removed {
		if isSafeToStop(file) {
			operations = append(operations, ignoringFailure(systemctl("stop", file.Unit)))
		}
		if file.Unit != "" {
			operations = append(operations, ignoringFailure(systemctl("reset-failed", file.Unit)))
		}
	}
	operations = append(operations, host.Remove{Path: reloadPending})
	a.take(vital(step(host.Reloads, "systemd", "reload systemd and udev"), operations...))
}

// isSafeToStop reports whether a removed file is a helper unit that nothing depends on any more.
// The service behind the GPUs' target is not: stopping it would stop whatever requires the target.
func isSafeToStop(removed host.File) bool {
	if removed.Unit == emit.TagOf(removed.Path).GPUUnit() {
		return false
	}
	return removed.Unit.Type() == systemd.Service || removed.Unit.Type() == ".path"
}
