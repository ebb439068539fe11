package pipeline

import (
	"bytes"
	"errors"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/allow"
	"github.com/fcos-prep/fcos-prep/internal/input/join"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// split joins Butane's sections of every file into one config for the target, and returns the other keys beside it.
func (r *run) split(roots []*yamldoc.Node, target distro.Target) (tree *yamldoc.Node, otherKeys []yamldoc.Pair) {
	tree = &yamldoc.Node{Kind: yamldoc.Map, Position: roots[len(roots)-1].Position}
	tree.Pairs = coreos.Head(target.Name, target.Version)
	var parts []*yamldoc.Node
	for _, root := range roots {
		part := *root
		part.Pairs = nil
		for _, pair := range root.Pairs {
			if key := pair.Key.Value; key == "variant" || key == "version" || spec.IsOurs(pair) {
				otherKeys = append(otherKeys, pair)
			} else if !r.reportMisspelt(pair) {
				part.Pairs = append(part.Pairs, pair)
			}
		}
		parts = append(parts, &part)
	}
	settled := parts
	if r.files.HasOverrides {
		settled = r.override(parts, roots)
	}
	tree = join.All(tree, settled, &r.findings)
	join.CheckOrder(parts, tree, &r.findings)
	if target.System().ManagedByOperator {
		r.result.Tag = emit.TagFor(tree.Get("metadata", "name").Text())
	}
	if r.OnNode && target.System().ManagedByOperator && tree.Get("metadata") == nil {
		tree = tree.With("metadata", placeholderMetadata())
	}
	return tree, otherKeys
}

// placeholderMetadata is for translating a MachineConfig that has no metadata, where its wrapper is not wanted.
func placeholderMetadata() *yamldoc.Node {
	const metadata = `{"name": "on-node", "labels": {"machineconfiguration.openshift.io/role": "worker"}}`
	return yamldoc.ParseJSON([]byte(metadata))
}

// reportMisspelt refuses a near miss of one of our keys. Butane would only
// warn, and the node would lack the whole section.
func (r *run) reportMisspelt(pair yamldoc.Pair) bool {
	key := pair.Key
	meant, isSlip := spec.Misspelt(pair)
	if !isSlip || slices.Contains(coreos.Keys(), key.Value) {
		return false
	}
	r.findings.Add(finding.UnknownKey, key.Pos(), "there is no top-level key %s", key.Describe()).
		Hint("did you mean %q?", meant)
	return true
}

func (r *run) checkJobsSupported(target distro.Target) bool {
	if target.System().HasFacts {
		return true
	}
	for _, pair := range r.result.otherKeys {
		if slices.Contains(spec.JobKeys(), pair.Key.Value) {
			r.findings.Add(finding.TargetUnsupported, pair.Key.Pos(),
				"%s cannot be rendered for variant %s, whose layout and accounts fcos-prep does not know",
				pair.Key.Value, target.Name).
				Hint("use the variant fcos, flatcar or openshift, or write this part in Butane's own sections")
		}
	}
	return false
}

func (r *run) checkCDISupported(target distro.Target) {
	if devices := r.result.Plan.GPUs.CDI; len(devices) > 0 && !target.ReadsCDI() {
		r.findings.Add(finding.TargetUnsupported, devices[0].At.Pos(),
			"cdi cannot work on %s, whose CRI-O reads no CDI file that names groups", target).
			Hint("use version %s or later, or drop cdi and let a device plugin give pods the nodes",
				target.FirstWithCDI)
	}
}

// whole joins the generated items to the user's own.
func (r *Result) whole(comments func(ignition.Origin) []string, findings *finding.List) *yamldoc.Node {
	return coreos.Hoist(join.Trees(r.butaneTree, coreos.Tree(r.Generated, comments), findings), r.Generated)
}

func noComments(ignition.Origin) []string { return nil }

// ErrNoPreview is returned for an input that is Ignition already.
var ErrNoPreview = errors.New("the input is an Ignition config, which has no Butane form")

// Preview returns one Butane config that stock Butane translates to the same Ignition.
// Comments of our sections go above the first item generated from them, or else to the top.
func (r *Result) Preview() ([]byte, error) {
	if !r.IsSpec() {
		return nil, ErrNoPreview
	}
	placed := map[*yamldoc.Node]bool{}
	whole := r.whole(func(origin ignition.Origin) []string {
		return append(takeComments(origin.Source, placed), "# fcos-prep: "+origin.Why)
	}, new(finding.List))
	for _, pair := range r.otherKeys {
		whole = whole.WithComments(append(takeComments(pair.Key, placed), takeComments(pair.Value, placed)...)...)
	}
	text, err := yamldoc.MarshalReadable(whole)
	if err != nil || !r.trusts {
		return text, err
	}
	return r.withAllowComments(text)
}

// withAllowComments has each section of a preview accept what its spec did, by keys that Butane does not know.
func (r *Result) withAllowComments(preview []byte) ([]byte, error) {
	checked, err := Run([]load.Source{{Name: "preview", Reader: bytes.NewReader(preview)}}, Options{Options: r.options})
	if err != nil {
		return nil, err
	}
	var codes []string
	faults, _ := finding.SplitAdvice(checked.Findings)
	for _, fault := range faults {
		if !slices.Contains(codes, string(fault.Code)) &&
			!slices.ContainsFunc(r.Findings, func(own diag.Finding) bool {
				return own.Code == fault.Code && own.Severity != diag.Advice
			}) {
			codes = append(codes, string(fault.Code))
		}
	}
	var commented []byte
	for line := range bytes.Lines(preview) {
		key, _, _ := bytes.Cut(line, []byte(":"))
		if name := string(key); len(codes) > 0 && name != "variant" && name != "version" &&
			slices.Contains(coreos.Keys(), name) {
			commented = append(commented, allow.Line(codes)...)
		}
		commented = append(commented, line...)
	}
	return commented, nil
}

// takeComments returns the comments of a tree that are not placed yet, and marks them.
func takeComments(node *yamldoc.Node, placed map[*yamldoc.Node]bool) []string {
	if node == nil || placed[node] {
		return nil
	}
	placed[node] = true
	comments := []string{node.Comments.Head, node.Comments.Line}
	for _, item := range node.Items {
		comments = append(comments, takeComments(item, placed)...)
	}
	for _, pair := range node.Pairs {
		comments = append(append(comments, takeComments(pair.Key, placed)...), takeComments(pair.Value, placed)...)
	}
	return append(comments, node.Comments.Foot)
}
