package inspect

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// DeviceFile is a GPU's file in /dev.
type DeviceFile struct {
	Path  string
	Class plan.Class
	Card  spec.Selector
	// SysPath is the device's directory in sysfs. It is empty for NVIDIA's files, which udev does not manage.
	SysPath string
}

// DeviceFiles returns the device files of all GPUs that the node has.
func (in *Inspector) DeviceFiles() []DeviceFile {
	var files []DeviceFile
	for _, kind := range []struct {
		class                    plan.Class
		sysPattern, devDirectory string
	}{
		{plan.Card, "drm/card[0-9]*", "/dev/dri"},
		{plan.Render, "drm/renderD*", "/dev/dri"},
		{plan.Accel, "accel/accel*", "/dev/accel"},
		{plan.KFD, "kfd/kfd", "/dev"},
	} {
		// Connectors are in the same class of sysfs, but have no "dev" file with a device number.
		for _, numberFile := range in.node.Glob("/sys/class/" + kind.sysPattern + "/dev") {
			sysPath, _ := in.node.RealPath(path.Dir(numberFile))
			file := DeviceFile{
				Path:  path.Join(kind.devDirectory, path.Base(sysPath)),
				Class: kind.class, Card: in.cardOf(sysPath), SysPath: sysPath,
			}
			if kind.class == plan.KFD {
				file.Card.Vendor = spec.AMD
			}
			files = append(files, file)
		}
	}
	for _, pattern := range []string{"/dev/nvidia[0-9]*", "/dev/nvidiactl", "/dev/nvidia-modeset"} {
		for _, name := range in.node.Glob(pattern) {
			files = append(files,
				DeviceFile{Path: name, Class: plan.NVIDIANodes, Card: spec.Selector{Vendor: spec.NVIDIA}})
		}
	}
	return files
}

// cardOf returns the nearest PCI device above a path in sysfs. It has a vendor only if it is a GPU.
func (in *Inspector) cardOf(sysPath string) spec.Selector {
	for directory := range paths.Upward(sysPath) {
		if subsystem, _ := in.node.Readlink(directory + "/subsystem"); path.Base(subsystem) != "pci" {
			continue
		}
		card := spec.Selector{PCI: path.Base(directory)}
		vendor, _ := in.node.ReadFile(directory + "/vendor")
		class, _ := in.node.ReadFile(directory + "/class")
		startsClass := func(prefix string) bool { return strings.HasPrefix(class, prefix) }
		if slices.ContainsFunc(plan.GPUClasses(), startsClass) {
			card.Vendor = spec.Vendor(strings.TrimSpace(vendor))
		}
		return card
	}
	return spec.Selector{}
}
