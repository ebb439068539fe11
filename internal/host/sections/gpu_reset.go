package sections

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
)

// udev changes only what its rules name. So once a rule no longer names an owner, say, a device file keeps the owner
// until the next boot. The methods here give such a file what a boot would give it.

// formerSettingsFile returns the path of the state file that lists what earlier rules have set on a device file.
// The state file exists from before the rules change until the device file is reset.
func formerSettingsFile(file inspect.DeviceFile) string {
	return host.StateDirectory + "/device-" + path.Base(file.Path)
}

// settingsOf names the properties that the rules set on a device file.
func settingsOf(device inspect.Device) (settings []string) {
	addIf := func(isSet bool, name string) {
		if isSet {
			settings = append(settings, name)
		}
	}
	if owner := device.Ownership; owner != nil {
		addIf(owner.User != nil, "user")
		addIf(owner.Group != nil, "group")
		addIf(owner.Mode != nil, "mode")
	}
	addIf(device.Label != nil && !device.Label.SELinuxOff, "label")
	return settings
}

// setsAll reports whether the wanted rules set each of some properties on a device file.
func (a *applier) setsAll(file inspect.DeviceFile, settings []string) bool {
	wanted := settingsOf(a.inspector.Device(file))
	return !slices.ContainsFunc(settings, func(name string) bool { return !slices.Contains(wanted, name) })
}

// resetsDevices reports whether a generated file holds udev rules whose settings are taken back when they go.
// On OpenShift, the rules of other MachineConfigs bear on the same devices.
func (a *applier) resetsDevices(file host.File) bool {
	return emit.IsRulesFile(file.Path) && !a.wanted.Plan.System.ManagedByOperator && host.Exists(a.node, udevControl)
}

// saveFormerSettings notes what an installed file of rules sets and the wanted rules do not. It comes before the file
// is replaced or removed, and passes over any other file.
func (a *applier) saveFormerSettings(installed host.File) {
	if !a.resetsDevices(installed) {
		return
	}
	former := inspect.New(a.node, host.Files{installed}.Want(a.node, a.wanted.Plan.System))
	for _, file := range former.DeviceFiles() {
		if settings := settingsOf(former.Device(file)); !a.setsAll(file, settings) {
			a.formerSettings[file.Path] = settings
			a.keepState(host.Write{Path: formerSettingsFile(file), Contents: strings.Join(settings, " ")})
		}
	}
}

// resetDevice has udev set a device file up anew, if earlier rules have set something that the wanted ones do not.
// The file is first closed to all but root, as the kernel makes it. It reports whether the file is reset.
func (a *applier) resetDevice(file inspect.DeviceFile) (isReset bool) {
	recorded, _ := a.node.ReadFile(formerSettingsFile(file))
	settings := append(strings.Fields(recorded), a.formerSettings[file.Path]...)
	if len(settings) == 0 {
		return false
	}
	done := host.Remove{Path: formerSettingsFile(file)}
	if a.setsAll(file, settings) {
		a.keepState(done)
		return false
	}
	a.take(attempt(step(host.Changes, file.Path, "have udev set up "+file.Path+" anew"),
		command("udevadm", "control", "--reload"),
		command("chmod", "0600", file.Path), command("chown", "0:0", file.Path),
		command("udevadm", "trigger", "--action=add", "--settle", file.SysPath), done))
	return true
}
