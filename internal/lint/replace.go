package lint

import (
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var replaceChecks = []check{
	{
		Code: finding.Code{
			Name: "config-replaced", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "With `ignition.config.replace`, Ignition uses the other config and discards this one, with " +
				"all that fcos-prep generated for it.",
			Fix: "Use `ignition.config.merge`, or move the items to the other config.",
		},
		onNode: func(p *pass) {
			if at := firstGenerated(p.Config); at != nil && p.Config.ReplacedAt != nil {
				p.report(at.Pos(), "the node will not get this, nor any other item: Ignition discards the config for "+
					"the one under replace").
					Also(p.Config.ReplacedAt.Pos(), "replace is here").
					Hint("name that config under ignition.config.merge, or move the items into it")
			}
		},
	},
}

// firstGenerated returns the first item of the spec from which something was generated, or nil.
func firstGenerated(config *ignition.Config) (first *yamldoc.Node) {
	consider := func(origin ignition.Origin) {
		if origin.Generated && (first == nil || origin.At.Pos().Line < first.Pos().Line) {
			first = origin.At
		}
	}
	for _, entry := range config.Entries {
		consider(entry.Origin)
	}
	for _, unit := range config.Units {
		consider(unit.Origin)
	}
	for _, user := range config.Users {
		consider(user.Origin)
	}
	for _, group := range config.Groups {
		consider(group.Origin)
	}
	return first
}
