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
	expander := expand.Expander{Vars: r.files.Vars, Findings: &r.findings}
	before := r.findings.Len()
	for _, doc := range r.files.Documents {
		root := doc.Root
		if root.IsNull() {
			continue
		}
		if r.files.ExpandSetting(doc.Name) == yamldoc.ExpandOn {
			root = expander.Tree(root, coreos.Types())
		}
		root = expand.MarkLocals(root, r.FilesDir, &r.findings)
		r.locals = append(r.locals, coreos.LocalNames(root, r.FilesDir)...)
		roots = append(roots, root)
	}
	r.uses = expander.Uses
	return roots, !r.findings.HasErrors(before)
}

// expandLocals replaces the variables in the local files of the joined config that ask for it, and then reports
// the variables that are not put in or not used. It reports whether the run can go on.
func (r *run) expandLocals() bool {
	files := coreos.FilesDir(r.FilesDir)
	if r.files.Vars.IsEmpty() && !coreos.HasExpandedLocal(r.result.butaneTree) {
		return true
	}
	// Translate reports the files that are too large.
	if !files.IsWithinLimit(r.result.butaneTree) {
		return true
	}
	before := r.findings.Len()
	expander := expand.Expander{Vars: r.files.Vars, Findings: &r.findings, Uses: r.uses}
	joined := expander.Locals(files.SpellOutTrees(r.result.butaneTree, &r.findings), coreos.Types(), files)
	r.result.butaneTree = joined.Tree
	r.uses = expander.Uses
	r.embeds = joined.Embeds
	if r.findings.HasErrors(before) {
		return false
	}
	expand.CheckUnexpanded(joined.Texts, r.files, &r.findings)
	r.checkUnusedVariables(joined.Embeds)
	return true
}

// settleInput replaces the variables, reads our own keys and sets the target. Without a spec, the run cannot go on.
func (r *run) settleInput() ([]*yamldoc.Node, *spec.Spec) {
	if !r.checkAllAreSpecs() {
		return nil, nil
	}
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
