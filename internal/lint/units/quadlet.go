package units

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var (
	// quadletUnknownKey is also reported by the check that reads the text of every unit.
	quadletUnknownKey = finding.Code{
		Name: "quadlet-unknown-key", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
		Effect: "Quadlet makes no service from a file with a key that it does not know. It is advice for a " +
			"key that is like no known one, as a later release may have it. A snapshot " +
			"says which keys the image's Podman lacks.",
		Fix: "Use the name or section in the hint, or `PodmanArgs=`.",
	}
	quadletInvalid = finding.Code{
		Name: "quadlet-invalid", Severity: diag.Error, Assumed: true, Evidence: finding.Compared,
		Effect: "The file lacks a key that its kind needs, such as `Image=`, or has a value that Quadlet " +
			"refuses, so it makes no service. It is a warning if nothing starts the service.",
		Fix: "Follow the hint.",
	}
	quadletReference = finding.Code{
		Name: "quadlet-reference", Severity: diag.Warning, Evidence: finding.Compared,
		Effect: "The file names a `.network`, `.volume`, `.pod`, `.image` or `.build` that is not there, so " +
			"Quadlet makes no service. It is advice unless a name is one slip away, as another config may have it.",
		Fix: "Correct the name, or add the file.",
	}
	quadletMisplaced = finding.Code{
		Name: "quadlet-misplaced", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "Quadlet does not read the file: it is in another directory, has another suffix, or the " +
			"system has no Podman. Or a unit file of the same name hides its service.",
		Fix: "Write it as `/etc/containers/systemd/NAME.container`, or below `~/.config/containers/systemd`.",
	}
	quadletNotStarted = finding.Code{
		Name: "quadlet-not-started", Severity: diag.Warning, Evidence: finding.Booted,
		Effect: "A generated service cannot be enabled: only `[Install]` in the Quadlet starts it at boot. " +
			"It is advice where nothing tries to enable it, or it has that section too.",
		Fix: "Add `[Install]` with `WantedBy=default.target`, and drop `enabled`.",
	}
	containerValue = finding.Code{
		Name: "container-value", Severity: diag.Warning, Evidence: finding.Upstream,
		Effect: "The service is generated, but Podman refuses the value: a comment after it, a port that is " +
			"none, a port below 1024 for a user's container, or a short image name with `AutoUpdate=`.",
		Fix: "Follow the hint.",
	}
)

var quadletChecks = []check.Check{
	{
		Reports:  []finding.Code{quadletUnknownKey},
		Requires: []check.Requirement{facts.Boot},
		OnNode:   keysOfLaterPodman,
	},
	{
		Reports:  []finding.Code{quadletInvalid},
		Requires: []check.Requirement{facts.Boot, misreadUnits},
		OnNode: eachQuadlet(func(p *check.Pass, unit *machine.Unit) {
			if at, fault, hint := quadletFault(unit); fault != "" && unit.Defined && !misreadUnits.Of(p)[unit] {
				p.Report(quadletInvalid, at.Pos(), "Quadlet refuses %s: %s", unit.Quadlet.File, fault).Hint("%s", hint).
					WarningIf(!facts.IsMeantToRun(p, unit)).AdviceIf(facts.IsPlaceholder(at.Value))
			}
		}),
	},
	{
		Reports:  []finding.Code{quadletReference},
		Requires: []check.Requirement{definedUnits, quadletStems, quadletsByFile},
		OnNode:   eachQuadlet(checkReferences),
	},
	{
		Reports:  []finding.Code{quadletMisplaced},
		Requires: []check.Requirement{facts.UsedPaths},
		OnNode:   misplacedQuadlets,
	},
	{
		Reports:  []finding.Code{quadletNotStarted},
		Requires: []check.Requirement{enablingCommands, hasPresets, misreadUnits, pulledInUnits, systemctlWords},
		OnNode:   eachQuadlet(checkQuadletStarts),
	},
	{
		Reports:  []finding.Code{containerValue},
		Requires: []check.Requirement{facts.CommandsByProgram, facts.UsersByName},
		OnNode:   eachQuadlet(checkContainerValues),
	},
}

