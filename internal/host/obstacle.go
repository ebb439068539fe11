package host

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// obstacle says why the mounts on a place cannot be taken away unasked, or returns "".
func obstacle(node Observer, unit systemd.UnitName, stack []*mounted, table *mountTable) string {
	if len(stack) > 1 {
		return "several mounts are stacked there"
	}
	tree := append([]*mounted{stack[0]}, stack[0].descendants("/")...)
	outside := slices.DeleteFunc(slices.Clone(table.all), func(m *mounted) bool { return slices.Contains(tree, m) })
	for _, m := range tree {
		if slices.ContainsFunc(outside, m.isPeerOf) {
			return m.Mountpoint + " is shared two-way, so unmounting it could unmount others"
		}
		sameFilesystem := func(other *mounted) bool { return other.Major == m.Major && other.Minor == m.Minor }
		if !slices.ContainsFunc(outside, sameFilesystem) {
			return m.Mountpoint + " holds a filesystem that is mounted nowhere else"
		}
		if m != stack[0] && !isCopyOrOurs(node, m, outside) {
			return "someone else has made the mount on " + m.Mountpoint
		}
	}
	if dependent := activeDependent(node, unit, map[systemd.UnitName]bool{}); dependent != "" {
		return string(dependent) + " is running and requires it"
	}
	if process := userOf(node, stack[0].Mountpoint); process != "" {
		return "it is in use by " + process
	}
	return ""
}

// isCopyOrOurs reports whether a mount inside another came along from that one's source, or has a generated unit.
func isCopyOrOurs(node Observer, inner *mounted, outside []*mounted) bool {
	_, err := unitFile(systemd.PathUnit(inner.Mountpoint, systemd.Mount)).installed(node)
	return err == nil || slices.ContainsFunc(outside, func(original *mounted) bool {
		return original.content() == inner.content() &&
			original.parent.contentAt(original.Mountpoint) == inner.parent.contentAt(inner.Mountpoint)
	})
}

// activeDependent returns a running unit that would stop together with a mount, other than mounts and our helpers.
func activeDependent(node Observer, unit systemd.UnitName, seen map[systemd.UnitName]bool) systemd.UnitName {
	for _, dependent := range node.Dependents(unit) {
		if seen[dependent] {
			continue
		}
		seen[dependent] = true
		isHelper := strings.HasPrefix(string(dependent), "fcos-prep-")
		if dependent.Type() != systemd.Mount && !isHelper && node.IsActive(dependent) {
			return dependent
		}
		if further := activeDependent(node, dependent, seen); further != "" {
			return further
		}
	}
	return ""
}

// userOf names a process that has a file open, or its directory, within a place.
// Asking first spares a recursive unmount that fails half way.
func userOf(node Observer, place string) string {
	for _, pattern := range []string{"cwd", "root", "exe", "fd/*"} {
		for _, link := range node.Glob("/proc/[0-9]*/" + pattern) {
			if target, err := node.Readlink(link); err == nil && paths.Within(target, place) {
				pid := strings.Split(link, "/")[2]
				name, _ := node.ReadFile("/proc/" + pid + "/comm")
				return fmt.Sprintf("%s (process %s)", strings.TrimSpace(name), pid)
			}
		}
	}
	return ""
}
