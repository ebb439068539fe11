package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// reloadPending exists from the first change of a file until systemd and udev have read the changes.
const reloadPending = stateDirectory + "/reload-pending"

// refuseForeignFiles comes before any change, so that a refusal leaves the node as it was.
func (a *applier) refuseForeignFiles() error {
	var refusals error
	for _, want := range generatedFiles(a.Generated) {
		if _, err := want.installed(); errors.Is(err, errForeign) {
			refusals = errors.Join(refusals, fmt.Errorf("%s is %w: move it away, or unmask the unit, and run apply again", want.path, err))
		}
	}
	return refusals
}

func (a *applier) files() error {
	wanted := generatedFiles(a.Generated)
	removed, err := a.removeObsolete(wanted)
	if err != nil {
		return err
	}
	changed := len(removed) > 0
	for _, want := range wanted {
		wrote, err := a.install(want)
		if err != nil {
			return err
		}
		changed = changed || wrote
	}
	if _, err := os.Stat(reloadPending); err != nil && !changed {
		return nil
	}
	return a.do("reload systemd and udev", func() error { return a.reload(removed) })
}

// change is do for a step after which a reload is due.
func (a *applier) change(description string, step func() error) error {
	return a.do(description, func() error {
		if err := os.WriteFile(reloadPending, nil, 0o600); err != nil {
			return err
		}
		return step()
	})
}

func (a *applier) install(want file) (changed bool, err error) {
	if have, _ := want.installed(); have.contents != want.contents {
		changed = true
		err = a.change("write "+want.path, func() error {
			stale := slices.DeleteFunc(have.links(), func(link string) bool { return slices.Contains(want.links(), link) })
			if err := errors.Join(removeAll(stale), os.MkdirAll(filepath.Dir(want.path), 0o755)); err != nil {
				return err
			}
			// Made in its own directory, the file gets that directory's SELinux label.
			return renameio.WriteFile(want.path, []byte(want.contents), 0o644, renameio.WithTempDir(filepath.Dir(want.path)), renameio.IgnoreUmask())
		})
	}
	if err != nil || len(want.missingLinks()) == 0 {
		return changed, err
	}
	return true, a.change("enable "+string(want.unit), a.run(emit.Command{"systemctl", "enable", "--no-reload", "--", string(want.unit)}))
}

func removeAll(names []string) error {
	for _, name := range names {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (a *applier) reload(removed []file) error {
	commands := []emit.Command{{"systemctl", "daemon-reload"}}
	if udevIsRunning() {
		commands = append(commands, emit.Command{"udevadm", "control", "--reload"})
	}
	if err := a.run(commands...)(); err != nil {
		return err
	}
	for _, gone := range removed {
		// Nothing depends on it any more. These fail if systemd has already forgotten it.
		if gone.unit.Type() == systemd.Service {
			_ = a.run(emit.Command{"systemctl", "stop", "--", string(gone.unit)})()
		}
		if gone.unit != "" {
			_ = a.run(emit.Command{"systemctl", "reset-failed", "--", string(gone.unit)})()
		}
	}
	return removeAll([]string{reloadPending})
}

// obsoleteFiles returns the generated files on the node that are not wanted, deeper mounts first.
func obsoleteFiles(wanted []file) []file {
	isWanted := map[string]bool{}
	for _, want := range wanted {
		isWanted[want.path] = true
		isWanted[emit.NVIDIAIDsFile] = isWanted[emit.NVIDIAIDsFile] || want.unit == emit.NVIDIAUnit
	}
	var obsolete []file
	for _, pattern := range []string{systemd.UnitDirectory + "/*.mount", systemd.UnitDirectory + "/fcos-prep-*", emit.ScriptDirectory + "/*.sh", emit.RulesFile, emit.NVIDIAFile, emit.NVIDIAIDsFile} {
		names, _ := filepath.Glob(pattern)
		slices.SortStableFunc(names, func(a, b string) int { return len(b) - len(a) })
		for _, name := range names {
			candidate := file{path: name}
			if paths.Parent(name) == systemd.UnitDirectory {
				candidate.unit = systemd.UnitName(filepath.Base(name))
			}
			if have, err := candidate.installed(); err == nil && !isWanted[name] {
				obsolete = append(obsolete, have)
			}
		}
	}
	return obsolete
}

func (a *applier) removeObsolete(wanted []file) (removed []file, err error) {
	// A helper that a mount no longer has would go on acting on it, so it goes even without --prune.
	outgrown := map[systemd.UnitName]bool{}
	for _, mount := range a.Plan.Mounts {
		for _, helper := range mount.PossibleHelpers() {
			outgrown[helper] = true
		}
	}
	for _, have := range obsoleteFiles(wanted) {
		if !a.Prune && !outgrown[have.unit] {
			a.note("%s is not in the spec any more; --prune removes it", have.path)
			continue
		}
		if have.unit.Type() == systemd.Mount {
			if err := a.pruneMount(have.unit); err != nil {
				return nil, err
			}
		}
		if err := a.change("remove "+have.path, func() error { return removeAll(append(have.links(), have.path)) }); err != nil {
			return nil, err
		}
		if removed = append(removed, have); have.path == emit.RulesFile || have.path == emit.NVIDIAFile {
			a.note("the GPU nodes keep their permissions until the next reboot")
		}
	}
	return removed, nil
}
