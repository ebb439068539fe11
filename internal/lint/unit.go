package lint

import (
	"path"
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
			Name: "unit-incomplete", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
			Effect: "The unit lacks what its type needs, such as `ExecStart=`, or has settings that exclude each " +
				"other. systemd refuses it. It is a warning if nothing starts the unit.",
			Fix: "Add or remove the setting in the hint.",
		},
		onNode: func(p *pass) {
			for _, unit := range p.Written() {
				if unit.Defined && !unit.FromFstab && !unit.Masked && !misreadUnits.of(p)[unit] {
					p.checkComplete(unit)
				}
			}
		},
	},
	{
		Code: finding.Code{
			Name: "exec-start-repeated", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
			Effect: "Only a service of `Type=oneshot` may have several `ExecStart=`, and a drop-in adds to those " +
				"of the unit. systemd refuses the service. It is a warning for a service of the system's.",
			Fix: "In a drop-in, put an empty `ExecStart=` first. Otherwise use `ExecStartPre=`.",
		},
		onNode: repeatedStarts,
	},
	{
		Code: finding.Code{
			Name: "unit-account-unknown", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "The service runs as a user or group that nothing creates, so it fails to start. It is advice " +
				"unless the name is one slip from a known one, as another config may create it.",
			Fix: "Correct the name, or create the account under `accounts`.",
		},
		onNode: unknownUnitAccounts,
	},
	{
		Code: finding.Code{
			Name: "timer-fires-once", Severity: diag.Warning, Evidence: finding.Booted,
			Effect: "A service with `RemainAfterExit=yes` stays active, so its timer never starts it again.",
			Fix:    "Remove `RemainAfterExit=`.",
		},
		onNode: timersOfActiveServices,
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

// serviceType returns the Type= in effect, or else the one that systemd assumes.
func serviceType(unit *machine.Unit) string {
	for _, setting := range slices.Backward(unit.Settings) {
		if setting.Section == "Service" && setting.Key == "Type" && setting.Value != "" {
			return setting.Value
		}
	}
	switch {
	case unit.Last("Service", "BusName").Value != "":
		return "dbus"
	case unit.Defined && unit.Quadlet == nil && len(unit.List("Service", "ExecStart")) == 0:
		return "oneshot"
	}
	return "simple"
}

// hasSetting reports whether the unit's own section has a key with one of the prefixes, and no empty one after it.
func hasSetting(unit *machine.Unit, prefixes ...string) (has bool) {
	for _, s := range unit.Settings {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(s.Key, prefix) }
		if s.Section == unit.Name.Type().Section() && slices.ContainsFunc(prefixes, hasPrefix) {
			has = s.Value != ""
		}
	}
	return has
}

// checkComplete follows the verify function of each type in systemd's src/core.
func (p *pass) checkComplete(unit *machine.Unit) {
	refuse := func(at diag.Position, lack, hint string) {
		p.report(at, "systemd refuses %s: %s", fileName(unit), lack).Hint("%s", hint).WarningIf(!p.isMeantToRun(unit))
	}
	switch kind := unit.Name.Type(); {
	case strings.TrimSpace(unit.Texts()[0].Data) == "":
		// An empty file masks the unit.
	case kind == systemd.Service:
		checkService(unit, refuse)
	case kind == systemd.Timer && !hasTrigger(unit):
		refuse(namePos(unit), "it never elapses", "add OnCalendar= or OnBootSec= to [Timer]")
	case kind == systemd.Socket && !hasSetting(unit, "Listen"):
		refuse(namePos(unit), "it listens on nothing", "add ListenStream= to [Socket]")
	case kind == systemd.Socket && systemd.IsTrue(unit.Last("Socket", "Accept").Value) && hasSetting(unit, "Service"):
		refuse(unit.Last("Socket", "Service").Pos(), "a socket with Accept=yes cannot name its service",
			"remove Service=, and name the service "+unit.Name.Stem()+"@.service")
	case kind == systemd.Path && !hasSetting(unit, "Path", "DirectoryNotEmpty"):
		refuse(namePos(unit), "it watches nothing", "add PathExists= or PathChanged= to [Path]")
	case kind == systemd.Swap:
		what := unit.Last("Swap", "What")
		if device, literal := systemd.Literal(what.Value); literal && path.IsAbs(device) {
			if name := systemd.PathUnit(path.Clean(device), systemd.Swap); name != unit.Name {
				refuse(what.Pos(), "its name is not that of What=", "name it "+string(name))
			}
		}
	}
}

func checkService(unit *machine.Unit, refuse func(at diag.Position, lack, hint string)) {
	kind, restart := serviceType(unit), unit.Last("Service", "Restart")
	starts := len(unit.List("Service", "ExecStart")) > 0 || unit.Quadlet != nil
	onlyStops := len(unit.List("Service", "ExecStop")) > 0 &&
		systemd.IsTrue(unit.Last("Service", "RemainAfterExit").Value)
	hasAction := !slices.Contains([]string{"", "none"}, unit.Last("Unit", "SuccessAction").Value)
	switch {
	case !starts && (kind != "oneshot" || !onlyStops && !hasAction):
		refuse(namePos(unit), "it has no ExecStart=",
			"add one; to change a unit of the system's, write a drop-in in place of contents")
	case kind == "oneshot" && (restart.Value == "always" || restart.Value == "on-success"):
		refuse(restart.Pos(), "Type=oneshot cannot have Restart="+restart.Value,
			"use Restart=on-failure, or another type")
	case kind == "dbus" && unit.Last("Service", "BusName").Value == "":
		refuse(unit.Last("Service", "Type").Pos(), "Type=dbus needs BusName=", "add it, or use another type")
	}
}

