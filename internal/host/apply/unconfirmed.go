package apply

import (
	"errors"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

// Unconfirmed returns the id of a guarded run that is neither confirmed nor undone, or "". It takes no lock.
func Unconfirmed(node host.Observer) (runID string) { return journal.UnconfirmedRun(node) }

// Confirm ends a guarded run for good. It fails if that run has been undone, or if another has followed it.
func Confirm(node host.Node, runID string) error {
	unlock, err := node.Lock(func() {})
	if err != nil {
		return err
	}
	defer unlock()
	open, err := journal.Open(node)
	if err != nil {
		return err
	}
	if open != nil && open.Run == runID {
		return open.Close()
	}
	// The answer to an earlier confirmation may have been lost.
	if last, _ := journal.Last(node); open == nil && last != nil && last.Run == runID {
		return nil
	}
	return errors.New("that run has been undone, or another has followed it")
}

// UndoUnconfirmed undoes the guarded run that is open, if there is one.
// It keeps a copy of each file that has been edited since.
func UndoUnconfirmed(node host.Node, system *distro.System, log func(host.Step)) (undone bool, err error) {
	unlock, err := node.Lock(func() {})
	if err != nil {
		return false, err
	}
	defer unlock()
	if Unconfirmed(node) == "" {
		return false, nil
	}
	open, err := journal.Open(node)
	if err != nil {
		return false, err
	}
	// After a reboot, the programs have read the new files even if the run was killed before it restarted them.
	open.MayHaveBeenRead = true
	err = undo(newExecutor(node, Options{Log: log}), open, system)
	return Unconfirmed(node) == "", err
}
