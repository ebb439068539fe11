package emit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/udev"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Recover reads the generated items of a finished config back, as far as they say what the
// node gets. The plan serves to verify a node, and not to generate anything.
func Recover(m *machine.Machine) *plan.Plan {
	p := &plan.Plan{System: m.System, Machine: m}
	for _, unit := range m.Config.Units {
		switch {
		case unit.Contents == nil || !ignition.IsGenerated(unit.Contents.Data):
		case unit.Name.Type() == systemd.Mount:
			p.Mounts = append(p.Mounts, recoverMount(m, unit))
		default:
			recoverSELinux(&p.GPUs, unit)
		}
	}
	for _, entry := range m.Config.Entries {
		switch tag := TagOf(entry.Path); {
		case entry.Contents == nil || !ignition.IsGenerated(entry.Contents.Data):
		case ChangesAccounts(entry.Path):
			RecoverAccounts(&p.Accounts, entry.Contents.Data, entry.At)
		case entry.Path == tag.file(rulesFile):
			recoverRules(&p.GPUs, entry)
		case entry.Path == tag.file(nvidiaFile):
			recoverNVIDIA(&p.GPUs, entry)
		case entry.Path == tag.CDIScript():
			recoverCDI(&p.GPUs, entry)
		}
	}
	return p
}

func recoverSELinux(gpus *plan.GPUs, unit ignition.Unit) {
	for _, command := range Commands(unit.Contents.Data) {
		if call, matches := parseBooleanCall(command); matches {
			gpus.Booleans = append(gpus.Booleans, spec.Located[string]{Value: call.name, At: unit.At})
		}
	}
	if unit.Name == TagOf(string(unit.Name)).NVIDIALabelsUnit() {
		gpus.Labels = append(gpus.Labels, plan.DeviceRule{At: unit.At, Class: plan.NVIDIANodes})
	}
}

// Commands returns the commands of a generated service.
func Commands(service string) (commands []Command) {
	for _, setting := range systemd.Parse(service) {
		if lines, err := systemd.Commands(setting.Value); setting.Key == "ExecStart" && err == nil && len(lines) == 1 {
			words := lines[0].Arguments()
			for i, word := range words {
				words[i] = strings.NewReplacer("%%", "%", "$$", "$").Replace(word)
			}
			commands = append(commands, words)
		}
	}
	return commands
}

// SharedSource returns the source that a command labels for containers, or "" for any other command.
func SharedSource(command Command) string {
	if call, matches := parseLabelCall(command); matches && call.labels == plan.LabelsForContainers {
		return call.source
	}
	return ""
}

// SourceOf returns the source of a generated mount unit.
func SourceOf(unit string) (source string) {
	for _, setting := range systemd.Parse(unit) {
		if setting.Key == "What" {
			source, _ = systemd.Literal(setting.Value)
		}
	}
	return source
}

func recoverMount(m *machine.Machine, unit ignition.Unit) *plan.Mount {
	written := m.Unit(unit.Name).AsMount()
	mount := &plan.Mount{
		At: unit.At, Unit: unit.Name, Source: written.Source, Mountpoint: written.Where,
		MountEffect: plan.MountEffect{Recursive: written.HasOption("rbind")},
	}
	words := written.Options
	for _, name := range mount.PossibleHelpers() {
		helper := m.Unit(name)
		if helper == nil || !helper.HasFile() {
			continue
		}
		for _, command := range Commands(helper.Texts()[0].Data) {
			if step, sets := OwnerStepOf(command); sets && name == mount.PossiblePrepareUnit() {
				mount.Steps = append(mount.Steps, step)
			}
			if call, matches := parseIDMapCall(command); matches {
				mount.IDMap.From.Value = call.from
				mount.IDMap.To.Value = call.to
			}
			if SharedSource(command) != "" {
				mount.Labels = plan.LabelsForContainers
			}
			// The unit of a classic mount lacks the flags that lift a restriction.
			if call, matches := parseFlagsCall(command); matches {
				words = append(words, strings.Split(call.flags, ",")...)
			}
			if call, matches := parseAttachCall(command); matches {
				words = append(words, strings.Split(call.flags, ",")...)
			}
		}
	}
	for _, restriction := range spec.Restrictions() {
		for _, flag := range []spec.Option{restriction, restriction.Lifted()} {
			if slices.Contains(words, string(flag)) {
				mount.Flags = append(mount.Flags, flag)
			}
		}
	}
	mount.Propagation = namedPropagation(written.Options)
	mount.PrivateForFlags = mount.Propagation == "" && written.HasOption("private", "rprivate")
	for _, setting := range written.List("Unit", "BindsTo") {
		if of := systemd.UnitName(setting.Value); of.Type() == systemd.Mount {
			mount.Relay = &plan.Relay{Of: of}
		}
	}
	return mount
}

