package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// obstacle says why the mounts on a place cannot be taken away unasked, or returns "".
func obstacle(unit systemd.UnitName, stack []*mounted, table *mountTable) string {
	if len(stack) > 1 {
		return "several mounts are stacked there"
	}
	tree := append([]*mounted{stack[0]}, stack[0].descendants("/")...)
	outside := slices.DeleteFunc(slices.Clone(table.all), func(m *mounted) bool { return slices.Contains(tree, m) })
	for _, m := range tree {
		if slices.ContainsFunc(outside, m.isPeerOf) {
			return m.Mountpoint + " is shared two-way, so unmounting it could unmount others"
		}
		if !slices.ContainsFunc(outside, func(other *mounted) bool { return other.Major == m.Major && other.Minor == m.Minor }) {
			return m.Mountpoint + " holds a filesystem that is mounted nowhere else"
		}
	}
	if dependent := activeDependent(unit, map[systemd.UnitName]bool{}); dependent != "" {
		return string(dependent) + " is running and requires it"
	}
	if process := userOf(stack[0].Mountpoint); process != "" {
		return "it is in use by " + process
	}
	return ""
}

// activeDependent returns a running unit that would stop together with a mount, other than mounts and our helpers.
func activeDependent(unit systemd.UnitName, seen map[systemd.UnitName]bool) systemd.UnitName {
	shown, _ := exec.Command("systemctl", "show", "--value", "--property=RequiredBy,BoundBy,RequisiteOf", "--", string(unit)).Output()
	for _, word := range systemd.Words(strings.ReplaceAll(string(shown), "\n", " ")) {
		dependent := systemd.UnitName(word)
		if seen[dependent] {
			continue
		}
		seen[dependent] = true
		if dependent.Type() != systemd.Mount && !strings.HasPrefix(word, "fcos-prep-") && isActive(dependent) {
			return dependent
		}
		if further := activeDependent(dependent, seen); further != "" {
			return further
		}
	}
	return ""
}

// userOf names a process that has a file open, or its directory, within a place.
// Asking first spares a recursive unmount that fails half way.
func userOf(place string) string {
	for _, pattern := range []string{"cwd", "root", "exe", "fd/*"} {
		links, _ := filepath.Glob("/proc/[0-9]*/" + pattern)
		for _, link := range links {
			if target, err := os.Readlink(link); err == nil && paths.Within(target, place) {
				pid := strings.Split(link, "/")[2]
				name, _ := os.ReadFile("/proc/" + pid + "/comm")
				return fmt.Sprintf("%s (process %s)", strings.TrimSpace(string(name)), pid)
			}
		}
	}
	return ""
}
