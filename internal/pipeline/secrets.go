package pipeline

import (
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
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
