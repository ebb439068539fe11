package host

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// device is a GPU node of the running system.
type device struct {
	path  string
	class plan.Class
	card  spec.Selector
	// sysPath is empty for a node that udev does not manage.
	sysPath string
}

func findDevices(node Observer) []device {
	var devices []device
	for _, kind := range []struct {
		class              plan.Class
		pattern, directory string
	}{
		{plan.Card, "drm/card[0-9]*", "/dev/dri"}, {plan.Render, "drm/renderD*", "/dev/dri"},
		{plan.Accel, "accel/accel*", "/dev/accel"}, {plan.KFD, "kfd/kfd", "/dev"},
	} {
		// Connectors are in the same class, but have no device number.
		for _, number := range node.Glob("/sys/class/" + kind.pattern + "/dev") {
			sysPath, _ := node.RealPath(path.Dir(number))
			found := device{path.Join(kind.directory, path.Base(sysPath)), kind.class, cardOf(node, sysPath), sysPath}
			if kind.class == plan.KFD {
				found.card.Vendor = spec.AMD
			}
			devices = append(devices, found)
		}
	}
	for _, pattern := range []string{"/dev/nvidia[0-9]*", "/dev/nvidiactl", "/dev/nvidia-modeset"} {
		for _, found := range node.Glob(pattern) {
			devices = append(devices, device{found, plan.NVIDIANodes, spec.Selector{Vendor: spec.NVIDIA}, ""})
		}
	}
	return devices
}

// cardOf returns the nearest PCI device above a sysfs path.
func cardOf(node Observer, sysPath string) spec.Selector {
	for directory := range paths.Upward(sysPath) {
		if subsystem, _ := node.Readlink(directory + "/subsystem"); path.Base(subsystem) != "pci" {
			continue
		}
		card := spec.Selector{PCI: path.Base(directory)}
		vendor, _ := node.ReadFile(directory + "/vendor")
		class, _ := node.ReadFile(directory + "/class")
		if slices.ContainsFunc(plan.GPUClasses(),
			func(prefix string) bool { return strings.HasPrefix(class, prefix) }) {
			card.Vendor = spec.Vendor(strings.TrimSpace(vendor))
		}
		return card
	}
	return spec.Selector{}
}

func (v *verifier) gpus(gpus plan.GPUs, scope Scope) {
	devices, whenAbsent := findDevices(v.node), Unchecked
	if scope == WholeConfigAndDevices {
		whenAbsent = Differs
	}
	for _, entry := range gpus.Entries {
		// /dev/kfd is there whenever the driver is, with or without a card.
		matches := func(d device) bool { return d.class != plan.KFD && plan.Covers(entry.Selector, d.card) }
		if !slices.ContainsFunc(devices, matches) {
			v.about(entry.String(), entry.At).
				add(whenAbsent, aspectDevices, "nodes to check", "no matching device on this node")
		}
	}
	for _, found := range devices {
		v.device(found, gpus)
	}
	const uvm = "/dev/nvidia-uvm"
	if rule := gpus.NVIDIA(); rule.At != nil && exists(v.node, uvm) {
		v.about(uvm, rule.At).add(Unchecked, aspectOwnership, "nothing", "the driver's tools always make it root 0666")
	}
	if rule := gpus.NVIDIA(); rule.At != nil {
		v.about(string(rule.Class), rule.At).nextBoot(v.foreignNVIDIAOptions())
	}
	for _, boolean := range gpus.Booleans {
		v.boolean(boolean)
	}
	v.nvidiaLabels(gpus)
	v.cdi(gpus, devices)
}

func (v *verifier) device(found device, gpus plan.GPUs) {
	if i := slices.IndexFunc(gpus.Labels, func(rule plan.DeviceRule) bool {
		return rule.Class == found.class && (found.class == plan.KFD || plan.Covers(rule.Selector, found.card))
	}); i >= 0 && found.sysPath != "" {
		v.about(found.path, gpus.Labels[i].At).label(found.path, emit.RenderNodeLabel)
	}
	rule := gpus.Effective(found.class, found.card)
	if rule.At == nil {
		return
	}
	s := v.about(found.path, rule.At)
	s.ownership(found.path, rule.User.Name, rule.Group.Name, rule.Mode)

	acl := "none"
	if v.node.HasACL(found.path) {
		acl = "an ACL that lets others in; see getfacl " + found.path
	}
	s.equal(aspectACL, "none", acl)
}

// nvidiaLabel is the one that the policy has for the path of each of NVIDIA's nodes.
const nvidiaLabel = "system_u:object_r:xserver_misc_device_t:s0"

func (v *verifier) nvidiaLabels(gpus plan.GPUs) {
	i := slices.IndexFunc(gpus.Labels, func(rule plan.DeviceRule) bool { return rule.Class == plan.NVIDIANodes })
	if i < 0 {
		return
	}
	for _, node := range slices.Concat(v.node.Glob("/dev/nvidia*"), v.node.Glob("/dev/nvidia-caps/*")) {
		if info, err := v.node.Lstat(node); err == nil && !info.Type.IsDir() {
			v.about(node, gpus.Labels[i].At).label(node, nvidiaLabel)
		}
	}
}

func (v *verifier) boolean(boolean spec.Located[string]) {
	s := v.about(boolean.Value, boolean.At)
	if !exists(v.node, selinuxEnforce) {
		s.add(Unchecked, aspectSELinux, "on", "SELinux is off")
		return
	}
	switch value, err := v.node.ReadFile("/sys/fs/selinux/booleans/" + boolean.Value); {
	case errors.Is(err, fs.ErrNotExist):
		s.add(Unchecked, aspectSELinux, "on", "this policy has no such boolean")
	case err != nil:
		s.failed(aspectSELinux, "on", err)
	case strings.HasPrefix(value, "1"):
		s.add(OK, aspectSELinux, "on", "on")
	default:
		s.add(Differs, aspectSELinux, "on", "off")
	}
}
