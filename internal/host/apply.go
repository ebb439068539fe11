package host

import (
	"cmp"
	"fmt"

	"github.com/fcos-prep/fcos-prep/internal/plan"
)

// StateDirectory is gone after a reboot, which also finishes whatever was pending.
const StateDirectory = "/run/fcos-prep"

// applier takes each action before it has the next decided, as that depends on what the node is like by then.
type applier struct {
	Wanted
	ApplyOptions
	node Node
	// err ends the run: no action is taken once it is set.
	err error
}

// Apply brings the node to what is wanted, as far as it can without stopping
// a service, and then verifies it. Each step looks at the node first, so a run
// that was cut short is finished by the next. A dry run returns no checks.
func Apply(node Node, wanted Wanted, options ApplyOptions) ([]Check, error) {
	a := &applier{Wanted: wanted, ApplyOptions: options, node: node}
	if !a.DryRun {
		unlock, err := node.Lock(func() { a.take(note("waiting for another apply to finish")) })
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	a.err = refuseForeignFiles(node, wanted.files)
	a.decide(repairAccounts(node, a.Plan))
	a.generated()
	a.mounts()
	for _, user := range a.Plan.Accounts.Users {
		if user.HomeStep != nil {
			a.take(repairStep(node, *user.HomeStep)...)
		}
	}
	a.gpus()
	if a.err != nil || a.DryRun {
		return nil, a.err
	}
	return Verify(node, wanted)
}

// decide takes the outcome of a decision that can fail.
func (a *applier) decide(actions []action, err error) {
	a.err = cmp.Or(a.err, err)
	a.take(actions...)
}

// take announces each action and, unless this is a dry run, does it.
func (a *applier) take(actions ...action) {
	for _, next := range actions {
		if a.err != nil {
			return
		}
		a.Log(next.Step)
		switch err := a.do(next); {
		case err == nil:
			a.take(next.then...)
		case next.vital:
			a.err = err
		default:
			a.take(note("%v", err))
		}
	}
}

func (a *applier) do(next action) error {
	if a.DryRun {
		return nil
	}
	for _, operation := range next.operations {
		if err := a.node.Do(operation); err != nil {
			return fmt.Errorf("cannot %s: %w", next.Text, err)
		}
	}
	return nil
}

func (a *applier) generated() {

	var removed []file
	for _, have := range obsoleteFiles(a.node, a.Wanted) {
		if !a.Prune && !isOutgrown(have, a.Plan) {
			a.take(note("%s is not in the spec any more; --prune removes it", have.path))
			continue
		}
		a.decide(removeFile(a.node, have, a.Wanted))
		removed = append(removed, have)
	}
	changed := len(removed) > 0
	for _, want := range a.files {
		actions := installFile(a.node, want)
		a.take(actions...)
		changed = changed || len(actions) > 0
	}
	if changed || exists(a.node, reloadPending) {
		a.take(reload(a.node, removed))
	}
}

// mounts goes in boot order, so that a mount which is replaced takes along only some that are still to come.
func (a *applier) mounts() {
	for _, mount := range a.Plan.Mounts {
		for _, repair := range []func(mountRepair) []action{
			mountRepair.propagation, mountRepair.remake, mountRepair.flags,
		} {
			if found, differs := a.examine(mount); differs {
				a.take(repair(found)...)
			}
		}
		// The prepare service of a mount that is up will not run again.
		if found, differs := a.examine(mount); differs && found.isUp() {
			for _, step := range mount.Steps {
				a.take(repairStep(a.node, step)...)
			}
		}
	}
}

func (a *applier) examine(mount *plan.Mount) (found mountRepair, differs bool) {
	found, err := examineMount(a.node, mount, a.Plan)
	a.err = cmp.Or(a.err, err)
	return found, AnyDiffers(found.checks)
}

func (a *applier) gpus() {
	a.take(repairNVIDIAIDs(a.node, a.Wanted)...)
	for _, found := range findDevices(a.node) {
		a.take(repairDevice(a.node, found, a.Plan.GPUs)...)
	}
	a.take(repairBooleans(a.node, a.Wanted)...)
}
