package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

const aclAttribute = "system.posix_acl_access"

// device is a GPU node of the running system.
type device struct {
	path  string
	class plan.Class
	card  spec.Selector
	// sysPath is empty for a node that udev does not manage.
	sysPath string
}

func findDevices() []device {
	var devices []device
	for _, class := range []struct {
		node               plan.Class
		pattern, directory string
	}{
		{plan.Card, "drm/card[0-9]*", "/dev/dri"}, {plan.Render, "drm/renderD*", "/dev/dri"},
		{plan.Accel, "accel/accel*", "/dev/accel"}, {plan.KFD, "kfd/kfd", "/dev"},
	} {
		// Connectors are in the same class, but have no device number.
		numbers, _ := filepath.Glob("/sys/class/" + class.pattern + "/dev")
		for _, number := range numbers {
			sysPath, _ := filepath.EvalSymlinks(filepath.Dir(number))
			found := device{filepath.Join(class.directory, filepath.Base(sysPath)), class.node, cardOf(sysPath), sysPath}
			if class.node == plan.KFD {
				found.card.Vendor = spec.AMD
			}
			devices = append(devices, found)
		}
	}
	for _, pattern := range []string{"/dev/nvidia[0-9]*", "/dev/nvidiactl", "/dev/nvidia-modeset"} {
		nodes, _ := filepath.Glob(pattern)
		for _, node := range nodes {
			devices = append(devices, device{path: node, class: plan.NVIDIANodes, card: spec.Selector{Vendor: spec.NVIDIA}})
		}
	}
	return devices
}

// cardOf returns the nearest PCI device above a sysfs path.
func cardOf(sysPath string) spec.Selector {
	for directory := range paths.Upward(sysPath) {
		if subsystem, _ := os.Readlink(directory + "/subsystem"); filepath.Base(subsystem) != "pci" {
			continue
		}
		card := spec.Selector{PCI: filepath.Base(directory)}
		vendor, _ := os.ReadFile(directory + "/vendor")
		class, _ := os.ReadFile(directory + "/class")
		if slices.ContainsFunc(plan.GPUClasses(), func(prefix string) bool { return strings.HasPrefix(string(class), prefix) }) {
			card.Vendor = spec.Vendor(strings.TrimSpace(string(vendor)))
		}
		return card
	}
	return spec.Selector{}
}

func (v *verifier) gpus(gpus plan.GPUs) {
	devices := findDevices()
	for _, entry := range gpus.Entries {
		// /dev/kfd is there whenever the driver is, with or without a card.
		if !slices.ContainsFunc(devices, func(d device) bool { return d.class != plan.KFD && plan.Covers(entry.Selector, d.card) }) {
			v.about(entry.String(), entry.At).add(Unchecked, aspectDevices, "nodes to check", "no matching device on this node")
		}
	}
	for _, found := range devices {
		v.device(found, gpus)
	}
	if rule := gpus.Effective(plan.NVIDIANodes, spec.Selector{Vendor: spec.NVIDIA}); rule.At != nil {
		if _, err := os.Stat("/dev/nvidia-uvm"); err == nil {
			v.about("/dev/nvidia-uvm", rule.At).add(Unchecked, aspectOwnership, "nothing", "the driver's tools always make it root 0666")
		}
	}
	for _, boolean := range gpus.Booleans {
		v.boolean(boolean)
	}
}

func (v *verifier) device(found device, gpus plan.GPUs) {
	rule := gpus.Effective(found.class, found.card)
	if rule.At == nil {
		return
	}
	s := v.about(found.path, rule.At)
	s.ownership(found.path, rule.User.Name, rule.Group.Name, rule.Mode)
	// The kernel keeps the attribute only while it says more than the mode does.
	acl := "none"
	if _, err := unix.Getxattr(found.path, aclAttribute, nil); err == nil {
		acl = "an ACL that lets others in; see getfacl " + found.path
	}
	s.equal(aspectACL, "none", acl)
}

func (v *verifier) boolean(boolean spec.Located[string]) {
	s := v.about(boolean.Value, boolean.At)
	if _, err := os.Stat("/sys/fs/selinux/enforce"); err != nil {
		s.add(Unchecked, aspectSELinux, "on", "SELinux is off")
		return
	}
	switch value, err := os.ReadFile("/sys/fs/selinux/booleans/" + boolean.Value); {
	case err != nil:
		s.failed(aspectSELinux, "on", err)
	case strings.HasPrefix(string(value), "1"):
		s.add(OK, aspectSELinux, "on", "on")
	default:
		s.add(Differs, aspectSELinux, "on", "off")
	}
}
