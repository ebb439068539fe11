package lint

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func (c *checker) checkUnits() {
	for _, unit := range c.Units {
		if len(unit.Name) > systemd.MaxNameLength {
			c.findings.Add(finding.UnitNameTooLong, unit.At.Near("name", "path").Pos(), "the unit's name has %d bytes, and %d is the most", len(unit.Name), systemd.MaxNameLength).
				Hint("use a shorter name or mountpoint")
		}
		if unit.Generated && unit.Masked {
			c.findings.Add(finding.Conflict, unit.At.Near("mask").Pos(), "%s is masked, but fcos-prep generates it", unit.Name).
				Also(unit.Last("Unit", "Before").Pos(), "it is generated for this").Hint("remove the mask, or the item that it is generated for")
		}
		isMount := unit.Name.Type() == systemd.Mount || unit.Name.Type() == systemd.Automount
		for _, setting := range unit.Settings {
			if isMount && !setting.Text.Generated {
				c.checkKey(unit, setting)
			}
			if strings.HasPrefix(setting.Key, "Exec") {
				c.checkSetsebool(setting.Value, setting.Pos())
			}
		}
	}
	for _, entry := range c.Entries {
		if entry.Contents != nil && strings.HasPrefix(entry.Contents.Data, "#!") {
			for i, line := range strings.Split(entry.Contents.Data, "\n") {
				c.checkSetsebool(line, entry.Contents.At.LinePos(i+1))
			}
		}
	}
}

func (c *checker) checkSetsebool(line string, at diag.Position) {
	before, arguments, found := strings.Cut(line, "setsebool ")
	if !found || !c.System.HasContainerBooleans || strings.Contains(before, "#") {
		return
	}
	if end := strings.IndexAny(arguments, ";&|"); end >= 0 {
		arguments = arguments[:end]
	}
	if slices.ContainsFunc(strings.Fields(arguments), func(word string) bool { return word[0] == '-' && strings.Contains(word, "P") }) {
		c.findings.Add(finding.SELinuxPersistentBoolean, at, "setsebool -P rebuilds the policy in /etc, which then misses the updates of %s", c.System.Name).
			Hint("drop -P and let the unit run at every boot; for a GPU, gpus has containers: true")
	}
}

// knownKeys are the settings that matter in a mount or automount unit.
var knownKeys = map[string][]string{
	"Mount":     {"What", "Where", "Type", "Options", "SloppyOptions", "LazyUnmount", "ReadWriteOnly", "ForceUnmount", "DirectoryMode", "TimeoutSec"},
	"Automount": {"Where", "ExtraOptions", "DirectoryMode", "TimeoutIdleSec"},
	"Install":   {"WantedBy", "RequiredBy", "UpheldBy", "Alias", "Also", "DefaultInstance"},
	"Unit": {
		"After", "Before", "Wants", "Requires", "Requisite", "BindsTo", "BindTo", "PartOf", "Upholds", "Conflicts", "Description",
		"Documentation", "DefaultDependencies", "RequiresMountsFor", "WantsMountsFor", "RefuseManualStop", "RefuseManualStart",
	},
}

// checkKey reports only slips and misplaced keys: systemd has hundreds more, and gains some in each release.
func (c *checker) checkKey(unit *machine.Unit, setting machine.Setting) {
	own := "Mount"
	if unit.Name.Type() == systemd.Automount {
		own = "Automount"
	}
	sections := []string{"Unit", own, "Install"}
	if strings.HasPrefix(setting.Section, "X-") || strings.HasPrefix(setting.Key, "X-") {
		return
	}
	if !slices.Contains(sections, setting.Section) {
		c.findings.Add(finding.UnitUnknownKey, setting.Text.LinePos(setting.SectionLine), "systemd ignores section [%s] in %s", setting.Section, unit.Name).
			Hint("%s", suggest.OneOf(setting.Section, sections))
		return
	}
	if slices.Contains(knownKeys[setting.Section], setting.Key) {
		return
	}
	for _, section := range sections {
		if slices.Contains(knownKeys[section], setting.Key) {
			c.findings.Add(finding.UnitUnknownKey, setting.Pos(), "systemd ignores %s= in section [%s]", setting.Key, setting.Section).Hint("move it to [%s]", section)
			return
		}
	}
	if meant, ok := suggest.Nearest(setting.Key, knownKeys[setting.Section]); ok && setting.Key != "User" {
		c.findings.Add(finding.UnitUnknownKey, setting.Pos(), "systemd ignores the unknown key %s=", setting.Key).Hint("did you mean %s=?", meant)
	}
}

func (c *checker) checkCycles() {
	for _, cycle := range c.boot.Cycles() {
		var members []string
		for _, step := range cycle.Steps {
			members = append(members, string(step.Unit))
		}
		first := cycle.Steps[0]
		draft := c.findings.Add(finding.OrderingCycle, first.At, "ordering cycle, in which each waits for the next: %s -> %s", strings.Join(members, " -> "), first.Unit).
			Hint("%s", c.cycleHint(cycle)).WarningIf(!cycle.Certain || c.Config.Partial)
		for i, step := range cycle.Steps[1:] {
			if step.At != first.At {
				draft.Also(step.At, "%s waits for %s", step.Unit, members[(i+2)%len(members)])
			}
		}
	}
}

func (c *checker) cycleHint(cycle ordering.Cycle) string {
	unit := c.Unit(cycle.Steps[0].Unit)
	switch {
	case unit != nil && unit.Generated:
		return "drop a unit from this mount's after or required_by; a mount that early units need cannot wait for a later one"
	case unit != nil && unit.Name.Type() == systemd.Mount:
		return "a local mount is ordered before local-fs.target: add _netdev if it needs the network, set DefaultDependencies=no, or use bind_mounts with after"
	}
	return "remove one ordering; a service that has to run before basic.target needs DefaultDependencies=no"
}
