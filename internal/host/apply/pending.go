package apply

import (
	"encoding/json"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/change"
	"github.com/fcos-prep/fcos-prep/internal/host/journal"
)

// pendingFile says which changes the running programs have not taken up yet.
// Without it, the run after a kill would find the files in order, and restart nothing.
const pendingFile = host.StateDirectory + "/pending.json"

// readPending returns what earlier runs have left to do. j is the node's journal, or nil.
//
// A run or an undo that has jobs keeps pendingFile from before its first change until its last job. So if the journal
// is unfinished and the file is missing, a reboot has removed the file.
func readPending(node host.Observer, j *journal.Journal) (pending change.Pending) {
	text, err := node.ReadFile(pendingFile)
	if err != nil {
		return change.Pending{WasRebooted: j != nil && j.IsUnfinished() && len(j.Jobs) > 0}
	}
	_ = json.Unmarshal([]byte(text), &pending) // It is written whole or not at all.
	return pending
}

// writePending stores what is left to do, or removes the file if nothing is.
func writePending(node host.Node, pending change.Pending) error {
	if len(pending.Places) == 0 && len(pending.Restarts) == 0 && !pending.WasRebooted {
		if !host.Exists(node, pendingFile) {
			return nil
		}
		return node.Do(host.Remove{Path: pendingFile})
	}
	pending.Places = slices.Compact(slices.Sorted(slices.Values(pending.Places)))
	text, err := json.Marshal(pending)
	if err != nil {
		return err
	}
	return node.Do(host.Write{Path: pendingFile, Contents: string(text)})
}