// namedPropagation undoes Propagation.
func namedPropagation(options []string) (named spec.Option) {
	for _, word := range options {
		switch change := spec.Option(word); {
		case change.Propagation() == spec.Shared && named != "":
			return ""
		case slices.Contains([]spec.Option{spec.Shared, spec.Slave, spec.Private, spec.Unbindable},
			change.Propagation()):
			named = change
		}
	}
	return named
}

// RecoverAccounts adds what a generated script does for accounts.
func RecoverAccounts(accounts *plan.Accounts, text string, at *yamldoc.Node) {
	for _, command := range callsOf(text) {
		if call, matches := parseAddGroupCall(command); matches {
			accounts.Groups = append(accounts.Groups, &plan.Group{At: at, Name: call.name, GID: call.gid})
		}
		if call, matches := parseAddUserCall(command); matches {
			accounts.Users = append(accounts.Users, &plan.User{
				At: at, Name: call.name, UID: call.uid, Home: call.home, Shell: call.shell, GroupExists: true,
			})
		}
		if call, matches := parseAddMemberCall(command); matches {
			membership := plan.Membership{At: at, User: call.user, Group: call.group}
			accounts.Memberships = append(accounts.Memberships, membership)
		}
		if call, matches := parsePromoteCall(command); matches {
			promotion := &plan.Promotion{At: at, Database: call.database, Name: call.name, Method: spec.Boot}
			accounts.Promotions = append(accounts.Promotions, promotion)
		}
		if call, matches := parseAddSubordinateIDsCall(command); matches {
			accounts.Rootless = append(accounts.Rootless, &plan.Rootless{At: at, Name: call.user})
		}
	}
}

func recoverCDI(gpus *plan.GPUs, script ignition.Entry) {
	for _, command := range callsOf(script.Contents.Data) {
		if call, matches := parseTakeCall(command); matches {
			name := spec.Located[spec.CDIName]{Value: call.name, At: script.At}
			gpus.AddCards(name, plan.CDICards{Selector: call.cards, WithCardNode: call.withCardNode})
			gpus.Device(call.name).File = TagOf(script.Path).CDIFile(call.name)
		}
	}
}

func parseMode(text string) *spec.Mode {
	if bits, err := strconv.ParseUint(text, 8, 12); err == nil {
		return new(spec.Mode(bits))
	}
	return nil
}

func addRule(gpus *plan.GPUs, rule plan.DeviceRule) {
	gpus.Rules = append(gpus.Rules, rule)
	// The rule for /dev/kfd names no card.
	isSame := func(entry spec.GPU) bool { return entry.Selector == rule.Selector }
	if rule.Class != plan.KFD && !slices.ContainsFunc(gpus.Entries, isSame) {
		gpus.Entries = append(gpus.Entries, spec.GPU{At: rule.At, Selector: rule.Selector})
	}
}

func recoverRules(gpus *plan.GPUs, file ignition.Entry) {
	for _, line := range udev.Parse(file.Contents.Data) {
		values := map[string]string{}
		for _, token := range line.Tokens {
			values[token.Key+token.Attribute] = token.Value
		}
		for class, names := range udevNames {
			rule := plan.DeviceRule{
				At: file.At, Class: class, Mode: parseMode(values["MODE"]),
				Selector: spec.Selector{PCI: values["KERNELS"], Vendor: spec.Vendor(values["ATTRSvendor"])},
				User:     plan.Owner{Name: values["OWNER"]}, Group: plan.Owner{Name: values["GROUP"]},
			}
			switch {
			case names != [2]string{values["SUBSYSTEM"], values["KERNEL"]}:
			case values["SECLABELselinux"] != "":
				gpus.Labels = append(gpus.Labels, rule)
			default:
				addRule(gpus, rule)
			}
		}
	}
}

// NVIDIAOptions returns the driver's options for its nodes in a file of modprobe.d, by the end of their names.
func NVIDIAOptions(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 2 && words[0] == "options" && words[1] == "nvidia" {
			for _, word := range words[2:] {
				if option, isForNodes := strings.CutPrefix(word, "NVreg_DeviceFile"); isForNodes {
					name, value, _ := strings.Cut(option, "=")
					values[name] = value
				}
			}
		}
	}
	return values
}

func recoverNVIDIA(gpus *plan.GPUs, file ignition.Entry) {
	values := NVIDIAOptions(file.Contents.Data)
	rule := plan.DeviceRule{
		At: file.At, Class: plan.NVIDIANodes, Selector: spec.Selector{Vendor: spec.NVIDIA},
		User: plan.Owner{Name: values["UID"]}, Group: plan.Owner{Name: values["GID"]}, Mode: parseMode(values["Mode"]),
	}
	// An entry for any vendor writes this file too, and asks for no NVIDIA card.
	if slices.ContainsFunc(gpus.Rules, func(other plan.DeviceRule) bool {
		return other.Class == plan.Accel && other.Selector == spec.Selector{}
	}) {
		gpus.Rules = append(gpus.Rules, rule)
	} else {
		addRule(gpus, rule)
	}
}
