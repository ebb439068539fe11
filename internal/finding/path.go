package finding

import "github.com/fcos-prep/fcos-prep/pkg/diag"

// Codes about files, directories and links.
const (
	PathReadOnly         diag.Code = "path-read-only"
	PathVolatile         diag.Code = "path-volatile"
	PathCollision        diag.Code = "path-collision"
	PathExists           diag.Code = "path-exists"
	PathHidden           diag.Code = "path-hidden"
	FilesystemNotMounted diag.Code = "filesystem-not-mounted"
)

var pathEntries = []Entry{
	{
		Code: PathReadOnly, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "Something has to be created or changed where the target is read-only: Ignition fails, or the mount does. It is a warning where the path may exist already.",
		Fix:    "Use a path below `/var` or `/etc`, or list the directory under `image.directories` if your image has it.",
	},
	{
		Code: PathVolatile, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "`/run`, `/tmp`, `/dev`, `/proc` and `/sys` are mounted anew at boot, so what Ignition writes there is not on the running node.",
		Fix:    "Write below `/etc` or `/var`, or create it at boot with a `tmpfiles.d` entry.",
	},
	{
		Code: PathCollision, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "Two entries lead to one place through a symlink, or one lies below a file. Ignition fails.",
		Fix:    "Keep one entry, under its real path.",
	},
	{
		Code: PathExists, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "The system already has a file or symlink there, and Ignition refuses to replace it. It is a warning for a file that some releases may lack.",
		Fix:    "Set `overwrite: true`, append to the file, or name the symlink's target.",
	},
	{
		Code: PathHidden, Severity: diag.Warning, Evidence: Booted,
		Effect: "Ignition writes the file or home directory before any mount unit starts, and a mount then covers it.",
		Fix:    "Write the file below the mount's source.",
	},
	{
		Code: FilesystemNotMounted, Severity: diag.Warning, Evidence: Upstream,
		Effect: "Ignition mounts the filesystem only while it writes files. Nothing mounts it on the running node, so those files are missing.",
		Fix:    "Set `with_mount_unit: true`.",
	},
}
