package pipeline

import (
	"encoding/json"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

func isMachineConfig(root *yamldoc.Node) bool { return root.Get("kind").Text() == "MachineConfig" }

// isFinished reports whether an input is an Ignition config, bare or wrapped, rather than a spec.
func isFinished(root *yamldoc.Node) bool {
	return root.Get("variant") == nil && (root.Get("ignition", "version") != nil || isMachineConfig(root))
}

// checkFinished checks a config that some tool has rendered already, and passes it through.
func (r *run) checkFinished(doc *yamldoc.Document) error {
	if len(r.files.Documents) > 1 {
		r.findings.Add(finding.Conflict, doc.Root.Pos(),
			"a finished Ignition config cannot be joined with other files").
			Hint("check it alone, or name it under ignition.config.merge")
		return nil
	}
	text := []byte(strings.TrimSpace(doc.Text))
	finished, tree, target := &coreos.Translation{Ignition: text}, doc.Root, r.Target
	if isMachineConfig(doc.Root) {
		var err error
		if finished.Ignition, err = coreos.Unwrap(text); err != nil {
			r.findings.Add(finding.InvalidValue, tree.Pos(), "%v", err)
			return nil
		}
		if !r.Raw {
			finished.MachineConfig = text
		}
		tree = tree.Near("spec").Near("config")
		target, _ = distro.ParseTarget("openshift")
	}
	if !json.Valid(finished.Ignition) {
		r.findings.Add(finding.Syntax, tree.Near("ignition").Near("version").Pos(),
			"ignition.version makes this an Ignition config, but the file is not valid JSON").
			Hint("look for a stray comma or comment; in a spec, leave ignition.version out")
		return nil
	}
	if !coreos.Validate(finished.Ignition, tree, &r.findings) {
		return nil
	}
	var err error
	if finished.Config, err = coreos.Decode(finished.Ignition, tree, &r.findings); err != nil {
		return err
	}
	r.result.Target, r.result.HandWritten, r.result.Generated = target, finished.Config, new(ignition.Config)
	r.result.Plan = &plan.Plan{System: target.System()}
	r.check(machine.Image{}, finished.Config)
	return r.setOutput(finished)
}

// IsSpec reports whether the input was a spec, rather than a finished config.
func (r *Result) IsSpec() bool { return r.butaneTree != nil }

// IsMachineConfig reports whether Output wraps the Ignition config.
func (r *Result) IsMachineConfig() bool { return r.Output[0] != '{' }
