package verdict

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// ignitionsLog returns the lines in which to look for Ignition's failure. It takes the journal if that was dumped and
// has the failure, because the console cuts long lines short. Otherwise it takes the whole console.
func (t *trial) ignitionsLog(console []string) (lines []string, source string) {
	for _, logged := range t.journal {
		if logged.Identifier == "ignition" {
			lines = append(lines, string(logged.Message))
		}
	}
	if slices.ContainsFunc(lines, ignitionFailure.MatchString) {
		return lines, "journal"
	}
	lines = nil
	for _, line := range console {
		lines = append(lines, withoutEscapes(line))
	}
	return lines, "console"
}

// reportIgnition adds the finding for a failure of Ignition. It returns false if there is none.
//
// Ignition's last message has the chain of causes, and mostly names the item. Otherwise the step that failed does.
func (t *trial) reportIgnition(log []string, source string) bool {
	var cause string
	var steps []string
	for _, line := range log {
		// The console may have the message twice, and the kernel's copy cut short.
		if match := ignitionFailure.FindStringSubmatch(line); match != nil && len(match[1]) > len(cause) {
			cause = match[1]
		}
		if step := failedStep.FindString(line); step != "" {
			steps = append(steps, withoutCommandLine(step))
		}
	}
	if cause == "" {
		return false
	}
	cause = withoutCommandLine(cause)
	var at finding.Position
	items := t.ignitionsItems()
	for _, text := range append([]string{cause}, steps...) {
		if named, isNamed := mentionedIn(strings.ReplaceAll(text, deviceAliases, ""), items); isNamed {
			at = named.at
			break
		}
	}
	t.report(finding.TestIgnitionFailed, at, "Ignition failed: "+shorten(t.Secrets.Scrub(cause)),
		lastQuoted(source, steps)...)
	return true
}

// deviceAliases is the folder in which Ignition links each device under its own path.
const deviceAliases = "/run/ignition/dev_aliases"

var (
	// failedStep matches the end of a step that failed, and a fault that the system's Ignition finds in the config.
	failedStep = lazyregexp.New(`op\([0-9a-f]+\): \[failed\] .*|\berror at \$\..*`)
	// failedCommand matches what Ignition says of a program that failed. The console may have cut its end off.
	failedCommand = lazyregexp.New(`Cmd: .*?(?:Stderr: "(.*?)"?)?$`)
)

// withoutCommandLine keeps only the error output of a program that failed, up to any text about its usage.
// The arguments of useradd have the hash of the password, of which a line that is cut short may show a piece.
func withoutCommandLine(message string) string {
	match := failedCommand.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	errorOutput, _, _ := strings.Cut(match[1], `\nUsage:`)
	errorOutput = strings.NewReplacer(`\n`, " ", `\"`, `"`).Replace(errorOutput)
	return strings.TrimSpace(strings.TrimSuffix(message, match[0]) + errorOutput)
}

// ignitionsItems returns the config's items, by the names that Ignition's messages have for them.
func (t *trial) ignitionsItems() (items []suspect) {
	add := func(origin ignition.Origin, names ...string) {
		for _, name := range names {
			items = append(items, suspect{name, origin.At.Near("name", "device", "path").Pos()})
		}
	}
	config := t.Machine.Config
	for _, entry := range t.Machine.Entries {
		add(entry.Origin, entry.Path, "/sysroot"+entry.Path, "/sysroot"+entry.Place)
		for _, text := range entry.Texts() {
			items = append(items, suspect{text.URL, text.At.Pos()})
		}
	}
	for _, unit := range config.Units {
		add(unit.Origin, string(unit.Name), "/sysroot"+unit.Name.File())
	}
	for _, user := range config.Users {
		add(user.Origin, "user "+strconv.Quote(user.Name), "for "+strconv.Quote(user.Name))
	}
	for _, group := range config.Groups {
		add(group.Origin, "group "+strconv.Quote(group.Name))
	}
	// Of several items for one device, the first counts.
	// The last stage to have touched a device is the one that failed.
	for _, format := range config.Storage.Formats {
		add(format.Origin, append(namesOfDevice(format.Device), "/sysroot"+format.Path)...)
	}
	for _, volume := range config.Storage.Volumes {
		add(volume.Origin, append(namesOfDevice(volume.Device), strconv.Quote(volume.Name))...)
	}
	for _, array := range config.Storage.Arrays {
		add(array.Origin, strconv.Quote(array.Name), "/dev/md/"+array.Name)
		for _, member := range array.Devices {
			add(array.Origin, namesOfDevice(member.Data)...)
		}
	}
	for _, disk := range config.Storage.Disks {
		add(disk.Origin, namesOfDevice(disk.Device)...)
	}
	return slices.DeleteFunc(items, func(item suspect) bool { return item.name == "/sysroot" })
}

func namesOfDevice(device string) []string {
	return []string{device, string(systemd.PathUnit(device, systemd.Device))}
}

// whatShapesTheBoot returns the first item of the config that can break a boot before any unit starts.
func (t *trial) whatShapesTheBoot() (at finding.Position, isFound bool) {
	config := t.Machine.Config
	if arguments := slices.Concat(config.KernelArguments, config.RemovedArguments); len(arguments) > 0 {
		return arguments[0].At.Pos(), true
	}
	if formats := config.Storage.Formats; len(formats) > 0 {
		return formats[0].At.Pos(), true
	}
	if disks := config.Storage.Disks; len(disks) > 0 {
		return disks[0].At.Pos(), true
	}
	return at, false
}
