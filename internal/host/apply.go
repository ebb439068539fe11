package host

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// StateDirectory is gone after a reboot, which also finishes whatever was pending.
const StateDirectory = "/run/fcos-prep"

// applier takes each action before it has the next decided, as that depends on what the node is like by then.
type applier struct {
	*clearance
	ApplyOptions
	node Node
	// err ends the run: no action is taken once it is set.
	err error
}

// Apply brings the node to what is wanted, and then verifies it. It changes only what fcos-prep made or what
// is missing, and stops no service. Each step looks at the node first, so a run that was cut short is finished
// by the next. A dry run returns only the checks of what stands in the way.
func Apply(node Node, wanted Wanted, options ApplyOptions) ([]Check, error) {
	if !options.DryRun {
		unlock, err := node.Lock(func() { options.Log(note("waiting for another apply to finish").Step) })
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	if err := refuseForeignFiles(node, wanted.files); err != nil {
		return nil, err
	}
	cleared, err := findClearance(node, wanted)
	if err != nil {
		return nil, err
	}
	a := &applier{clearance: cleared, ApplyOptions: options, node: node}
	a.take(cleared.notes...)
	a.claimHomes()
	a.decide(repairAccounts(node, a.clearedAccounts()))
	a.generated()
	a.mounts()
	a.homes()
	a.gpus()
	a.rootless()
	if a.err != nil || a.DryRun {
		return cleared.checks, a.err
	}
	checks, err := Verify(node, wanted, OwnSections)
	for _, check := range checks {
		if check.Aspect == aspectNextBoot && !slices.ContainsFunc(cleared.checks, func(told Check) bool {
			return strings.Contains(told.Found, check.Found)
		}) {
			a.take(note("%s will differ after the next boot, because of %s: undo that, or add it to the config",
				check.Subject, check.Found))
		}
	}
	// The notes have named those.
	checks = slices.DeleteFunc(checks, func(c Check) bool { return c.Aspect == aspectDropped && c.Status != Differs })
	return append(cleared.checks, checks...), err
}

// keepRecord changes the state directory, which is no step for the user to know of.
func (a *applier) keepRecord(operation Operation) {
	if a.err == nil {
		a.err = a.do(attempt("keep a record", operation))
	}
}

func (a *applier) claimHomes() {
	for _, user := range a.Plan.Accounts.Users {
		if user.HomeStep != nil && !a.heldHomes[user] && !exists(a.node, user.HomeStep.Path) {
			a.keepRecord(Write{homeClaim(user), user.HomeStep.Path})
		}
	}
}

func (a *applier) homes() {
	for _, user := range a.Plan.Accounts.Users {
		if user.HomeStep == nil || a.heldHomes[user] {
			continue
		}
		a.decide(repairStep(a.node, *user.HomeStep))
		if left, _ := repairStep(a.node, *user.HomeStep); len(left) == 0 && exists(a.node, homeClaim(user)) {
			a.keepRecord(Remove{homeClaim(user)})
		}
	}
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
	for _, have := range a.obsolete(a.node, a.files) {
		// Its successor may be one of the files that are held back.
		isReplaced := a.renames(have.path) && len(a.notes) > 0
		switch mount := outgrownBy(have, a.Plan); {
		case a.heldMounts[mount], isReplaced:
		case !a.Prune && mount == nil:
			a.take(note("%s is not in the spec any more; --prune removes it", have.path))
		default:
			a.decide(removeFile(a.node, have, a.Wanted))
			removed = append(removed, have)
		}
	}
	changed := len(removed) > 0
	for _, want := range a.clearedFiles() {
		actions := installFile(a.node, want)
		a.take(actions...)
		changed = changed || len(actions) > 0
	}
	installed := generatedOn(a.node)
	for _, script := range installed {
		isUnused := !anyRuns(installed, script.path) && !hasPath(a.files, script.path) &&
			(!a.writes(script.path) || hasPath(a.rendered, script.path))
		if emit.IsSharedScript(script.path) && isUnused {
			a.take(attempt("remove "+script.path, Remove{script.path}))
		}
	}
	if changed || exists(a.node, reloadPending) {
		a.take(reload(a.node, removed))
	}
}

// mounts goes in boot order, so that a mount which is replaced takes along only some that are still to come.
func (a *applier) mounts() {
	for _, mount := range a.Plan.Mounts {
		if a.heldMounts[mount] {
			continue
		}
		for _, repair := range []func(mountRepair) []action{
			mountRepair.propagation, mountRepair.remake, mountRepair.flags, mountRepair.labels,
		} {
			if found, differs := a.examine(mount); differs {
				a.take(repair(found)...)
			}
		}
		// The prepare service of a mount that is up will not run again.
		if found, differs := a.examine(mount); differs && found.isUp() {
			for _, step := range mount.Steps {
				// What the mount covers is out of reach, and the path now leads into the source.
				if step.Path == mount.Source && mount.HidesSource() && mount.IDMap.IsZero() {
					step.Path = mount.Mountpoint
				} else if paths.Within(step.Path, mount.Mountpoint) {
					continue
				}
				a.decide(repairStep(a.node, step))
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
	if a.heldGPUs {
		return
	}
	a.take(repairNVIDIAIDs(a.node, a.Wanted)...)
	for _, found := range findDevices(a.node) {
		a.take(repairDevice(a.node, found, a.Plan.GPUs)...)
	}
	a.take(repairBooleans(a.node, a.Wanted)...)
	a.take(repairNVIDIALabels(a.node, a.Wanted)...)
	a.take(repairCDI(a.node, a.Wanted)...)
}
