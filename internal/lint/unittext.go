package lint

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var unitTextChecks = []check{
	{
		Code: finding.Code{
			Name: "unit-syntax", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
			Effect: "A line is neither a setting nor a section's header, often because a backslash is missing or " +
				"has a space after it. systemd ignores the line, which is a warning. For a broken header it drops " +
				"the unit, as Quadlet does for any such line.",
			Fix: "End each continued line in a backslash, and give comments a line of their own.",
		},
		onNode: readUnitTexts,
	},
	{
		Code: finding.Code{
			Name: "unit-unknown-key", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "systemd ignores a key or section that it does not know, or that stands in the wrong section. " +
				"It is advice for a key that is like no known one, as a later release may have it.",
			Fix: "Use the name or section in the hint.",
		},
		onNode: readUnitTexts,
	},
	{
		Code: finding.Code{
			Name: "unit-bad-value", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
			Effect: "systemd cannot read the value: a choice, time, size, calendar, path, unit name or command " +
				"line. It is a warning where systemd only ignores the setting, and an error where it refuses the unit.",
			Fix: "Write it as the hint shows.",
		},
		onNode: readUnitTexts,
	},
}

func readUnitTexts(p *pass) { misreadUnits.of(p) }

func formatOf(unit *machine.Unit) iniFormat {
	format := iniFormat{dialect: unit.Dialect(), tables: []keys.Table{keys.Of("unit")}}
	format.sections = []string{unit.Name.Type().Section(), "Unit", "Install"}
	if unit.Quadlet != nil {
		format.sections = append([]string{unit.Quadlet.Section, "Quadlet"}, format.sections...)
		format.tables = append(format.tables, keys.Of("quadlet"))
	}
	return format
}

// misreadUnits reports the faults in the texts of units. It returns the units that have one, so that
// what such a unit then lacks is not told again.
var misreadUnits = share(func(p *pass) map[*machine.Unit]bool {
	misread := map[*machine.Unit]bool{}
	for _, unit := range p.Written() {
		for i, text := range unit.Texts() {
			if text.At.Generated || unit.Masked {
				continue
			}
			for _, fault := range formatOf(unit).faults(text.Data) {
				misread[unit] = misread[unit] || !fault.unsure || fault.kind == badLine || fault.fatal
				// systemd gives up on a drop-in alone, and keeps the unit.
				fault.fatal = fault.fatal && (i == 0 && unit.HasFile() || unit.Quadlet != nil)
				p.reportUnitFault(unit, text.At.LinePos(fault.line), fault)
			}
		}
	}
	return misread
})

func (p *pass) reportUnitFault(unit *machine.Unit, at diag.Position, fault iniFault) {
	code := []diag.Code{badLine: "unit-syntax", badKey: "unit-unknown-key", badValue: "unit-bad-value"}[fault.kind]
	reader, outcome := "systemd", "ignores a line of"
	if quadlet := unit.Quadlet; quadlet != nil {
		isQuadlets := fault.kind == badKey && fault.line == fault.setting.Line &&
			(fault.setting.Section == quadlet.Section || fault.setting.Section == "Quadlet")
		if isQuadlets {
			code, fault.fatal = "quadlet-unknown-key", true
		}
		if fault.fatal && fault.kind != badValue {
			reader = "Quadlet"
		}
		// Quadlet itself takes the name of another Quadlet for that of a unit.
		if fault.kind == badValue && fault.setting.Section == "Unit" && namesQuadlet(fault.setting.Value) {
			return
		}
	}
	if fault.kind == badValue && unit.Name.Type() == systemd.Timer && !hasTrigger(unit) {
		fault.fatal = true
	}
	if fault.fatal {
		outcome = "refuses"
	}
	p.reportAs(code, at, "%s %s %s: %s", reader, outcome, fileName(unit), fault.message).Hint("%s", fault.hint).
		WarningIf(!fault.fatal || !p.isMeantToRun(unit)).AdviceIf(fault.unsure)
}

// fileName returns the name under which the user knows a unit.
func fileName(unit *machine.Unit) string {
	if unit.Quadlet != nil {
		return unit.Quadlet.File
	}
	return string(unit.Name)
}

// isMeantToRun reports whether the config starts a unit of its own, at boot or through another.
func (p *pass) isMeantToRun(unit *machine.Unit) bool {
	switch {
	case unit.Quadlet != nil:
		return len(installedBy(unit)) > 0
	case unit.Manager.IsUsers:
		return len(unit.LinkedFrom) > 0
	}
	return unit.HasFile() && boot.of(p).IsPulledIn(unit.Name)
}

// installedBy returns the settings with which enabling the unit has others start it.
func installedBy(unit *machine.Unit) []machine.Setting {
	return slices.Concat(unit.List("Install", "WantedBy"), unit.List("Install", "RequiredBy"),
		unit.List("Install", "UpheldBy"))
}

// hasTrigger reports whether a timer has a setting that systemd can read and that makes it elapse.
func hasTrigger(timer *machine.Unit) bool {
	has := false
	for _, setting := range timer.Settings {
		switch valueType, _ := keys.Of("unit").Lookup(setting.Section, setting.Key); {
		case valueType == "timer":
			has = setting.Value != "" && (has || systemd.CheckValue(valueType, setting.Setting) == nil)
		case setting.Key == "OnClockChange" || setting.Key == "OnTimezoneChange":
			return true
		}
	}
	return has || !timer.Defined
}
