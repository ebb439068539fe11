package inspect

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// GPUs is the gpus section as the node has it.
type GPUs struct {
	// Unmatched are the entries that match no device. They are a difference only if DevicesRequired is set.
	Unmatched       []spec.GPU
	DevicesRequired bool
	Devices         []Device
	// NVIDIA is nil unless a rule covers NVIDIA's device files.
	NVIDIA       *NVIDIA
	Booleans     []Boolean
	NVIDIALabels []*Label
	CDI          CDI
}

// NVIDIA is what bears on all of NVIDIA's device files at once.
type NVIDIA struct {
	Rule plan.DeviceRule
	// UVMFile is the path of the one device file that no rule can change. It is empty if the node lacks that file.
	UVMFile   string
	Overrides []Override
}

func (in *Inspector) gpus(scope Scope) GPUs {
	planned := in.wanted.Plan.GPUs
	files := in.DeviceFiles()
	found := GPUs{
		DevicesRequired: scope == WholeConfigAndDevices,
		Booleans:        in.Booleans(),
		NVIDIALabels:    in.NVIDIALabels(),
		CDI:             in.CDI(files),
	}
	for _, entry := range planned.Entries {
		// /dev/kfd is there whenever the driver is, with or without a card.
		matches := func(file DeviceFile) bool {
			return file.Class != plan.KFD && plan.Covers(entry.Selector, file.Card)
		}
		if !slices.ContainsFunc(files, matches) {
			found.Unmatched = append(found.Unmatched, entry)
		}
	}
	for _, file := range files {
		found.Devices = append(found.Devices, in.Device(file))
	}
	if rule := planned.NVIDIA(); rule.At != nil {
		found.NVIDIA = &NVIDIA{Rule: rule, Overrides: in.foreignNVIDIAOptions()}
		if uvm := "/dev/nvidia-uvm"; host.Exists(in.node, uvm) {
			found.NVIDIA.UVMFile = uvm
		}
	}
	return found
}

// Device is a device file, compared with the rules that cover it.
type Device struct {
	DeviceFile
	Label *Label
	// RuleAt is the rule that gives the file its permissions. Without such a rule, the fields from here on are zero.
	RuleAt    *yamldoc.Node
	Ownership *Ownership
	// HasACL says that an ACL lets in others than the mode does.
	HasACL bool
}

// OwnershipDiffers reports whether a rule gives the file another owner, group or mode than it has.
func (d Device) OwnershipDiffers() bool { return d.Ownership != nil && d.Ownership.Differs() }

// Differs reports whether the file's ownership, ACL or label differs.
func (d Device) Differs() bool { return d.OwnershipDiffers() || d.HasACL || d.Label.NeedsRelabel() }

// Device compares one device file.
func (in *Inspector) Device(file DeviceFile) Device {
	planned := in.wanted.Plan.GPUs
	device := Device{DeviceFile: file}
	coversFile := func(rule plan.DeviceRule) bool {
		return rule.Class == file.Class && (file.Class == plan.KFD || plan.Covers(rule.Selector, file.Card))
	}
	if i := slices.IndexFunc(planned.Labels, coversFile); i >= 0 && file.SysPath != "" {
		device.Label = in.Label(file.Path, emit.RenderNodeLabel, planned.Labels[i].At)
	}
	if rule := planned.Effective(file.Class, file.Card); rule.At != nil {
		info, err := in.node.Stat(file.Path)
		device.RuleAt = rule.At
		device.Ownership = in.ownership(wantedOwnership{rule.User.Name, rule.Group.Name, rule.Mode}, info, err)
		device.HasACL = in.node.HasACL(file.Path)
	}
	return device
}

// nvidiaContext is the context that the SELinux policy has for the path of each of NVIDIA's device files.
const nvidiaContext = "system_u:object_r:xserver_misc_device_t:s0"

// NVIDIALabels compares the labels of NVIDIA's device files, if the plan has them labelled.
func (in *Inspector) NVIDIALabels() (labels []*Label) {
	rules := in.wanted.Plan.GPUs.Labels
	i := slices.IndexFunc(rules, func(rule plan.DeviceRule) bool { return rule.Class == plan.NVIDIANodes })
	if i < 0 {
		return nil
	}
	for _, file := range slices.Concat(in.node.Glob("/dev/nvidia*"), in.node.Glob("/dev/nvidia-caps/*")) {
		if info, err := in.node.Lstat(file); err == nil && !info.Type.IsDir() {
			labels = append(labels, in.Label(file, nvidiaContext, rules[i].At))
		}
	}
	return labels
}