func eachQuadlet(inspect func(*check.Pass, *machine.Unit)) func(*check.Pass) {
	return func(p *check.Pass) {
		for _, unit := range p.Written() {
			if unit.Quadlet != nil {
				inspect(p, unit)
			}
		}
	}
}

// quadletFault follows the Convert functions of Podman's quadlet package.
func quadletFault(unit *machine.Unit) (at machine.Setting, fault, hint string) {
	section := unit.Quadlet.Section
	get := func(key string) machine.Setting { return unit.Last(section, key) }
	has := func(key string) bool { return get(key).Value != "" }
	required := map[string]string{"Container": "Image", "Image": "Image", "Kube": "Yaml", "Build": "ImageTag",
		"Artifact": "Artifact"}[section]
	runs := section == "Container" || section == "Kube"
	kind := unit.Last("Service", "Type")
	killMode := unit.Last("Service", "KillMode")
	switch {
	case required != "" && !has(required) && !has("Rootfs"):
		return get(required), "it has no " + required + "=", "add it to [" + section + "]"
	case has("Image") && has("Rootfs"):
		return get("Rootfs"), "it has both Image= and Rootfs=", "remove one"
	case runs && !slices.Contains([]string{"", "notify", "oneshot"}, kind.Value):
		return kind, "its service cannot have Type=" + kind.Value, "remove Type=, or use oneshot"
	case runs && !slices.Contains([]string{"", "mixed", "control-group"}, killMode.Value):
		return killMode, "its service cannot have KillMode=" + killMode.Value, "remove KillMode="
	case section == "Container" && has("Group") && !has("User"):
		return get("Group"), "it has Group= without User=", "add User="
	case section == "Container" && has("Pod") && path.Ext(get("Pod").Value) != ".pod":
		return get("Pod"), "Pod= does not name a .pod file", "write Pod=NAME.pod"
	case section == "Network" && !has("Subnet") && (has("Gateway") || has("IPRange")):
		return get("Subnet"), "it has Gateway= or IPRange= without Subnet=", "add Subnet="
	case section == "Volume" && get("Driver").Value == "image" && !has("Image"):
		return get("Driver"), "the driver image needs Image=", "add it"
	case section == "Volume" && get("Driver").Value != "image" && !has("Device") && has("Type"):
		return get("Type"), "it has Type= without Device=", "add Device="
	case section == "Build" && !has("File") && !has("SetWorkingDirectory") &&
		unit.Last("Service", "WorkingDirectory").Value == "":
		return get("File"), "it has neither File= nor SetWorkingDirectory=", "add one"
	}
	return at, "", ""
}

var quadletsByFile = &check.Analysis[map[string][]*machine.Unit]{
	Compute: func(p *check.Pass) map[string][]*machine.Unit {
		return facts.GroupBy(p.Written(), check.FileName)
	},
}

// quadletStems holds, for each suffix such as .network, an index of the Quadlets' names without that suffix.
var quadletStems = &check.Analysis[map[string]*suggest.Index]{
	Compute: func(p *check.Pass) map[string]*suggest.Index {
		stems := map[string][]string{}
		seen := map[string]bool{}
		for _, unit := range p.Written() {
			if unit.Quadlet != nil && !seen[unit.Quadlet.File] {
				seen[unit.Quadlet.File] = true
				suffix := path.Ext(unit.Quadlet.File)
				stems[suffix] = append(stems[suffix], strings.TrimSuffix(unit.Quadlet.File, suffix))
			}
		}
		indexes := map[string]*suggest.Index{}
		for suffix, names := range stems {
			indexes[suffix] = suggest.NewIndex(names)
		}
		return indexes
	},
}

