package host

import (
	"io"
	"io/fs"

	"github.com/moby/sys/mountinfo"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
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

// FileInfo is the type, mode and owner of a file.
type FileInfo struct {
	Type     fs.FileMode
	Mode     spec.Mode
	UID, GID users.ID
	Size     int64
}

// UnitState holds the properties of a unit, in systemctl's words.
type UnitState struct {
	LoadState, ActiveState, SubState, Result, UnitFileState, FragmentPath string
	// Skipped says that a condition kept it from starting.
	Skipped bool
}

// Node is a node that can be changed too.
type Node interface {
	Observer
	// Lock makes runs take turns. It calls waiting before it waits for another.
	Lock(waiting func()) (unlock func(), err error)
	Do(Operation) error
}

// Operation is one change to a node: one of the types below.
type Operation interface{ isOperation() }

// Run runs a program.
type Run struct {
	Command emit.Command
	Input   string
	// In is its directory, if that matters. The run fails if a link leads there.
	In string
	// MayFail says that a failure is no reason to stop.
	MayFail bool
}

// Write replaces a file, whole or not at all, and creates its directory.
type Write struct{ Path, Contents string }

// Remove removes a file or link, if it is there.
type Remove struct{ Path string }

// RemoveACL leaves a file with only its mode.
type RemoveACL struct{ Path string }

// AwaitInactive gives systemd time to notice an unmount. Until it has, it would take a start for done.
type AwaitInactive struct{ Unit systemd.UnitName }

func (Run) isOperation()           {}
func (Write) isOperation()         {}
func (Remove) isOperation()        {}
func (RemoveACL) isOperation()     {}
func (AwaitInactive) isOperation() {}

func exists(node Observer, path string) bool {
	_, err := node.Stat(path)
	return err == nil
}
