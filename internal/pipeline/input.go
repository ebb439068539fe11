package pipeline

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/expand"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// expandedRoots returns the top-level map of each file that has one, with its variables replaced if it asks for that.
func (r *run) expandedRoots() (roots []*yamldoc.Node, ok bool) {
	expander, before := expand.Expander{Vars: r.files.Vars, Findings: &r.findings}, r.findings.Len()
	for _, doc := range r.files.Documents {
		switch root := doc.Root; {
		case root.IsNull():
		case r.files.Expands(doc):
			roots = append(roots, expander.Tree(root, coreos.Types()))
		default:
			for _, pair := range root.Pairs {
				if !r.files.Vars.IsEmpty() && !spec.IsOurs(pair) {
					expand.Advise(pair.Value, r.files.Vars, &r.findings)
				}
			}
			roots = append(roots, root)
		}
	}
	r.uses = expander.Uses
	for _, root := range roots {
		r.locals = append(r.locals, coreos.LocalNames(root, r.FilesDir)...)
	}
	return roots, !r.findings.HasErrors(before)
}

// settleInput replaces the variables, reads our own keys and sets the target. Without a spec, the run cannot go on.
func (r *run) settleInput() ([]*yamldoc.Node, *spec.Spec) {
	roots, expanded := r.expandedRoots()
	heads := roots
	if r.files.HasOverrides {
		roots, heads = spec.WithInheritedSources(roots, r.precedence()), r.withOneVariant(roots)
	}
	declared := new(spec.Spec)
	r.hasOurKeys = slices.ContainsFunc(roots,
		func(root *yamldoc.Node) bool { return slices.ContainsFunc(root.Pairs, spec.IsOurs) })
	if r.hasOurKeys {
		declared = Format().Decode(roots, r.files.Vars, &r.findings)
	}
	if r.Allow = slices.Concat(r.Allow, declared.Allow); !expanded {
		return nil, nil
	}
	if r.files.HasOverrides {
		declared.Image.Override(r.precedence())
	}
	r.result.VariantAt = settleVariant(heads, new(finding.List)).Pos()
	snapshotUsable := r.loadSnapshot(declared.Image.Snapshots)
	target, targetKnown := settleTarget(heads, r.fallbackTarget(), &r.findings)
	if !snapshotUsable || !targetKnown || !r.setTarget(target) {
		return nil, nil
	}
	return roots, declared
}
