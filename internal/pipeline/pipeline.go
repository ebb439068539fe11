// Package pipeline runs the one flow of data, from files to a checked config:
//
//	input -> config -> model -> plan -> emit -> lint
package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/expand"
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/override"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/lint"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Options are the settings of one run.
type Options struct {
	coreos.Options
	// Target supplies the variant and version that no file names.
	Target distro.Target
	// Snapshot is a file of facts about the system. It beats image.snapshot.
	Snapshot string
	Inputs   load.Options
	// Node gives the sources that come first, and their variables.
	Node *inventory.Node
	// Cache may be nil.
	Cache  *Cache
	Allow  []diag.Code
	Pretty bool
	// StrictButane is Strict for Butane's own warnings alone.
	Strict, StrictButane bool
	MaxSize              SizeLimit
	// SkipBootChecks is for reading a config that may well be faulty, to compare it with another.
	SkipBootChecks bool
	// WholeTree sends generated items through Butane even where there is a quicker way, to compare the two.
	WholeTree bool
	// OnNode says that the plan and Machines are wanted, and no output, so an OpenShift spec needs no metadata.
	OnNode bool
	// TrustFinished is SkipBootChecks for a finished config, which has lost the comments that accepted its findings.
	TrustFinished bool
}

// Result is the outcome of a run. If it Failed, only Findings and Files are set.
type Result struct {
	Findings []diag.Finding
	Failed   bool
	// Files are the names of the inventory and the snapshot, of the inputs and their includes, and of the files and
	// directories that those embed.
	Files []string

	// Output is the Ignition config or the MachineConfig, with a final newline.
	Output []byte
	// Ignition is the bare config, as JSON.
	Ignition []byte
	Target   distro.Target
	// VariantAt is where a file names the variant, if one does.
	VariantAt diag.Position
	// Config is the finished config, which HandWritten and Generated make up.
	Config, HandWritten, Generated *ignition.Config
	// Merged is Config with its local and inline children merged in, which is what the node gets.
	Merged *ignition.Config
	Plan   *plan.Plan
	// Overrides are the values that gave way to another file's.
	Overrides override.Log
	// Machines are the nodes that the whole config makes: one, or one for each pool. Only OnNode asks for them.
	Machines []*machine.Machine
	// Tag is in the generated names. It is empty unless the config is a MachineConfig with a name.
	Tag emit.Tag

	// butaneTree is the files' Butane sections, joined. It is nil for an input that is Ignition already.
	butaneTree *yamldoc.Node
	// otherKeys are the rest of the files, for their comments.
	otherKeys []yamldoc.Pair
	wrapped   bool
	// wasSpliced says that the generated items took the short cut, and did not go through Butane.
	wasSpliced bool
	// trusts says that the spec accepts a finding or describes its image, for which Butane has no keys.
	trusts  bool
	options coreos.Options
	// run has the inputs, in which the secrets are looked for on demand.
	run *run
}

// Catalogue returns every code that a run can report.
var Catalogue = sync.OnceValue(lint.Catalogue)

// Format returns the format of a spec.
var Format = sync.OnceValue(func() spec.Format { return spec.NewFormat(Catalogue()) })

type run struct {
	Options
	findings  finding.List
	files     *load.Files
	inventory *yamldoc.Document
	snapshot  *snapshot
	// hasOurKeys is false for plain Butane files.
	hasOurKeys bool
	// uses are the values that were put into Butane's sections.
	uses []expand.Use
	// embeds are the values that name local files, into which findings may point.
	embeds []*yamldoc.Node
	// locals are the names of all local files and trees.
	locals []string
	result Result
}

// Run renders the sources as one config. Bad input makes a failed result; an error is a fault of fcos-prep.
func Run(sources []load.Source, options Options) (result *Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			result, err = nil, fmt.Errorf("internal error, please report it with the input: %v", cause)
		}
	}()
	r := &run{Options: options}
	if r.load(sources); r.files.Complete {
		if err := r.translate(); err != nil {
			return nil, err
		}
	}
	findings := r.finish()
	if r.refuses(findings) {
		return &Result{Findings: findings, Failed: true, Files: r.result.Files}, nil
	}
	r.result.Findings = findings
	return &r.result, nil
}

