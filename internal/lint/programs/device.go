package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/lint/facts"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// deviceKind is a kind of device file that SELinux keeps containers from, unless a boolean allows it.
type deviceKind struct {
	// prefixes are the starts of its paths below /dev, with spaces between them.
	prefixes string
	// group is the only group that may open it, by udev's 50-udev-default.rules. It is empty for a GPU's files,
	// whose modes differ between systems.
	group string
}

var deviceKinds = []deviceKind{
	{"ttyACM ttyUSB ttyAMA ttyS serial/", "dialout"},
	{"video v4l/ dvb media", "video"},
	{"snd", "audio"},
	{"input", "input"},
	{"sr cdrom", "cdrom"},
	{"sd vd nvme disk/", "disk"},
	{"hidraw gpiochip i2c- spidev bus/usb", "root"},
	{"kfd nvidia", ""},
}

// kindOf returns the kind of the device file at a path, or nil.
func kindOf(device string) *deviceKind {
	below, isDevice := strings.CutPrefix(device, "/dev/")
	for i, kind := range deviceKinds {
		for prefix := range strings.FieldsSeq(kind.prefixes) {
			if isDevice && strings.HasPrefix(below, prefix) {
				return &deviceKinds[i]
			}
		}
	}
	return nil
}

// checkDevices reports the first device that a container cannot open.
//
// For root, Podman and Docker make a device file of the container's own, and allow its number in the control group.
// A volume gets neither. For a user, Podman can only mount the host's file, with the host's owner and label.
func checkDevices(p *check.Pass, container *facts.Container) {
	if container.MayHaveMore {
		return
	}
	before := p.FindingCount()
	for _, option := range container.All("device") {
		// A leading dash makes a Quadlet's device optional.
		device, _, _ := strings.Cut(strings.TrimPrefix(option.Value, "-"), ":")
		onlyReads := strings.HasSuffix(option.Value, ":r")
		if container.IsRootless && p.FindingCount() == before {
			checkUsersDevice(p, container, device, onlyReads, option.At)
		}
	}
	for _, v := range volumesOf(container) {
		// A directory such as /dev/disk/by-id may be mounted only for the names in it.
		isOneFile := strings.ContainsAny(path.Base(v.source), "0123456789")
		// deviceKinds lacks /dev/dri, which SELinux allows. But a volume does not give access to it either.
		isDevice := kindOf(v.source) != nil || paths.Within(v.source, "/dev/dri")
		switch {
		case !isDevice || p.FindingCount() > before:
		case container.IsRootless && isOneFile:
			checkUsersDevice(p, container, v.source, false, v.at)
		case !container.IsRootless && len(container.All("privileged", "device", "device-cgroup-rule", "gpus")) == 0:
			p.Report(containerDeviceDenied, v.at, "the container cannot open %s, because it is passed only as a volume",
				v.source).
				Hint("pass it with %s", keyOrOption(container, "AddDevice=", "--device")).AdviceIf(!isOneFile)
		}
	}
}

// keyOrOption returns what to write in a container's Quadlet, or else in its command.
func keyOrOption(container *facts.Container, key, option string) string {
	if container.Command == nil {
		return key
	}
	return option
}

// checkUsersDevice reports all that keeps a user's container from a device, in one finding.
func checkUsersDevice(p *check.Pass, container *facts.Container, device string, onlyReads bool, at finding.Position) {
	kind := kindOf(device)
	// Where a spec has gpus, that key says what a container may do with a GPU.
	if kind == nil || (kind.group == "" && len(facts.Recovered.Of(p).GPUs.Entries) > 0) {
		return
	}
	var causes, steps []string
	add := func(cause, step string) {
		causes = append(causes, cause)
		steps = append(steps, step)
	}
	// udev gives these the mode 0664.
	anyoneMayRead := strings.HasPrefix(device, "/dev/input/js") || strings.HasPrefix(device, "/dev/bus/usb")
	switch {
	case onlyReads && anyoneMayRead:
	case kind.group == "" || accessToDevices.Of(p).mayChangeModes:
	case kind.group == "root":
		add("only root may write to it",
			"give the device file to a system group with a udev rule, put the user in that group, "+
				"and "+keepGroupsHint(container))
	default:
		if !mayBeInGroup(p, container.User, kind.group) {
			add(container.User+" is not in the group "+kind.group,
				p.SpecOr("add accounts.memberships: [{user: "+container.User+", groups: ["+kind.group+"]}]",
					"add the user to that group in /etc/group"))
		}
		if !keepsGroups(p, container, kind.group) {
			add("the container drops the user's group "+kind.group, keepGroupsHint(container))
		}
	}
	if isConfined(p, container) && !accessToDevices.Of(p).mayChangePolicy {
		add("SELinux denies it",
			"add "+keyOrOption(container, "SecurityLabelDisable=true", "--security-opt label=disable"))
	}
	if len(causes) == 0 {
		return
	}
	hint := strings.Join(steps, "; ")
	if len(steps) > 1 {
		hint = "do all of these: " + hint
	}
	p.Report(containerDeviceDenied, at, "the rootless container cannot open %s: %s", device, strings.Join(causes,
		"; ")).
		Hint("%s", hint).AdviceIf(p.Config.Partial || !facts.ConfiguresUser(p, container.User))
}

