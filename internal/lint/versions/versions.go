// Package versions checks that the system's Ignition is new enough for the config and for each of its children.
package versions

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	versionTooNew = finding.Code{
		Name: "version-too-new", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "The config, or one that it merges, has a version of Ignition's format that the system's stable " +
			"release cannot read. Ignition fails at the first boot. An experimental version stops working as soon " +
			"as that version becomes stable.",
		Fix:     "Use an older, stable version.",
		Example: versionTooNewExample,
	}
	childIsButane = finding.Code{
		Name: "child-is-butane", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "A config under `ignition.config` is Butane YAML instead of Ignition JSON. Only Ignition 2.27 and " +
			"later can read that, so the first boot of an older image fails.",
		Fix:     "List the file under `include` instead. Or render it first, and merge the `.ign` file.",
		Example: childIsButaneExample,
	}
)

// Family returns the checks that the manual lists under "Versions of Ignition".
func Family() check.Family {
	return check.Family{
		Title: "Versions of Ignition",
		Checks: []check.Check{
			{Reports: []finding.Code{versionTooNew}, OnNode: checkSpecs},
			{Reports: []finding.Code{childIsButane}, OnNode: checkButaneChildren},
		},
	}
}

func checkSpecs(p *check.Pass) {
	// The operator has a limit of its own, which its checks know.
	if p.System.ManagedByOperator {
		return
	}
	for _, spec := range p.Config.Specs {
		checkSpec(p, spec)
	}
}

// checkSpec only warns, although the failure is certain: a system's other channels get a newer Ignition first.
func checkSpec(p *check.Pass, spec ignition.Spec) {
	stable := p.System.Releases.Stable
	isExperimental := strings.HasSuffix(spec.Version, "-experimental")
	switch {
	case !isExperimental && stable.ReadsSpec(spec.Version):
	case isExperimental && (!p.System.HasFacts || spec.Version == stable.ExperimentalSpec()):
		p.Report(versionTooNew, spec.At.Pos(),
			"Ignition reads format version %s only until that version becomes stable, "+
				"so a later image will refuse this config",
			spec.Version).
			Hint("%s, unless the config needs an experimental key", facts.ReadableVersionHint(spec, stable)).
			AdviceIf(true)
	default:
		p.Report(versionTooNew, spec.At.Pos(),
			"this config has format version %s, which Ignition %s in %s %s cannot read",
			spec.Version, stable.Ignition, p.System.Name, stable.Version).
			Hint("%s", facts.ReadableVersionHint(spec, stable)).OncePerCause()
	}
}

// checkButaneChildren warns while any release that the facts describe cannot read the child. Ignition runs in the
// image that a node first boots, before any update, and such an image is often kept for many months.
func checkButaneChildren(p *check.Pass) {
	for _, spec := range p.Config.Specs {
		if spec.ButaneAt == nil {
			continue
		}
		firstRelease := ""
		if p.System.ReadsButane.Exists() {
			firstRelease = " (" + p.System.Name + " has that since " + p.System.ReadsButane.First + ")"
		}
		p.Report(childIsButane, spec.ButaneAt.Pos(),
			"this config is Butane YAML, which only Ignition 2.27 and later can read%s", firstRelease).
			Hint("render it first and use the .ign file%s; if your image is new enough, add allow: [%s]",
				p.InSpec(", or list it under include"), childIsButane.Name).
			AdviceIf(p.System.ReadsButane.Holds(p.System.Releases.Oldest))
	}
}
