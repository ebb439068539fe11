package diff

import (
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host/effect"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Effect is what it takes to bring a change to a running node. Programs read these words.
type Effect string

const (
	// Live changes are made by apply.
	Live Effect = "live"
	// Reboot is for a change that takes its full effect at the next boot.
	Reboot Effect = "reboot"
	// Reprovision is for a change that only a newly provisioned node gets.
	Reprovision Effect = "reprovision"
	// Operator is for a change that OpenShift's operator rolls out. Whether it reboots is the cluster's policy.
	Operator Effect = "operator"
	// Unknown is for a change to a child config that diff cannot read, and for an item with an unset secret.
	Unknown Effect = "unknown"
)

// Mark says what the change of one item takes. It is empty for a Kubernetes object that is no MachineConfig.
// A reason quotes nothing from the config.
type Mark struct {
	Effect Effect `json:"effect,omitzero"`
	Reason string `json:"reason,omitzero"`
}

// line returns the line that stands above a change. No line of a unified diff starts like it.
func (m Mark) line(item string) string {
	if m.Effect == "" {
		return ""
	}
	line := "=== " + string(m.Effect) + ": " + report.Printable(item)
	if m.Reason != "" {
		line += " (" + m.Reason + ")"
	}
	return line + "\n"
}

// markAll gives each difference its mark, for a node that is as the older config has it.
func markAll(differences []difference, older, newer *pipeline.Result) {
	oldSystem := older.Target.System()
	newSystem := newer.Target.System()
	// A finished Ignition config does not say which system it is for.
	changesSystem := older.IsSpec() && newer.IsSpec() && oldSystem.Name != newSystem.Name
	for i := range differences {
		changed := &differences[i]
		switch {
		case changed.mark.Effect != "": // locateSecrets has marked it
		case changed.noun() == "object":
		case changesSystem:
			changed.mark = Mark{Reprovision, "another system"}
		case changed.isSettingsOf("storage") && addsStorage(older.Merged, newer.Merged):
			changed.mark = Mark{Reprovision, "only Ignition makes disks, arrays, volumes and filesystems"}
		case oldSystem.ManagedByOperator || newSystem.ManagedByOperator:
			changed.mark = changed.markForOperator()
		default:
			changed.mark = changed.markForApply()
		}
	}
}

// addsStorage reports whether the newer config has a disk, array, volume or filesystem that the older has not made.
func addsStorage(older, newer *ignition.Config) bool {
	isMade := map[string]bool{}
	for _, item := range older.StorageItems() {
		isMade[item.Fingerprint] = true
	}
	return slices.ContainsFunc(newer.StorageItems(), func(item ignition.StorageItem) bool {
		return !isMade[item.Fingerprint]
	})
}

// markForApply is for a node that apply updates, rather than OpenShift's operator.
func (d difference) markForApply() Mark {
	switch noun := d.noun(); {
	case noun == "file", noun == "directory", noun == "link":
		return d.markForEntry()
	case noun == "order":
		return Mark{Reprovision, "existing accounts keep their ids"}
	case d.isSettingsOf("kernelArguments"):
		return Mark{Reboot, "after the command that apply prints"}
	case d.isSettingsOf("storage"):
		return Mark{Live, "the disks stay as they are"}
	case d.isSettingsOf("ignition"):
		return d.markForChildren()
	case len(d.after) == 0:
		return Mark{Live, withPrune}
	case noun == "user", noun == "group":
		return d.markForAccount()
	case noun == "unit" && d.changesHandWrittenMount():
		return Mark{Reboot, staysMounted}
	}
	return Mark{Effect: Live}
}

const (
	withPrune    = "with --prune"
	staysMounted = "what is mounted stays as it is until then"
)

// changesHandWrittenMount reports whether a mount or swap unit gets other settings, and is not one of bind_mounts.
func (d difference) changesHandWrittenMount() bool {
	unitType := systemd.UnitName(valueOf(d.after, "name")).Type()
	isMount := unitType == systemd.Mount || unitType == systemd.Swap
	isText := func(key string) bool { return strings.HasSuffix(key, "contents") }
	return isMount && len(d.before) > 0 && d.changes(isText) && !ignition.IsGenerated(valueOf(d.after, "contents"))
}

// markForEntry is for a file, directory or link.
func (d difference) markForEntry() Mark {
	place := effect.Of(path.Clean(valueOf(slices.Concat(d.before, d.after), "path")))
	// A directory is no setting, wherever it is.
	isDirectory := d.noun() == "directory"
	isContents := func(key string) bool {
		return strings.HasPrefix(key, "contents") || strings.HasPrefix(key, "append")
	}
	switch isRemoved := len(d.after) == 0; {
	case isRemoved && isDirectory:
		return Mark{Live, withPrune + "; the directory stays"}
	case isRemoved && place.RemovalNeedsReboot():
		return Mark{Reboot, withPrune}
	case isRemoved:
		return Mark{Live, withPrune}
	case d.changes(isContents) && slices.ContainsFunc(d.after, isOnlyForIgnition):
		return Mark{Reprovision, onlyHTTP}
	case valueOf(d.before, "path") == machine.Fstab && d.changes(isContents):
		return Mark{Reboot, staysMounted}
	case !isDirectory && place.NeedsReboot():
		return Mark{Effect: Reboot}
	}
	return Mark{Effect: Live}
}

const onlyHTTP = "apply fetches only http and https"

// isOnlyForIgnition reports whether a field is a URL that apply cannot fetch. Embedded contents have no such field.
func isOnlyForIgnition(f field) bool {
	scheme, _, isURL := strings.Cut(strings.ToLower(f.value), ":")
	return strings.HasSuffix(f.key, ".source") && isURL && scheme != "http" && scheme != "https"
}

// markForChildren is for the section ignition, where only the children that were not merged can matter to a node.
func (d difference) markForChildren() Mark {
	isChild := func(key string) bool { return strings.HasPrefix(key, "config.") }
	switch {
	case !d.changes(isChild):
		return Mark{Effect: Live}
	case slices.ContainsFunc(d.after, func(f field) bool { return isChild(f.key) && isOnlyForIgnition(f) }):
		return Mark{Reprovision, onlyHTTP}
	}
	return Mark{Unknown, "apply --dry-run fetches the merged config, and shows its changes"}
}

// markForAccount is for a user or group that the newer config has.
//
// An account that exists keeps its id, primary group and home. Where the older config left one of those to the system,
// the configs do not tell what the account has. A dropped id is no change, as any id will then do.
func (d difference) markForAccount() Mark {
	const keeps = "an account keeps its id, primary group and home"
	name := valueOf(d.after, "name")
	isShipped := name == "core" || name == "root"
	existed := isShipped || (len(d.before) > 0 && valueOf(d.before, "shouldExist") != "false")
	mark := Mark{Effect: Live}
	if !existed || valueOf(d.after, "shouldExist") == "false" {
		return mark
	}
	for _, key := range []string{"uid", "gid", "primaryGroup", "homeDir"} {
		before := settingOf(name, d.before, key)
		after := settingOf(name, d.after, key)
		isID := key == "uid" || key == "gid"
		switch {
		case before == after, isID && after == "":
		case isID && before == "":
			mark = Mark{Reprovision, "unless the account has that id already"}
		default:
			return Mark{Reprovision, keeps}
		}
	}
	return mark
}

// settingOf returns a key of an account, or "" where it only spells out the default.
func settingOf(name string, account []field, key string) string {
	value := valueOf(account, key)
	switch {
	case key == "homeDir" && (path.Clean(value) == "/home/"+name || path.Clean(value) == "/var/home/"+name):
		return ""
	case key == "homeDir" && value != "":
		return path.Clean(value)
	case key == "primaryGroup" && value == name:
		return ""
	}
	return value
}

// markForOperator knows the changes that the Machine Config Operator refuses for a pool that has nodes
// (pkg/controller/common/reconcile.go in its source).
func (d difference) markForOperator() Mark {
	isAppend := func(f field) bool { return strings.HasPrefix(f.key, "append") }
	fips := func(fields []field) bool { return valueOf(fields, "spec.fips") == "true" }
	isRefused := false
	switch d.noun() {
	case "directory", "group":
		isRefused = true
	case "link":
		isRefused = len(d.after) > 0
	case "user":
		isRefused = slices.ContainsFunc(d.after, isBeyondLoginOfCore)
	case "file":
		isRefused = slices.ContainsFunc(d.after, isAppend)
	case "settings":
		isRefused = !d.isSettingsOf("ignition")
	case "MachineConfig":
		isRefused = fips(d.before) != fips(d.after)
	}
	if isRefused {
		return Mark{Reprovision, "the operator refuses this change"}
	}
	return Mark{Effect: Operator}
}

// isBeyondLoginOfCore reports whether a user's field is anything but the name core, an SSH key or a password.
func isBeyondLoginOfCore(f field) bool {
	isCore := f.key == "name" && f.value == "core"
	return !isCore && f.key != "sshAuthorizedKeys" && f.key != "passwordHash"
}

func (d difference) isSettingsOf(section string) bool {
	return strings.HasPrefix(d.item, "settings "+section)
}

// noun returns the first word of the item's name, such as "file" or "settings".
func (d difference) noun() string {
	noun, _, _ := strings.Cut(d.item, " ")
	return noun
}

// changes reports whether the two sides differ in the fields with some keys.
func (d difference) changes(hasKey func(string) bool) bool {
	isOther := func(f field) bool { return !hasKey(f.key) }
	before := slices.DeleteFunc(slices.Clone(d.before), isOther)
	after := slices.DeleteFunc(slices.Clone(d.after), isOther)
	return !slices.Equal(before, after)
}

// valueOf returns the value of the first field with a key, or "".
func valueOf(fields []field, key string) string {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); i >= 0 {
		return fields[i].value
	}
	return ""
}
