package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/expand"
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/lint"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// run is the state of one run.
type run struct {
	Options
	purpose purpose
	// node is nil unless the config is for a node of an inventory.
	node            *inventory.Node
	sharesVariables bool

	findings  finding.List
	files     *load.Files
	inventory *yamldoc.Document
	snapshot  *snapshot
	// hasOurKeys is false for plain Butane files.
	hasOurKeys bool
	// uses has each place in Butane's sections where a variable's value was put in.
	uses []expand.Use
	// embeds are the values that name local files, into which findings may point.
	embeds []*yamldoc.Node
	// locals are the names of all local files and trees.
	locals []string
	// fetched is the whole config with its children from URLs. It is nil unless all of those were fetched.
	fetched *ignition.Config
	// declared and image are what the plan was made of.
	declared *spec.Spec
	image    machine.Image
	result   Result
}

// start makes one run, from loading the files to finishing the findings. A panic on the way becomes an error.
func start(input Input, options Options, purpose purpose) (result *Result, err error) {
	if input.named != nil {
		return startWithInventory(input, options, purpose)
	}
	defer func() {
		if cause := recover(); cause != nil {
			result = nil
			err = fmt.Errorf("internal error, please report it with the input: %v", cause)
		}
	}()
	r := &run{Options: options, purpose: purpose, node: input.node, sharesVariables: input.sharesVariables}
	if r.Cache == nil {
		r.Cache = new(Cache)
	}
	r.load(input.sources)
	if r.files.Complete {
		if err := r.process(); err != nil {
			return nil, err
		}
	}
	r.reportUnsetSecrets()
	findings := r.finishFindings()
	r.result.Files = append(r.result.Files, r.VarFiles...)
	if r.refuses(findings) {
		return &Result{Findings: findings, Failed: true, Files: r.result.Files}, nil
	}
	r.result.Findings = findings
	r.result.run = r
	return &r.result, nil
}

// process takes the loaded files as far as their faults allow.
func (r *run) process() error {
	for _, doc := range r.files.Documents {
		if isFinished(doc) {
			return r.checkFinished(doc)
		}
	}
	roots, declared := r.settleInput()
	if declared == nil {
		return nil
	}
	r.joinButaneSections(roots)
	if !r.expandLocals() {
		return nil
	}
	handWritten, err := r.translateHandWritten()
	if err != nil {
		return err
	}
	image := plan.Image(declared.Image, &r.findings)
	r.result.previewMayGetFindings = r.snapshot != nil || !image.IsEmpty() || len(r.Allow) > 0
	r.makePlan(declared, image, handWritten)
	if r.result.Generated, err = emit.Config(r.result.Plan, r.result.Tag); err != nil {
		return err
	}
	whole, err := r.addGenerated(handWritten)
	if err != nil {
		return err
	}
	if whole == nil {
		// There will be no output, but one run is to report every fault.
		r.checkNode(image, r.result.HandWritten.Plus(r.result.Generated))
		return nil
	}
	r.checkNode(image, r.mergeChildren(whole))
	return r.setOutput(whole)
}

// translateHandWritten has Butane translate its own sections. It returns nil if Butane refuses them. The run then goes
// on with an unknown config, so that the spec's items are still checked for what does not depend on those sections.
func (r *run) translateHandWritten() (*coreos.Translation, error) {
	handWritten, err := r.spliceOrTranslate(r.result.butaneTree)
	if handWritten == nil {
		r.result.HandWritten = &ignition.Config{Partial: true}
		return nil, err
	}
	r.result.HandWritten = handWritten.Config
	r.embeds = append(r.embeds, handWritten.Config.Embeds...)
	return handWritten, err
}

// spliceOrTranslate takes the short cut if a tree has only simple items, and otherwise the ordinary path.
func (r *run) spliceOrTranslate(tree *yamldoc.Node) (*coreos.Translation, error) {
	if !r.purpose.neverSplices {
		spliced, err := coreos.SpliceSimpleItems(tree, r.butaneOptions(), &r.Cache.encodings, &r.findings)
		if spliced != nil || err != nil {
			return spliced, err
		}
	}
	return r.translate(tree)
}

func (r *run) butaneOptions() coreos.Options { return r.Options.Options }

func (r *run) translate(tree *yamldoc.Node) (*coreos.Translation, error) {
	translation, err := coreos.Translate(tree, r.butaneOptions(), &r.Cache.encodings, &r.findings)
	if translation != nil && r.result.Target.System().ManagedByOperator {
		translation.SetPool()
	}
	return translation, err
}

// makePlan plans the spec's own sections on the node that the hand-written sections make, and checks the plan.
func (r *run) makePlan(declared *spec.Spec, image machine.Image, handWritten *coreos.Translation) {
	target := r.result.Target
	if !r.checkSectionsSupported(target) {
		declared = new(spec.Spec)
	}
	model := r.Cache.baseOf(target.System()).NewMachine(image, r.asFarAsKnown(r.configToPlanFor(handWritten)))
	if r.files.HasOverrides {
		declared.Override(r.precedence(), model.Resolve)
	}
	r.declared = declared
	r.image = image
	r.result.Plan = plan.New(declared, model, &r.findings)
	r.checkCDISupported(target)
	if r.hasOurKeys {
		lint.CheckPlan(r.result.Plan, &r.findings)
	}
}

