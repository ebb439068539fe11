package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// UserContainer is a Quadlet that a user's own systemd runs. Podman drops the user's groups in such a container,
// unless it is told to keep them.
type UserContainer struct {
	// Quadlet is its file name.
	Quadlet string
	// User is whose container it is, where that is known.
	User string
	// NamesGroups says that it has chosen its own supplementary groups, and KeepsGroups that it keeps its user's.
	NamesGroups, KeepsGroups bool
}

// PathUse is a user's container that takes a device file by its path, where gpus gives access through a group.
// A CDI name of NVIDIA's toolkit counts as the path /dev/nvidia*.
type PathUse struct {
	UserContainer
	At   finding.Position
	Path string
	// Closed are the rules that may close the file to all but a group. A path does not say which card it is.
	Closed []DeviceRule
}

// containerLine is a setting of a user's container, and where it stands.
type containerLine struct {
	systemd.Setting
	at finding.Position
}

// findContainerUses finds the users' containers that ask for a GPU, by a CDI name or by a path.
func (p *planner) findContainerUses() {
	if len(p.GPUs.Entries) == 0 {
		return
	}
	dropins := map[string][]ignition.Text{}
	for _, entry := range p.Machine.Entries {
		quadlet, isDropin := strings.CutSuffix(paths.Parent(entry.Place), ".d")
		if isDropin && entry.Contents != nil && !ignition.IsGenerated(entry.Contents.Data) {
			dropins[quadlet] = append(dropins[quadlet], *entry.Contents)
		}
	}
	for _, entry := range p.Machine.Entries {
		container, found := p.userContainerAt(entry)
		if !found {
			continue
		}
		lines := linesOf(append([]ignition.Text{*entry.Contents}, dropins[entry.Place]...))
		for _, line := range lines {
			container.noteGroups(line.Setting)
		}
		for _, line := range lines {
			p.addCDIUses(line.Value, CDIUse{At: line.at, UserContainer: container})
			p.addPathUses(line, container)
		}
	}
}

// userContainerAt returns the user's container that a file defines, if it defines one. A file in a home is
// recognised here by its path, as the machine does not know the homes of the users that the spec adds.
func (p *planner) userContainerAt(entry machine.Entry) (UserContainer, bool) {
	if path.Ext(entry.Place) != ".container" || entry.Contents == nil {
		return UserContainer{}, false
	}
	container := UserContainer{Quadlet: path.Base(entry.Place)}
	if home, _, inHome := strings.Cut(entry.Place, "/.config/containers/systemd/"); inHome {
		container.User = p.userAt(home)
		return container, true
	}
	manager, _ := p.Machine.QuadletManager(entry.Place)
	if _, err := users.ParseID(manager.User); err != nil {
		container.User = manager.User
	}
	return container, manager.IsUserManager
}

// userAt returns the name of the user with that home, or "".
func (p *planner) userAt(home string) string {
	for _, user := range p.Accounts.Users {
		if user.Home != "" && p.Machine.Resolve(user.Home) == home {
			return user.Name
		}
	}
	if found := p.Machine.HomeHolding(home); found != nil && paths.Within(found.Place, home) {
		return found.User
	}
	return ""
}

func linesOf(texts []ignition.Text) (lines []containerLine) {
	for _, text := range texts {
		for _, setting := range systemd.Parse(text.Data) {
			lines = append(lines, containerLine{setting, text.At.LinePos(setting.Line)})
		}
	}
	return lines
}

func (c *UserContainer) noteGroups(setting systemd.Setting) {
	if setting.Key == "GroupAdd" || strings.Contains(setting.Value, "--group-add") {
		c.NamesGroups = true
	}
	if strings.Contains(setting.Value, "keep-groups") || strings.Contains(setting.Value, "keep_original_groups") {
		c.KeepsGroups = true
	}
}

