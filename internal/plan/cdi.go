package plan

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// GPUTarget is reached once the devices that are present have their permissions and their CDI files.
const GPUTarget systemd.UnitName = "fcos-prep-gpus.target"

// CDIDevice is a name by which a container gets the nodes of some cards.
type CDIDevice struct {
	At    *yamldoc.Node
	Name  spec.CDIName
	Cards []CDICards
	// File is where the node describes it. Only a plan that was read back from a finished config has it.
	File string
}

// CDICards are the cards of one entry. Their render and compute nodes always belong to the device.
type CDICards struct {
	spec.Selector
	WithCardNode bool
}

// CDIUse is a hand-written unit's mention of a CDI name of a kind that the spec has.
type CDIUse struct {
	At   diag.Position
	Name spec.CDIName
	// Unit is set for a unit of the system's, and UserContainer for a user's container.
	Unit systemd.UnitName
	UserContainer
}

// Device returns the one with a name, or nil.
func (g GPUs) Device(name spec.CDIName) *CDIDevice {
	if i := slices.IndexFunc(g.CDI, func(device *CDIDevice) bool { return device.Name == name }); i >= 0 {
		return g.CDI[i]
	}
	return nil
}

// AddCards adds to the device with a name, which several entries may share.
func (g *GPUs) AddCards(name spec.Located[spec.CDIName], cards CDICards) {
	if g.Device(name.Value) == nil {
		g.CDI = append(g.CDI, &CDIDevice{At: name.At, Name: name.Value})
	}
	device := g.Device(name.Value)
	device.Cards = append(device.Cards, cards)
}

func (p *planner) addCDI(entry spec.GPU) {
	switch name := entry.CDI; {
	case name.Value == "":
	case entry.Vendor == spec.NVIDIA:
		p.findings.Add(finding.TargetUnsupported, name.At.Pos(),
			"cdi cannot serve NVIDIA, whose containers need the driver's libraries as well as its nodes").
			Hint("drop cdi, and have the NVIDIA Container Toolkit write the file: " +
				"nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml")
	default:
		p.GPUs.AddCards(name, CDICards{entry.Selector, entry.At.Get("card") != nil || !entry.Card.IsZero()})
	}
}

// planGPUTarget finds what needs the GPU target, and the units that use a CDI device.
func (p *planner) planGPUTarget() {
	if len(p.GPUs.CDI) > 0 {
		p.GPUs.TargetAt = p.GPUs.CDI[0].At
		p.findCDIUses()
	} else if own := p.Machine.Unit(GPUTarget); p.System.HasFacts && (own == nil || !own.HasFile()) {
		p.GPUs.TargetAt = p.firstToName(string(GPUTarget))
	}
}

func (p *planner) firstToName(unit string) *yamldoc.Node {
	for _, mount := range p.Mounts {
		if slices.Contains(append(unitSet(mount.Declared.After), mount.Followers()...), systemd.UnitName(unit)) {
			return mount.At
		}
	}
	// Most configs do not, and are spared the reading of their Quadlets and users' units.
	isInFile := slices.ContainsFunc(p.Machine.Entries, func(entry machine.Entry) bool {
		return entry.Contents != nil && strings.Contains(entry.Place, "/systemd/") &&
			strings.Contains(entry.Contents.Data, unit)
	})
	units := p.Machine.Units
	if isInFile {
		units = p.Machine.Written()
	}
	for _, candidate := range units {
		if slices.ContainsFunc(candidate.Settings,
			func(s machine.Setting) bool { return strings.Contains(s.Value, unit) }) {
			return candidate.At
		}
	}
	return nil
}

func (p *planner) findCDIUses() {
	for _, unit := range p.Machine.Written() {
		for _, setting := range unit.Settings {
			if !unit.Manager.IsUsers && !unit.Name.IsTemplate() {
				p.addCDIUses(setting.Value, CDIUse{At: setting.Pos(), Unit: unit.Name})
			}
		}
	}
}

func (p *planner) addCDIUses(value string, use CDIUse) {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t\"';", r) }) {
		use.Name = spec.CDIName(strings.TrimLeft(strings.TrimPrefix(word, "--device="), "-"))
		isOurKind := func(device *CDIDevice) bool { return device.Name.Kind() == use.Name.Kind() }
		if strings.Contains(word, "=") && slices.ContainsFunc(p.GPUs.CDI, isOurKind) {
			p.GPUs.Uses = append(p.GPUs.Uses, use)
		}
	}
}
