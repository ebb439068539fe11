package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/pipeline/wire"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// packed is a run after its input is settled and translated. Variables, includes, overrides and local files have all
// had their effect, so none of them travels. The plan and the model are made anew from it.
type packed struct {
	Variant, Version string
	// Snapshot is empty if the built-in facts hold.
	Snapshot string
	Position finding.Position
	Tag      emit.Tag

	// Declared is nil for a finished config. PlannedFor is the config on which it was planned.
	Declared   *spec.Spec
	PlannedFor *ignition.Config
	Image      machine.Image
	// Sections are the keys of the generating sections that the spec has.
	Sections []*yamldoc.Node

	HandWritten, Config, Merged *ignition.Config
	// Parent is set only if there are children that the node may fetch.
	Parent *packedParent
}

// packedParent is the config before its children are merged into it.
type packedParent struct {
	Ignition string
	Tree     *yamldoc.Node
	// FilesDir is only for the names of local files in positions.
	FilesDir string
}

// Pack returns what [Unpack] needs to give the same plan and machine on a node that has none of the input files.
// The result must be one of PlanForApply or PlanForVerify, with one machine. Only the same build can unpack it.
//
// It holds the config's secrets. It has no comment, no variable, and nothing of an inventory's other nodes.
func (r *Result) Pack() ([]byte, error) {
	if len(r.Machines) != 1 {
		return nil, errors.New("only the config of one node can be packed")
	}
	p := &packed{
		Variant: r.Target.Name, Version: r.Target.Version, Position: r.Position(), Tag: r.Tag,
		HandWritten: r.HandWritten, Config: r.Config, Merged: r.Machines[0].Config,
	}
	if r.IsSpec() {
		p.Declared = r.run.declared
		p.PlannedFor = r.Plan.Machine.Config
		p.Image = r.run.image
	}
	for _, pair := range r.otherKeys {
		if isGeneratingKey(pair) {
			p.Sections = append(p.Sections, pair.Key)
		}
	}
	if r.run.snapshot != nil {
		text, err := r.run.snapshot.Marshal()
		if err != nil {
			return nil, err
		}
		p.Snapshot = string(text)
	}
	if len(p.Merged.RemoteChildren) > 0 && !r.isMachineConfig {
		tree := coreos.FilesDir(r.run.FilesDir).WithoutTrees(r.Config.Tree)
		p.Parent = &packedParent{string(r.Ignition), withoutAnchorHolders(tree), r.run.FilesDir}
	}
	return wire.Encode(p, p.trimmer())
}

// trimmer returns the function that leaves out what only the checks need, and what the node must not get.
func (p *packed) trimmer() func(pointer any) any {
	// An item that Butane has added has the whole tree as its origin, so a tree is trimmed wherever it is met.
	isTree := map[*yamldoc.Node]bool{}
	return func(pointer any) any {
		switch value := pointer.(type) {
		case *ignition.Config:
			isTree[value.Tree] = true
			trimmed := *value
			trimmed.Parts = nil
			trimmed.Embeds = nil
			return &trimmed
		case *finding.Copy:
			return new(finding.Copy)
		case *yamldoc.Document:
			return &yamldoc.Document{Name: value.Name, Private: value.Private}
		case *yamldoc.Node:
			if isTree[value] {
				value = withoutAnchorHolders(value)
			}
			trimmed := *value
			trimmed.Comments = yamldoc.Comments{}
			return &trimmed
		}
		return pointer
	}
}

// withoutAnchorHolders drops the top-level keys of a Butane config that only hold YAML anchors.
func withoutAnchorHolders(tree *yamldoc.Node) *yamldoc.Node {
	if isButane := tree.Get("variant") != nil; !isButane {
		return tree
	}
	trimmed := *tree
	trimmed.Pairs = slices.DeleteFunc(slices.Clone(tree.Pairs), func(pair yamldoc.Pair) bool {
		return coreos.Types().Property(pair.Key.Value) == nil
	})
	return &trimmed
}

// Unpack returns the result that was packed, for verify and apply. It reads no file. fetchChild is as in Options.
//
// The result has no Output and no findings, and knows no secrets: the sender hides the secrets in what the node
// reports.
func Unpack(data []byte, fetchChild coreos.FetchChild) (*Result, error) {
	p := new(packed)
	if err := wire.Decode(data, p); err != nil {
		return nil, fmt.Errorf("cannot unpack the config: %w", err)
	}
	r := &run{
		Options: Options{FetchChild: fetchChild, Cache: new(Cache)},
		purpose: purpose{bootChecks: never, isForRunningNode: true},
		files:   &load.Files{Documents: []*yamldoc.Document{{Name: p.Position.File}}},
		result: Result{
			VariantAt: p.Position, Tag: p.Tag, HandWritten: p.HandWritten, Config: p.Config, Merged: p.Merged,
		},
	}
	if err := r.unpackTarget(p); err != nil {
		return nil, fmt.Errorf("cannot unpack the config: %w", err)
	}
	if p.Declared != nil {
		r.unpackPlan(p)
	}
	withEmbedded, err := r.unpackChildren(p)
	if err != nil {
		return nil, err
	}
	r.checkNode(p.Image, withEmbedded)
	if p.Declared == nil {
		r.result.Plan = &plan.Plan{System: r.result.Target.System()}
	}
	r.result.run = r
	return &r.result, nil
}

func (r *run) unpackTarget(p *packed) error {
	variant, isKnown := distro.FindVariant(p.Variant)
	if !isKnown || p.Merged == nil {
		return wire.ErrDamaged
	}
	if p.Snapshot != "" {
		system, err := distro.Parse([]byte(p.Snapshot))
		if err != nil {
			return err
		}
		r.snapshot = &snapshot{System: system}
		r.Cache.rememberSnapshot("", system)
	}
	r.setTarget(distro.Target{Variant: variant, Version: p.Version})
	return nil
}

func (r *run) unpackPlan(p *packed) {
	system := r.result.Target.System()
	r.result.butaneTree = p.HandWritten.Tree
	for _, key := range p.Sections {
		r.result.otherKeys = append(r.result.otherKeys, yamldoc.Pair{Key: key})
	}
	alreadyReported := new(finding.List)
	r.result.Plan = plan.New(p.Declared, r.Cache.baseOf(system).NewMachine(p.Image, p.PlannedFor), alreadyReported)
}

// unpackChildren does for a packed config what mergeChildren does in a run.
// It has work to do only if there are children to fetch.
func (r *run) unpackChildren(p *packed) (withEmbedded *ignition.Config, err error) {
	if p.Parent == nil || r.FetchChild == nil {
		return p.Merged, nil
	}
	r.FilesDir = p.Parent.FilesDir
	whole, err := coreos.Decode([]byte(p.Parent.Ignition), p.Parent.Tree, r.FilesDir, new(finding.List))
	if err != nil {
		return nil, err
	}
	withEmbedded = r.mergeChildren(whole)
	r.findings = finding.List{} // the sender has reported the faults of the embedded children
	return withEmbedded, nil
}
