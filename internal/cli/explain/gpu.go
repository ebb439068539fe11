package explain

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

func (p *page) gpus(planned *plan.Plan) {
	gpus := planned.GPUs
	if len(gpus.Entries) == 0 {
		return
	}
	p.heading("GPU nodes, the most specific first")
	for _, entry := range gpus.Entries {
		p.item(entry.At, "For %s", entry.Selector)
		named := false
		for _, rule := range gpus.Rules {
			if rule.Selector == entry.Selector {
				named = true
				p.detail("%s gets %s, through %s.",
					rule.Class, ownership(rule.User.Name, rule.Group.Name, rule.Mode), mechanism(rule.Class))
			}
		}
		if !named {
			p.detail("The nodes keep their permissions.")
		}
		if name := entry.CDI.Value; name != "" {
			p.detail("A container gets them and their groups by the CDI name %s, which follows the devices that are "+
				"there.",
				name)
		}
		if entry.Containers != nil && *entry.Containers && planned.System.HasContainerBooleans {
			p.detail("The compute nodes get an SELinux label with which containers may map them.")
		} else if entry.Containers != nil && *entry.Containers {
			p.detail("%s has no SELinux boolean for containers, and does not enforce SELinux by default.",
				planned.System.Name)
		}
	}
	for _, boolean := range gpus.Booleans {
		p.item(boolean.At, "The SELinux boolean %s is turned on at every boot, before the container runtimes",
			boolean.Value)
	}
	p.leave("Install the GPU driver, if the system does not have it.")
	if gpus.TargetAt != nil {
		p.item(gpus.TargetAt, "%s is reached once the devices that are present are ready", plan.GPUTarget)
	}
	if len(gpus.CDI) == 0 {
		p.leave("Give containers the device with cdi, --device or a device plugin: a host path alone does not pass " +
			"the device cgroup, whatever its mode.")
	} else if len(gpus.Uses) == 0 {
		p.leave("Give a container the device: AddDevice=%s in its Quadlet, or podman run --device %[1]s.",
			gpus.CDI[0].Name)
	}
	namesNVIDIA := func(r plan.DeviceRule) bool { return r.Class == plan.NVIDIANodes && r.Vendor == spec.NVIDIA }
	if slices.ContainsFunc(gpus.Rules, namesNVIDIA) {
		if unit := planned.System.NVIDIAService; unit != "" {
			p.item(gpus.NVIDIA().At, "A drop-in has %s, which reads no module options, apply them", unit)
		}
		p.leave("/dev/nvidia-uvm and /dev/nvidia-uvm-tools stay root 0666: no option restricts them.")
		p.leave("An NVIDIA driver that a container loads does not read the host's /etc/modprobe.d: give it the " +
			"same options.")
	}
}

func mechanism(node plan.Class) string {
	if node == plan.NVIDIANodes {
		return "module options, as udev does not create these nodes"
	}
	return "a udev rule"
}
