package lint

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var unitChecks = []check{
	{
		Code: finding.Code{
			Name: "unit-unknown-key", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "systemd ignores a setting or section of a mount unit that it does not know.",
			Fix:    "Use the name in the hint.",
		},
		onNode: func(p *pass) {
			for _, unit := range p.Units {
				for _, setting := range unit.Settings {
					if isMountUnit(unit) && !setting.Text.Generated {
						p.reportUnknownKey(unit, setting)
					}
				}
			}
		},
	},
	{
		Code: finding.Conflict,
		onNode: func(p *pass) {
			for _, unit := range p.Units {
				if unit.Generated && unit.Masked {
					p.report(unit.At.Near("mask").Pos(), "%s is masked, but fcos-prep generates it", unit.Name).
						Also(unit.Last("Unit", "Before").Pos(), "it is generated for this").
						Hint("remove the mask, or the item that it is generated for")
				}
			}
		},
	},
}

// knownKeys are the settings that matter in a mount or automount unit.
var knownKeys = map[string][]string{
	"Mount": {
		"What", "Where", "Type", "Options", "SloppyOptions", "LazyUnmount", "ReadWriteOnly", "ForceUnmount",
		"DirectoryMode", "TimeoutSec",
	},
	"Automount": {"Where", "ExtraOptions", "DirectoryMode", "TimeoutIdleSec"},
	"Install":   {"WantedBy", "RequiredBy", "UpheldBy", "Alias", "Also", "DefaultInstance"},
	"Unit": {
		"After", "Before", "Wants", "Requires", "Requisite", "BindsTo", "BindTo", "PartOf", "Upholds", "Conflicts",
		"Description", "Documentation", "DefaultDependencies", "RequiresMountsFor", "WantsMountsFor",
		"RefuseManualStop", "RefuseManualStart",
	},
}

// reportUnknownKey reports only slips and misplaced keys: systemd has hundreds more, and gains some in each release.
func (p *pass) reportUnknownKey(unit *machine.Unit, setting machine.Setting) {
	sections := []string{"Unit", "Mount", "Install"}
	if unit.Name.Type() == systemd.Automount {
		sections[1] = "Automount"
	}
	home := slices.IndexFunc(sections, func(s string) bool { return slices.Contains(knownKeys[s], setting.Key) })
	switch {
	case strings.HasPrefix(setting.Section, "X-") || strings.HasPrefix(setting.Key, "X-"):
	case !slices.Contains(sections, setting.Section):
		p.report(setting.Text.LinePos(setting.SectionLine), "systemd ignores section [%s] in %s",
			setting.Section, unit.Name).Hint("%s", suggest.OneOf(setting.Section, sections))
	case slices.Contains(knownKeys[setting.Section], setting.Key):
	case home >= 0:
		p.report(setting.Pos(), "systemd ignores %s= in section [%s]", setting.Key, setting.Section).
			Hint("move it to [%s]", sections[home])
	default:
		if meant, ok := suggest.Nearest(setting.Key, knownKeys[setting.Section]); ok && setting.Key != "User" {
			p.report(setting.Pos(), "systemd ignores the unknown key %s=", setting.Key).Hint("did you mean %s=?", meant)
		}
	}
}