// quadletMeantBy returns the Quadlet of the same kind whose file name is one typo from the given name.
func quadletMeantBy(p *check.Pass, file string) (string, bool) {
	suffix := path.Ext(file)
	stems := quadletStems.Of(p)[suffix]
	if stems == nil {
		return "", false
	}
	stem, isTypo := stems.Slip(strings.TrimSuffix(file, suffix))
	return stem + suffix, isTypo
}

func checkReferences(p *check.Pass, unit *machine.Unit) {
	for _, setting := range unit.Settings {
		name, _, _ := strings.Cut(setting.Value, ":")
		refers := setting.Section == unit.Quadlet.Section &&
			slices.Contains([]string{"Network", "Volume", "Pod", "Image"}, setting.Key)
		if !refers || machine.QuadletSection(name) == "" || strings.ContainsAny(name, "/%@") ||
			facts.IsPlaceholder(name) {
			continue
		}
		others := quadletsByFile.Of(p)[name]
		if slices.ContainsFunc(others,
			func(other *machine.Unit) bool { return other.Manager.IsUsers == unit.Manager.IsUsers }) {
			continue
		}
		report := func(hint string) *finding.Draft {
			return p.Report(quadletReference, setting.Pos(), "Quadlet refuses %s unless %s is among its files",
				unit.Quadlet.File, name).
				Hint("%s", hint)
		}
		switch meant, isSlip := quadletMeantBy(p, name); {
		case len(others) > 0:
			report("the system's Quadlets and a user's do not see each other: put both in one directory").
				AdviceIf(p.Config.Partial)
		case isSlip:
			report("did you mean " + meant + "?").AdviceIf(p.Config.Partial)
		case !p.Config.Partial && !definedUnits.Of(p).files[name]:
			report("add it, unless another config brings it").AdviceIf(true)
		}
	}
}

func misplacedQuadlets(p *check.Pass) {
	for _, entry := range p.Entries {
		if entry.Kind != paths.File || entry.Contents == nil || entry.Generated {
			continue
		}
		_, isRead := p.QuadletManager(entry.Place)
		section := machine.QuadletSection(entry.Place)
		text := entry.Contents.Data
		holds := func(section string) bool { return strings.Contains("\n"+text, "\n["+section+"]") }
		_, _, inUserUnits := p.UserUnitDirectory(entry.Place)
		nearQuadlets := inUserUnits || paths.WithinAny(entry.Place, "/etc/containers", "/etc/systemd") ||
			strings.Contains(entry.Place, "/systemd/") || strings.Contains(entry.Place, "/.config/container")
		inDropins := strings.HasSuffix(paths.Parent(entry.Place), ".d")
		report := func(format string, args ...any) *finding.Draft {
			return p.Report(quadletMisplaced, check.PathPos(entry.Entry), format, args...)
		}
		switch _, notUnit := systemd.ParseUnitName(path.Base(entry.Place)); {
		case !isRead && section != "" && (section == "Container" || section == "Kube" || section == "Pod" ||
			section == "Volume") && holds(section) && nearQuadlets && !p.MentionsInFile(entry.Place) &&
			!facts.UsedPaths.Of(p)[entry.Place]:
			report("Quadlet does not read %s", paths.Parent(entry.Place)).
				Hint("use %s, or ~/.config/containers/systemd for a user's", machine.QuadletDirectory)
		case !isRead || (inDropins && path.Ext(entry.Place) == ".conf"):
		case section == "" && holds("Container"):
			suffix := map[bool]string{false: ".container", true: ".conf"}[inDropins]
			report("Quadlet does not read %s", path.Base(entry.Place)).Hint("end its name in %s", suffix).
				AdviceIf(facts.IsSetAside(entry.Place))
		case notUnit == nil && !facts.UsedPaths.Of(p)[entry.Place] && !p.MentionsInFile(entry.Place):
			report("neither Quadlet nor systemd reads a %s file in %s", path.Ext(entry.Place),
				paths.Parent(entry.Place)).
				Hint("list it under systemd.units, or put it in ~/.config/systemd/user for a user's")
		case section != "" && p.System.Software.Lacks.Has("podman") && !p.Mentions("podman"):
			report("%s has no Podman, so nothing reads %s", p.System.Name, path.Base(entry.Place)).
				Hint("add the line podman to /etc/flatcar/enabled-sysext.conf").AdviceIf(p.MayGainSoftware())
		}
	}
	eachQuadlet(func(p *check.Pass, unit *machine.Unit) {
		if hiding := p.Unit(unit.Name); hiding != nil && hiding.HasFile() && !unit.Manager.IsUsers {
			p.Report(quadletMisplaced, check.NamePos(hiding), "%s hides the service that Quadlet makes of %s",
				unit.Name, unit.Quadlet.File).
				Also(check.NamePos(unit), "that Quadlet").
				Hint("move these settings into the Quadlet, or into a drop-in")
		}
	})(p)
}

