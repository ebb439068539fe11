package emit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/shell"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/udev"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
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
			for _, command := range Commands(unit.Contents.Data) {
				if _, rest, sets := strings.Cut(strings.Join(command, " "), "/setsebool "); sets {
					name, _, _ := strings.Cut(rest, " ")
					p.GPUs.Booleans = append(p.GPUs.Booleans, spec.Located[string]{Value: name, At: unit.At})
				}
				if unit.Name == TagOf(string(unit.Name)).NVIDIALabelsUnit() {
					p.GPUs.Labels = append(p.GPUs.Labels, plan.DeviceRule{At: unit.At, Class: plan.NVIDIANodes})
				}
			}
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

// Commands returns those of a generated service.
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

// SharedSource returns the source that a ShareCommand labels, or "" for any other command.
func SharedSource(command Command) string {
	if len(command) > 5 && command[3] == bindScript && command[4] == shareStep {
		return command[5]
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
		Recursive: written.HasOption("rbind"),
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
			if len(command) == 5 && command[1] == idMapScript {
				mount.IDMap.From.Value, mount.IDMap.To.Value = command[3], command[4]
			} else if SharedSource(command) != "" {
				mount.Labels = plan.LabelsForContainers
			}
			// The unit of a classic mount lacks the flags that lift a restriction.
			if len(command) > 4 && command[1] == flagsScript {
				words = append(words, strings.Split(command[4], ",")...)
			} else if len(command) > 6 && command[2] == "attach" {
				words = append(words, strings.Split(command[6], ",")...)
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
	id := func(word string) *users.ID {
		if id, err := users.ParseID(word); err == nil {
			return &id
		}
		return nil
	}
	for _, words := range stepsOf(text) {
		switch words[0] {
		case subordinateStep:
			accounts.Rootless = append(accounts.Rootless, &plan.Rootless{At: at, Name: words[1]})
		case "add_group":
			accounts.Groups = append(accounts.Groups, &plan.Group{At: at, Name: words[1], GID: id(words[2])})
		case "add_user":
			accounts.Users = append(accounts.Users,
				&plan.User{At: at, Name: words[1], UID: id(words[2]), Home: words[3], Shell: words[4],
					GroupExists: true})
		case "add_member":
			accounts.Memberships = append(accounts.Memberships,
				plan.Membership{At: at, User: words[1], Group: words[2]})
		case "promote_user", "promote_group":
			promotion := &plan.Promotion{At: at, Database: machine.Group, Name: words[1], Method: spec.Boot}
			if words[0] == "promote_user" {
				promotion.Database = machine.Passwd
			}
			accounts.Promotions = append(accounts.Promotions, promotion)
		}
	}
}

// stepsOf returns the commands of a script's last paragraph, with room for absent arguments.
func stepsOf(script string) (steps []Command) {
	for line := range strings.SplitSeq(script[strings.LastIndex(script, "\n\n")+1:], "\n") {
		steps = append(steps, append(shell.Unquote(line), "", "", "", "", ""))
	}
	return steps
}

func recoverCDI(gpus *plan.GPUs, script ignition.Entry) {
	for _, words := range stepsOf(script.Contents.Data) {
		if words[0] == "take" {
			cards := spec.Selector{Vendor: spec.Vendor(words[2]), PCI: words[3]}
			gpus.AddCards(spec.Located[spec.CDIName]{Value: spec.CDIName(words[1]), At: script.At},
				plan.CDICards{Selector: cards, WithCardNode: words[4] == withCard})
			gpus.Device(spec.CDIName(words[1])).File = TagOf(script.Path).CDIFile(spec.CDIName(words[1]))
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
