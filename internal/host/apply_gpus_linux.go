package host

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

func udevIsRunning() bool {
	_, err := os.Stat("/run/udev/control")
	return err == nil
}

func (a *applier) gpus() error {
	if slices.ContainsFunc(a.Generated.Units, func(unit ignition.Unit) bool { return unit.Name == emit.NVIDIAUnit }) {
		if _, err := os.Stat(emit.NVIDIAIDsFile); err != nil {
			a.restart(emit.NVIDIAUnit)
		}
	}
	for _, found := range findDevices() {
		var v verifier
		if v.device(found, a.Plan.GPUs); AnyDiffers(v.checks) {
			a.repairDevice(found, v.checks)
		}
	}
	var v verifier
	for _, boolean := range a.Plan.GPUs.Booleans {
		v.boolean(boolean)
	}
	if AnyDiffers(v.checks) {
		a.restart(emit.SELinuxUnit)
	}
	return nil
}

func (a *applier) restart(unit systemd.UnitName) {
	a.try("run "+string(unit), a.run(emit.Command{"systemctl", "restart", "--", string(unit)}))
}

func (a *applier) repairDevice(found device, checks []Check) {
	if AnyDiffers(checks, aspectACL) {
		a.try("remove the ACL of "+found.path, func() error { return unix.Removexattr(found.path, aclAttribute) })
	}
	switch {
	case found.sysPath == "" && AnyDiffers(checks, aspectOwnership):
		a.note("%s follows the module options only once the NVIDIA driver is loaded again: reboot", found.path)
	case found.sysPath != "":
		// udev looks names up when it reads its rules, and a group may be newer than that.
		a.try("have udev apply its rules to "+found.path, a.run(
			emit.Command{"udevadm", "control", "--reload"},
			emit.Command{"udevadm", "trigger", "--action=change", "--settle", found.sysPath}))
	}
}
