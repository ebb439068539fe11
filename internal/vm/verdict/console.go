package verdict

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// Sign is a line on the console which shows that the agent may never answer. A higher one tells more of the cause.
type Sign int

// The signs.
const (
	NoSign Sign = iota
	// LoginPrompt shows that the boot is over. The agent would have answered long before.
	LoginPrompt
	// Emergency is the prompt of an emergency shell. The agent answers if that is on the real root.
	Emergency
	// PoweredOff is no line, but the end of the virtual machine.
	PoweredOff
	Panic
	// IgnitionFailed is Ignition's last message as the kernel logs it, at the moment of the failure:
	// "ignition[612]: Ignition failed: ...".
	IgnitionFailed
	// IgnitionLogShown is that message at the end of Ignition's log, which Flatcar prints some seconds later:
	// "CRITICAL : Ignition failed: ...".
	IgnitionLogShown
	// NoBootDevice is the firmware's complaint.
	NoBootDevice
	// OtherPlatform is a kernel command line that makes Ignition look for its config elsewhere.
	OtherPlatform
)

var (
	platformArgument = lazyregexp.New(`ommand line: .*\b(?:ignition\.platform\.id|flatcar\.oem\.id)=(\S+)`)
	// ignitionFailure matches Ignition's last message. It has the program's name before it in the kernel's log, and
	// nothing on Flatcar, which prints the bare messages. Its priority is in the text if Ignition logs to its output.
	ignitionFailure = lazyregexp.New(`(?:^|ignition\[\d+\]: )(?:CRITICAL *: )?Ignition failed: (.*)`)
)

// SignOf reads one line of the console, which may lack its end.
func SignOf(line string) Sign {
	line = withoutEscapes(line)
	switch {
	case ignitionFailure.MatchString(line):
		if strings.Contains(line, "ignition[") {
			return IgnitionFailed
		}
		return IgnitionLogShown
	case platformIn(line) != "" && platformIn(line) != "qemu":
		return OtherPlatform
	case strings.Contains(line, "Kernel panic - not syncing"):
		return Panic
	case containsAny(line, "No bootable device", "No bootable option or device", "UEFI Interactive Shell"):
		return NoBootDevice
	case containsAny(line, "Entering emergency mode", "Press Enter for emergency shell", "You are in emergency mode"):
		return Emergency
	case strings.HasSuffix(line, " login: ") || strings.Contains(line, " login: core (automatic login)"):
		return LoginPrompt
	}
	return NoSign
}

func platformIn(line string) string {
	if match := platformArgument.FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return ""
}

// ConsoleLines splits a console's output. Prompts and progress end in a carriage return alone.
func ConsoleLines(console string) []string {
	return strings.FieldsFunc(console, func(r rune) bool { return r == '\n' || r == '\r' })
}

// Silence is what is known of a boot in which the agent did not answer.
type Silence struct {
	// Number counts the boots from 1.
	Number int
	// Console is the output since the agent last answered.
	Console string
	// Dump is the initramfs's journal, which Fedora CoreOS writes to a port in an emergency.
	Dump string
	// HasAnsweredBefore says that the agent has answered, in this boot or an earlier one. So the image does read
	// its config.
	HasAnsweredBefore bool
	HasPoweredOff     bool
	// Reboots is set if the guest has kept rebooting itself, each time before it could be checked.
	Reboots int
}

