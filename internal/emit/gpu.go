package emit

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

const (
	// rulesFile sorts after 70-uaccess.rules, which sets the uaccess tag, and
	// before 73-seat-late.rules, which acts on it.
	rulesFile = "/etc/udev/rules.d/72-fcos-prep-gpu.rules"
	// nvidiaFile holds the module options that are known in advance.
	nvidiaFile   = "/etc/modprobe.d/fcos-prep-nvidia.conf"
	nvidiaScript = ScriptDirectory + "/nvidia-ids.sh"
	nvidiaShim   = ScriptDirectory + "/nvidia-service.sh"
)

// SetsDevicePermissions reports whether a generated file is the udev rules or the module options.
func SetsDevicePermissions(file string) bool {
	tag := TagOf(file)
	return file == tag.file(rulesFile) || file == tag.file(nvidiaFile)
}

// rule is a line of the rules file.
type rule struct {
	Subsystem, Kernel, PCI, Vendor, Classes, User, Group, Mode, Label string
}

// RenderNodeLabel is one with which containers may both open and map a node.
const RenderNodeLabel = "system_u:object_r:dri_device_t:s0"

func gpuClasses() string { return strings.Join(plan.GPUClasses(), "*|") + "*" }

var udevNames = map[plan.Class][2]string{
	plan.Card:   {"drm", "card[0-9]*"},
	plan.Render: {"drm", "renderD*"},
	plan.Accel:  {"accel", "accel*"},
	plan.KFD:    {"kfd", "kfd"},
}

func (e *emitter) gpus() {
	var rules []rule
	var from ignition.Origin
	labels := e.plan.GPUs.Labels
	forgetsTag := false
	for i, planned := range slices.Concat(e.plan.GPUs.Rules, labels) {
		names, byUdev := udevNames[planned.Class]
		if !byUdev {
			continue
		}
		line := rule{
			Subsystem: names[0], Kernel: names[1], User: udevOwner(planned.User), Group: udevOwner(planned.Group),
			Mode: modeText(planned.Mode),
		}
		if planned.Class != plan.KFD {
			line.PCI, line.Vendor = planned.PCI, string(planned.Vendor)
			line.Classes = gpuClasses()
		}
		if i >= len(e.plan.GPUs.Rules) {
			line.Label = RenderNodeLabel
		} else {
			forgetsTag = true
		}
		if rules = append(rules, line); from.At == nil {
			from = origin(planned.At, "sets the permissions of the GPU nodes")
		}
	}
	if len(rules) > 0 {
		e.file(e.tag.file(rulesFile), from, rulesTemplate, struct {
			Rules      []rule
			ForgetsTag bool
		}{rules, forgetsTag})
	}
	e.nvidia(e.plan.GPUs.NVIDIA())
	e.selinux(e.plan.GPUs.Booleans)
	if i := slices.IndexFunc(labels, func(r plan.DeviceRule) bool { return r.Class == plan.NVIDIANodes }); i >= 0 {
		e.nvidiaLabels(labels[i].At)
	}
}

// udevOwner avoids the name nobody, which systemd takes for 65534 whatever the system says.
func udevOwner(owner plan.Owner) string {
	if owner.Name == "nobody" && owner.ID != nil {
		return owner.ID.String()
	}
	return owner.Name
}

func modeText(mode *spec.Mode) string {
	if mode == nil {
		return ""
	}
	return mode.String()
}

func (e *emitter) nvidia(nodes plan.DeviceRule) {
	if nodes.At == nil {
		return
	}
	// The mode is here even when the ids come later, so that a failure leaves the nodes closed.
	e.file(e.tag.file(nvidiaFile), origin(nodes.At, "sets the permissions of NVIDIA's nodes"), nvidiaTemplate, struct {
		UID, GID *users.ID
		Mode     string
	}{nodes.User.ID, nodes.Group.ID, modeText(nodes.Mode)})

	e.nvidiaService(nodes)

	late := struct{ User, Group, File, Marker string }{File: e.tag.NVIDIAIDsFile(), Marker: ignition.Marker}
	if nodes.User.ID == nil {
		late.User = nodes.User.Name
	}
	if nodes.Group.ID == nil {
		late.Group = nodes.Group.Name
	}
	if late.User == "" && late.Group == "" {
		return
	}
	from := origin(nodes.At, "looks up the ids for NVIDIA's nodes before the driver loads")
	script := e.tag.file(nvidiaScript)
	e.file(script, from, nvidiaIDsTemplate, late)
	s := earlyService("Give the NVIDIA driver the ids of its device owners", Command{"/usr/bin/bash", script})
	s.Unit.units("After", plan.AccountsUnit)
	s.Unit.units("Before", "systemd-modules-load.service")
	e.service(e.tag.NVIDIAUnit(), from, s)
}

// nvidiaService has the system's own service for the driver honour the module options.
func (e *emitter) nvidiaService(nodes plan.DeviceRule) {
	unit := e.plan.System.NVIDIAService
	if unit == "" {
		return
	}
	from := origin(nodes.At, "has "+string(unit)+" give NVIDIA's nodes their permissions")
	e.file(nvidiaShim, from, nvidiaShimTemplate, struct{ IDsFile, File, Owner, Mode string }{
		e.tag.NVIDIAIDsFile(), e.tag.file(nvidiaFile), ownerText(nodes.User.Name, nodes.Group.Name),
		modeText(nodes.Mode),
	})
	e.dropin(unit, from, "Service", settings{{"Environment", "BASH_ENV=" + nvidiaShim}})
}

func (e *emitter) selinux(booleans []spec.Located[string]) {
	if len(booleans) == 0 {
		return
	}
	s := service{Description: "Let containers use the GPU nodes"}
	s.Unit.set("ConditionSecurity", "selinux")
	s.Unit.units("Before", systemd.Sysinit)
	s.Install.units("WantedBy", systemd.Sysinit)
	for _, boolean := range booleans {
		s.Commands = append(s.Commands, booleanCall{boolean.Value}.command())
	}
	e.service(e.tag.SELinuxUnit(), origin(booleans[0].At, "lets containers use the GPU nodes under SELinux"), s)
}

// nvidiaLabels mends those of the nodes that the policy labels only by their path. No udev event tells of them.
func (e *emitter) nvidiaLabels(at *yamldoc.Node) {
	from, name := origin(at, "labels NVIDIA's nodes when they appear"), e.tag.NVIDIALabelsUnit()
	s := service{Description: "Label NVIDIA's nodes", Ends: true}
	s.Commands = []Command{{"/usr/bin/sh", "-c", "restorecon -iR /dev/nvidia*"}}
	watcher := name.WithType(".path")
	s.Unit.set("ConditionSecurity", "selinux")
	s.Unit.set("StartLimitIntervalSec", "0")
	s.Unit.units("After", watcher)
	s.Install.units("WantedBy", systemd.MultiUser)
	e.service(name, from, s)

	var watched settings
	for _, node := range []string{"nvidia-uvm-tools", "nvidia-modeset", "nvidia-caps", "nvidia10"} {
		watched.set("PathChanged", "/dev/"+node)
	}
	e.unit(watcher, from, true, unitTemplate, []part{
		{"Unit", settings{{"Description", "Watch for NVIDIA's nodes"}, {"ConditionSecurity", "selinux"}}},
		{"Path", watched}, {"Install", settings{{"WantedBy", string(systemd.MultiUser)}}},
	})
}