var enablingCommands = &check.Analysis[map[systemd.UnitName]machine.Command]{
	Requires: []check.Requirement{facts.CommandsByProgram},
	Compute: func(p *check.Pass) map[systemd.UnitName]machine.Command {
		enabling := map[systemd.UnitName]machine.Command{}
		for _, command := range facts.CommandsByProgram.Of(p)["systemctl"] {
			verb, names := systemctlUnits(command)
			for i := 0; verb == "enable" && i < len(names); i++ {
				enabling[names[i]] = command
			}
		}
		return enabling
	},
}

func checkQuadletStarts(p *check.Pass, unit *machine.Unit) {
	installed := len(facts.InstalledBy(unit)) > 0
	pulledIn := pulledInUnits.Of(p)[unit.Name.Template()] || pulledInUnits.Of(p)[systemd.UnitName(unit.Quadlet.File)]
	isWorkload := (unit.Quadlet.Section == "Container" && unit.Last("Container", "Pod").Value == "") ||
		unit.Quadlet.Section == "Kube"
	hint := "put WantedBy=default.target under [Install] in " + unit.Quadlet.File
	if item := p.Unit(unit.Name); item != nil && item.IsEnabled() && !item.HasFile() {
		p.Report(quadletNotStarted, check.NamePos(item), "enabling does nothing for %s, which Quadlet generates",
			unit.Name).
			Also(check.NamePos(unit), "from this file").Hint("drop enabled, and %s", hint).
			AdviceIf(installed || pulledIn || !unit.Defined || !isWorkload)
		return
	}
	if command, enables := enablingCommands.Of(p)[unit.Name]; enables && !unit.Manager.IsUsers {
		p.Report(quadletNotStarted, command.At, "systemctl refuses to enable %s, which Quadlet generates", unit.Name).
			Hint("use systemctl start, and %s", hint).AdviceIf(command.Guarded)
		return
	}
	if isWorkload && unit.Defined && !installed && !pulledIn && !unit.Name.IsTemplate() && !misreadUnits.Of(p)[unit] &&
		!mayBeStarted(p, unit) {
		p.Report(quadletNotStarted, check.NamePos(unit), "nothing starts %s at boot", unit.Name).Hint("%s", hint).
			AdviceIf(true)
	}
}

