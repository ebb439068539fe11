package host

import (
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

// Operation is one change to a node: a Run, Write, Remove, RemoveACL or AwaitInactive.
type Operation interface{ isOperation() }

// Run runs a program.
type Run struct {
	Command emit.Command
	Input   string
	// In is the program's working directory, if that matters. The run fails if a link leads there.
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

// AwaitInactive gives systemd time to notice an unmount.
// Until systemd has noticed, it takes the unit for started, and does nothing when asked to start it.
type AwaitInactive struct{ Unit systemd.UnitName }

func (Run) isOperation()           {}
func (Write) isOperation()         {}
func (Remove) isOperation()        {}
func (RemoveACL) isOperation()     {}
func (AwaitInactive) isOperation() {}
