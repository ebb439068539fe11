package lint

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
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
					if isMountUnit(unit) && !unit.FromFstab && !setting.Text.Generated {
						p.reportUnknownKey(unit, setting)
					}
				}
			}
		},
	},
	{
		Code: finding.Code{
			Name: "unit-misspelt", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "No such unit is known, but one whose name differs by a letter is. systemd ignores an order " +
				"with a unit that does not exist, so the one that was meant does not wait.",
			Fix: "Use the name in the hint.",
		},
		inPlan: misspeltUnits,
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

func misspeltUnits(p *pass, planned *plan.Plan) {
	var known []systemd.UnitName
	verdicts := map[systemd.UnitName]systemd.UnitName{}
	for _, mount := range planned.Mounts {
		for _, named := range slices.Concat(mount.Declared.RequiredBy, mount.Declared.Before, mount.Declared.After) {
			name := named.Value
			if _, stock := p.System.Units[name]; stock || p.Unit(name) != nil || name.Type() == systemd.Mount {
				continue
			}
			if known == nil {
				known = p.knownUnits()
			}
			meant, judged := verdicts[name]
			if !judged {
				meant = p.unitMeantBy(name, known)
				verdicts[name] = meant
			}
			if meant != "" {
				p.report(named.At.Pos(), "there is no %s, but there is %s", name, meant).Hint("did you mean %s?", meant)
			}
		}
	}
}

// knownUnits returns the config's first units and the system's. Comparing with thousands would take quadratic time.
func (p *pass) knownUnits() (names []systemd.UnitName) {
	for _, unit := range p.Units[:min(len(p.Units), 200)] {
		names = append(names, unit.Name)
	}
	return append(names, slices.Sorted(maps.Keys(p.System.Units))...)
}

func (p *pass) unitMeantBy(name systemd.UnitName, known []systemd.UnitName) systemd.UnitName {
	i := slices.IndexFunc(known, func(other systemd.UnitName) bool {
		return other.Type() == name.Type() && suggest.OneSlipApart(name.Stem(), other.Stem())
	})
	// A Quadlet makes a unit of its own name, and a script may install one.
	isQuadlet := func(entry machine.Entry) bool { return strings.HasPrefix(path.Base(entry.Place), name.Stem()+".") }
	if i < 0 || p.Config.Partial || p.Mentions(string(name)) || slices.ContainsFunc(p.Entries, isQuadlet) {
		return ""
	}
	return known[i]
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
