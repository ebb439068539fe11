package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/inspect"
	"github.com/fcos-prep/fcos-prep/internal/host/live"
	"github.com/fcos-prep/fcos-prep/internal/host/remote"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

// onNode runs verify or apply where the flags say: on other machines, or else on this one.
func onNode(kind jobKind, local func(*invocation, host.Node) error) func(*invocation) error {
	return func(in *invocation) error {
		if in.remote.isAgent || in.remote.isGuard {
			return in.serveWorkstation()
		}
		if err := in.checkRemoteFlags(); err != nil {
			return err
		}
		if err := in.checkApplyUsage(); err != nil {
			return err
		}
		if in.isForOtherMachines() {
			ctx, stopWatching := untilInterrupted()
			defer stopWatching()
			if in.remote.isFleet {
				return in.onFleet(ctx, kind)
			}
			return in.onHost(ctx, kind)
		}
		node, err := live.Node()
		if err != nil {
			return err
		}
		return local(in, node)
	}
}

// untilInterrupted returns a context that Ctrl-C ends. A second one ends the process, which may be reading its input.
func untilInterrupted() (context.Context, func()) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	// A closed output is no reason to leave a run unconfirmed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return ctx, stop
}

// visit is one command on one other machine. Its steps are probe, prepare and run, and only run changes anything.
type visit struct {
	// invocation has this machine's target, secrets and output.
	*invocation
	job    nodeJob
	client *remote.Client
	probed remote.Probed
	// details is the job with its config.
	details json.RawMessage
}

func (in *invocation) newVisit(kind jobKind, address string) *visit {
	progress := func(text string) {
		if !in.quiet {
			in.remark(cmp.Or(in.nodeName, address) + ": " + in.secrets.Scrub(text))
		}
	}
	client := &remote.Client{Dial: remote.SSH, Address: address, Version: Version(), Progress: progress}
	return &visit{invocation: in, job: in.jobOf(kind), client: client}
}

func (v *visit) probe(ctx context.Context) (err error) {
	v.probed, err = v.client.Probe(ctx)
	return err
}

// binaries has fcos-prep by architecture, so that a fleet reads and hashes it once.
type binaries map[string]*remote.Binary

// prepare chooses the binary for the machine, and renders the config for its system.
// It returns the config, for its findings, whenever there is one. If that has failed, the visit cannot run.
func (v *visit) prepare(input pipeline.Input, known binaries) (config *pipeline.Result, err error) {
	architecture := v.probed.Architecture
	if known[architecture] == nil {
		if known[architecture], err = remote.BinaryFor(architecture, v.vm.guestBinary, "the node"); err != nil {
			return nil, err
		}
	}
	v.client.Binary = known[architecture]
	if v.job.needsConfig() {
		entry := pipeline.PlanForVerify
		if v.job.Kind == applyJob {
			entry = pipeline.PlanForApply
		}
		identity := inspect.IdentityOf(v.probed.OSRelease)
		if config, err = v.planFor(identity, input, entry); err != nil || config.Failed {
			return config, err
		}
		if err := v.refuseOtherSystem(identity, config); err != nil {
			return config, err
		}
	}
	v.details, err = v.job.encodeWith(config)
	return config, err
}

// refuseOtherSystem refuses to apply a config to another system. Unlike a local run, it also refuses a system that
// fcos-prep does not know, unless a snapshot describes it: a mistyped address may lead to any machine.
func (v *visit) refuseOtherSystem(node inspect.Identity, config *pipeline.Result) error {
	system := config.Plan.System
	isStranger := node.Target == nil && system.HasFacts && !system.IsSnapshot()
	if v.job.Kind == applyJob && (isStranger || node.DiffersFrom(system)) {
		return fmt.Errorf("the config is for %s, but this node is %s", system.Name, node.Name)
	}
	return nil
}

// run does the job, shows its steps as they happen, and decodes its report.
func (v *visit) run(ctx context.Context, report any) error {
	job := remote.Job{Command: string(v.job.Kind), Details: v.details, Log: v.logStep}
	if v.job.Kind == applyJob && !v.job.DryRun && !v.job.Rollback {
		job.ConfirmWithin = cmp.Or(v.remote.confirmTimeout, defaultConfirmTimeout)
	}
	encoded, err := v.client.Run(ctx, job)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, report)
}

// show writes a report as a local run does, and returns the exit status.
func (v *visit) show(report nodeReport) error {
	if v.job.Kind == verifyJob {
		return v.showVerified(report)
	}
	return v.showApplied(report)
}

// runAlone takes all the steps of the visit of --host.
func (v *visit) runAlone(ctx context.Context, input pipeline.Input, report any) error {
	err := v.probe(ctx)
	var config *pipeline.Result
	if err == nil {
		config, err = v.prepare(input, binaries{})
	}
	if config != nil {
		err = cmp.Or(v.conclude(config.Findings, config.Failed), err)
	}
	if err == nil {
		err = v.run(ctx, report)
	}
	if err == nil || errors.Is(err, failure) {
		return err
	}
	return fmt.Errorf("%s: %w", v.client.Address, err)
}

func (in *invocation) onHost(ctx context.Context, kind jobKind) (err error) {
	v := in.newVisit(kind, in.remote.address)
	var input pipeline.Input
	if v.job.needsConfig() {
		if input, err = in.inputOf(in.args); err != nil {
			return err
		}
	}
	var report nodeReport
	if err := v.runAlone(ctx, input, &report); err != nil {
		return v.showFailure(err)
	}
	return v.show(report)
}

func (in *invocation) snapshotHost() error {
	ctx, stopWatching := untilInterrupted()
	defer stopWatching()
	var taken takenSnapshot
	if err := in.newVisit(snapshotJob, in.remote.address).runAlone(ctx, pipeline.Input{}, &taken); err != nil {
		return err
	}
	return in.deliverSnapshot(taken, nil)
}
