package host

import (
	"errors"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Wanted is what a node should have.
type Wanted struct {
	Plan *plan.Plan
	// Whole is the node with all of the config, hand-written and generated.
	Whole *machine.Machine
	tag   emit.Tag
	// files are the generated ones, guarded as this node needs. rendered are those of the rendered config, which
	// will do in their place.
	files, rendered []file
}

// Want returns what a plan asks of a node. An OpenShift spec may come to the node without
// the metadata that gave its files their tag, which is then taken from the node's own files.
func Want(node Observer, planned *plan.Plan, whole *machine.Machine, tag emit.Tag) (Wanted, error) {
	guarded := guardedOn(node, planned)
	want := func(tag emit.Tag) (Wanted, error) {
		generated, err := emit.Config(guarded, tag)
		rendered, renderedErr := emit.Config(planned, tag)
		files := func(config *ignition.Config) []file { return withoutOthersLinger(node, generatedFiles(config)) }
		return Wanted{guarded, whole, tag, files(generated), files(rendered)}, errors.Join(err, renderedErr)
	}
	wanted, err := want(tag)
	if tag != "" || !planned.System.ManagedByOperator {
		return wanted, err
	}
	tags := tagsOn(node)
	for _, tag := range tags {
		candidate, candidateErr := want(tag)
		if err = errors.Join(err, candidateErr); len(tags) == 1 || candidate.found(node) > wanted.found(node) {
			wanted = candidate
		}
	}
	return wanted, err
}

// WantFinished returns what an Ignition config or a MachineConfig asks of a node. Its files all count as hand-written.
func WantFinished(whole *machine.Machine) Wanted {
	return Wanted{Plan: emit.Recover(whole), Whole: whole}
}

// guardedOn also guards what lies below a user's directory on this node, of which the spec knows nothing.
func guardedOn(node Observer, planned *plan.Plan) *plan.Plan {
	return planned.Guarded(func(place string) bool { return isExposed(node, place) }, func(mount *plan.Mount) bool {
		service, err := unitFile(mount.PossiblePrepareUnit()).installed(node)
		return err == nil && emit.Attaches(service.contents)
	})
}

// accepted returns the generated files, with those of each item in the form that the node has, if it has one.
func (w Wanted) accepted(node Observer) []file {
	var items []*yamldoc.Node
	for _, f := range w.files {
		if !slices.Contains(items, f.item) {
			items = append(items, f.item)
		}
	}
	var files []file
	for _, item := range items {
		wanted := filesOf(w.files, item)
		chosen := wanted
		for _, form := range [][]file{filesOf(w.rendered, item), wanted} {
			// A file of the wanted form beside it would act too.
			isBeside := func(f file) bool { return !hasPath(form, f.path) && exists(node, f.path) }
			if !slices.ContainsFunc(form, func(f file) bool { return !f.isOn(node) }) &&
				!slices.ContainsFunc(wanted, isBeside) {
				chosen = form
			}
		}
		files = append(files, chosen...)
	}
	return withScripts(files, slices.Concat(w.files, w.rendered))
}

func filesOf(files []file, item *yamldoc.Node) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool {
		return f.item != item || emit.IsSharedScript(f.path)
	})
}

// withScripts puts those of the shared scripts before the files which one of them runs.
func withScripts(files, offered []file) []file {
	var scripts []file
	for _, script := range offered {
		if emit.IsSharedScript(script.path) && !hasPath(scripts, script.path) && anyRuns(files, script.path) {
			scripts = append(scripts, script)
		}
	}
	return append(scripts, files...)
}

func anyRuns(files []file, script string) bool {
	return slices.ContainsFunc(files, func(f file) bool { return f.unit != "" && emit.Runs(f.contents, script) })
}

func hasPath(files []file, path string) bool {
	return slices.ContainsFunc(files, func(f file) bool { return f.path == path })
}

// found counts the files that the node has as they are wanted.
func (w Wanted) found(node Observer) (count int) {
	for _, f := range w.files {
		if f.isOn(node) {
			count++
		}
	}
	return count
}

func tagsOn(node Observer) (tags []emit.Tag) {
	for _, pattern := range emit.Patterns() {
		for _, name := range node.Glob(pattern) {
			if tag := emit.TagOf(name); tag != "" && !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

// isAnothers reports whether a generated file belongs to another MachineConfig of the pool, or serves one too.
func (w Wanted) isAnothers(node Observer, f file) bool {
	hasOtherTag := func(name string) bool { return emit.TagOf(name) != "" && emit.TagOf(name) != w.tag }
	// These have no tag, and serve whichever files match.
	served := map[string]string{
		plan.AccountsUnit.File(): emit.AccountsScripts, plan.GPUTarget.File(): emit.Tag("*").GPUUnit().File(),
	}[f.path]
	if emit.IsLingerFile(f.path) {
		served = emit.AccountsScripts
	}
	shared := served != "" && slices.ContainsFunc(node.Glob(served), hasOtherTag)
	return w.Plan.System.ManagedByOperator && (shared || hasOtherTag(f.path))
}

// renames reports whether a file on the node is wanted under another tag.
func (w Wanted) renames(path string) bool {
	return slices.ContainsFunc(w.files, func(f file) bool { return emit.WithoutTag(f.path) == emit.WithoutTag(path) })
}

func (w Wanted) hasUnit(name systemd.UnitName) bool { return hasPath(w.files, name.File()) }

// writes reports whether the rendered config has a file, as an entry, a unit or a drop-in.
func (w Wanted) writes(path string) bool {
	return w.Whole.EntryAt(path) != nil || slices.ContainsFunc(w.Whole.Config.Units, func(unit ignition.Unit) bool {
		return unit.Contents != nil && unit.Name.File() == path || slices.ContainsFunc(unit.Dropins,
			func(dropin ignition.Dropin) bool { return unit.Name.File()+".d/"+dropin.Name == path })
	})
}