func (r *run) translate() error {
	for _, doc := range r.files.Documents {
		if isFinished(doc) {
			return r.checkFinished(doc)
		}
	}
	roots, declared := r.settleInput()
	if declared == nil {
		return nil
	}
	target := r.result.Target
	r.result.butaneTree, r.result.otherKeys = r.split(roots, target)
	if !r.expandLocals() {
		return nil
	}

	handWritten, err := r.Cache.ofTranslations().Translate(r.result.butaneTree, r.Options.Options, &r.findings)
	if err != nil {
		return err
	}
	// If Butane refuses its sections, the spec's items are still checked for what does not depend on those.
	r.result.HandWritten = &ignition.Config{Partial: true}
	if handWritten != nil {
		r.result.HandWritten, r.embeds = handWritten.Config, append(r.embeds, handWritten.Config.Embeds...)
	}
	image := plan.Image(declared.Image, &r.findings)
	r.result.options, r.result.trusts = r.Options.Options, r.snapshot != nil || !image.IsEmpty() || len(r.Allow) > 0
	if !r.checkJobsSupported(target) {
		declared = new(spec.Spec)
	}
	node := machine.New(target.System(), image, r.configToPlanFor(handWritten))
	if r.files.HasOverrides {
		declared.Override(r.precedence(), node.Resolve)
	}
	r.result.Plan = plan.New(declared, node, &r.findings)
	r.checkCDISupported(target)
	if r.hasOurKeys {
		lint.CheckPlan(r.result.Plan, &r.findings)
	}
	if r.result.Generated, err = emit.Config(r.result.Plan, r.result.Tag); err != nil {
		return err
	}
	finished, err := r.addGenerated(handWritten)
	if err != nil {
		return err
	}
	if finished == nil {
		r.check(image, r.result.HandWritten.Plus(r.result.Generated))
		return nil
	}
	r.check(image, r.withChildren(finished))
	return r.setOutput(finished)
}

// configToPlanFor returns all that is written by hand, in the children too: their disks, links, accounts and
// directories decide what has to be generated. Their faults are reported with the finished config.
func (r *run) configToPlanFor(handWritten *coreos.Translation) *ignition.Config {
	if handWritten == nil || !r.hasOurKeys || handWritten.Config.ReplacedAt != nil {
		return r.result.HandWritten
	}
	return handWritten.Node(r.FilesDir, r.result.Target.System().ReadsSpec2, new(finding.List))
}

// withChildren returns the config that the node gets, and keeps it in the result.
func (r *run) withChildren(finished *coreos.Translation) *ignition.Config {
	findings := &r.findings
	if r.SkipBootChecks && !r.OnNode {
		findings = new(finding.List)
	}
	r.result.Merged = finished.Node(r.FilesDir, r.result.Target.System().ReadsSpec2, findings)
	return r.result.Merged
}

func (r *run) check(image machine.Image, config *ignition.Config) {
	r.embeds = slices.Concat(r.embeds, config.Embeds)
	if r.SkipBootChecks && !r.OnNode {
		return
	}
	node := r.machineOf(image, config)
	if r.OnNode {
		r.result.Machines = append(r.result.Machines, node)
	}
	if !r.SkipBootChecks {
		lint.CheckNode(node, &r.findings)
	}
}

// machineOf reuses the plan's machine where the plan can have added nothing to it.
func (r *run) machineOf(image machine.Image, config *ignition.Config) *machine.Machine {
	if planned := r.result.Plan; planned != nil && !r.hasOurKeys && planned.Machine.Config == config {
		return planned.Machine
	}
	return machine.New(r.result.Target.System(), image, config)
}

// addGenerated returns the translation of the whole config, or nil if there is none.
//
// What it means is the whole tree sent through Butane. Extend is a short cut to
// the same bytes, which spares a second translation; TestBothRoutesGiveTheSameResult holds it to them.
func (r *run) addGenerated(handWritten *coreos.Translation) (*coreos.Translation, error) {
	if handWritten == nil || r.result.Generated.IsEmpty() {
		return handWritten, nil
	}
	if !r.WholeTree {
		extended, err := handWritten.Extend(r.result.butaneTree, r.result.Generated, r.Options.Options,
			r.Cache.ofTranslations())
		if extended != nil || err != nil {
			r.result.wasSpliced = true
			return extended, err
		}
	}
	before := r.findings.Len()
	whole := r.result.whole(noComments, &r.findings)
	if r.findings.Len() > before {
		r.result.Generated = new(ignition.Config)
		return nil, nil
	}
	return r.Cache.ofTranslations().Translate(whole, r.Options.Options, &r.findings)
}

func (r *run) setOutput(finished *coreos.Translation) error {
	r.result.Config, r.result.Ignition = finished.Config, finished.Ignition
	r.result.wrapped = finished.MachineConfig != nil
	var output bytes.Buffer
	switch {
	case finished.MachineConfig != nil:
		output.Write(finished.MachineConfig)
	case r.Pretty:
		if err := json.Indent(&output, finished.Ignition, "", "  "); err != nil {
			return err
		}
	default:
		output.Write(finished.Ignition)
	}
	r.result.Output = append(output.Bytes(), '\n')
	return r.checkSize()
}
