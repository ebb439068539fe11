package live

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

const aclAttribute = "system.posix_acl_access"

type node struct {
	// lock is handed to each child, so that it is held until the last of them ends even if we are killed.
	lock *os.File
}

// Node returns this machine.
func Node() (host.Node, error) { return new(node), nil }

func (*node) ReadFile(path string) (string, error) {
	contents, err := os.ReadFile(path)
	return string(contents), err
}

func (*node) Stat(path string) (host.FileInfo, error)  { return describe(os.Stat(path)) }
func (*node) Lstat(path string) (host.FileInfo, error) { return describe(os.Lstat(path)) }

func describe(info fs.FileInfo, err error) (host.FileInfo, error) {
	if err != nil {
		return host.FileInfo{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return host.FileInfo{
		Type: info.Mode().Type(), Mode: spec.Mode(stat.Mode & 0o7777), UID: users.ID(stat.Uid), GID: users.ID(stat.Gid),
	}, nil
}

func (*node) Readlink(path string) (string, error) { return os.Readlink(path) }
func (*node) RealPath(path string) (string, error) { return filepath.EvalSymlinks(path) }

func (*node) Glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern) // it fails only for a malformed pattern
	return matches
}

func (*node) HasEntries(directory string) bool {
	entries, _ := os.ReadDir(directory)
	return len(entries) > 0
}

// HasACL relies on the kernel, which keeps the attribute only while it says more than the mode does.
func (*node) HasACL(path string) bool {
	_, err := unix.Getxattr(path, aclAttribute, nil)
	return err == nil
}

func (*node) Mounts() ([]*mountinfo.Info, error) { return mountinfo.GetMounts(nil) }

// LookUp asks getent, because a static program cannot use NSS by itself.
func (*node) LookUp(database machine.Database, key string) string {
	return ask("getent", "--", string(database), key)
}

func (*node) GroupsOf(user string) []string { return strings.Fields(ask("id", "-G", "--", user)) }

func (*node) IsActive(unit systemd.UnitName) bool {
	return exec.Command("systemctl", "is-active", "--quiet", "--", string(unit)).Run() == nil
}

func (*node) Dependents(unit systemd.UnitName) (dependents []systemd.UnitName) {
	shown := ask("systemctl", "show", "--value", "--property=RequiredBy,BoundBy,RequisiteOf", "--", string(unit))
	for _, word := range systemd.Words(strings.ReplaceAll(shown, "\n", " ")) {
		dependents = append(dependents, systemd.UnitName(word))
	}
	return dependents
}

// ask returns what a program prints. These print nothing about what they do not know.
func ask(program string, args ...string) string {
	output, _ := exec.Command(program, args...).Output()
	return strings.TrimSuffix(string(output), "\n")
}
