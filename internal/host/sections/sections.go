// Package sections brings a running node to what bind_mounts, gpus and accounts ask for.
// It turns the differences that package inspect finds into operations, and has the node do them.
//
// Three rules hold throughout:
//
//   - It changes only what fcos-prep made, or what is missing. An item with anything else in its way gets a
//     host.Blocker, and is left alone. The files named blocker*.go find the blockers.
//   - It stops no service. Where only that would help, it leaves a note for the user.
//   - Each step inspects the node just before it acts. So a second run changes nothing,
//     and a run that was cut short is finished by the next.
package sections

import (
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
)

// Options say how far a run goes, and what its caller does to the node in the same run.
type Options struct {
	// DryRun logs the steps, and takes none.
	DryRun bool
	// Prune also removes the generated files that the spec no longer has.
	Prune bool
	// Log is told each step before it is taken, and each note. It must not be nil.
	Log func(host.Step)
	// Replaceable are paths that the record has as hand-written, and that the caller removes before Repair.
	// They are no foreign files. An example is a hand-written mount unit that has become an item of bind_mounts.
	Replaceable map[string]bool
	// RecordedUsers are system_users that the record has with the home and shell that they have now.
	// Their home and shell may be changed.
	RecordedUsers map[string]bool
	// ComingMounts are the mountpoints of hand-written filesystems that the caller mounts before Repair.
	// Prepare takes them for mounted.
	ComingMounts []string
	// Made are the paths that the caller has created in this run. They are not someone else's.
	Made map[string]bool
	// Rewritten are the files that the caller replaces before Repair. A mount of such a file goes on showing the old
	// one, and is made anew. A real run sees that in the mount table, so only a dry run needs to be told.
	Rewritten map[string]bool
	// BeforeOwning, if set, is called before a script or a service gives an existing path another owner or mode.
	// It gets the path's place, and the object that it will be. An error ends the run.
	BeforeOwning func(place string, after host.Object) error
}

// Result is how a run ended.
type Result struct {
	// Blockers name the items that the run left alone.
	Blockers []host.Blocker
	// After is the node as the run left it, inspected before another run could change it.
	// It is nil after a dry run or an error.
	After *inspect.State
}

// Run takes the lock, and brings the node to what is wanted. It is for a caller that changes nothing else.
func Run(node host.Node, wanted host.Wanted, options Options) (Result, error) {
	if !options.DryRun {
		unlock, err := node.Lock(func() { options.Log(host.Note("waiting for another apply to finish")) })
		if err != nil {
			return Result{}, err
		}
		defer unlock()
	}
	update, err := Prepare(node, wanted, options)
	if err != nil {
		return Result{}, err
	}
	a := update.applier
	a.noteBlockers(a.blocked.blockers)
	a.claimHomes()
	a.repairAccounts()
	a.repairRest()

	result := Result{Blockers: update.Blockers()}
	if a.err != nil || options.DryRun {
		return result, a.err
	}
	if result.After, err = a.inspector.All(inspect.OwnSections); err != nil {
		return result, err
	}
	update.NoteOverrides(result.After)
	return result, nil
}

// applier decides on the steps of one run.
// It takes each step before it decides on the next, which depends on what the node is like by then.
type applier struct {
	executor
	wanted    host.Wanted
	inspector *inspect.Inspector
	blocked   *blockedItems
	// formerSettings has what saveFormerSettings has noted, by device file, as a dry run writes no state file.
	formerSettings map[string][]string
}

func newApplier(node host.Node, wanted host.Wanted, options Options, blocked *blockedItems) *applier {
	return &applier{
		executor: executor{node: node, options: options},
		wanted:   wanted, inspector: inspect.New(node, wanted), blocked: blocked,
		formerSettings: map[string][]string{},
	}
}

func (a *applier) noteBlockers(blockers []host.Blocker) {
	for _, blocker := range blockers {
		a.take(action{Step: blocker.Note()})
	}
}

// repairRest takes the steps that follow the accounts, which the other items name as owners.
// Homes come after the mounts, which may hold them.
func (a *applier) repairRest() {
	a.repairFiles()
	a.repairMounts()
	a.repairHomes()
	a.repairGPUs()
	a.repairRootless()
}
