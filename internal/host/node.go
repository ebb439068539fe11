package host

import (
	"io"
	"io/fs"

	"github.com/moby/sys/mountinfo"

	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/users"
)

// Observer looks at a node, and changes nothing.
type Observer interface {
	ReadFile(path string) (string, error)
	// Open is for a file that may be large.
	Open(path string) (io.ReadCloser, error)
	// Stat follows a final symlink, and Lstat does not.
	Stat(path string) (FileInfo, error)
	Lstat(path string) (FileInfo, error)
	Readlink(path string) (string, error)
	// RealPath follows every symlink.
	RealPath(path string) (string, error)
	// Glob returns the paths that match, sorted.
	Glob(pattern string) []string
	// List returns the names in a directory.
	List(directory string) []string
	// IsSameFile follows no final symlink.
	IsSameFile(a, b string) bool
	HasACL(path string) bool
	// Label returns a file's SELinux context, or "".
	Label(path string) string
	Mounts() ([]*mountinfo.Info, error)

	// LookUp returns an account's line as NSS gives it, by name or id, or "".
	LookUp(database machine.Database, key string) string
	// GroupsOf returns the ids of the groups that a login of the user gets.
	GroupsOf(user string) []string
	// Filesystem returns the type and label of what is on a block device.
	Filesystem(device string) (kind, label string, err error)
	IsActive(unit systemd.UnitName) bool
	// State is empty where no systemd runs.
	State(unit systemd.UnitName) UnitState
	// Dependents returns the units that stop when this one does.
	Dependents(unit systemd.UnitName) []systemd.UnitName
}

// Node is a node that can be changed too.
type Node interface {
	Observer
	// Lock makes runs of apply take turns. If another run has the lock, Lock calls waiting and then waits.
	Lock(waiting func()) (unlock func(), err error)
	Do(Operation) error
}

// StateDirectory holds the lock, and apply's records of unfinished work.
// A reboot removes the directory, and also finishes that work.
const StateDirectory = "/run/fcos-prep"

// FileInfo is the type, mode and owner of a file.
type FileInfo struct {
	Type     fs.FileMode
	Mode     spec.Mode
	UID, GID users.ID
	Size     int64
}

// Kind returns the type in a config's terms. A device, pipe or socket is a "special file".
func (info FileInfo) Kind() paths.Kind {
	switch {
	case info.Type.IsDir():
		return paths.Directory
	case info.Type == fs.ModeSymlink:
		return paths.Link
	case info.Type.IsRegular():
		return paths.File
	}
	return "special file"
}

// UnitState holds the properties of a unit, in systemctl's words.
type UnitState struct {
	LoadState, ActiveState, SubState, Result, UnitFileState, FragmentPath string
	// Skipped says that a condition kept the unit from starting.
	Skipped bool
}

// Exists reports whether a path leads to something that the observer may look at.
func Exists(node Observer, path string) bool {
	_, err := node.Stat(path)
	return err == nil
}
