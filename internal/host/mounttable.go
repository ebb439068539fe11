package host

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// mounted is a line of the kernel's mount table.
type mounted struct {
	*mountinfo.Info
	parent   *mounted
	children map[string]*mounted
}

// mountTable is the tree of mounts. Paths are looked up in it as the kernel
// would, which needs no privilege and also reaches what a mount covers.
type mountTable struct {
	root *mounted
	all  []*mounted
}

func readMountTable(node Observer) (*mountTable, error) {
	infos, err := node.Mounts()
	if err != nil {
		return nil, fmt.Errorf("reading the mount table: %w", err)
	}
	return newMountTable(infos), nil
}

func newMountTable(infos []*mountinfo.Info) *mountTable {
	// In a chroot, the mount that holds / is not listed.
	root := &mounted{Info: &mountinfo.Info{Root: "/", Mountpoint: "/"}, children: map[string]*mounted{}}
	table := &mountTable{root: root}
	byID := map[int]*mounted{}
	for _, info := range infos {
		byID[info.ID] = &mounted{Info: info, children: map[string]*mounted{}}
		table.all = append(table.all, byID[info.ID])
	}
	for _, m := range table.all {
		if m.parent = byID[m.Parent]; m.parent == nil || m.parent == m {
			m.parent = table.root
		}
		m.parent.children[m.Mountpoint] = m
	}
	return table
}

// holder returns the mount that a path is on, if the mount ignored and those on it were not there.
func (t *mountTable) holder(place string, ignored *mounted) *mounted {
	current := t.root
	for _, prefix := range slices.Backward(slices.Collect(paths.Upward(place))) {
		for next := current.children[prefix]; next != nil && next != ignored; next = current.children[prefix] {
			current = next
		}
	}
	return current
}

// stack returns the mounts exactly on a place, the topmost first.
func (t *mountTable) stack(place string) []*mounted {
	var stack []*mounted
	for m := t.holder(place, nil); m != t.root && m.Mountpoint == place; m = m.parent {
		stack = append(stack, m)
	}
	return stack
}

// has reports whether anything is mounted on a place, covered or not.
func (t *mountTable) has(place string) bool {
	return slices.ContainsFunc(t.all, func(m *mounted) bool { return m.Mountpoint == place })
}

// descendants returns the mounts on m and on those, at or below a path, each before its own.
func (m *mounted) descendants(within string) []*mounted {
	var all []*mounted
	for _, place := range slices.Sorted(maps.Keys(m.children)) {
		if child := m.children[place]; paths.Within(place, within) {
			all = append(append(all, child), child.descendants(within)...)
		}
	}
	return all
}

// content identifies a file or directory whatever it is mounted on: its filesystem, and its path in there.
type content struct {
	major, minor int
	path         string
}

func (m *mounted) contentAt(place string) content {
	whole := m.content()
	whole.path = path.Join(whole.path, strings.TrimPrefix(place, m.Mountpoint))
	return whole
}

func (m *mounted) content() content {
	// NFS gives every mount the root /, and the directory that it shows as part of its source.
	if _, export, found := strings.Cut(m.Source, ":/"); found && strings.HasPrefix(m.FSType, "nfs") {
		return content{m.Major, m.Minor, path.Join("/", export, m.Root)}
	}
	return content{m.Major, m.Minor, m.Root}
}

func (m *mounted) describe() string {
	if root, deleted := strings.CutSuffix(m.Root, "//deleted"); deleted {
		return "an earlier " + root + ", which has been replaced or deleted since"
	}
	return fmt.Sprintf("%s of %s (%s)", m.Root, m.Source, m.FSType)
}

func (m *mounted) hasFlag(flag string) bool {
	return slices.Contains(strings.Split(m.Options, ","), flag)
}

// tag returns the number after "shared:" or "master:", or "".
func (m *mounted) tag(name string) string {
	for field := range strings.FieldsSeq(m.Optional) {
		if number, ok := strings.CutPrefix(field, name+":"); ok {
			return number
		}
	}
	return ""
}

// isPeerOf reports whether mounts pass both ways between the two.
func (m *mounted) isPeerOf(other *mounted) bool {
	return m.tag("shared") != "" && m.tag("shared") == other.tag("shared")
}

func (m *mounted) isUnbindable() bool { return strings.Contains(m.Optional, "unbindable") }

// anyUpTo reports whether m, or a mount between it and an ancestor, passes a test.
func (m *mounted) anyUpTo(ancestor *mounted, test func(*mounted) bool) bool {
	return m != ancestor && (test(m) || m.parent.anyUpTo(ancestor, test))
}
