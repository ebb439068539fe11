package pipeline

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/input/expand"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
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

// noteValues tells, for each finding on a line of a template, which values were put in there.
func (r *run) noteValues(findings []diag.Finding, secrets *secret.Map) {
	byLine := map[diag.Position][]expand.Use{}
	for _, use := range r.uses {
		line := diag.Position{File: use.At.File, Line: use.At.Line}
		// A line with more is a list of them, and the finding quotes its own.
		const mostNotes = 5
		if len(byLine[line]) < mostNotes &&
			!slices.ContainsFunc(byLine[line], func(other expand.Use) bool { return other.Name == use.Name }) {
			byLine[line] = append(byLine[line], use)
		}
	}
	for i := range findings {
		found := &findings[i]
		for _, use := range byLine[diag.Position{File: found.File, Line: found.Line}] {
			note := diag.Note{Position: cmp.Or(r.files.Vars.DefinedAt(use.Name), found.Position)}
			note.Message = "${" + use.Name + "} is " + strconv.Quote(yamldoc.Abbreviate(use.Value))
			if use.IsList || secrets.IsInVariable(use.Name) || secret.Scrub(use.Value) != use.Value {
				note.Message = "${" + use.Name + "} is put in there"
			}
			found.Related = append(found.Related, note)
		}
	}
}
