package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/apply"
	"github.com/fcos-prep/fcos-prep/internal/host/fetch"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/remote"
	"github.com/fcos-prep/fcos-prep/internal/host/verify"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

func applyCommand(in *invocation, node host.Node) error {
	err := in.refuseOtherMachinesNode(node)
	if err != nil {
		return err
	}
	var result *pipeline.Result
	if !in.rollback {
		in.FetchChild = fetch.Child
		if result, err = in.loadOnNode(node, pipeline.PlanForApply); err != nil {
			return err
		}
	}
	// A closed output or a lost terminal is no reason to stop half way.
	signal.Ignore(syscall.SIGPIPE, syscall.SIGHUP)
	if !in.dryRun {
		go explainInterruption()
	}
	outcome, err := in.applyOn(node, result, in.logStep, nil)
	if err != nil {
		return in.showFailure(err)
	}
	return in.showApplied(outcome)
}

// refuseOtherMachinesNode catches a forgotten --remote, which would give this machine the config of another.
//
// The --node passes if it has this machine's name. The names may also differ because a cloud has named the machine.
// The --node then passes only if both of these hold:
//
//   - The inventory sets no host for the node.
//   - This is a dry run, or this machine runs a system that fcos-prep knows. A workstation does not.
//
// A --node that cannot be looked up is refused here, because --rollback loads no config that could refuse it.
func (in *invocation) refuseOtherMachinesNode(node host.Observer) error {
	switch {
	case !in.namesNode():
		return nil
	case in.inventory == "":
		return usagef("--node needs --inventory FILE")
	case len(in.nodes) != 1:
		return usagef("add --remote to work on the inventory's nodes, or give the one --node that this machine is")
	}
	in.hideExcerpts = true
	fleet := pipeline.ReadFleet(in.inventory, in.Options, in.nodes...)
	if fleet.Failed {
		return in.conclude(fleet.Findings, true)
	}
	hostname, _ := node.ReadFile("/proc/sys/kernel/hostname")
	thisMachine := shortName(hostname)
	named := fleet.Nodes[0]
	if strings.EqualFold(thisMachine, shortName(named.Name)) {
		return nil
	}
	address, faults := pipeline.Address(named, in.Options, remote.CheckAddress)
	if address == "" {
		return in.conclude(faults, true)
	}
	if defaultAddress := "core@" + named.Name; address != defaultAddress {
		return usagef("%s is at %s, and this machine is %s: add --remote", named.Name, address, thisMachine)
	}
	if system := inspect.Identify(node); system.Target == nil && !in.dryRun {
		return usagef("this machine is %s and runs %s, so it is not %s: add --remote",
			thisMachine, system.Name, named.Name)
	}
	in.remark("without --remote, this machine, " + thisMachine + ", is taken for " + named.Name)
	return nil
}

// shortName returns a host name without its domain.
func shortName(hostname string) string {
	short, _, _ := strings.Cut(strings.TrimSpace(hostname), ".")
	return short
}

// explainInterruption ends the process at Ctrl-C, and says how to go on. The journal makes any point a safe one.
func explainInterruption() {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	<-interrupts
	say("fcos-prep: interrupted; run the same command again to finish, or apply --rollback to go back\n")
	os.Exit(int(failure))
}

func (in *invocation) checkApplyUsage() error {
	switch {
	case in.rollback && len(in.args) > 0:
		return usagef("--rollback takes no FILE: it undoes the last run that changed something")
	case in.rollback && in.prune:
		return usagef("--rollback and --prune do not go together")
	}
	return nil
}

// applyOn does the work of apply, and prints nothing. For --rollback there is no result. The guard may be nil.
func (in *invocation) applyOn(
	node host.Node, result *pipeline.Result, log func(host.Step), guard func() error,
) (nodeReport, error) {
	options := apply.Options{
		DryRun: in.dryRun, Prune: in.prune, Force: in.force, NoRestart: in.noRestart, Log: log, Guard: guard,
		Rollout: in.rollout,
	}
	var applied apply.Result
	var err error
	if in.rollback {
		applied, err = apply.Rollback(node, systemOf(node), options)
	} else {
		applied, err = applyConfig(node, result, options)
	}
	checks := slices.Concat(verify.AfterApply(applied.Blockers, applied.After), verify.Dropped(applied.Dropped))
	outcome := nodeReport{Checks: append([]verify.Check{}, checks...), Run: applied.Rollout}
	if applied.LacksRoot {
		outcome.LeftOut = []string{"what it takes root to look at"}
	}
	return outcome, err
}

// systemOf takes a node that is none of the known systems for the default one, as a spec without a variant does.
func systemOf(node host.Observer) *distro.System {
	if target := inspect.Identify(node).Target; target != nil {
		return target.System()
	}
	return distro.FCOS()
}

func applyConfig(node host.Node, result *pipeline.Result, options apply.Options) (apply.Result, error) {
	switch system := checkSystem(node, result); system.Status {
	case verify.Differs:
		return apply.Result{}, fmt.Errorf("the spec is for %s, but this node is %s", system.Expected, system.Found)
	case verify.Unchecked:
		options.Log(host.Note("this node is %s, and the spec is planned for %s", system.Found, system.Expected))
	}
	if result.Plan.System.ManagedByOperator && !result.IsSpec() {
		return apply.Result{},
			errors.New("only OpenShift's operator applies a MachineConfig: give the spec that it was rendered from")
	}
	if result.Plan.System.ManagedByOperator && !result.HandWritten.IsEmpty() {
		options.Log(host.Note("Butane's own sections are not applied: OpenShift's operator does that"))
	}
	wanted, err := wantedOn(node, result)
	if err != nil {
		return apply.Result{}, err
	}
	fetcher := fetch.New(wanted.Whole.Config)
	defer func() { _ = fetcher.Close() }() // The next run removes what is left.
	options.Fetch = fetcher.File
	return apply.Run(node, wanted, options)
}

// logStep prints a step as it is taken, and keeps it for the JSON report.
func (in *invocation) logStep(step host.Step) {
	step.Text = in.secrets.Scrub(step.Text)
	step.Subject = in.secrets.Scrub(step.Subject)
	in.steps = append(in.steps, step)
	switch line := report.Printable(step.Text) + "\n"; {
	case in.report == "json":
	case step.IsNote:
		_ = in.print("note: " + line)
	case in.dryRun:
		_ = in.print("would " + line)
	default:
		_ = in.print(line)
	}
}

func (in *invocation) showApplied(outcome nodeReport) error {
	outcome.Steps = append([]host.Step{}, in.steps...)
	in.hideSecrets(outcome.Checks)
	isInOrder := !anyChange(outcome.Steps) && !verify.AnyDiffers(outcome.Checks) && len(outcome.LeftOut) == 0
	if isInOrder && in.report != "json" {
		_ = in.print("nothing to change\n")
	}
	return in.concludeChecks(outcome, in.describeChecks(outcome.Checks, false))
}

// showFailure prints the JSON report of a failed run, with the steps of the run and of its undo. It returns the cause.
func (in *invocation) showFailure(cause error) error {
	if in.report == "json" && anyChange(in.steps) {
		_ = in.print(report.Indented(struct {
			nodeReport
			Error string `json:"error"`
		}{nodeReport{Steps: in.steps, Checks: []verify.Check{}}, in.secrets.Scrub(cause.Error())}))
	}
	return cause
}

func anyChange(steps []host.Step) bool {
	return slices.ContainsFunc(steps, func(step host.Step) bool { return !step.IsNote })
}