// nvidiaCDIKind is the part before the = in the CDI names that NVIDIA's toolkit provides.
const nvidiaCDIKind = "nvidia.com/gpu"

// addPathUses records each device file in a line that gpus closes to the container's user.
func (p *planner) addPathUses(line containerLine, container UserContainer) {
	if !slices.Contains([]string{"AddDevice", "PodmanArgs", "Volume", "Mount"}, line.Key) {
		return
	}
	separates := func(r rune) bool { return strings.ContainsRune(" \t\"'=,", r) }
	words := strings.FieldsFunc(line.Value, separates)
	for i, hostPath := range words {
		// A mount names its source on its own, so that may hold colons, as the names in /dev/dri/by-path do.
		isMountSource := i > 0 && (words[i-1] == "source" || words[i-1] == "src")
		if !isMountSource {
			// A leading dash makes the device optional, and what follows a colon is its path in the container.
			hostPath, _, _ = strings.Cut(strings.TrimPrefix(hostPath, "-"), ":")
		}
		// NVIDIA's CDI names stand for its device files. Podman turns the option --gpus into one of those names.
		if hostPath == nvidiaCDIKind || words[i] == "--gpus" {
			hostPath = string(NVIDIANodes)
		}
		class, isGPU := classAt(hostPath)
		if !isGPU {
			continue
		}
		if closed := p.closedRules(class, container.User); len(closed) > 0 {
			p.GPUs.PathUses = append(p.GPUs.PathUses, PathUse{container, line.at, hostPath, closed})
		}
	}
}

// classAt returns the class of the device files that a path stands for.
// The whole directory /dev/dri counts as the render nodes, as those are the files that programs open.
func classAt(hostPath string) (class Class, isGPU bool) {
	name := path.Clean(hostPath)
	inDRI := paths.Below(name, "/dev/dri")
	switch {
	case name == "/dev/dri", inDRI && strings.Contains(name, "render"):
		return Render, true
	case inDRI && strings.Contains(name, "card"):
		return Card, true
	case name == string(KFD):
		return KFD, true
	case paths.Within(name, "/dev/accel"):
		return Accel, true
	case strings.HasPrefix(name, "/dev/nvidia") && !strings.HasPrefix(name, "/dev/nvidia-uvm"):
		return NVIDIANodes, true
	}
	return "", false
}

// closedRules returns, for each entry of gpus, the permissions with which a user needs a group to open its files.
func (p *planner) closedRules(class Class, user string) (closed []DeviceRule) {
	for _, entry := range p.GPUs.Entries {
		rule := p.GPUs.Effective(class, entry.Selector)
		isListed := slices.ContainsFunc(entry.Users, func(name spec.Name) bool { return name.Value == user })
		// The system's default mode closes a card, and the entry's users key opens it through the group.
		closedByDefault := class == Card && rule.Mode == nil && isListed
		if rule.IsClosedTo(user) || closedByDefault {
			rule.At = cmp.Or(rule.At, entry.At)
			rule.Class = class
			closed = append(closed, rule)
		}
	}
	return closed
}

// IsClosedTo reports whether the rule's mode keeps a user out who is not in the rule's group.
func (r DeviceRule) IsClosedTo(user string) bool {
	const othersReadAndWrite = 0o006
	isOwner := user != "" && r.User.Name == user
	return r.Mode != nil && *r.Mode&othersReadAndWrite != othersReadAndWrite && !isOwner
}

// IsOpenToGroup reports whether the rule's mode lets its group read and write, as the system's default modes do.
func (r DeviceRule) IsOpenToGroup() bool {
	const groupReadsAndWrites = 0o060
	return r.Mode == nil || *r.Mode&groupReadsAndWrites == groupReadsAndWrites
}

// GroupName returns the group that the rule's files get: the named group, or else the system's default.
func (r DeviceRule) GroupName() string { return cmp.Or(r.Group.Name, defaultGroups[r.Class]) }
