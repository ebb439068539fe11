package finding

import "github.com/fcos-prep/fcos-prep/pkg/diag"

// Codes about mounts and the ordering of units.
const (
	MountUnitName           diag.Code = "mount-unit-name"
	UnitNameTooLong         diag.Code = "unit-name-too-long"
	MountNotCanonical       diag.Code = "mount-not-canonical"
	MountReserved           diag.Code = "mount-reserved"
	MountDuplicate          diag.Code = "mount-duplicate"
	MountIncomplete         diag.Code = "mount-incomplete"
	MountMissingBind        diag.Code = "mount-missing-bind"
	MountTypeMismatch       diag.Code = "mount-type-mismatch"
	MountSourceUnusable     diag.Code = "mount-source-unusable"
	MountSourceType         diag.Code = "mount-source-type"
	MountSourceUnordered    diag.Code = "mount-source-unordered"
	MountNotStarted         diag.Code = "mount-not-started"
	MountOptionIneffective  diag.Code = "mount-option-ineffective"
	MountStopUnmountsSource diag.Code = "mount-stop-unmounts-source"
	MountEmergency          diag.Code = "mount-emergency"
	MountSysext             diag.Code = "mount-sysext"
	MountCycle              diag.Code = "mount-cycle"
	OrderingCycle           diag.Code = "ordering-cycle"
	UnitUnknownKey          diag.Code = "unit-unknown-key"
)

var mountEntries = []Entry{
	{
		Code: MountUnitName, Severity: diag.Error, Evidence: Booted,
		Effect: "systemd refuses a mount or automount unit whose name is not its escaped `Where=`.",
		Fix:    "Use the name in the hint, outside double quotes, or let `bind_mounts` write the unit.",
	},
	{
		Code: UnitNameTooLong, Severity: diag.Error, Evidence: Booted,
		Effect: "A unit name holds at most 255 bytes, and each escaped character of a path takes four. Ignition fails.",
		Fix:    "Use a shorter mountpoint.",
	},
	{
		Code: MountNotCanonical, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "systemd refuses to mount on a path that holds a symlink, such as `/home` on Fedora CoreOS.",
		Fix:    "Use the real path. `bind_mounts` resolves it for you.",
	},
	{
		Code: MountReserved, Severity: diag.Error, Evidence: Booted,
		Effect: "systemd refuses to mount on a kernel filesystem that it manages, and a bind mount over `/`, `/etc`, `/usr` or `/var` would hide the running system.",
		Fix:    "Mount on a directory below it.",
	},
	{
		Code: MountDuplicate, Severity: diag.Error, Evidence: AtDesk,
		Effect: "Two different mounts have one mountpoint. systemd has one unit for each place.",
		Fix:    "Remove one, or give it another mountpoint.",
	},
	{
		Code: MountIncomplete, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "The mount unit has no `What=`, or the automount unit has no mount unit, so systemd refuses to start it.",
		Fix:    "Add the missing setting or unit.",
	},
	{
		Code: MountMissingBind, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "Without the `bind` option, mount takes the directory for a block device and fails.",
		Fix:    "Add `bind` to `Options=`, or use `bind_mounts`.",
	},
	{
		Code: MountTypeMismatch, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "A file can be mounted only on a file, and a directory only on a directory.",
		Fix:    "Correct the source, the mountpoint or `type`.",
	},
	{
		Code: MountSourceUnusable, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "The source cannot be bound at that point: it appears later in the boot, or lies on an unbindable mount.",
		Fix:    "Let `bind_mounts` order the mount, or drop `unbindable`.",
	},
	{
		Code: MountSourceType, Severity: diag.Warning, Evidence: Booted,
		Effect: "The source is named like a file but is taken for a directory. If it is missing, an empty directory is created and mounted.",
		Fix:    "Say `type: file` or `type: directory`.",
	},
	{
		Code: MountSourceUnordered, Severity: diag.Warning, Evidence: Booted,
		Effect: "systemd orders mounts by the text of `What=`. Through a symlink it does not wait for the mount that holds the source, and may bind an empty directory.",
		Fix:    "Use the real path. `bind_mounts` resolves it for you.",
	},
	{
		Code: MountNotStarted, Severity: diag.Warning, Evidence: Booted,
		Effect: "Nothing starts the unit, so the mount never appears.",
		Fix:    "Set `enabled: true` and give the unit an `[Install]` section.",
	},
	{
		Code: MountOptionIneffective, Severity: diag.Warning, Evidence: Booted,
		Effect: "The option does less than it says: `ro` with `rbind` leaves submounts writable, a misspelt option is ignored, and older versions of mount ignore `exec` and `=recursive`.",
		Fix:    "Use `bind_mounts`, whose flags hold on every target.",
	},
	{
		Code: MountStopUnmountsSource, Severity: diag.Warning, Evidence: Booted,
		Effect: "Stopping a recursive bind mount that is shared with its source also unmounts the source's own submounts.",
		Fix:    "Add `rslave` to `Options=`, or use `bind_mounts`.",
	},
	{
		Code: MountEmergency, Severity: diag.Warning, Evidence: Booted,
		Effect: "The boot itself requires this mount, so a failure would leave the node in emergency mode or without its services.",
		Fix:    "Name only the services that need it under `required_by`, and keep required filesystems out from under it.",
	},
	{
		Code: MountSysext, Severity: diag.Warning, Evidence: Upstream,
		Effect: "Flatcar merges system extensions over `/usr` and `/opt`. That can hide a mount in `/usr`, and nested mounts in `/opt` can make the merge fail.",
		Fix:    "Mount below `/var`.",
	},
	{
		Code: MountCycle, Severity: diag.Error, Evidence: AtDesk,
		Effect: "Each of these bind mounts has to wait for another of them, so no order brings them up.",
		Fix:    "Move one source or mountpoint out of the other mount.",
	},
	{
		Code: OrderingCycle, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "The units wait for each other. systemd drops one of them, possibly `local-fs.target`, and boots without it. It is a warning when a member may not be started.",
		Fix:    "Remove one of the orderings. For a late mount, use `bind_mounts` with `after`.",
	},
	{
		Code: UnitUnknownKey, Severity: diag.Warning, Evidence: Booted,
		Effect: "systemd ignores a setting or section of a mount unit that it does not know.",
		Fix:    "Use the name in the hint.",
	},
}
