package host

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// reloadPending exists from the first change of a file until systemd and udev have read the changes.
const reloadPending = StateDirectory + "/reload-pending"

// refuseForeignFiles comes before any change, so that a refusal leaves the node as it was.
func refuseForeignFiles(node Observer, wanted []file) error {
	var refusals error
	for _, want := range wanted {
		if _, err := want.installed(node); errors.Is(err, errForeign) {
			refusal := fmt.Errorf("%s is %w: move it away, or unmask the unit, and run apply again", want.path, err)
			refusals = errors.Join(refusals, refusal)
		}
	}
	return refusals
}

// change is an action after which a reload is due, even if this run is killed.
func change(text string, operations ...Operation) action {
	return action{
		Step: Step{Text: text}, operations: append([]Operation{Write{Path: reloadPending}}, operations...), vital: true,
	}
}

func installFile(node Observer, want file) (actions []action) {
	if have, _ := want.installed(node); have.contents != want.contents {
		stale := slices.DeleteFunc(have.ownLinks(node), func(link string) bool {
			return slices.Contains(want.links(), link)
		})
		actions = append(actions,
			change("write "+want.path, append(removals(stale), Write{want.path, want.contents})...))
	}
	if len(want.missingLinks(node)) > 0 {
		enable := run("systemctl", "enable", "--no-reload", "--", string(want.unit))
		actions = append(actions, change("enable "+string(want.unit), enable))
	}
	return actions
}

func removals(names []string) (operations []Operation) {
	for _, name := range names {
		operations = append(operations, Remove{name})
	}
	return operations
}

func reload(node Observer, removed []file) action {
	operations := []Operation{run("systemctl", "daemon-reload")}
	if exists(node, "/run/udev/control") {
		operations = append(operations, run("udevadm", "control", "--reload"))
	}
	for _, gone := range removed {
		// Nothing depends on it any more. These fail if systemd has already forgotten it.
		// The service for the GPUs' target would take along whatever requires that.
		isForTarget := gone.unit == emit.TagOf(gone.path).GPUUnit()
		if kind := gone.unit.Type(); kind == systemd.Service && !isForTarget || kind == ".path" {
			operations = append(operations, Run{Command: systemctl("stop", gone.unit).Command, MayFail: true})
		}
		if gone.unit != "" {
			operations = append(operations, Run{Command: systemctl("reset-failed", gone.unit).Command, MayFail: true})
		}
	}
	reloading := attempt("reload systemd and udev", append(operations, Remove{reloadPending})...)
	reloading.vital = true
	return reloading
}

func removeFile(node Observer, have file, wanted Wanted) (actions []action, err error) {
	if have.unit.Type() == systemd.Mount {
		actions, err = pruneMount(node, have)
	}
	actions = append(actions, change("remove "+have.path,
		removals(slices.Concat(have.ownLinks(node), cdiFilesOf(node, have), []string{have.path}))...))
	if emit.IsLingerFile(have.path) {
		actions = append(actions, note("%s keeps its subordinate ids, but logind may now stop its units",
			path.Base(have.path)))
	}
	if emit.SetsDevicePermissions(have.path) && !wanted.renames(have.path) {
		actions = append(actions, note("the GPU nodes keep their permissions until the next reboot"))
	}
	return actions, err
}
