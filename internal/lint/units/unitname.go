package units

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	unitMisspelt = finding.Code{
		Name: "unit-misspelt", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "No such unit is known, but one whose name differs by a letter, its type or its escaping is. " +
			"What is meant for that unit, be it an order, a drop-in or enabling it, does not reach it.",
		Fix: "Use the name in the hint.",
	}
	unitMissing = finding.Code{
		Name: "unit-missing", Severity: diag.Advice, Evidence: finding.Booted,
		Effect: "A unit requires or triggers another that neither the config nor the system is known to have, " +
			"or names one that seems to have been renamed. Another config or a package may bring it. With a " +
			"snapshot it is a warning, also for enabling such a unit or giving it a drop-in.",
		Fix: "Add the unit, or correct the name.",
	}
)

var unitNameChecks = []check.Check{
	{
		Reports:  []finding.Code{unitMisspelt, unitMissing},
		Requires: []check.Requirement{definedServices, definedUnits, knownNames, mountsByPlainName},
		InPlan:   misspeltPlannedUnits,
		OnNode:   unknownUnits,
	},
}

// unitIndex holds the units that the config defines.
type unitIndex struct {
	byName map[systemd.UnitName][]*machine.Unit
	// files has the units' aliases and the names of all entries, since a link or a script may put any in place.
	files map[string]bool
	// names has each key of byName, in the order of the config.
	names []systemd.UnitName
}

var definedUnits = &check.Analysis[*unitIndex]{
	Compute: func(p *check.Pass) *unitIndex {
		index := &unitIndex{byName: map[systemd.UnitName][]*machine.Unit{}, files: map[string]bool{}}
		for _, unit := range slices.Concat(p.Written(), p.Units) {
			if (!unit.HasFile() && !unit.FromFstab) || slices.Contains(index.byName[unit.Name], unit) {
				continue
			}
			if index.byName[unit.Name] == nil {
				index.names = append(index.names, unit.Name)
			}
			index.byName[unit.Name] = append(index.byName[unit.Name], unit)
			for _, setting := range unit.List("Install", "Alias") {
				for alias := range strings.FieldsSeq(setting.Value) {
					index.files[alias] = true
				}
			}
		}
		for _, entry := range p.Entries {
			if suffix := path.Ext(path.Dir(entry.Place)); suffix != ".wants" && suffix != ".requires" {
				index.files[path.Base(entry.Place)] = true
			}
		}
		return index
	},
}

// writtenUnit returns the config's unit of a name, or its template, as a manager sees it, or nil.
func writtenUnit(p *check.Pass, manager machine.Manager, name systemd.UnitName) *machine.Unit {
	byName := definedUnits.Of(p).byName
	for _, unit := range slices.Concat(byName[name], byName[name.Template()]) {
		if other := unit.Manager; other == manager || (other.IsUsers && manager.IsUsers &&
			(other.User == "" || manager.User == "")) {
			return unit
		}
	}
	return nil
}

// isKnownUnit reports whether some manager has the unit, as far as we can tell.
func isKnownUnit(p *check.Pass, name systemd.UnitName) bool {
	index := definedUnits.Of(p)
	if index.byName[name] != nil || index.byName[name.Template()] != nil || index.files[string(name)] ||
		index.files[string(name.Template())] || p.System.HasUnit(name) {
		return true
	}
	_, forUsers := keys.Of("shipped-units").Lookup("user", string(name))
	// The first is Podman's. The others are names that units in the wild keep for older systems.
	return forUsers || slices.Contains([]systemd.UnitName{
		"podman-user-wait-network-online.service", "syslog.target", "syslog.service",
	}, name)
}

func misspeltPlannedUnits(p *check.Pass, planned *plan.Plan) {
	for _, mount := range planned.Mounts {
		for _, named := range slices.Concat(mount.Declared.RequiredBy, mount.Declared.Before, mount.Declared.After) {
			name := named.Value
			if _, placed := p.System.Units[name]; placed || p.Unit(name) != nil || name.Type() == systemd.Mount ||
				p.Config.Partial || isKnownUnit(p, name) || p.Mentions(string(name)) {
				continue
			}
			if meant := unitMeantBy(p, name); meant != "" && meant.Type() == name.Type() {
				reportMisspelt(p, name, named.At.Pos())
			} else if lacksUnit(p, name) && slices.Contains(mount.RequiredBy, name) {
				reportLackingUnit(p, name, named.At.Pos())
			}
		}
	}
}

// unitUse is what a config does with a unit's name.
type unitUse uint8

const (
	// ordersBy is only After= or Before=, which does nothing without the unit.
	ordersBy unitUse = iota
	wants
	requires
)

func unknownUnits(p *check.Pass) {
	for _, unit := range p.Written() {
		if !unit.HasFile() && !unit.FromFstab && !unit.Generated {
			checkUnitName(p, unit.Name, check.NamePos(unit), wants, unit)
		}
		if unit.Masked || unit.FromFstab {
			continue
		}
		checkRelatedNames(p, unit)
		if kind := unit.Name.Type(); unit.Defined && (kind == systemd.Timer || kind == systemd.Path ||
			kind == systemd.Socket) {
			name, named := triggeredUnit(unit)
			checkUnitName(p, name, named.Pos(), requires, unit)
		}
	}
	for _, command := range p.Commands() {
		if verb, names := systemctlUnits(command); verb != "" {
			for _, name := range names {
				// A script may write the unit first.
				if !p.Mentions(name.File()) && !isKnownUnit(p, name) && unitMeantBy(p, name).Type() == name.Type() {
					reportMisspelt(p, name, command.At).AdviceIf(command.Guarded)
				}
			}
		}
	}
}

