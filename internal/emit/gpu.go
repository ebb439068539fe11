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
	return IsRulesFile(file) || file == TagOf(file).file(nvidiaFile)
}

// IsRulesFile reports whether a generated file is the udev rules that set permissions and labels.
func IsRulesFile(file string) bool { return file == TagOf(file).file(rulesFile) }

// udevRule is a line of the rules file.
type udevRule struct {
	// These match a device. Classes is a pattern of PCI classes, which goes with Vendor.
	Subsystem, Kernel, PCI, Vendor, Classes string
	// These are assigned to its device file. Label is an SELinux label.
	User, Group, Mode, Label string
}

// RenderNodeLabel is an SELinux label with which containers may both open and map a device file.
const RenderNodeLabel = "system_u:object_r:dri_device_t:s0"

// gpuClasses returns the PCI classes of GPUs as a pattern, for udev and the shell.
func gpuClasses() string { return strings.Join(plan.GPUClasses(), "*|") + "*" }

// udevMatch is how udev recognises the device files of a class.
type udevMatch struct{ subsystem, kernel string }

// udevMatches lacks NVIDIA's device files. They are made with mknod, so udev's rules do not apply to them.
var udevMatches = map[plan.Class]udevMatch{
	plan.Card:   {"drm", "card[0-9]*"},
	plan.Render: {"drm", "renderD*"},
	plan.Accel:  {"accel", "accel*"},
	plan.KFD:    {"kfd", "kfd"},
}

func (e *emitter) gpus() {
	gpus := e.plan.GPUs
	e.udevRules(gpus)
	e.nvidia(gpus.NVIDIA())
	e.selinux(gpus.Booleans)
	isNVIDIA := func(rule plan.DeviceRule) bool { return rule.Class == plan.NVIDIANodes }
	if i := slices.IndexFunc(gpus.Labels, isNVIDIA); i >= 0 {
		e.nvidiaLabels(gpus.Labels[i].At)
	}
}

