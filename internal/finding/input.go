package finding

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// The codes about the input itself, which any stage may report.
// The codes about the node belong to the checks of package lint.
var (
	Unreadable = Code{
		Name: "unreadable", Severity: diag.Error, Evidence: InputAlone, OncePerCause: true,
		Effect: "A file that the command line, an inventory or an `include` names cannot be read.",
		Example: `
include:
  - missing.yaml`,
		Fix: "Correct the path. A path under `include` is relative to the file that has the `include`.",
	}
	Syntax = Code{
		Name: "syntax", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The file is not valid YAML or JSON, or it holds more than one document.",
		Example: `
bind_mounts:
  - source: /var/lib/data
   mountpoint: /var/mnt/data`,
		Fix: "Correct the line that the message names. Indent with spaces, close quotes and brackets, and write " +
			"each key once.",
	}
	LimitExceeded = Code{
		Name: "limit-exceeded", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The input is too large, is nested too deeply, or grows too much through aliases, variables or " +
			"`for_each`. fcos-prep stops before it runs out of memory or time.",
		Example: `
storage:
  directories:
    - for_each: ${range(10000000)}
      path: /var/lib/data/${each.value}`,
		Fix: "Make smaller what the message names. Let Ignition fetch a large file from a URL.",
	}
	UnknownKey = Code{
		Name: "unknown-key", Severity: diag.Error, Evidence: InputAlone,
		Effect: "fcos-prep does not know the key, so the node would not get what it asks for.",
		Example: `
bind_mounts:
  - source: /var/lib/data
    mountpoint: /var/mnt/data
    option: [ro]`,
		Fix: "Use the key that the hint suggests.",
	}
	MissingKey = Code{
		Name: "missing-key", Severity: diag.Error, Evidence: InputAlone,
		Effect: "An item lacks a required key.",
		Example: `
bind_mounts:
  - source: /var/lib/data`,
		Fix: "Add the key that the message names.",
	}
	InvalidValue = Code{
		Name: "invalid-value", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The value has the wrong type or form, or it contradicts another key of the same item.",
		Example: `
bind_mounts:
  - source: data
    mountpoint: /var/mnt/data`,
		Fix: "Write the value as the hint shows.",
	}
	UndefinedVariable = Code{
		Name: "undefined-variable", Severity: diag.Error, Evidence: InputAlone, OncePerCause: true,
		Effect: "A `${name}` has no value, or its value depends on itself.",
		Example: `
bind_mounts:
  - source: /var/lib/${app}
    mountpoint: /var/mnt/data`,
		Fix: "Define the variable under `vars`, or pass `--var NAME=VALUE`. If the node is to get the text `${`, " +
			"write `$${`.",
	}
	SecretUnset = Code{
		Name: "secret-unset", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The config uses a secret whose environment variable or file is missing or empty. `--check`, " +
			"`explain` and `diff` go on without the secret, and do not check what depends on it.",
		Example: `
# fcos-prep spec.yaml -o node.ign
expand: true
secrets:
  token:
    file: token.txt
storage:
  files:
    - path: /etc/token
      mode: 0600
      contents:
        inline: ${token}`,
		Fix: "Set the environment variable, or create the file. You can also give the value in a `--var-file`, or " +
			"in Terraform's `vars`.",
	}
	SecretReadable = Code{
		Name: "secret-readable", Severity: diag.Advice, Evidence: InputAlone,
		Effect: "A secret goes into a unit, or into a file that is not private. Every user of the node can read it.",
		Example: `
expand: true
secrets:
  token: {env: JOIN_TOKEN}
storage:
  files:
    - path: /etc/agent.env
      contents:
        inline: JOIN=${token}`,
		Fix: "Keep the secret in a file with `mode: 0600`. A service can read that with `EnvironmentFile=`.",
	}
	UnusedVariable = Code{
		Name: "unused-variable", Severity: diag.Error, Assumed: true, Evidence: InputAlone,
		Effect: "You set a variable that nothing uses. If its name is a typo, the variable that you meant keeps its " +
			"default.",
		Example: `
# fcos-prep --check --var folders=/var/lib/web spec.yaml
vars:
  folder: /var/lib/data
bind_mounts:
  - source: ${folder}
    mountpoint: /var/mnt/data`,
		Fix: "Correct the name, or remove the variable.",
	}
	NotExpanded = Code{
		Name: "not-expanded", Severity: diag.Error, Assumed: true, Evidence: InputAlone,
		Effect: "In Butane's own sections and in local files, fcos-prep replaces variables only if you ask for it. " +
			"Here you have not, so the node would get the text `${name}` instead of the value.",
		Example: `
# fcos-prep --check --var host=web-01 spec.yaml
storage:
  files:
    - path: /etc/hostname
      contents:
        inline: ${host}`,
		Fix: "Add `expand: true` at the top of the file, or beside `local`. Then write `$${` for each `${` that is " +
			"meant for a shell or for systemd. If the node is to get the text as it is, add `expand: false` " +
			"instead.",
	}
	AmbiguousVariable = Code{
		Name: "ambiguous-variable", Severity: diag.Error, Evidence: InputAlone,
		Effect: "A script or unit sets a variable of its own that has the same name as one of the spec. `${name}` " +
			"could then mean either.",
		Example: `
expand: true
vars:
  dir: /var/lib/data
storage:
  files:
    - path: /usr/local/bin/clean
      mode: 0755
      contents:
        inline: |
          #!/bin/sh
          dir=/var/tmp
          ls "${dir}"`,
		Fix: "Rename one of the two variables. Or write `$${name}` where you mean the variable of the script or " +
			"unit.",
	}
	NotASpec = Code{
		Name: "not-a-spec", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The file is an inventory, a snapshot or the config of another program, such as cloud-init. The node " +
			"would get little or nothing of what it says.",
		Example: `
#cloud-config
runcmd:
  - echo hello`,
		Fix: "Pass an inventory with `--inventory`, and a snapshot with `--snapshot`. Rewrite another program's " +
			"config with Butane's keys.",
	}
	IncludeCycle = Code{
		Name: "include-cycle", Severity: diag.Error, Evidence: InputAlone,
		Effect: "Two or more files include each other. Or a variable chooses which file is included, and that file " +
			"changes the variable.",
		Example: `
include:
  - base.yaml
# file: base.yaml
include:
  - spec.yaml`,
		Fix: "Move what the files share, or the variable, into a third file.",
	}
	Conflict = Code{
		Name: "conflict", Severity: diag.Error, Evidence: InputAlone,
		Effect: "Two places say different things about one path, unit, account, device or variable. fcos-prep does " +
			"not choose between them.",
		Example: `
include:
  - base.yaml
storage:
  files:
    - path: /etc/app.conf
      contents:
        inline: port=8080
# file: base.yaml
storage:
  files:
    - path: /etc/app.conf
      contents:
        inline: port=80`,
		Fix: "Remove one of the two, or make them agree. To let a file win over the files that it includes, add " +
			"`override: true` to it.",
	}
	TargetUnsupported = Code{
		Name: "target-unsupported", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The variant or version does not exist, or that system cannot do what the spec asks.",
		Example: `
variant: fcos
version: 2.0.0`,
		Fix: "Use a variant and version that the hint names, or remove the key that the system cannot serve.",
	}
	SnapshotInvalid = Code{
		Name: "snapshot-invalid", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The snapshot cannot be used. It is damaged, was taken by a newer fcos-prep, or is of another system " +
			"than the spec is for.",
		Example: `
image:
  snapshot: image.json
# file: image.json
{"format":`,
		Fix: "Take a new one with `fcos-prep snapshot`, or upgrade fcos-prep.",
	}
	Butane = Code{
		Name: "butane", Severity: diag.Error, Evidence: InputAlone,
		Effect: "Butane refuses something in one of its own sections, such as `storage`, `systemd` or `passwd`. What " +
			"is a warning for Butane, such as an unknown key, is a warning here too.",
		Example: `
storage:
  files:
    - path: etc/app.conf`,
		Fix: "Follow the hint, or look the key up in Butane's specification for your variant and version.",
	}
	Ignition = Code{
		Name: "ignition", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The input is an Ignition file, and Ignition's own validator refuses it. The node would not boot.",
		Example: `
# fcos-prep --check node.ign
# file: node.ign
{"ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "etc/app.conf"}]}}`,
		Fix: "Correct the value in the program that wrote the file. Ignition's specification for the version has " +
			"the rules.",
	}
	ChildInvalid = Code{
		Name: "child-invalid", Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "Ignition cannot read a local or inline config under `ignition.config.merge` or `replace`, so the " +
			"node does not boot. That config is invalid, has the old Ignition spec 2, or is Butane that this " +
			"system cannot translate.",
		Example: `
# fcos-prep --check -d . spec.yaml
ignition:
  config:
    merge:
      - local: base.ign
# file: base.ign
{"ignition": {"version": "2.3.0"}}`,
		Fix: "If you have that config as a spec or as Butane, list it under `include` instead. Otherwise correct " +
			"it, and check it alone with `fcos-prep --check`.",
	}
	ChildNotRendered = Code{
		Name: "child-not-rendered", Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "A config under `ignition.config.merge` or `replace` has keys that only fcos-prep reads, such as " +
			"`bind_mounts`. Ignition 2.27 and later ignore those keys, so the node boots without the mounts and " +
			"accounts.",
		Example: `
# fcos-prep --check -d . spec.yaml
ignition:
  config:
    merge:
      - local: data.yaml
# file: data.yaml
variant: fcos
version: 1.5.0
bind_mounts:
  - source: /var/lib/data
    mountpoint: /var/mnt/data`,
		Fix: "List the file under `include` instead. Or render it first, and merge the `.ign` file.",
	}
	HashDiffers = Code{
		Name: "hash-differs", Severity: diag.Error, Assumed: true, Evidence: Booted,
		Effect: "Contents that are part of the config do not have the hash under `verification`. Ignition fails, and " +
			"the node does not boot.",
		Example: `
storage:
  files:
    - path: /etc/app.conf
      contents:
        inline: port=80
        verification:
          hash: sha256-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef`,
		Fix: "Give the hash of the uncompressed contents, or remove `verification`.",
	}
	AllowUnknown = Code{
		Name: "allow-unknown", Severity: diag.Advice, Evidence: InputAlone,
		Effect: "A `# fcos-prep: allow` comment names a code that does not exist, so it accepts nothing.",
		Example: `
storage:
  files:
    # fcos-prep: allow path-readonly
    - path: /etc/app.conf`,
		Fix: "Copy the code from the brackets at the end of the finding.",
	}
	TooLarge = Code{
		Name: "too-large", Severity: diag.Error, Evidence: InputAlone,
		Effect: "The output is larger than `--max-size`, so your cloud would refuse it as user data.",
		Example: `
# fcos-prep --check --max-size 100 spec.yaml
storage:
  files:
    - path: /etc/app.conf
      contents:
        inline: listen=127.0.0.1:8080`,
		Fix: "Pass `--compress`, or let Ignition fetch the largest files from a URL.",
	}
)

// InputFamily returns the codes about the input.
func InputFamily() Family {
	return Family{"Input", []Code{
		Unreadable, Syntax, NotASpec, LimitExceeded, UnknownKey, MissingKey, InvalidValue, UndefinedVariable,
		SecretUnset, SecretReadable, UnusedVariable, NotExpanded, AmbiguousVariable, IncludeCycle, Conflict,
		TargetUnsupported, SnapshotInvalid, Butane, Ignition, ChildInvalid, ChildNotRendered, HashDiffers,
		AllowUnknown, TooLarge,
	}}
}

// IsUnusedKey reports whether a finding is Butane's or Ignition's warning about a key that it does not know.
// That warning has no code of its own.
func IsUnusedKey(found diag.Finding) bool {
	return strings.HasPrefix(strings.ToLower(found.Message), "unused key")
}

// ConflictHint says how to settle a conflict between two places.
func ConflictHint(first, second Position) string {
	if first.File == second.File {
		return "remove one of the two, or make them agree"
	}
	return "make them agree; or, to let one win, add override: true to the file that includes the other, " +
		"or pass --override and name the winner last"
}
