package finding

import "github.com/fcos-prep/fcos-prep/pkg/diag"

// Codes about the input itself.
const (
	Unreadable        diag.Code = "unreadable"
	Syntax            diag.Code = "syntax"
	LimitExceeded     diag.Code = "limit-exceeded"
	UnknownKey        diag.Code = "unknown-key"
	MissingKey        diag.Code = "missing-key"
	InvalidValue      diag.Code = "invalid-value"
	UndefinedVariable diag.Code = "undefined-variable"
	IncludeCycle      diag.Code = "include-cycle"
	Conflict          diag.Code = "conflict"
	TargetUnsupported diag.Code = "target-unsupported"
	Butane            diag.Code = "butane"
	Ignition          diag.Code = "ignition"
	TooLarge          diag.Code = "too-large"
)

var inputEntries = []Entry{
	{
		Code: Unreadable, Severity: diag.Error, Evidence: AtDesk,
		Effect: "An input or an included file cannot be read.",
		Fix:    "Check the path. An include is relative to the file that names it.",
	},
	{
		Code: Syntax, Severity: diag.Error, Evidence: AtDesk,
		Effect: "The file is not one well-formed YAML or JSON document, so its meaning would be a guess.",
		Fix:    "Correct the line named: indent with spaces, close quotes and brackets, and write each key once.",
	},
	{
		Code: LimitExceeded, Severity: diag.Error, Evidence: AtDesk,
		Effect: "The input is past one of the limits on size, nesting or expansion.",
		Fix:    "Split the config, or let Ignition fetch large files from a URL.",
	},
	{
		Code: UnknownKey, Severity: diag.Error, Evidence: AtDesk,
		Effect: "The key means nothing to fcos-prep, so the node would not get what it asks for.",
		Fix:    "Use the key that the hint suggests.",
	},
	{
		Code: MissingKey, Severity: diag.Error, Evidence: AtDesk,
		Effect: "An item lacks a key that it cannot do without.",
		Fix:    "Add the key.",
	},
	{
		Code: InvalidValue, Severity: diag.Error, Evidence: AtDesk,
		Effect: "The value has the wrong type or form, or contradicts another key of the same item. It is a warning for the name of a MachineConfig.",
		Fix:    "Write it as the hint shows.",
	},
	{
		Code: UndefinedVariable, Severity: diag.Error, Evidence: AtDesk,
		Effect: "A `${name}` has no value, or its value depends on itself.",
		Fix:    "Define it under `vars` or with `--var`. Write `$${` for a literal `${`.",
	},
	{
		Code: IncludeCycle, Severity: diag.Error, Evidence: AtDesk,
		Effect: "Files include each other.",
		Fix:    "Move what they share into a third file.",
	},
	{
		Code: Conflict, Severity: diag.Error, Evidence: AtDesk,
		Effect: "Two places say different things about one path, unit, account, device or variable. Neither wins silently.",
		Fix:    "Remove one, or make them agree.",
	},
	{
		Code: TargetUnsupported, Severity: diag.Error, Evidence: AtDesk,
		Effect: "The variant or version is unknown, or cannot do what the spec asks.",
		Fix:    "Name a variant and version from the hint, or drop the key.",
	},
	{
		Code: Butane, Severity: diag.Error, Evidence: AtDesk,
		Effect: "Butane itself objects to one of its sections. The severity is Butane's.",
		Fix:    "See Butane's specification for the variant and version.",
	},
	{
		Code: Ignition, Severity: diag.Error, Evidence: AtDesk,
		Effect: "Ignition's validator objects to the config. The severity is Ignition's.",
		Fix:    "See Ignition's specification for the version.",
	},
	{
		Code: TooLarge, Severity: diag.Error, Evidence: AtDesk,
		Effect: "The output is larger than `--max-size`, so the platform would reject it as user data.",
		Fix:    "Use `--compress`, or let Ignition fetch the largest files from a URL.",
	},
}