// unreached judges a boot in which the agent did not answer.
//
// It quotes little, because a failing Ignition prints the whole config to both the console and the journal.
func (j *Judge) unreached(silence Silence) Verdict {
	t := j.newTrial(Record{Number: silence.Number, Journal: silence.Dump})
	lines := ConsoleLines(silence.Console)
	sign, line := strongestSign(lines, silence)
	if log, source := t.ignitionsLog(lines); t.reportIgnition(log, source) {
		return t.Verdict
	}
	switch {
	case silence.Reboots > 0:
		t.reportRebootLoop(silence.Reboots)
	case sign == OtherPlatform:
		t.Undecided = fmt.Errorf("the image is for the platform %s, so it does not read a config from QEMU: "+
			"use the system's QEMU image", platformIn(line))
	case sign == NoBootDevice:
		t.Undecided = errors.New("the firmware finds nothing to boot on the image: use the system's QEMU image")
	case sign == Panic:
		t.reportNoBoot("the kernel panics", silence, quoted{"console", withoutEscapes(line)})
	case sign == PoweredOff:
		t.reportNoBoot("the node powers itself off", silence)
	case sign == Emergency:
		t.reportInitramfs(lines)
	case silence.HasAnsweredBefore:
		t.reportNoBoot("the node does not come up again", silence, failuresOn(lines)...)
	case sign == LoginPrompt:
		t.Undecided = errors.New("the image has booted without reading the config: " +
			"use a QEMU image of Fedora CoreOS or Flatcar that has never been booted")
	case len(lines) == 0:
		t.Undecided = errors.New("the image has written nothing to its console: use the system's QEMU image")
	default:
		t.Undecided = errors.New("the image did not get as far as its units in time: " +
			"raise --timeout, or read the console with --logs")
	}
	return t.Verdict
}

// reportRebootLoop blames the first command of the config that reboots.
func (t *trial) reportRebootLoop(times int) {
	var at finding.Position
	for _, command := range slices.Backward(t.Machine.Commands()) {
		if containsAny(strings.Join(command.Words, " "), "reboot", "shutdown -r") {
			at = command.At
		}
	}
	t.report(finding.TestNoBoot, at, fmt.Sprintf("the node has rebooted itself %d times in a row", times)).
		Hint("let the unit that reboots leave a file behind, and skip it with ConditionPathExists=!FILE")
}

// strongestSign returns the sign that tells most, and its first line.
func strongestSign(lines []string, silence Silence) (strongest Sign, itsLine string) {
	if silence.HasPoweredOff {
		strongest = PoweredOff
	} else if len(silence.Dump) > 0 {
		strongest = Emergency
	}
	for _, line := range lines {
		if sign := SignOf(line); sign > strongest {
			strongest = sign
			itsLine = line
		}
	}
	return strongest, itsLine
}

// reportNoBoot blames the config only if it can have had a say. Before the first answer of the agent, it has one
// through its kernel arguments and its disks.
func (t *trial) reportNoBoot(what string, silence Silence, lines ...quoted) {
	at, shapesBoot := t.whatShapesTheBoot()
	if !shapesBoot && !silence.HasAnsweredBefore {
		what += " before the config's units start"
		for _, line := range lines {
			what += " (" + t.Secrets.Scrub(line.text) + ")"
		}
		t.Undecided = errors.New(what + ": read the console with --logs")
		return
	}
	t.report(finding.TestNoBoot, at, what, lines...).Hint("--logs DIR keeps the whole console")
}

// reportInitramfs is for an emergency in the initramfs that is not Ignition's own failure.
func (t *trial) reportInitramfs(console []string) {
	lines := failuresOn(console)
	hasFailed := func(logged entry) bool { return logged.JobResult == "failed" || logged.JobResult == "timeout" }
	if first := slices.IndexFunc(t.journal, hasFailed); first >= 0 {
		lines = t.linesOf(t.journal[first].unit())
	}
	at, _ := t.whatShapesTheBoot()
	items := t.ignitionsItems()
	for _, line := range slices.Backward(lines) {
		if named, isNamed := mentionedIn(line.text, items); isNamed {
			at = named.at
		}
	}
	t.report(finding.TestNoBoot, at, "the boot stops in the initramfs", lines...).
		Hint("--logs DIR keeps the whole console, and --shell opens it")
}

// failuresOn returns systemd's status lines about units that failed.
func failuresOn(console []string) []quoted {
	var failures []string
	for _, line := range console {
		if line = withoutEscapes(line); containsAny(line, "[FAILED]", "[ TIME ]", "[DEPEND]") {
			failures = append(failures, line)
		}
	}
	return lastQuoted("console", failures)
}
