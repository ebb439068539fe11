package finding

import "github.com/fcos-prep/fcos-prep/pkg/diag"

// Codes about users and groups.
const (
	AccountUnknown      diag.Code = "account-unknown"
	AccountIsVendors    diag.Code = "account-is-vendors"
	GroupNotInEtc       diag.Code = "group-not-in-etc"
	GroupExists         diag.Code = "group-exists"
	IDCollision         diag.Code = "id-collision"
	AccountFieldInvalid diag.Code = "account-field-invalid"
	AccountFileReplaced diag.Code = "account-file-replaced"
	AccountLineInvalid  diag.Code = "account-line-invalid"
	AccountDuplicate    diag.Code = "account-duplicate"
	AccountIDDiffers    diag.Code = "account-id-differs"
)

var accountEntries = []Entry{
	{
		Code: AccountUnknown, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "No such user or group exists when it is needed: Ignition fails, or the device or directory does not get its owner.",
		Fix:    "Create it under `accounts`, or list it under `image` if your image has it.",
	},
	{
		Code: AccountIsVendors, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "The system already has the account, outside `/etc`. useradd and groupadd refuse the name, and usermod has no line to edit, so Ignition fails or does nothing.",
		Fix:    "Use `accounts.promote` to make it visible in `/etc`.",
	},
	{
		Code: GroupNotInEtc, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "useradd and usermod look for supplementary groups only in `/etc/group`. For a new user Ignition fails; an existing one silently stays outside the group.",
		Fix:    "Use `accounts.memberships`.",
	},
	{
		Code: GroupExists, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "useradd creates a group named after the user, and fails because one exists. It is a warning for a declared group that is in `/etc/group` already, on which Ignition before 2.26 fails.",
		Fix:    "Set `primary_group` on the user, or drop the group.",
	},
	{
		Code: IDCollision, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "Another account has the id. useradd or groupadd refuses it and Ignition fails; appended by hand, two names share each other's files.",
		Fix:    "Choose a free id, or leave it out.",
	},
	{
		Code: AccountFieldInvalid, Severity: diag.Error, Evidence: Booted,
		Effect: "useradd or groupadd refuses the value, and Ignition fails.",
		Fix:    "Use a name without spaces, colons or commas, and absolute paths.",
	},
	{
		Code: AccountFileReplaced, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "Ignition creates users first and writes files afterwards, so replacing an account file drops `core` and every user of the config. It is a warning when the new file has all of them.",
		Fix:    "Use `accounts.promote` or `accounts.system_users`.",
	},
	{
		Code: AccountLineInvalid, Severity: diag.Error, Evidence: Booted,
		Effect: "The appended text is not a whole passwd or group line. Without a final newline, the next addition is glued to it; that is a warning when the config adds nothing more.",
		Fix:    "Use `accounts.promote`, or end the text with a newline.",
	},
	{
		Code: AccountDuplicate, Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "The name ends up twice in an account file, after which usermod and gpasswd refuse it.",
		Fix:    "Use `accounts.promote`, which adds each account once.",
	},
	{
		Code: AccountIDDiffers, Severity: diag.Warning, Evidence: Booted,
		Effect: "The appended line gives a vendor account another id. Files that the account owns no longer belong to it.",
		Fix:    "Use `accounts.promote`, which keeps the vendor's ids.",
	},
}