// udevRules adds the rules file: first the permissions, then the labels.
func (e *emitter) udevRules(gpus plan.GPUs) {
	var rules []udevRule
	var first *yamldoc.Node
	add := func(planned plan.DeviceRule, label string) {
		match, byUdev := udevMatches[planned.Class]
		if !byUdev {
			return
		}
		rule := udevRule{
			Subsystem: match.subsystem, Kernel: match.kernel,
			User: udevOwner(planned.User), Group: udevOwner(planned.Group), Mode: modeText(planned.Mode), Label: label,
		}
		// /dev/kfd belongs to no single card.
		if planned.Class != plan.KFD {
			rule.PCI = planned.PCI
			rule.Vendor = string(planned.Vendor)
			rule.Classes = gpuClasses()
		}
		if len(rules) == 0 {
			first = planned.At
		}
		rules = append(rules, rule)
	}
	for _, planned := range gpus.Rules {
		add(planned, "")
	}
	// A rule with permissions drops the uaccess tag, which would give the user at the console an ACL over any mode.
	dropsUaccess := len(rules) > 0
	for _, planned := range gpus.Labels {
		add(planned, RenderNodeLabel)
	}
	if len(rules) == 0 {
		return
	}
	from := origin(first, "sets the permissions of the GPUs' device files")
	e.file(e.tag.file(rulesFile), from, rulesTemplate, struct {
		Rules      []udevRule
		ForgetsTag bool
	}{rules, dropsUaccess})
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

// nvidia sets the permissions of NVIDIA's device files through module options, from which nvidia-modprobe takes them.
func (e *emitter) nvidia(nodes plan.DeviceRule) {
	if nodes.At == nil {
		return
	}
	// The mode is here even when the ids come later, so that a failure leaves the device files closed.
	from := origin(nodes.At, "sets the permissions of NVIDIA's device files")
	e.file(e.tag.file(nvidiaFile), from, nvidiaTemplate, struct {
		UID, GID *users.ID
		Mode     string
	}{nodes.User.ID, nodes.Group.ID, modeText(nodes.Mode)})
	e.nvidiaService(nodes)
	e.nvidiaIDs(nodes)
}

// nvidiaIDs adds a service that looks up the ids that are not known before the boot. The driver takes only numbers.
func (e *emitter) nvidiaIDs(nodes plan.DeviceRule) {
	late := struct{ Unit, User, Group, File, Marker string }{
		Unit: string(e.tag.NVIDIAUnit()), File: e.tag.NVIDIAIDsFile(), Marker: ignition.Marker,
	}
	if nodes.User.ID == nil {
		late.User = nodes.User.Name
	}
	if nodes.Group.ID == nil {
		late.Group = nodes.Group.Name
	}
	if late.User == "" && late.Group == "" {
		return
	}
	from := origin(nodes.At, "looks up the ids for NVIDIA's device files before the driver loads")
	script := e.tag.file(nvidiaScript)
	e.file(script, from, nvidiaIDsTemplate, late)
	s := earlyService("Give the NVIDIA driver the ids of its device owners", Command{bash, script})
	s.Unit.units("After", plan.AccountsUnit)
	s.Unit.units("Before", "systemd-modules-load.service")
	e.service(e.tag.NVIDIAUnit(), from, s)
}

// nvidiaService makes the system's own service for the driver honour the module options. On Flatcar, that service is a
// bash script that loads the driver with insmod, which reads no options. BASH_ENV has bash read our wrappers first.
func (e *emitter) nvidiaService(nodes plan.DeviceRule) {
	unit := e.plan.System.NVIDIAService
	if unit == "" {
		return
	}
	from := origin(nodes.At, "has "+string(unit)+" give NVIDIA's device files their permissions")
	e.file(nvidiaShim, from, nvidiaShimTemplate, struct{ Unit, IDsFile, File, Owner, Mode string }{
		string(unit), e.tag.NVIDIAIDsFile(), e.tag.file(nvidiaFile), ownerText(nodes.User.Name, nodes.Group.Name),
		modeText(nodes.Mode),
	})
	e.dropin(unit, from, "Service", settings{{"Environment", "BASH_ENV=" + nvidiaShim}})
}

// selinux adds the service that turns the booleans on at each boot.
func (e *emitter) selinux(booleans []spec.Located[string]) {
	if len(booleans) == 0 {
		return
	}
	s := service{Description: "Let containers use the GPU devices"}
	s.Unit.set("ConditionSecurity", "selinux")
	s.Unit.units("Before", systemd.Sysinit)
	s.Install.units("WantedBy", systemd.Sysinit)
	for _, boolean := range booleans {
		s.Commands = append(s.Commands, booleanCall{boolean.Value}.command())
	}
	e.service(e.tag.SELinuxUnit(), origin(booleans[0].At, "lets containers use the GPUs under SELinux"), s)
}

// nvidiaLabels corrects the labels of NVIDIA's device files, some of which are made with a wrong label.
// No udev event announces those files, so a path unit watches for them.
func (e *emitter) nvidiaLabels(at *yamldoc.Node) {
	from := origin(at, "labels NVIDIA's device files when they appear")
	name := e.tag.NVIDIALabelsUnit()
	s := service{Description: "Label NVIDIA's device files", Ends: true}
	s.Commands = []Command{{"/usr/bin/sh", "-c", "restorecon -iR /dev/nvidia*"}}
	watcher := name.WithType(".path")
	s.Unit.set("ConditionSecurity", "selinux")
	s.Unit.set("StartLimitIntervalSec", "0")
	s.Unit.units("After", watcher)
	s.Install.units("WantedBy", systemd.MultiUser)
	e.service(name, from, s)

	var watched settings
	for _, device := range []string{"nvidia-uvm-tools", "nvidia-modeset", "nvidia-caps", "nvidia10"} {
		watched.set("PathChanged", "/dev/"+device)
	}
	e.unit(watcher, from, true, unitTemplate, []section{
		{"Unit", settings{{"Description", "Watch for NVIDIA's device files"}, {"ConditionSecurity", "selinux"}}},
		{"Path", watched}, {"Install", settings{{"WantedBy", string(systemd.MultiUser)}}},
	})
}