func checkContainerValues(p *check.Pass, unit *machine.Unit) {
	image := unit.Last("Container", "Image")
	registry, _, hasPath := strings.Cut(image.Value, "/")
	isShort := image.Value != "" && machine.QuadletSection(image.Value) == "" && !facts.IsPlaceholder(image.Value) &&
		!strings.Contains(image.Value, "%") &&
		(!hasPath || (!strings.ContainsAny(registry, ".:") && registry != "localhost"))
	if isShort && unit.Last("Container", "AutoUpdate").Value == "registry" {
		p.Report(containerValue, image.Pos(), "Podman refuses AutoUpdate=registry for an image without its registry").
			Hint("write the whole name, as in docker.io/library/NAME")
	}
	if user := unit.Last("Service", "User"); user.Value != "" && user.Value != "root" && !unit.Manager.IsUsers {
		p.Report(containerValue, user.Pos(), "Podman does not support User= in the [Service] of a Quadlet").
			Hint("put the file into that user's ~/.config/containers/systemd, or use User= in [Container]").
			AdviceIf(true)
	}
	for _, setting := range unit.Settings {
		isOneWord := slices.Contains([]string{"Image", "PublishPort", "Network", "ContainerName", "Volume",
			"AutoUpdate", "Pull"}, setting.Key)
		if setting.Section != unit.Quadlet.Section || !isOneWord || facts.IsPlaceholder(setting.Value) ||
			strings.Contains(setting.Value, "%") {
			continue
		}
		if strings.Contains(setting.Value, " #") {
			p.Report(containerValue, setting.Pos(), "Podman gets the comment as part of %s=", setting.Key).
				Hint("put the comment on a line of its own")
			continue
		}
		if setting.Key != "PublishPort" || setting.Value == "" {
			continue
		}
		switch port, valid := hostPort(strings.Trim(setting.Value, `"`)); {
		case !valid:
			p.Report(containerValue, setting.Pos(), "Podman cannot publish %s", check.Quoted(setting.Value)).
				Hint("write [IP:]HOST:CONTAINER[/udp], with one line for each")
		case 0 < port && port < 1024 && unit.Manager.IsUsers && unit.Manager.User != "root" && !p.Config.Partial &&
			!opensLowPorts(p):
			p.Report(containerValue, setting.Pos(), "a user's container cannot listen on port %d", port).
				Hint("use a port from 1024 on, or set net.ipv4.ip_unprivileged_port_start in /etc/sysctl.d").
				AdviceIf(!facts.ConfiguresUser(p, unit.Manager.User))
		}
	}
}

func opensLowPorts(p *check.Pass) bool {
	return p.Mentions("net.ipv4.ip_unprivileged_port_start") ||
		p.Mentions("/proc/sys/net/ipv4/ip_unprivileged_port_start") ||
		facts.RunsAny(p, "setcap") || slices.ContainsFunc(p.Entries, func(entry machine.Entry) bool {
		return paths.Below(entry.Place, "/etc/sysctl.d") && entry.Contents != nil && entry.Contents.URL != ""
	})
}

// hostPort reads [[IP:][HOST]:]CONTAINER[/PROTOCOL], in which a port may be a range. It is 0 where Podman picks it.
func hostPort(mapping string) (port uint64, valid bool) {
	mapping, protocols, _ := strings.Cut(mapping[strings.LastIndex(mapping, "]")+1:], "/")
	parts := strings.Split(mapping, ":")
	first := func(ports string) (uint64, bool) {
		from, to, isRange := strings.Cut(ports, "-")
		number, err := strconv.ParseUint(from, 10, 16)
		return number, err == nil && (!isRange || systemd.IsNumber(to))
	}
	_, valid = first(parts[len(parts)-1])
	valid = valid && len(parts) <= 3 && strings.Trim(strings.ToLower(protocols), "tcpuds,") == ""
	if len(parts) == 1 || parts[len(parts)-2] == "" {
		return 0, valid
	}
	port, hostValid := first(parts[len(parts)-2])
	return port, valid && hostValid
}

func keysOfLaterPodman(p *check.Pass) {
	for _, unit := range p.Written() {
		for _, setting := range unit.Settings {
			if unit.Quadlet != nil && setting.Section == unit.Quadlet.Section &&
				p.System.Software.QuadletLacks.Has(setting.Key) {
				p.Report(quadletUnknownKey, setting.Pos(), "Quadlet refuses %s: the Podman of %s does not know %s yet",
					check.FileName(unit), p.System.Name, setting.Key).Hint("use PodmanArgs=, or a newer image").
					WarningIf(!facts.IsMeantToRun(p, unit) || p.MayGainSoftware())
			}
		}
	}
}
