package disks

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// kernelNames matches the names that depend on the order in which devices answer. Virtio and Xen disks are not among
// them, as the machine's definition fixes their order. mdadm counts down from md127 for an array that has a name.
var kernelNames = lazyregexp.New(`^/dev/(sd[a-z]+\d*|(nvme\d+n\d+|mmcblk\d+|md12\d)(p\d+)?|dm-\d+)$`)

// IsUnstableName reports whether a device's name, such as /dev/sdb1, may go to another device at the next boot.
func IsUnstableName(name string) bool {
	return !strings.HasPrefix(name, "/dev/disk/") && kernelNames.MatchString(name)
}

// udevDirectories are the directories in /dev/disk that the rules of systemd, device-mapper and Flatcar fill.
var udevDirectories = []string{
	"by-partlabel", "by-label", "by-id", "by-path", "by-uuid", "by-partuuid",
	"by-designator", "by-diskseq", "by-diskuuid", "by-loop-inode", "by-loop-ref",
}

// NameFault says why udev never makes a path that is meant to be one of its names for a disk, and what to write.
// It returns "" for any other path. The rules for a cloud add directories, such as /dev/disk/azure, but none with by-.
func NameFault(name string) (fault, hint string) {
	parts := strings.Split(strings.TrimPrefix(name, "/dev/"), "/")
	if len(parts) < 2 || !strings.HasPrefix(name, "/dev/") {
		return "", ""
	}
	top := parts[0]
	directory := parts[1]
	switch {
	case slices.Contains(udevDirectories, top):
		return top + " is in /dev/disk", "write /dev/disk/" + strings.Join(parts, "/")
	case top != "disk" && slices.Contains(udevDirectories, directory) && strings.HasPrefix(top, "dis"):
		return directory + " is in /dev/disk", "write /dev/disk/" + strings.Join(parts[1:], "/")
	case top != "disk":
		return "", ""
	case slices.Contains(udevDirectories, directory):
		return valueFault(directory, parts[len(parts)-1])
	}
	meant := directoryMeantBy(directory)
	switch {
	case meant != "":
		return "it has no directory " + directory,
			"did you mean " + strings.Replace(name, "/disk/"+directory, "/disk/"+meant, 1) + "?"
	case strings.HasPrefix(directory, "by-") || len(parts) == 2:
		return "it has no directory " + directory, "use a name in /dev/disk/by-id, by-label or by-partlabel"
	}
	return "", ""
}

// directoryMeantBy returns the one of udevDirectories that a name stands for, or "".
func directoryMeantBy(name string) string {
	switch name {
	case "by-partname", "by-partition-label", "by-partition", "by-part":
		return "by-partlabel"
	case "by-name", "by-fslabel":
		return "by-label"
	case "by-serial", "by-wwn", "by-wwid":
		return "by-id"
	}
	if slices.Contains(udevDirectories, "by-"+name) {
		return "by-" + name
	}
	if !strings.HasPrefix(strings.ToLower(name), "by") {
		return ""
	}
	meant, _ := suggest.Nearest(name, udevDirectories)
	return meant
}

// valueFault is NameFault for a name in one of udevDirectories.
func valueFault(directory, name string) (fault, hint string) {
	isNumber := strings.Trim(name, "0123456789abcdefABCDEF-") == ""
	switch {
	case strings.Contains(name, " "):
		return `it writes a space as \x20`, `write \x20 for each space`
	case directory == "by-partuuid" && isNumber && name != strings.ToLower(name):
		return "it writes a partition's UUID in lower case", "write " + strings.ToLower(name)
	case directory == "by-id" && IsUnstableName("/dev/"+name):
		return "an id starts with the disk's bus, as in ata- or nvme-", "take the name from ls /dev/disk/by-id"
	}
	return "", ""
}
