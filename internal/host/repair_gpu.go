package host

import (
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

func restart(unit systemd.UnitName) []action {
	return []action{attempt("run "+string(unit), systemctl("restart", unit))}
}

func repairNVIDIAIDs(node Observer, wanted Wanted) []action {
	if !wanted.hasUnit(wanted.tag.NVIDIAUnit()) || exists(node, wanted.tag.NVIDIAIDsFile()) {
		return nil
	}
	return restart(wanted.tag.NVIDIAUnit())
}

func repairDevice(node Observer, found device, gpus plan.GPUs) (actions []action) {
	v := verifier{node: node}
	v.device(found, gpus)
	if AnyDiffers(v.checks, aspectACL) {
		actions = append(actions, attempt("remove the ACL of "+found.path, RemoveACL{found.path}))
	}
	event := "change"
	if AnyDiffers(v.checks, aspectLabel) {
		event = "add" // udev sets a label on no other, unless the mode changes too
	}
	switch {
	case found.sysPath == "" && AnyDiffers(v.checks, aspectOwnership):
		actions = append(actions,
			note("%s follows the module options only once the NVIDIA driver is loaded again: reboot", found.path))
	case found.sysPath != "" && AnyDiffers(v.checks):
		// udev looks names up when it reads its rules, and a group may be newer than that.
		actions = append(actions, attempt("have udev apply its rules to "+found.path,
			run("udevadm", "control", "--reload"),
			run("udevadm", "trigger", "--action="+event, "--settle", found.sysPath)))
	}
	return actions
}

func repairBooleans(node Observer, wanted Wanted) []action {
	v := verifier{node: node}
	for _, boolean := range wanted.Plan.GPUs.Booleans {
		v.boolean(boolean)
	}
	if !AnyDiffers(v.checks) {
		return nil
	}
	return restart(wanted.tag.SELinuxUnit())
}

// repairNVIDIALabels also starts what watches for further nodes.
func repairNVIDIALabels(node Observer, wanted Wanted) []action {
	v, unit := verifier{node: node}, wanted.tag.NVIDIALabelsUnit()
	v.nvidiaLabels(wanted.Plan.GPUs)
	watcher := unit.WithType(".path")
	if !wanted.hasUnit(unit) || !exists(node, selinuxEnforce) || !AnyDiffers(v.checks) && node.IsActive(watcher) {
		return nil
	}
	return []action{attempt("label NVIDIA's nodes", systemctl("start", watcher, unit))}
}
