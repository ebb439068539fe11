package pipeline

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// isFinished reports whether an input is an Ignition config or Kubernetes objects, rather than a spec.
func isFinished(doc *yamldoc.Document) bool {
	return len(doc.Further) > 0 || doc.Root.Get("variant") == nil &&
		(doc.Root.Get("ignition", "version") != nil || isOperators(doc))
}

// isOperators also takes an object of the operator's whose kind is misspelt, which as a spec would render empty.
func isOperators(doc *yamldoc.Document) bool {
	return len(coreos.MachineConfigs(doc)) > 0 || doc.Root.Get("spec") != nil &&
		strings.HasPrefix(doc.Root.Get("apiVersion").Text(), "machineconfiguration.openshift.io/")
}

// checkFinished checks a config that some tool has rendered already, and passes it through.
func (r *run) checkFinished(doc *yamldoc.Document) error {
	if len(r.files.Documents) > 1 {
		r.findings.Add(finding.Conflict, doc.Root.Pos(),
			"a finished Ignition config cannot be joined with other files").
			Hint("check it alone, or name it under ignition.config.merge")
		return nil
	}
	r.SkipBootChecks = r.SkipBootChecks || r.TrustFinished
	if !r.loadSnapshot(nil) {
		return nil
	}
	read, target := r.readIgnition, r.fallbackTarget()
	if len(doc.Further) > 0 || isOperators(doc) {
		read = r.readMachineConfigs
		target = distro.Target{Variant: distro.OperatorVariant()}
	}
	if !r.setTarget(target) {
		return nil
	}
	finished, err := read(doc)
	if finished == nil {
		return err
	}
	r.result.HandWritten, r.result.Generated = finished.Config, new(ignition.Config)
	r.result.Plan = &plan.Plan{System: r.result.Target.System()}
	return r.setOutput(finished)
}

func (r *run) readIgnition(doc *yamldoc.Document) (*coreos.Translation, error) {
	text := []byte(strings.TrimSpace(doc.Text))
	if !json.Valid(text) {
		r.findings.Add(finding.Syntax, doc.Root.Near("ignition").Near("version").Pos(),
			"ignition.version makes this an Ignition config, but the file is not valid JSON").
			Hint("look for a stray comma or comment; in a spec, leave ignition.version out")
		return nil, nil
	}
	if !coreos.Validate(text, doc.Root, &r.findings) {
		return nil, nil
	}
	finished, err := coreos.Decode(text, doc.Root, "", &r.findings)
	if err == nil {
		r.check(machine.Image{}, r.withChildren(finished))
	}
	return finished, err
}

// readMachineConfigs checks the node of each pool. The config that it returns holds the items of all.
func (r *run) readMachineConfigs(doc *yamldoc.Document) (*coreos.Translation, error) {
	all := coreos.MachineConfigs(doc)
	if len(all) == 0 {
		r.findings.Add(finding.Syntax, doc.Root.Near("kind").Pos(),
			"none of the objects in this file is a MachineConfig").
			Hint("only objects with kind: MachineConfig are checked")
		return nil, nil
	}
	var finished *coreos.Translation
	pools := coreos.Pools(all)
	for _, pool := range pools {
		var err error
		if finished, err = coreos.ReadPool(pool, &r.findings); err != nil {
			return nil, err
		} else if finished != nil {
			r.check(machine.Image{}, r.withChildren(finished))
		}
	}
	if len(pools) > 1 {
		if r.Raw {
			r.findings.Add(finding.Conflict, pools[1][0].Pos(), "these MachineConfigs are for different roles, "+
				"so they do not make one Ignition config").
				Also(pools[0][0].Pos(), "this is for another role").Hint("drop --raw, or give each role a file")
		}
		var err error
		if finished, err = coreos.ReadPool(slices.Concat(pools...), new(finding.List)); err != nil {
			return nil, err
		} else if finished != nil {
			r.result.Merged = finished.Node(r.FilesDir, r.result.Target.System().ReadsSpec2, new(finding.List))
		}
	}
	if finished != nil && !r.Raw {
		finished.MachineConfig = []byte(strings.TrimSpace(doc.Text))
	}
	return finished, nil
}

// IsSpec reports whether the input was a spec, rather than a finished config.
func (r *Result) IsSpec() bool { return r.butaneTree != nil }

// IsMachineConfig reports whether Output wraps the Ignition config.
func (r *Result) IsMachineConfig() bool { return r.wrapped }
