package cli

// This file has what the copy of fcos-prep on a node does for a workstation.

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/host/apply"
	"github.com/fcos-prep/fcos-prep/internal/host/effect"
	"github.com/fcos-prep/fcos-prep/internal/host/fetch"
	"github.com/fcos-prep/fcos-prep/internal/host/live"
	"github.com/fcos-prep/fcos-prep/internal/host/remote"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

// jobKind is the name of the command that a job stands for.
type jobKind string

const (
	verifyJob   jobKind = "verify"
	applyJob    jobKind = "apply"
	snapshotJob jobKind = "snapshot"
)

// nodeJob is a command line as it travels to a node: the packed config, and the flags that say what to do with it.
// The flags that shape the output stay at the workstation, which also hides the secrets in it.
type nodeJob struct {
	Kind   jobKind
	Config []byte

	DryRun, Prune, Force, NoRestart, Rollback, All bool
	Root, Rollout                                  string
}

func (in *invocation) jobOf(kind jobKind) nodeJob {
	return nodeJob{
		Kind: kind, DryRun: in.dryRun, Prune: in.prune, Force: in.force, NoRestart: in.noRestart,
		Rollback: in.rollback, All: in.all, Root: in.root, Rollout: in.rollout,
	}
}

func (j nodeJob) invocation() *invocation {
	return &invocation{rollout: j.Rollout, flags: flags{
		dryRun: j.DryRun, prune: j.Prune, force: j.Force, noRestart: j.NoRestart,
		rollback: j.Rollback, all: j.All, root: j.Root,
	}}
}

func (j nodeJob) needsConfig() bool { return j.Kind != snapshotJob && !j.Rollback }

// encodeWith returns the job with its config, which is nil if it needs none.
func (j nodeJob) encodeWith(config *pipeline.Result) (encoded json.RawMessage, err error) {
	if config != nil {
		if j.Config, err = config.Pack(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(j)
}

func doTask(task remote.Task) (report any, err error) {
	var job nodeJob
	if err := json.Unmarshal(task.Details, &job); err != nil {
		return nil, fmt.Errorf("cannot read the request: %w", err)
	}
	in := job.invocation()
	var config *pipeline.Result
	if job.needsConfig() {
		if job.Kind == applyJob {
			in.FetchChild = fetch.Child
		}
		if config, err = pipeline.Unpack(job.Config, in.FetchChild); err != nil {
			return nil, err
		}
	}
	switch job.Kind {
	case snapshotJob:
		taken, _, err := takeSnapshot(in.root)
		return taken, err
	case verifyJob:
		return in.verifyOn(task.Node, config)
	default:
		return in.applyOn(task.Node, config, task.Log, task.Guard)
	}
}

// serveWorkstation acts as the agent or as the guard.
func (in *invocation) serveWorkstation() error {
	node, err := live.Node()
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	agent := remote.Agent{Node: node, Version: Version(), Binary: binary, Runs: remote.Runs{
		Unconfirmed: apply.Unconfirmed, Confirm: apply.Confirm, Undo: undoUnconfirmed,
		NeedsReboot: func(place string) bool { return effect.Of(place).NeedsReboot() },
	}}
	// A lost connection is no reason to stop half way. Unlike signal.Ignore, this does not pass to child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	if in.remote.isGuard {
		return agent.Watch(in.logStep)
	}
	return agent.Serve(os.Stdin, os.Stdout, doTask)
}

func undoUnconfirmed(node host.Node, log func(host.Step)) error {
	_, err := apply.UndoUnconfirmed(node, systemOf(node), log)
	return err
}
