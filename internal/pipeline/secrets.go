package pipeline

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/expand"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// findSecrets is only for a run that has findings, which end up in public logs.
func (r *run) findSecrets() *secret.Map {
	inputs := secret.Inputs{Specs: r.files.Documents, Inventory: r.inventoryOfNode(), Names: variablesIn}
	inputs.Wording = r.findings.Wording()
	for _, embed := range r.embeds {
		inputs.Embedded = append(inputs.Embedded, embed.Embedded)
	}
	inputs.Value = func(name string) string {
		if r.files.Vars == nil {
			return ""
		}
		value, _ := r.files.Vars.Expand(&yamldoc.Node{Value: "${" + name + "}"}, new(finding.List))
		return value
	}
	return secret.Find(inputs)
}

// inventoryOfNode leaves out the other nodes, as there is a run for each.
func (r *run) inventoryOfNode() *yamldoc.Document {
	if r.Node == nil {
		return r.inventory
	}
	return r.Node.Document()
}

func variablesIn(text string) (names []string) {
	for _, reference := range spec.Pieces(text) {
		if reference != nil && reference.Name != "" {
			names = append(names, reference.Name)
		}
	}
	return names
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
