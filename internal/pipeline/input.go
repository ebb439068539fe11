package pipeline

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/expand"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/repeat"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// load reads the node's files, if there is a node, then the sources, and all that they include.
func (r *run) load(sources []load.Source) {
	r.files = new(load.Files)
	if r.FilesDir != "" {
		// Butane joins names to it as text.
		r.FilesDir = load.Clean(r.FilesDir)
	}
	options := r.Inputs
	options.LooksSecret = secret.IsSecretVariable
	if r.node != nil {
		options = r.node.Options(options, &r.findings)
		r.inventory = r.node.Inventory.Document
	}
	if r.findings.HasErrorsSince(0) {
		return
	}
	r.files = load.Load(sources, options, r.Cache.files, &r.findings)
	if r.node != nil && r.files.Listed == 0 && r.files.Complete {
		r.node.ReportNoSpecs(&r.findings)
		r.files.Complete = false
	}
	r.files.Complete = r.files.Complete && r.settleFilesDir()
}

// settleInput replaces the variables, reads our own keys and sets the target. It returns the top-level map of each
// file, and what our keys declare. If declared is nil, the run cannot go on.
func (r *run) settleInput() (roots []*yamldoc.Node, declared *spec.Spec) {
	if !r.checkAllAreSpecs() {
		return nil, nil
	}
	roots, isExpanded := r.expandedRoots()
	roots = spec.WithoutKeysLeftUnset(roots, r.files.Vars, &r.findings)
	rootsForTarget := roots
	if r.files.HasOverrides {
		asWritten := roots
		roots = spec.WithInheritedSources(asWritten, r.precedence(), r.files.Vars, &r.findings)
		rootsForTarget = r.withOneVariant(asWritten)
	}
	r.hasOurKeys = slices.ContainsFunc(roots, func(root *yamldoc.Node) bool {
		return slices.ContainsFunc(root.Pairs, spec.IsOurs)
	})
	declared = new(spec.Spec)
	if r.hasOurKeys {
		if len(roots) > 1 {
			roots = spec.ReportForgottenOverrides(roots, &r.findings)
		}
		declared = Format().Decode(roots, r.files.Vars, &r.findings)
	}
	r.Allow = slices.Concat(r.Allow, declared.Allow)
	if !isExpanded {
		return nil, nil
	}
	if r.files.HasOverrides {
		declared.Image.Override(r.precedence())
	}
	r.result.VariantAt = settleVariant(rootsForTarget, new(finding.List)).Pos()
	r.result.LacksVersion = !slices.ContainsFunc(rootsForTarget, func(root *yamldoc.Node) bool {
		return root.Get("version") != nil
	})
	isSnapshotUsable := r.loadSnapshot(declared.Image.Snapshots)
	target, isTargetKnown := settleTarget(rootsForTarget, r.fallbackTarget(), &r.findings)
	if !isSnapshotUsable || !isTargetKnown || !r.setTarget(target) {
		return nil, nil
	}
	return roots, declared
}

// expandedRoots returns the top-level map of each file that has one, with its items repeated, and with its variables
// replaced if it asks for that.
func (r *run) expandedRoots() (roots []*yamldoc.Node, ok bool) {
	expander := expand.Expander{Vars: r.files.Vars, Findings: &r.findings}
	repeater := repeat.Repeater{Vars: r.files.Vars, Findings: &r.findings}
	before := r.findings.Len()
	for _, doc := range r.files.Documents {
		root := doc.Root
		if root.IsNull() {
			continue
		}
		root = repeatItems(root, &repeater)
		if r.files.ExpandSetting(doc.Name) == yamldoc.ExpandOn {
			root = expander.Tree(root, coreos.Types())
		} else if repeater.HasRepeated() {
			root = expander.Copies(root, coreos.Types())
		}
		root = expand.MarkLocals(root, r.FilesDir, &r.findings)
		r.locals = append(r.locals, coreos.LocalNames(root, r.FilesDir)...)
		roots = append(roots, root)
	}
	r.uses = expander.Uses
	return roots, !r.findings.HasErrorsSince(before)
}

// repeatItems carries out for_each and when in the sections of a file.
func repeatItems(root *yamldoc.Node, repeater *repeat.Repeater) *yamldoc.Node {
	return root.MapValues(func(pair yamldoc.Pair) *yamldoc.Node {
		switch key := pair.Key.Value; {
		case key == repeat.ForEachKey || key == repeat.WhenKey:
			if !pair.Value.HasAnchor {
				repeat.ReportMisplaced(pair.Key, repeater.Findings)
			}
		case key == spec.IncludeKey:
			// Its items were repeated when the files were loaded.
		case pair.Value.Kind != yamldoc.Scalar && isSection(pair):
			return repeater.Tree(pair.Value)
		}
		return pair.Value
	})
}

// mayHaveVariable reports whether any value in a tree has a ${.
func mayHaveVariable(node *yamldoc.Node) bool {
	return strings.Contains(node.Value, "${") || slices.ContainsFunc(node.Items, mayHaveVariable) ||
		slices.ContainsFunc(node.Pairs, func(pair yamldoc.Pair) bool { return mayHaveVariable(pair.Value) })
}

// expandLocals replaces the variables in the local files of the joined config that ask for it, and then reports
// the variables that are not put in or not used. It reports whether the run can go on.
func (r *run) expandLocals() bool {
	files := coreos.FilesDir(r.FilesDir)
	if r.files.Vars.IsEmpty() && !coreos.HasExpandedLocal(r.result.butaneTree) {
		return true
	}
	if len(r.locals) == 0 && len(r.uses) == 0 && !mayHaveVariable(r.result.butaneTree) {
		// No text of Butane's sections can have a variable.
		r.checkUnusedVariables(nil)
		return true
	}
	// The translation reports the files that are too large.
	if !files.IsWithinLimit(r.result.butaneTree) {
		return true
	}
	before := r.findings.Len()
	expander := expand.Expander{Vars: r.files.Vars, Findings: &r.findings, Uses: r.uses}
	joined := expander.Locals(files.SpellOutTrees(r.result.butaneTree, &r.findings), coreos.Types(), files)
	r.result.butaneTree = joined.Tree
	r.uses = expander.Uses
	r.embeds = joined.Embeds
	if r.findings.HasErrorsSince(before) {
		return false
	}
	expand.CheckUnexpanded(joined.Texts, r.files, &r.findings)
	r.checkUnusedVariables(joined.Embeds)
	r.checkReadableSecrets()
	return true
}