// keepGroupsHint says how to keep the user's groups. Podman takes no other group beside keep-groups.
func keepGroupsHint(container *facts.Container) string {
	keep := keyOrOption(container, "GroupAdd=keep-groups", "--group-add keep-groups")
	if container.Has("group-add", "") && !container.Has("group-add", "keep-groups") {
		return "write " + keep + " instead of the other groups"
	}
	return "add " + keep
}

// deviceAccess is what a config does that bears on who may open a device.
type deviceAccess struct {
	mayChangeModes, mayChangePolicy bool
	// memberLists are the files that may name the members of a group.
	memberLists []machine.Entry
}

var accessToDevices = &check.Analysis[deviceAccess]{
	Requires: []check.Requirement{facts.CommandsByProgram},
	Compute: func(p *check.Pass) deviceAccess {
		access := deviceAccess{mayChangeModes: mayOpenDevices(p), mayChangePolicy: mayAllowDevices(p)}
		for _, entry := range p.Entries {
			if paths.WithinAny(entry.Place, machine.Group.File(), "/etc/sysusers.d", "/etc/userdb") {
				access.memberLists = append(access.memberLists, entry)
			}
		}
		return access
	},
}

// mayOpenDevices reports whether the config may change the owner or mode of a device, other than a GPU's.
func mayOpenDevices(p *check.Pass) bool {
	setsPermissions := func(entry machine.Entry) bool {
		if entry.Generated || len(entry.Texts()) == 0 {
			return false
		}
		isTmpfiles := paths.Below(entry.Place, "/etc/tmpfiles.d") && mayHold(entry, " /dev/")
		return isTmpfiles || paths.Below(entry.Place, facts.UdevRulesDirectory)
	}
	commands := facts.CommandsByProgram.Of(p)
	namesDevice := func(command machine.Command) bool {
		return slices.ContainsFunc(command.Words, func(word string) bool {
			return strings.HasPrefix(word, "/dev/") || !machine.IsLiteral(word)
		})
	}
	changes := slices.Concat(commands["chmod"], commands["chown"], commands["chgrp"], commands["setfacl"])
	return slices.ContainsFunc(p.Entries, setsPermissions) || slices.ContainsFunc(changes, namesDevice)
}

// mayAllowDevices reports whether the config may let SELinux pass containers to devices: by the boolean, by a module of
// its own, or by another label.
func mayAllowDevices(p *check.Pass) bool {
	const booleans = "container_use_"
	setsBoolean := func(unit *machine.Unit) bool {
		return slices.ContainsFunc(unit.Settings, func(s machine.Setting) bool {
			return strings.Contains(s.Value, booleans) && strings.Contains(s.Value, "devices")
		})
	}
	namesBoolean := func(entry machine.Entry) bool {
		return entry.Contents != nil && strings.Contains(entry.Contents.Data, booleans)
	}
	return slices.ContainsFunc(p.Units, setsBoolean) || slices.ContainsFunc(p.Entries, namesBoolean) ||
		p.Mentions("SECLABEL{selinux}") || facts.RunsAny(p, "semodule", "semanage", "chcon")
}

// mayBeInGroup reports whether a user may be a member of a group. That is not known of the user "", who is anyone.
func mayBeInGroup(p *check.Pass, user, group string) bool {
	joins := func(m plan.Membership) bool { return m.User == user && m.Group == group }
	namesGroup := func(item ignition.User) bool {
		return item.PrimaryGroup == group || slices.Contains(item.Groups, group)
	}
	listsMembers := func(entry machine.Entry) bool {
		return strings.Contains(entry.Place, ":"+group) || mayHold(entry, group)
	}
	if p.Users.Find(user) == nil || facts.RunsAny(p, "usermod", "gpasswd", "useradd") {
		return true
	}
	return slices.ContainsFunc(facts.UsersByName.Of(p)[user], namesGroup) ||
		slices.ContainsFunc(accessToDevices.Of(p).memberLists, listsMembers) ||
		slices.ContainsFunc(facts.Recovered.Of(p).Accounts.Memberships, joins)
}

// keepsGroups reports whether a user's container may have one of the user's groups. It always has the primary one.
func keepsGroups(p *check.Pass, container *facts.Container, group string) bool {
	const annotation = "keep_original_groups"
	// With a map of its own, a container can take a group of the host's that is among its subordinate ids.
	mapsGroups := container.Has("gidmap", "") || container.Unit.Last("Container", "GIDMap").Value != ""
	asks := container.Has("group-add", "keep-groups") || container.Has("annotation", annotation)
	isPrimary := p.LoginOf(container.User).Group == group
	return asks || mapsGroups || isPrimary || mayConfigureEngine(p, container, annotation)
}
