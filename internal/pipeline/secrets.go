package pipeline

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// AddSecretsTo adds the secrets of the config and of its inputs to a set. The run must not have failed.
func (r *Result) AddSecretsTo(secrets *secret.Set) {
	secrets.AddOutput(r.Output)
	// A finished config is its own input.
	if r.IsSpec() {
		r.run.findSecrets(secrets)
	}
}

// HoldsSecret reports whether Output holds a secret.
//
// What fcos-prep generates has no secret, so for a spec without local files it is enough to read the hand-written
// sections. That spares parsing the output, which would add a quarter to a build.
func (r *Result) HoldsSecret(detector *secret.Detector) bool {
	var sections []*yamldoc.Node
	for _, pair := range r.butaneTree.Entries() {
		// Any other key only holds anchors.
		if coreos.Types().Property(pair.Key.Value) != nil {
			sections = append(sections, pair.Value)
		}
	}
	if r.run.usesSecretVariable() || detector.TreesHoldSecret(sections...) {
		return true
	}
	sectionsHaveAllText := r.IsSpec() && len(r.run.locals) == 0
	return !sectionsHaveAllText && detector.HoldsSecret(r.Output)
}

// PreviewHoldsSecret reports whether the result's preview holds a secret. The answer may differ from HoldsSecret's,
// because a preview has comments, and has only the names of local files.
func (r *Result) PreviewHoldsSecret(preview []byte, detector *secret.Detector) bool {
	return r.run.usesSecretVariable() || detector.HoldsSecret(preview)
}

// usesSecretVariable reports whether the config holds a declared secret, or the value of a variable with a secret's
// name, such as "token". Such a value cannot be recognised in the output alone.
func (r *run) usesSecretVariable() bool { return len(r.files.Vars.Secrets().Uses) > 0 }

// conceal takes the secrets out of findings, which end up in public logs, and notes the variables on their lines.
func (r *run) conceal(findings []diag.Finding) {
	known := new(secret.Set)
	if r.result.IsSpec() {
		known.AddConfig(r.result.butaneTree)
	} else {
		for _, doc := range r.files.Documents {
			known.AddDocument(doc)
		}
	}
	uses := r.usesByLine()
	for i := range findings {
		hideUninvolvedValues(&findings[i], uses)
	}
	r.findSecrets(known).Conceal(findings)
	for i := range findings {
		r.noteVariables(&findings[i], uses)
	}
}

// findSecrets adds the secrets of the input files and the variables to known, and returns the lines that hold them.
func (r *run) findSecrets(known *secret.Set) *secret.Map {
	r.addSecretsInUse(known)
	for _, use := range r.files.Vars.Secrets().Uses {
		known.Add(use.Text)
	}
	// The caller's variables stand in no file, and may be unused.
	for name, value := range r.Inputs.Vars {
		if secret.IsSecretVariable(name, value) {
			known.Add(value)
		}
	}
	if r.node != nil {
		known.KeepReadable(r.node.Name)
	}
	inputs := secret.Inputs{
		Specs: r.files.Documents, Inventory: r.inventoryOfNode(), Wording: r.findings.Wording(), Known: known,
		Written: r.writtenSecrets(), Value: r.valueLookup(),
		Names: func(text string) []string { return slices.Collect(variable.Mentions(text)) },
	}
	for _, embed := range r.embeds {
		inputs.Embedded = append(inputs.Embedded, embed.Embedded)
	}
	found := secret.Find(inputs)
	for _, use := range r.uses {
		// Find knows the values of whole variables, but not those of their parts or of expressions.
		if !use.IsName() && found.GoesIntoSecret(use.Variable, use.At.InFile()) {
			known.Add(use.Value)
		}
		// In a unit, a value may stand in another spelling.
		if use.Written != use.Value && known.FindsIn(use.Value) {
			known.Add(use.Written)
		}
	}
	return found
}

// valueLookup returns a function that gives a variable's text, without counting that as a use.
// It gives "" for a variable that has no value, or is a list or a map.
func (r *run) valueLookup() func(name string) string {
	if r.files.Vars == nil {
		return func(name string) string { return r.Inputs.Vars[name] }
	}
	scratch := r.files.Vars.Scratch()
	return func(name string) string {
		if !scratch.Has(name) {
			return ""
		}
		if value := scratch.Lookup(name, new(finding.List)); value != nil {
			return value.Text
		}
		return ""
	}
}

// inventoryOfNode leaves out the other nodes, as there is a run for each.
func (r *run) inventoryOfNode() *yamldoc.Document {
	if r.node == nil {
		return r.inventory
	}
	return r.node.Document()
}