func repeatedStarts(p *pass) {
	for _, unit := range p.Written() {
		if unit.Name.Type() != systemd.Service || unit.Masked || serviceType(unit) == "oneshot" ||
			misreadUnits.of(p)[unit] {
			continue
		}
		starts := unit.List("Service", "ExecStart")
		cleared := slices.ContainsFunc(unit.Settings, func(s machine.Setting) bool {
			return s.Key == "ExecStart" && s.Value == ""
		})
		ofSystem := !unit.HasFile() && !unit.Manager.IsUsers && p.System.HasDaemon(unit.Name)
		ofQuadlet := unit.Quadlet != nil && slices.Contains([]string{"Container", "Kube"}, unit.Quadlet.Section)
		count := 0
		if ofQuadlet || ofSystem && !cleared {
			count++
		} else if !unit.Defined && !ofSystem || unit.Quadlet != nil {
			continue
		}
		for _, start := range starts {
			commands, _ := systemd.Commands(start.Value)
			if count += len(commands); count < 2 {
				continue
			}
			hint := "put an empty ExecStart= above it to replace the first, or use ExecStartPre= or Type=oneshot"
			if ofQuadlet {
				hint = "Quadlet writes the first; for the container's command, use Exec= in [Container]"
			}
			p.report(start.Pos(), "systemd refuses %s: this is its second ExecStart= command", fileName(unit)).
				Also(starts[0].Pos(), "the first").Hint("%s", hint).WarningIf(!p.isMeantToRun(unit))
			break
		}
	}
}

func unknownUnitAccounts(p *pass) {
	for _, unit := range p.Written() {
		if unit.Name.Type() != systemd.Service || unit.Masked || unit.Manager.IsUsers ||
			systemd.IsTrue(unit.Last("Service", "DynamicUser").Value) {
			continue
		}
		p.checkUnitAccount(unit, unit.Last("Service", "User"), p.Users)
		for _, setting := range append(unit.List("Service", "SupplementaryGroups"), unit.Last("Service", "Group")) {
			p.checkUnitAccount(unit, setting, p.Groups)
		}
	}
}

func (p *pass) checkUnitAccount(unit *machine.Unit, setting machine.Setting, accounts *machine.Accounts) {
	for name := range strings.FieldsSeq(setting.Value) {
		if strings.HasPrefix(name, "#") {
			return
		}
		if accounts.Find(name) != nil || systemd.IsNumber(name) || strings.ContainsAny(name, "%:/") ||
			isPlaceholder(name) ||
			setting.Text.Generated || !p.System.HasFacts || accounts.IsMadeOnNode(name) {
			continue
		}
		// An account of the system's may have a namesake that a package brings, as ftp has sftp.
		meant, isSlip := suggest.Slip(name, accounts.Names(mostCompared))
		draft := p.report(setting.Pos(), "%s cannot start: nothing creates the %s %s", fileName(unit),
			accounts.Database.Noun(), quoted(name)).Hint("%s", accounts.Hint(name))
		draft.AdviceIf(!isSlip || accounts.Find(meant).At == nil && p.MayGainSoftware())
	}
}

// triggered returns the name of the unit that a timer, path or socket starts, and the setting that gives it, if any.
func triggered(unit *machine.Unit) (systemd.UnitName, machine.Setting) {
	named := unit.Last(unit.Name.Type().Section(), "Unit")
	if unit.Name.Type() == systemd.Socket {
		named = unit.Last("Socket", "Service")
	}
	switch {
	case named.Value != "":
		return systemd.UnitName(named.Value), named
	case systemd.IsTrue(unit.Last("Socket", "Accept").Value):
		return systemd.UnitName(unit.Name.Stem() + "@.service"), named
	}
	return unit.Name.WithType(systemd.Service), named
}

func timersOfActiveServices(p *pass) {
	for _, timer := range p.Written() {
		if timer.Name.Type() != systemd.Timer || !hasSetting(timer, "OnCalendar", "OnUnit") || !p.isMeantToRun(timer) {
			continue
		}
		name, _ := triggered(timer)
		service := p.writtenUnit(timer.Manager, name)
		if service == nil || service.Last("Unit", "StopWhenUnneeded").Value != "" || p.Mentions(string(name)) ||
			service.Last("Service", "RuntimeMaxSec").Value != "" {
			continue
		}
		// A service that ends in a reboot, or is to run only once, is as it should be.
		once := service.Last("Unit", "ConditionPathExists").Value != "" ||
			slices.ContainsFunc(commandsByUnit.of(p)[service], endsTheBoot)
		if remains := service.Last("Service", "RemainAfterExit"); systemd.IsTrue(remains.Value) {
			p.report(remains.Pos(), "%s stays active after its first run, so %s never starts it again", name,
				timer.Name).
				Hint("remove RemainAfterExit=").AdviceIf(once)
		}
	}
}

func endsTheBoot(command machine.Command) bool {
	return slices.ContainsFunc(command.Words, func(word string) bool {
		return slices.Contains([]string{"reboot", "--reboot", "poweroff", "shutdown"}, path.Base(word))
	})
}