// configToPlanFor returns all that is written by hand, in the children too: their disks, links, accounts and
// directories decide what has to be generated. The children's faults are reported with the whole config.
func (r *run) configToPlanFor(handWritten *coreos.Translation) *ignition.Config {
	if handWritten == nil || !r.hasOurKeys || handWritten.Config.ReplacedAt != nil {
		return r.result.HandWritten
	}
	return r.withChildren(handWritten, new(finding.List))
}

// addGenerated returns the translation of the whole config, or nil if there is none.
//
// The ordinary path joins the generated items to the tree, and sends that through Butane. The splice is a short cut to
// the same bytes, which spares that second translation.
func (r *run) addGenerated(handWritten *coreos.Translation) (*coreos.Translation, error) {
	if handWritten == nil || r.result.Generated.IsEmpty() {
		return handWritten, nil
	}
	if !r.purpose.neverSplices {
		spliced, err := handWritten.Splice(r.result.butaneTree, r.result.Generated, r.butaneOptions(),
			&r.Cache.encodings)
		if spliced != nil || err != nil {
			r.result.wasSpliced = true
			return spliced, err
		}
	}
	before := r.findings.Len()
	joined := r.result.wholeTree(noComments, &r.findings)
	if hasConflicts := r.findings.Len() > before; hasConflicts {
		// The checks go on without the generated items, which would only give the same conflicts again.
		r.result.Generated = new(ignition.Config)
		return nil, nil
	}
	return r.translate(joined)
}

// mergeChildren returns the config with its embedded children. It sets Result.Merged to the config that the node gets.
//
// The two differ only if children were fetched. The plan and the checks never see fetched children, so that the
// node gets the generated items and the verdict that rendering gives.
func (r *run) mergeChildren(whole *coreos.Translation) *ignition.Config {
	findings := &r.findings
	// A fault in a child shows only on the node, so a run that does not model the node ignores it.
	if !r.needsMachine() {
		findings = new(finding.List)
	}
	withEmbedded := r.withChildren(whole, findings)
	r.result.Merged = withEmbedded
	// OpenShift's operator reads no children.
	if r.FetchChild != nil && len(withEmbedded.RemoteChildren) > 0 && !r.result.Target.System().ManagedByOperator {
		if fetched, err := whole.WithFetchedChildren(r.FilesDir, r.reader(), r.FetchChild); err != nil {
			withEmbedded.Unseen = err
		} else {
			r.result.Merged = fetched
			r.fetched = fetched
		}
	}
	return withEmbedded
}

// withChildren returns a config with its local and inline children merged in.
func (r *run) withChildren(translation *coreos.Translation, findings *finding.List) *ignition.Config {
	if !translation.Config.Partial {
		return translation.Config
	}
	return translation.WithChildren(r.FilesDir, r.reader(), findings)
}

// reader describes the Ignition of the target. A system without facts may have any release of Ignition.
func (r *run) reader() coreos.Reader {
	system := r.result.Target.System()
	reader := coreos.Reader{
		System: system.Name, ReadsSpec2: system.ReadsSpec2, URLSchemes: system.URLSchemes, IsSpecKey: spec.IsOurs,
		ReadsButane: system.ReadsButane.Exists() || !system.HasFacts,
	}
	// With an operator, the facts have the operator's spec and not Ignition's.
	if !system.ManagedByOperator {
		reader.ExperimentalSpec = system.Releases.Stable.ExperimentalSpec()
	}
	return reader
}

func (r *run) runsBootChecks() bool {
	return r.purpose.bootChecks == always || (r.purpose.bootChecks == onlyForSpecs && r.result.IsSpec())
}

func (r *run) needsMachine() bool { return r.runsBootChecks() || r.purpose.isForRunningNode }

// checkNode makes the model of the node that the whole config gives, and runs the boot checks on it.
func (r *run) checkNode(image machine.Image, config *ignition.Config) {
	r.embeds = slices.Concat(r.embeds, config.Embeds)
	if !r.needsMachine() {
		return
	}
	model := r.machineOf(image, r.asFarAsKnown(config))
	if r.fetched != nil {
		r.result.Machines = append(r.result.Machines, r.machineOf(image, r.fetched))
	} else if r.purpose.isForRunningNode {
		r.result.Machines = append(r.result.Machines, model)
	}
	if r.runsBootChecks() {
		lint.CheckNode(model, &r.findings)
	}
}

// machineOf reuses the plan's machine where the plan can have added nothing to it.
func (r *run) machineOf(image machine.Image, config *ignition.Config) *machine.Machine {
	hasGeneratingKey := slices.ContainsFunc(r.result.otherKeys, isGeneratingKey)
	planned := r.result.Plan
	if planned != nil && planned.Machine.Config == config && !hasGeneratingKey {
		return planned.Machine
	}
	return r.Cache.baseOf(r.result.Target.System()).NewMachine(image, config)
}

// setOutput puts the whole config and its text into the result, and checks the text's size.
func (r *run) setOutput(whole *coreos.Translation) error {
	r.result.Config = whole.Config
	r.result.Ignition = whole.Ignition
	r.result.isMachineConfig = whole.MachineConfig != nil
	text := whole.Ignition
	if r.result.isMachineConfig {
		text = whole.MachineConfig
	} else if r.Pretty {
		var indented bytes.Buffer
		if err := json.Indent(&indented, whole.Ignition, "", "  "); err != nil {
			return err
		}
		text = indented.Bytes()
	}
	r.result.Output = slices.Concat(text, []byte("\n"))
	return r.checkSize()
}
