package host

import (
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// generatedOn returns the generated files that the node has, deeper mounts first.
func generatedOn(node Observer) (files []file) {
	for _, pattern := range emit.Patterns() {
		names := node.Glob(pattern)
		slices.SortStableFunc(names, func(a, b string) int { return len(b) - len(a) })
		for _, name := range names {
			candidate := file{path: name}
			if paths.Parent(name) == systemd.UnitDirectory {
				candidate.unit = systemd.UnitName(path.Base(name))
			}
			if have, err := candidate.installed(node); err == nil && !hasPath(files, name) {
				files = append(files, have)
			}
		}
	}
	return files
}

// obsolete returns the generated files on the node that are neither among those to keep, nor hand-written
// copies. The shared scripts are left out: they stay for as long as a unit runs them.
func (w Wanted) obsolete(node Observer, keep []file) []file {
	return slices.DeleteFunc(generatedOn(node), func(have file) bool {
		// A service writes this one at boot.
		isIDs := have.path == emit.TagOf(have.path).NVIDIAIDsFile()
		if unit := emit.TagOf(have.path).NVIDIAUnit().File(); isIDs && (hasPath(keep, unit) || w.writes(unit)) {
			return true
		}
		return hasPath(keep, have.path) || emit.IsSharedScript(have.path) || w.isAnothers(node, have) ||
			w.writes(have.path) && !hasPath(w.rendered, have.path)
	})
}

// outgrownBy returns the planned mount of which an obsolete file is a helper, or nil. It would go on acting on that.
func outgrownBy(have file, planned *plan.Plan) *plan.Mount {
	for _, mount := range planned.Mounts {
		if slices.Contains(mount.PossibleHelpers(), have.unit) ||
			paths.Parent(have.path) == emit.CopiesOf(mount).File()+".d" {
			return mount
		}
	}
	return nil
}

// dropped names the generated files that the config no longer has. Unless
// the config is known to be the node's whole, another may have brought them.
func (v *verifier) dropped(keep []file, isWhole bool) {
	for _, have := range v.obsolete(v.node, keep) {
		status, found := Unchecked, "generated, but not in this config; apply --prune removes it"
		if have.unit.Type() == systemd.Mount {
			found = "a mount on " + have.unit.Path() + ", " + found
		}
		if isWhole || outgrownBy(have, v.Plan) != nil {
			status = Differs
		}
		v.about(have.path, v.Whole.Config.Tree).add(status, aspectDropped, "no such file", found)
	}
}
