package emit

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

const (
	// CDIDirectory is the only directory of CDI files that Podman 5.5 reads. /run/cdi would otherwise fit better.
	CDIDirectory = "/etc/cdi"
	// CDILock is the empty file by which runs of the CDI script take turns.
	CDILock   = CDIDirectory + "/.fcos-prep.lock"
	cdiScript = ScriptDirectory + "/cdi.sh"
	cdiRules  = "/etc/udev/rules.d/72-fcos-prep-cdi.rules"
)

// CDIScript writes the CDI files.
func (t Tag) CDIScript() string { return t.file(cdiScript) }

// GPUUnit is the service that plan.GPUTarget waits for.
func (t Tag) GPUUnit() systemd.UnitName { return t.Unit("fcos-prep-gpus.service") }

func (t Tag) cdiPrefix() string { return t.file("fcos-prep") + "+" }

// CDIFile returns the file in which the node describes a CDI device. The name may be a glob pattern.
func (t Tag) CDIFile(name spec.CDIName) string {
	return CDIDirectory + "/" + t.cdiPrefix() + strings.Replace(string(name), "/", "+", 1) + ".json"
}

// cdi adds the script that writes the CDI files, and the udev rules that run it when a device comes or goes.
func (e *emitter) cdi() {
	script := struct {
		Unit                       systemd.UnitName
		Directory, Prefix, Classes string
		// AMD is that vendor's id, or empty if no name can stand for one of its cards.
		AMD   spec.Vendor
		Steps []Command
	}{Unit: e.tag.GPUUnit(), Directory: CDIDirectory, Prefix: e.tag.cdiPrefix(), Classes: gpuClasses()}
	for _, device := range e.plan.GPUs.CDI {
		for _, cards := range device.Cards {
			take := takeCall{name: device.Name, cards: cards.Selector, withCardNode: cards.WithCardNode}
			script.Steps = append(script.Steps, take.command())
			if cards.Vendor == "" || cards.Vendor == spec.AMD {
				script.AMD = spec.AMD
			}
		}
	}
	from := origin(e.plan.GPUs.CDI[0].At, "writes the CDI files from the devices that are there")
	e.file(e.tag.CDIScript(), from, cdiTemplate, script)
	from.Why = "renews the CDI files when a device comes or goes"
	e.file(e.tag.file(cdiRules), from, cdiRulesTemplate, e.tag.CDIScript())
}

// gpuTarget adds plan.GPUTarget, and the service that the target waits for.
func (e *emitter) gpuTarget() {
	gpus := e.plan.GPUs
	if gpus.TargetAt == nil {
		return
	}
	// udev's events load the drivers. If udevadm settle times out, the service goes on with the devices that are there.
	s := service{Description: "Wait for the GPU devices", Commands: []Command{{"-/usr/bin/udevadm", "settle"}}}
	s.Unit.units("After", "systemd-udev-trigger.service", "systemd-modules-load.service")
	if len(gpus.Booleans) > 0 {
		s.Unit.units("After", e.tag.SELinuxUnit())
	}
	if slices.ContainsFunc(gpus.Entries, func(entry spec.GPU) bool { return entry.Vendor == spec.NVIDIA }) {
		s.Unit.units("After", e.plan.System.NVIDIAService)
	}
	followers := []systemd.UnitName{plan.GPUTarget}
	for _, use := range gpus.Uses {
		if !slices.Contains(followers, use.Unit) {
			followers = append(followers, use.Unit)
		}
	}
	s.Unit.units("Before", followers...)
	s.Install.units("RequiredBy", plan.GPUTarget)
	if len(gpus.CDI) > 0 {
		e.cdi()
		s.Commands = append(s.Commands, Command{bash, e.tag.CDIScript()})
	}
	from := origin(gpus.TargetAt, "waits until the GPUs that are present are ready")
	e.service(e.tag.GPUUnit(), from, s)
	// The MachineConfigs of a pool share the target, so its text is the same for every spec.
	from.Why = "is for services to wait for"
	e.unit(plan.GPUTarget, from, true, unitTemplate, []section{
		{"Unit", settings{{"Description", "GPU devices are ready"}}},
		{"Install", settings{{"WantedBy", string(systemd.MultiUser)}}},
	})
}
