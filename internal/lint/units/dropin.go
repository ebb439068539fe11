package units

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/placeholder"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var dropinUnused = finding.Code{
	Name: "dropin-unused", Severity: diag.Warning, Evidence: finding.Upstream,
	Effect: "The drop-in is for a unit that nothing starts, so it has no effect. For example, `tty1` is run by " +
		"`getty@tty1.service`, and not by `serial-getty@tty1.service`.",
	Fix:     "Give the drop-in to the unit in the hint, or set `enabled: true`.",
	Example: dropinUnusedExample,
}

var dropinChecks = []check.Check{
	{
		Reports:  []finding.Code{dropinUnused},
		Requires: []check.Requirement{facts.Boot, hasPresets, systemctlWords},
		OnNode: func(p *check.Pass) {
			for _, unit := range p.Written() {
				if hasOnlyDropins(unit) {
					checkDropinIsUsed(p, unit)
				}
			}
		},
	},
}

// hasOnlyDropins reports whether all that the config does to a unit of the system is to give it hand-written drop-ins.
func hasOnlyDropins(unit *machine.Unit) bool {
	isSwitched := unit.Enabled != nil || unit.Masked || len(unit.LinkedFrom) > 0
	return len(unit.Texts()) > 0 && !unit.HasFile() && !isSwitched && !unit.Manager.IsUserManager
}

func checkDropinIsUsed(p *check.Pass, unit *machine.Unit) {
	name := unit.Name
	meant, reason := instanceMeantBy(p, name)
	hint := idleStockUnitHint(p, name)
	if (meant == "" && hint == "") || isNamedByCommand(p, unit) || hasPresets.Of(p) {
		return
	}
	switch {
	case meant != "" && !facts.Boot.Of(p).IsPulledIn(name):
		hint = "did you mean " + string(meant) + "?"
		if meant == unknownUsersManager {
			hint = "give the user a uid, and put it into the unit's name, as in user@1001.service"
		}
		// A config for several machines may hold the same drop-in for both names.
		p.Report(dropinUnused, unit.NamePos(), "nothing starts %s: %s", name, reason).Hint("%s", hint).
			AdviceIf(p.Unit(meant) != nil)
	case meant == "" && !isActivated(p, name):
		p.Report(dropinUnused, unit.NamePos(), "%s does not start %s, so this drop-in does nothing",
			p.System.Name, name).
			Hint("%s", hint).AdviceIf(true)
	}
}

// unknownUsersManager stands for the systemd of a user whose uid is not known before the boot.
const unknownUsersManager systemd.UnitName = "user@UID.service"

// instanceMeantBy takes an instance of one of systemd's templates that systemd itself never starts. It returns the
// instance that systemd starts in its place, and why. For any other name it returns "".
func instanceMeantBy(p *check.Pass, name systemd.UnitName) (meant systemd.UnitName, reason string) {
	template, instance, _ := strings.Cut(name.Stem(), "@")
	if name.Type() != systemd.Service || instance == "" || placeholder.In(instance) {
		return "", ""
	}
	named := func(template, instance string) systemd.UnitName {
		return systemd.UnitName(template + "@" + instance + string(systemd.Service))
	}
	number, isTerminal := strings.CutPrefix(instance, "tty")
	isVirtualConsole := isTerminal && systemd.IsNumber(number)
	lowerSerial, hasLowerS := strings.CutPrefix(number, "s")
	switch {
	case template == "serial-getty" && isVirtualConsole:
		return named("getty", instance), instance + " is a virtual console, not a serial port"
	case template == "serial-getty" && isTerminal && hasLowerS && systemd.IsNumber(lowerSerial):
		return named(template, "ttyS"+lowerSerial), "a serial port's name has a capital S"
	case template == "getty" && isSerialPort(instance):
		return named("serial-getty", instance), instance + " is a serial port, not a virtual console"
	case template == "getty" && systemd.IsNumber(instance):
		return named(template, "tty"+instance), "a virtual console's name starts with tty"
	case template == "user" && !systemd.IsNumber(instance) && p.Users.Find(instance) != nil:
		const reason = "this unit's name must have the user's uid, not the user's name"
		if id := p.Users.Find(instance).ID; id != nil {
			return named(template, fmt.Sprint(*id)), reason
		}
		return unknownUsersManager, reason
	}
	return "", ""
}

func isSerialPort(terminal string) bool {
	return slices.Contains([]string{"ttyS", "ttyAMA", "ttyUSB", "hvc"}, strings.TrimRight(terminal, "0123456789"))
}

// idleStockUnitHint returns a hint for a stock unit that the system does not start by itself, and "" for any other.
// sshd is run either by sshd.service, or by sshd.socket and an instance of sshd@.service for each connection.
func idleStockUnitHint(p *check.Pass, name systemd.UnitName) string {
	switch {
	case !p.System.HasFacts || p.System.IsSnapshot():
		return ""
	case name == "sshd.socket" && !p.System.SSHDSocket:
		return "this system uses sshd.service: set Port in /etc/ssh/sshd_config.d, and let SELinux allow that port"
	case name == "sshd@.service" && !p.System.SSHDSocket:
		return "this system uses sshd.service: move the drop-in to that unit"
	case name == "sshd.service" && p.System.SSHDSocket:
		return "this system uses sshd.socket: move the drop-in to sshd@.service; to change the port, " +
			"set ListenStream= on the socket"
	case p.System.Software.Disabled.Has(string(name.Template())) && !name.IsTemplate():
		return "set enabled: true"
	}
	return ""
}

// isActivated reports whether another unit may start a stock unit: by a dependency, as its socket or as its timer.
func isActivated(p *check.Pass, name systemd.UnitName) bool {
	isOn := func(trigger systemd.UnitName) bool {
		unit := p.Unit(trigger)
		isEnabled := unit != nil && (unit.IsEnabled() || len(unit.LinkedFrom) > 0)
		return isEnabled || facts.Boot.Of(p).IsStarted(trigger) || p.MayChangeEnabling(trigger)
	}
	switch name {
	case "sshd.socket", "sshd@.service":
		return isOn("sshd.socket")
	case "sshd.service":
		return isOn(name)
	case "docker.service", "containerd.service", "podman.service":
		// A client starts these through a socket, and docker.service starts containerd.service.
		return true
	}
	return facts.Boot.Of(p).IsPulledIn(name) || isOn(name.WithType(systemd.Timer))
}
