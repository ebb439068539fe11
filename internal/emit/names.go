package emit

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Tag sets the names that one MachineConfig generates apart from another's, as in accounts--99-worker.sh. The operator
// merges all the MachineConfigs of a pool, and of two files with one name it keeps only one.
// The empty tag changes no name.
//
// Mount units and their helpers get no tag, because they are named after their mountpoint.
type Tag string

const tagSeparator = "--"

var plainName = lazyregexp.New(`^[a-z0-9][a-z0-9.-]{0,62}$`)

// TagFor returns the tag of the MachineConfig with that name: the name itself if it is short and plain, or else a hash.
func TagFor(name string) Tag {
	if name == "" || plainName.MatchString(name) {
		return Tag(name)
	}
	return Tag(fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))))
}

// TagOf returns the tag in the name of a generated file.
func TagOf(file string) Tag {
	if IsLingerFile(file) {
		return "" // the file is named after a user, whose name may hold the separator
	}
	_, tag, _ := strings.Cut(strings.TrimSuffix(path.Base(file), path.Ext(file)), tagSeparator)
	return Tag(tag)
}

// file puts the tag before a file name's extension.
func (t Tag) file(name string) string {
	if t == "" {
		return name
	}
	return strings.TrimSuffix(name, path.Ext(name)) + tagSeparator + string(t) + path.Ext(name)
}

// WithoutTag returns the name that a generated file has in a config without a tag.
func WithoutTag(file string) string {
	if tag := TagOf(file); tag != "" {
		return strings.TrimSuffix(file, tagSeparator+string(tag)+path.Ext(file)) + path.Ext(file)
	}
	return file
}

// Unit returns a name with the tag.
func (t Tag) Unit(name systemd.UnitName) systemd.UnitName {
	return systemd.UnitName(t.file(string(name)))
}

// NVIDIAIDsFile holds the module options that are looked up at boot. It sorts before NVIDIAOptionsFile, so that a stale
// copy is overridden.
func (t Tag) NVIDIAIDsFile() string {
	if t == "" {
		return "/etc/modprobe.d/fcos-prep-nvidia-ids.conf"
	}
	return t.file("/etc/modprobe.d/fcos-prep-ids-nvidia.conf")
}

// NVIDIAOptionsFile holds the module options that are known in advance.
func (t Tag) NVIDIAOptionsFile() string { return t.file(nvidiaFile) }

// NVIDIAUnit writes NVIDIAIDsFile.
func (t Tag) NVIDIAUnit() systemd.UnitName { return t.Unit("fcos-prep-nvidia.service") }

// NVIDIALabelsUnit labels NVIDIA's device files.
func (t Tag) NVIDIALabelsUnit() systemd.UnitName { return t.Unit("fcos-prep-nvidia-labels.service") }

// SELinuxUnit sets the SELinux booleans.
func (t Tag) SELinuxUnit() systemd.UnitName { return t.Unit("fcos-prep-selinux.service") }

// Patterns match every file that may be generated, whatever its tag. Mount units come first.
func Patterns() []string {
	const dropins = "/*.d/zz-fcos-prep*.conf"
	return []string{
		systemd.UnitDirectory + "/*.mount", systemd.UnitDirectory + "/fcos-prep-*",
		systemd.UnitDirectory + dropins, usersQuadlets + dropins, machine.LingerDirectory + "/*",
		ScriptDirectory + "/*.sh", "/etc/udev/rules.d/72-fcos-prep-*", "/etc/modprobe.d/fcos-prep-*",
	}
}

// AccountsScripts matches the scripts that the one accounts unit of an OpenShift node runs.
const AccountsScripts = ScriptDirectory + "/accounts*.sh"

// IsGeneratedUnit reports whether a name is one that a generated service, path unit or target may have.
func IsGeneratedUnit(name systemd.UnitName) bool {
	job, isOurs := strings.CutPrefix(string(name), "fcos-prep-")
	jobs := []string{
		"prepare-", "flags-", "wait-", "owner-", "home-", "rootless-", "accounts", "memberships", "gpus", "nvidia",
		"selinux",
	}
	return isOurs && slices.ContainsFunc(jobs, func(start string) bool { return strings.HasPrefix(job, start) })
}
