// Package change plans the update of Butane's sections on a running node. It changes nothing itself.
//
// It compares three things: the config, the node's record of the config before it, and the node. For each item:
//
//   - If the node lacks it, or has it as the record says, it is made what the config says.
//   - If the node has something else, the item gets a host.Blocker and is left alone. Options.Force replaces it, and
//     keeps a copy.
//   - If only the record has it, it is dropped: it stays in force, unless Options.Prune is set.
//
// The aim is the node that Ignition would have made, so the rules for owners, modes and links are Ignition's.
package change

import (
	"maps"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/record"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
)

// Fetch downloads contents from their URL and checks their hash. It returns a file that holds them uncompressed.
// It fails with errors.ErrUnsupported for a kind of URL that it does not know.
type Fetch func(ignition.Text) (file string, err error)

// Options say how far a plan goes.
type Options struct {
	Prune, Force bool
	// IsDry says that the plan is only shown. It then fetches nothing, and counts contents that it lacks as changed.
	IsDry bool
	Fetch Fetch
	// CopyDirectory gets a copy of what the plan replaces, unless that came from a config or from the vendor.
	CopyDirectory string
	// IsBlockedAccount says which of the generated accounts must not be created.
	IsBlockedAccount func(database machine.Database, name string) bool
	// Pending is what earlier runs have left to do.
	Pending Pending
	// Unfinished are the paths that a run has changed before it was cut short, sorted.
	// Unlike Pending, they outlast a reboot.
	Unfinished []string
}

// Plan is what a run does about Butane's sections, in the order of its fields.
type Plan struct {
	Blockers []host.Blocker
	Dropped  []host.Dropped
	Notes    []host.Step

	// Stops come while the units still have their files.
	Stops    []Job
	Accounts []Action
	Files    []Action
	// Mounts start the new hand-written filesystems, on which other items may lie.
	Mounts []Job
	Jobs   []Job
	// Bystanders are jobs that the run never does. They tell an undo about the changed units that the run leaves as
	// they are. See noteBystander.
	Bystanders []Job

	// LacksRoot says that some items are left out of a dry run, because it may not look at them.
	LacksRoot bool
	// ComingMounts are the mountpoints of Mounts.
	ComingMounts []string
	// WaitsForMounts says that some paths are left out until Mounts are up. A new plan then has them.
	WaitsForMounts bool
	// ChangedPlaces are the files and links that the plan, or an unfinished run before it, changes.
	ChangedPlaces []string
	// Record describes the node once the plan is carried out.
	Record *record.Record
}

// Action is a step, with the operations that take it.
type Action struct {
	host.Step
	Operations []host.Operation
	// Expects has what must still be at a path when the action starts. Anything else has been put there since the plan.
	Expects map[string]host.Object
	// Byproducts are the paths that a program of the action creates.
	Byproducts map[string]host.Object
}

// Planner makes the plans of one run.
//
// A run plans again after it has made accounts or mounts, because only then are their ids and contents known.
// The planner remembers the units' states from before the run's first change.
type Planner struct {
	node      host.Node
	wanted    host.Wanted
	whole     *machine.Machine
	inspector *inspect.Inspector
	options   Options
	states    map[Unit]host.UnitState
	// starting are the units that an earlier plan of the run starts.
	starting map[Unit]bool
	// pristineEtc holds /etc as the vendor ships it. It is empty if the node has no such directory.
	pristineEtc string
	// boot is nil until it is needed.
	boot *ordering.Boot
}

// NewPlanner returns a planner for a node.
func NewPlanner(node host.Node, wanted host.Wanted, options Options) *Planner {
	return &Planner{
		node: node, wanted: wanted, whole: wanted.Whole, inspector: inspect.New(node, wanted), options: options,
		states: map[Unit]host.UnitState{}, starting: map[Unit]bool{}, pristineEtc: findPristineEtc(node),
	}
}

// planning is the state of one plan while it is made.
type planning struct {
	*Planner
	plan *Plan
	// old is the node's record. It is empty, and isAdopting is true, if the node has none.
	old        *record.Record
	isAdopting bool
	mountTable *inspect.MountTable
	accounts   *accountTable
	targets    map[string]*target
	future     future
	blocked    blockedItems
	enabling   enabling
	// comingMounts are the mountpoints of the hand-written mounts that the plan is going to start.
	comingMounts map[string]bool
	// written has the config's units by their running managers. It is nil until it is needed.
	written map[Unit]*machine.Unit
	// hasAllUnitsAnswer is nil until it is needed. Finding it reads the file of every unit.
	hasAllUnitsAnswer *bool
	// err is the first failure to look at the node or to fetch. It spoils the plan.
	err error
}

// Plan compares the config with the node. The record is nil for a node that has none.
func (planner *Planner) Plan(old *record.Record) (*Plan, error) {
	p, err := planner.startPlanning(old)
	if err != nil {
		return nil, err
	}
	p.planStorage()
	p.planKernelArguments()
	p.planAccounts()
	p.collectTargets()
	p.blockUnsafeMounts()
	p.planDroppedPaths()
	p.planPaths()
	p.findForgottenKeys()
	p.planEnabling()
	p.planJobs()
	return p.plan, p.err
}

// Dropped returns the items that a node's record has, that the config has not, and that are still in force.
func Dropped(node host.Node, wanted host.Wanted, old *record.Record) ([]host.Dropped, error) {
	p, err := NewPlanner(node, wanted, Options{}).startPlanning(old)
	if err != nil {
		return nil, err
	}
	p.planDroppedStorage()
	p.planDroppedKernelArguments()
	p.planDroppedAccounts()
	p.collectTargets()
	p.planDroppedPaths()
	p.planDroppedUnits()
	p.findRevokedKeys()
	return p.plan.Dropped, p.err
}

func (planner *Planner) startPlanning(old *record.Record) (*planning, error) {
	table, err := inspect.ReadMountTable(planner.node)
	p := &planning{
		Planner: planner, plan: &Plan{Record: record.New()}, old: old, isAdopting: old == nil, mountTable: table,
		accounts: newAccountTable(planner.node), targets: map[string]*target{},
		future: newFuture(), blocked: newBlockedItems(), enabling: newEnabling(), comingMounts: map[string]bool{},
	}
	if p.isAdopting {
		p.old = record.New()
	}
	p.plan.Record.Run = p.old.Run
	maps.Copy(p.plan.Record.Generated, p.old.Generated)
	return p, err
}

// fail spoils the plan, unless err is nil. It reports whether err is an error.
func (p *planning) fail(err error) bool {
	if p.err == nil {
		p.err = err
	}
	return err != nil
}

// drop names an item that only the record has, and that stays in force.
func (p *planning) drop(item, cure string) {
	p.plan.Dropped = append(p.plan.Dropped, host.Dropped{Item: item, At: p.whole.Config.Tree, Cure: cure})
}

func (p *planning) note(format string, args ...any) {
	p.plan.Notes = append(p.plan.Notes, host.Note(format, args...))
}
