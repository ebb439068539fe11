package plan

import (
	"cmp"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// GPUs is the plan for device nodes.
type GPUs struct {
	// Entries are the spec's, joined, the most specific first.
	Entries []spec.GPU
	// Rules are in the same order. For each of user, group and mode, the first that matches a node decides.
	Rules []DeviceRule
	// Booleans are the SELinux booleans to turn on.
	Booleans []spec.Located[string]
}

// Node is a class of device nodes.
type Node string

// The classes, named as messages name them.
const (
	Card   Node = "/dev/dri/card*"
	Render Node = "/dev/dri/renderD*"
	Accel  Node = "/dev/accel/*"
	// KFD is one node for every AMD card.
	KFD Node = "/dev/kfd"
	// NVIDIANodes are made by the driver's tools, not by udev, and all get the same permissions.
	NVIDIANodes Node = "/dev/nvidia*"
)

// DeviceRule gives the nodes of one class on some cards their permissions.
type DeviceRule struct {
	At *yamldoc.Node
	spec.Selector
	Node        Node
	User, Group Owner
	Mode        *spec.Mode
}

// Owner is a user or group. Name is empty if none is named, and ID is nil until the boot tells it.
type Owner struct {
	Name string
	ID   *users.ID
}

// Effective returns the permissions that the rules give a node of one card.
func (g GPUs) Effective(node Node, card spec.Selector) (effective DeviceRule) {
	for _, rule := range g.Rules {
		if rule.Node == node && Covers(rule.Selector, card) {
			effective = DeviceRule{
				cmp.Or(effective.At, rule.At), card, node,
				cmp.Or(effective.User, rule.User), cmp.Or(effective.Group, rule.Group), cmp.Or(effective.Mode, rule.Mode),
			}
		}
	}
	return effective
}

// Covers reports whether a selector takes in all the cards of another.
func Covers(wide, narrow spec.Selector) bool {
	return (wide.PCI == "" || wide.PCI == narrow.PCI) && (wide.Vendor == spec.AnyVendor || wide.Vendor == narrow.Vendor)
}

func (p *planner) planGPUs(declared []spec.GPU) {
	entries := joinBy(declared, func(g spec.GPU) string { return cmp.Or(g.PCI, string(g.Vendor)) }, p.mergeGPUs)
	// In reverse, addresses come before none, and vendors before any.
	slices.SortFunc(entries, func(a, b spec.GPU) int { return cmp.Or(cmp.Compare(b.PCI, a.PCI), cmp.Compare(b.Vendor, a.Vendor)) })
	p.GPUs.Entries = entries
	for _, entry := range entries {
		p.checkGPU(entry)
		p.addRules(entry, "card", entry.Card, Card)
		p.addRules(entry, "render", entry.Render, Render)
		p.addRules(entry, "compute", entry.Compute, computeNodes(entry.Selector)...)
		p.addBooleans(entry)
	}
	for _, entry := range entries {
		p.addGPUUsers(entry)
	}
}

func (p *planner) mergeGPUs(into *spec.GPU, more spec.GPU) {
	m := merger{p.findings, more.String(), into.At, more.At}
	mergeValue(m, "vendor", &into.Vendor, more.Vendor)
	mergeOwnership(m.within("card"), &into.Card, more.Card)
	mergeOwnership(m.within("render"), &into.Render, more.Render)
	mergeOwnership(m.within("compute"), &into.Compute, more.Compute)
	mergeOptional(m, "containers", &into.Containers, more.Containers)
	into.Users = slices.Concat(into.Users, more.Users)
}

func computeNodes(cards spec.Selector) []Node {
	switch {
	case cards.PCI != "":
		return []Node{Accel}
	case cards.Vendor == spec.AnyVendor:
		return []Node{KFD, Accel, NVIDIANodes}
	case cards.Vendor == spec.AMD:
		return []Node{KFD, Accel}
	case cards.Vendor == spec.NVIDIA:
		return []Node{NVIDIANodes}
	}
	return []Node{Accel}
}

func (p *planner) checkGPU(entry spec.GPU) {
	if mode := entry.Card.Mode; mode != nil && *mode&0o007 != 0 {
		ReportCardWorldAccess(p.findings, entry.At.Near("card").Near("mode").Pos(), mode.String())
	}
	if entry.PCI != "" && !entry.Compute.IsZero() && slices.Contains([]spec.Vendor{spec.AnyVendor, spec.AMD, spec.NVIDIA}, entry.Vendor) {
		p.findings.Add(finding.GPUComputeShared, entry.At.Near("compute").Pos(), "compute cannot be set for one AMD or NVIDIA card: /dev/kfd and /dev/nvidia* are governed as a whole").
			Hint("move compute to an entry without pci; for an accelerator with its own /dev/accel node, name its vendor").WarningIf(entry.Vendor == spec.AnyVendor)
	}
}

// ReportCardWorldAccess warns about a mode that lets every user open a card node.
func ReportCardWorldAccess(findings *finding.List, at diag.Position, mode string) {
	findings.Add(finding.GPUCardWorldAccess, at, "mode %s lets every user open the card, which is never read-only: the first to open it becomes DRM master", mode).
		Hint("the render node answers the same queries safely; if a program needs the card, add allow: [%s]", finding.GPUCardWorldAccess)
}

func (p *planner) addRules(entry spec.GPU, key string, named spec.Ownership, nodes ...Node) {
	if named.IsZero() {
		return
	}
	byUdev := nodes[0] != NVIDIANodes
	user, group := p.deviceOwner(p.machine.Users, named.User, byUdev), p.deviceOwner(p.machine.Groups, named.Group, byUdev)
	for _, node := range nodes {
		p.GPUs.Rules = append(p.GPUs.Rules, DeviceRule{entry.At.Near(key), entry.Selector, node, user, group, named.Mode})
	}
}

func (p *planner) deviceOwner(accounts *machine.Accounts, name spec.Name, byUdev bool) Owner {
	owner, isSystem := Owner{Name: name.Value}, true
	account := p.require(accounts, name)
	if id, err := users.ParseID(name.Value); err == nil {
		owner.ID, isSystem = &id, machine.IsSystemID(id)
	} else if account != nil {
		owner.ID, isSystem = account.ID, account.System
	}
	if byUdev && !isSystem {
		ReportOwnerNotSystem(p.findings, name.At.Pos(), accounts.Database, name.Value)
	}
	return owner
}

// ReportOwnerNotSystem warns about a device owner that newer versions of udev refuse.
func ReportOwnerNotSystem(findings *finding.List, at diag.Position, database machine.Database, name string) {
	findings.Add(finding.DeviceOwnerNotSystem, at, "%s is not a system %s, so systemd 258 will not give it a device", name, database.Noun()).
		Hint("give the node to a group from accounts.system_groups, and list the user under users")
}

func (p *planner) addBooleans(entry spec.GPU) {
	if !isTrue(entry.Containers) || !p.System.HasContainerBooleans {
		return
	}
	var needed []string
	if entry.Vendor != spec.NVIDIA || !entry.Card.IsZero() || !entry.Render.IsZero() {
		needed = append(needed, "container_use_dri_devices")
	}
	if entry.Vendor == spec.NVIDIA || entry.Vendor == spec.AnyVendor {
		needed = append(needed, "container_use_xserver_devices")
	}
	for _, name := range needed {
		if !slices.ContainsFunc(p.GPUs.Booleans, func(b spec.Located[string]) bool { return b.Value == name }) {
			p.GPUs.Booleans = append(p.GPUs.Booleans, spec.Located[string]{Value: name, At: entry.At.Near("containers")})
		}
	}
}

func (p *planner) addGPUUsers(entry spec.GPU) {
	if len(entry.Users) == 0 {
		return
	}
	nodes := append([]Node{Card, Render}, computeNodes(spec.Selector{Vendor: entry.Vendor})...)
	for _, node := range nodes {
		group := cmp.Or(p.GPUs.Effective(node, entry.Selector).Group.Name, defaultGroups[node])
		if id, err := users.ParseID(group); err == nil {
			holder := p.machine.Groups.Holder(id)
			if holder == nil {
				p.findings.Add(finding.InvalidValue, entry.At.Near("users").Pos(), "users cannot join group %s, which has no name", group).
					Hint("create the group under accounts.system_groups, with that gid")
				continue
			}
			group = holder.Name
		}
		for _, user := range entry.Users {
			if group != "root" {
				p.addMembership(user, spec.Name{Value: group, At: user.At})
			}
		}
	}
}

// defaultGroups are those of systemd's 50-udev-default.rules, and of NVIDIA's driver.
var defaultGroups = map[Node]string{Card: "video", Render: "render", Accel: "render", KFD: "render", NVIDIANodes: "root"}

// GPUClasses returns how the PCI classes of displays and accelerators begin. A
// vendor is matched on those only, as udev would also match a bridge above the card.
func GPUClasses() []string { return []string{"0x03", "0x0b40", "0x11", "0x12"} }
