package pipeline

import (
	"cmp"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/override"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Result is the outcome of a run. If it has Failed, only Findings and Files are set.
type Result struct {
	Findings []diag.Finding
	Failed   bool
	// Files names all that was read: the inventory, the snapshot, the inputs and their includes, the local files
	// and trees that those embed, and the files of secrets.
	Files []string

	// Output is the Ignition config or the MachineConfig, with a final newline.
	Output []byte
	// Ignition is the bare config, as JSON.
	Ignition []byte
	Target   distro.Target
	// VariantAt is where a file names the variant, if one does.
	VariantAt finding.Position
	// LacksVersion says that the input is a spec of which no file names a version.
	LacksVersion bool

	// HandWritten has the items of Butane's sections.
	HandWritten *ignition.Config
	// Generated has the items that are made of the plan.
	Generated *ignition.Config
	// Config has the hand-written items and the generated items.
	Config *ignition.Config
	// Merged is Config with its local and inline children merged in, which is what the node gets.
	Merged *ignition.Config
	Plan   *plan.Plan
	// Overrides are the values that gave way to another file's.
	Overrides override.Log
	// Machines are the nodes that the whole config makes: one, or one for each pool of MachineConfigs.
	// Only PlanForApply and PlanForVerify set them.
	Machines []*machine.Machine
	// Tag is part of the generated names. It is empty unless the config is a MachineConfig with a name.
	Tag emit.Tag

	// butaneTree is the Butane sections of all files, joined. It is nil for an input that is a finished config.
	butaneTree *yamldoc.Node
	// otherKeys are the remaining top-level entries of the files: variant, version and our own keys.
	otherKeys       []yamldoc.Pair
	isMachineConfig bool
	// wasSpliced says that the generated items took the short cut, and did not go through Butane.
	wasSpliced bool
	// previewMayGetFindings says that the spec accepts a finding or describes its image. Butane has no keys for
	// either, so the preview may get findings that the spec does not.
	previewMayGetFindings bool
	// run has the options, and the inputs in which secrets are looked for on demand.
	run *run
}

// IsSpec reports whether the input was a spec, rather than a finished config.
func (r *Result) IsSpec() bool { return r.butaneTree != nil }

// Position returns a place that stands for the whole config: where the variant is named, or else the last input.
func (r *Result) Position() finding.Position {
	documents := r.run.files.Documents
	return cmp.Or(r.VariantAt, finding.Position{File: documents[len(documents)-1].Name})
}

// IsMachineConfig reports whether Output wraps the Ignition config.
func (r *Result) IsMachineConfig() bool { return r.isMachineConfig }

// Allows reports whether the caller or an allow key of the spec accepts a code everywhere.
// The run must not have failed.
func (r *Result) Allows(code finding.Code) bool { return slices.Contains(r.run.Allow, code.Name) }