// checkRelatedNames tells of each unknown name once, where it matters most.
func checkRelatedNames(p *check.Pass, unit *machine.Unit) {
	type mention struct {
		at  diag.Position
		use unitUse
	}
	mentions := map[systemd.UnitName]mention{}
	var names []systemd.UnitName
	for _, setting := range unit.Settings {
		use, relates := useOf(setting.Setting)
		if !relates || setting.Text.Generated {
			continue
		}
		for word := range strings.FieldsSeq(setting.Value) {
			name := systemd.UnitName(word)
			earlier, seen := mentions[name]
			if !seen {
				names = append(names, name)
			}
			if !seen || use > earlier.use {
				mentions[name] = mention{setting.Pos(), use}
			}
		}
	}
	for _, name := range names {
		checkUnitName(p, name, mentions[name].at, mentions[name].use, unit)
	}
}

func useOf(setting systemd.Setting) (unitUse, bool) {
	switch setting.Section + "." + setting.Key {
	case "Unit.After", "Unit.Before", "Unit.Conflicts":
		return ordersBy, true
	case "Unit.Wants", "Unit.PartOf", "Unit.Upholds", "Unit.OnFailure", "Unit.OnSuccess",
		"Install.WantedBy", "Install.RequiredBy", "Install.UpheldBy", "Install.Also":
		return wants, true
	case "Unit.Requires", "Unit.BindsTo", "Unit.Requisite":
		return requires, true
	}
	return 0, false
}

func checkUnitName(p *check.Pass, name systemd.UnitName, at diag.Position, use unitUse, user *machine.Unit) {
	// The kernel and generators make units of the other types.
	isByFile := !slices.Contains([]systemd.Type{systemd.Device, systemd.Swap, systemd.Slice, systemd.Scope,
		systemd.Automount}, name.Type())
	if _, err := systemd.ParseUnitName(string(name)); err != nil || !isByFile || strings.HasSuffix(name.Stem(), "-") ||
		isKnownUnit(p, name) || p.Mentions(name.File()) {
		return
	}
	switch meant := unitMeantBy(p, name); {
	case meant != "" && (meant != user.Name || use == requires):
		// An order with a unit of another system, beside the right one, is a common way to serve both.
		harmless := ((use == ordersBy || name == user.Name) && meant.Type() != name.Type()) || p.Config.Partial ||
			(use == ordersBy && isOrderedWith(user, meant))
		reportMisspelt(p, name, at).AdviceIf(harmless)
	case name != user.Name && renamedTo(p, name, user) != "" && !p.Config.Partial:
		p.Report(unitMissing, at, "%s names %s, which this config does not have", check.FileName(user), name).
			Hint("did you mean %s?", renamedTo(p, name, user))
	case lacksUnit(p, name) && (use == requires || (name == user.Name && isAskedFor(user))) && !user.Manager.IsUsers:
		reportLackingUnit(p, name, at)
	case use == requires && name.Type() != systemd.Mount && !p.Config.Partial && p.System.HasFacts:
		p.Report(unitMissing, at, "%s needs %s, which this config does not have", check.FileName(user), name).
			Hint("add it, unless another config or a package brings it")
	}
}

// lacksUnit takes a unit that is not known, and reports whether a snapshot shows that the node will not have it.
// Generators make the mounts, and the instances of their own services.
func lacksUnit(p *check.Pass, name systemd.UnitName) bool {
	return p.System.IsExact() && !p.MayGainSoftware() && name.Type() != systemd.Mount &&
		!name.IsInstanceOf("systemd-cryptsetup", "systemd-veritysetup", "systemd-integritysetup", "systemd-makefs",
			"systemd-mkswap", "systemd-zram-setup")
}

func reportLackingUnit(p *check.Pass, name systemd.UnitName, at diag.Position) {
	p.Report(unitMissing, at, "%s has no %s, and the config does not add it", p.System.Name, name).
		Hint("add the unit, or put its package into the image").Warning()
}

// isAskedFor reports whether the config wants a unit to run. Masking or disabling one that is absent does its job.
func isAskedFor(unit *machine.Unit) bool {
	return !unit.Masked && (unit.IsEnabled() || (unit.Enabled == nil && len(unit.Texts())+len(unit.LinkedFrom) > 0))
}

func isOrderedWith(unit *machine.Unit, name systemd.UnitName) bool {
	return slices.ContainsFunc(unit.Settings, func(s machine.Setting) bool {
		return (s.Key == "After" || s.Key == "Before") && slices.Contains(strings.Fields(s.Value), string(name))
	})
}

func reportMisspelt(p *check.Pass, name systemd.UnitName, at diag.Position) *finding.Draft {
	meant := unitMeantBy(p, name)
	return p.Report(unitMisspelt, at, "there is no %s, but there is %s", name, meant).
		Hint("did you mean %s?", meant)
}

// systemctlUnits returns the verb of a systemctl command that acts on the system's units, and those units.
func systemctlUnits(command machine.Command) (verb string, names []systemd.UnitName) {
	program, arguments := command.Name()
	if program != "systemctl" || slices.Contains(arguments, "--user") {
		return "", nil
	}
	verbs := []string{
		"start", "stop", "restart", "try-restart", "reload", "reload-or-restart", "enable", "disable", "mask", "unmask",
	}
	for _, word := range arguments {
		switch {
		case strings.HasPrefix(word, "-"):
		case verb == "" && !slices.Contains(verbs, word):
			return "", nil
		case verb == "":
			verb = word
		default:
			name, err := systemd.ParseUnitName(word)
			if err != nil {
				name, err = systemd.ParseUnitName(word + string(systemd.Service))
			}
			if err == nil {
				names = append(names, name)
			}
		}
	}
	return verb, names
}
