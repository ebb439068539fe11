package finding

import "github.com/fcos-prep/fcos-prep/pkg/diag"

// Codes about udev rules, GPUs and SELinux.
const (
	UdevSyntax               diag.Code = "udev-syntax"
	UdevFileIgnored          diag.Code = "udev-file-ignored"
	UdevOverridden           diag.Code = "udev-overridden"
	UdevNoEffect             diag.Code = "udev-no-effect"
	GPUCardWorldAccess       diag.Code = "gpu-card-world-access"
	GPUComputeShared         diag.Code = "gpu-compute-shared"
	DeviceOwnerNotSystem     diag.Code = "device-owner-not-system"
	SELinuxPersistentBoolean diag.Code = "selinux-persistent-boolean"
)

var deviceEntries = []Entry{
	{
		Code: UdevSyntax, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "udev ignores the rule: it has an unknown key, an operator that the key does not take, a value without quotes or a mode that is not octal.",
		Fix:    "Correct the rule, or let `gpus` write it.",
	},
	{
		Code: UdevFileIgnored, Severity: diag.Warning, Evidence: Booted,
		Effect: "udev reads only files that end in `.rules`, directly in `/etc/udev/rules.d`.",
		Fix:    "Rename the file.",
	},
	{
		Code: UdevOverridden, Severity: diag.Warning, Evidence: Booted,
		Effect: "The system's defaults in `50-udev-default.rules` run later and replace the group or mode.",
		Fix:    "Number the file above 50, or assign with `:=`.",
	},
	{
		Code: UdevNoEffect, Severity: diag.Warning, Evidence: Upstream,
		Effect: "The rule changes nothing: it assigns nothing, matches NVIDIA nodes that udev does not create, or removes `uaccess` after the ACL was set.",
		Fix:    "Use `gpus`, which sets NVIDIA's module options and removes `uaccess` in time.",
	},
	{
		Code: GPUCardWorldAccess, Severity: diag.Warning, Evidence: Upstream,
		Effect: "0664 is not read-only for a GPU. Any user who can open a card node can allocate buffers, and the first to open it becomes DRM master and locks others out.",
		Fix:    "Grant the render node, which answers the same queries, or accept the risk under `allow`.",
	},
	{
		Code: GPUComputeShared, Severity: diag.Error, Evidence: Upstream,
		Effect: "`/dev/kfd` is one node for all AMD cards, and NVIDIA's module options cover all of its cards, so `compute` cannot be set for one. It is a warning when the card's vendor is not named.",
		Fix:    "Move `compute` to an entry without `pci`.",
	},
	{
		Code: DeviceOwnerNotSystem, Severity: diag.Warning, Evidence: Upstream,
		Effect: "systemd 258 ignores a device rule whose owner or group is not a system account.",
		Fix:    "Use a group from `accounts.system_groups`, and put the user under `users`.",
	},
	{
		Code: SELinuxPersistentBoolean, Severity: diag.Warning, Evidence: Upstream,
		Effect: "`setsebool -P` rebuilds the policy in `/etc`, after which the node stops receiving the system's policy updates.",
		Fix:    "Drop `-P` and run it at every boot, as `containers: true` does.",
	},
}
