package cli

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/host/apply"
	"github.com/fcos-prep/fcos-prep/internal/host/remote"
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

// member is a node of a fleet.
type member struct {
	*visit
	node *inventory.Node
	memberReport
}

// onFleet runs verify or apply on the nodes of an inventory.
//
// No node is touched before every node has answered, and has a config that passes the checks. The nodes then take
// their turns in the order of the inventory or of --node. After a failure none is started, and those that are under
// way finish.
func (in *invocation) onFleet(ctx context.Context, kind jobKind) error {
	in.hideExcerpts = true
	in.Cache = pipeline.NewCache()
	in.rollout = apply.NewRollout()
	fleet := pipeline.ReadFleet(in.inventory, in.Options, in.nodes...)
	findings := newFleetFindings(fleet)
	members := in.membersOf(fleet.Nodes, kind, findings)
	if findings.hasFailed {
		return in.conclude(findings.all(), true)
	}
	if !in.quiet {
		in.remark("logging in to " + report.Plural(len(members), "node") + ", and checking the configs")
	}
	width := max(in.remote.parallel, 1)
	isReady := inTurns(members, width, func(m *member) bool { return m.succeeds(m.probe(ctx)) }) &&
		prepareAll(members, findings)
	_ = in.conclude(findings.all(), findings.hasFailed) // the summary gives the exit status
	if !isReady && kind == applyJob {
		in.remark("no node has been changed, because not all of them are ready")
	}
	due := members
	if isReady && in.rollback {
		var err error
		if due, err = membersOfLastRollout(ctx, members, width); err != nil {
			return err
		}
	}
	if isReady {
		var started atomic.Int64
		inTurns(due, width, func(m *member) bool {
			m.announce(int(started.Add(1)), len(due))
			return m.takeTurn(ctx)
		})
	}
	return in.concludeFleet(members)
}

func (in *invocation) membersOf(nodes []*inventory.Node, kind jobKind, findings *fleetFindings) (members []*member) {
	for _, node := range nodes {
		address, faults := pipeline.Address(node, in.Options, remote.CheckAddress)
		findings.add(node.Name, faults, address == "")
		own := *in
		own.nodeName = node.Name
		members = append(members, &member{
			visit: own.newVisit(kind, address), node: node,
			memberReport: memberReport{Name: node.Name, Host: address, Status: skipped},
		})
	}
	return members
}

// prepareAll goes on after a fault, so that one run reports all. It reports whether there was none.
func prepareAll(members []*member, findings *fleetFindings) bool {
	known := binaries{}
	isReady := true
	for _, m := range members {
		config, err := m.prepare(pipeline.Node(m.node), known)
		if config != nil {
			findings.add(m.Name, config.Findings, config.Failed)
		}
		if config != nil && config.Failed {
			err = errors.New("its config is refused")
		}
		isReady = m.succeeds(err) && isReady
	}
	return isReady
}

// membersOfLastRollout returns the nodes that the latest apply has changed, each with its job set to undo that run.
// On any other node, the last run is part of an earlier change, which has to stay.
//
// It first runs the rollback on every node with a new rollout, which no node has. That undoes nothing, and makes each
// node report the rollout of its last run.
func membersOfLastRollout(ctx context.Context, members []*member, width int) (due []*member, err error) {
	if !inTurns(members, width, func(m *member) bool { return m.succeeds(m.run(ctx, &m.nodeReport)) }) {
		return nil, nil
	}
	latest := ""
	for _, m := range members {
		latest = max(latest, m.Run)
	}
	if latest == "" {
		return nil, apply.ErrNoRun
	}
	for _, m := range members {
		if m.Run != latest {
			m.client.Progress("the run of " + latest + " has not changed this node, so it stays as it is")
			continue
		}
		m.job.Rollout = latest
		if m.details, err = m.job.encodeWith(nil); err != nil {
			return nil, err
		}
		due = append(due, m)
	}
	return due, nil
}

// succeeds reports whether err is nil. If not, the member has failed.
func (m *member) succeeds(err error) bool {
	if err != nil {
		m.Status = failed
		m.Error = m.secrets.Scrub(err.Error())
		m.remark(m.Name + ": " + m.Error)
	}
	return err == nil
}

// takeTurn runs the job, and reports whether the other nodes may go on.
//
// A difference that verify or a dry run finds is what they were asked for. One that a real run leaves may be a
// service that the change has broken, so it stops the others, unless it is only a dropped item that is still in force.
func (m *member) takeTurn(ctx context.Context) bool {
	var result nodeReport
	if !m.succeeds(m.run(ctx, &result)) {
		m.Steps = m.steps
		return false
	}
	if err := m.show(result); !errors.Is(err, difference) && !m.succeeds(err) {
		return false
	}
	m.nodeReport = m.concluded
	m.Status = statusOf(m.nodeReport, m.job)
	isRealRun := m.job.Kind == applyJob && !m.job.DryRun
	return !isRealRun || !differsBeyondDropped(result.Checks)
}

// inTurns calls do for each item in order, for at most width at a time. Once a call has returned false, no more are
// made. It reports whether all have returned true.
func inTurns[T any](items []T, width int, do func(T) bool) bool {
	var taken atomic.Int64
	var isStopped atomic.Bool
	var workers sync.WaitGroup
	for range min(width, len(items)) {
		workers.Go(func() {
			for !isStopped.Load() {
				index := int(taken.Add(1)) - 1
				if index >= len(items) {
					return
				}
				if !do(items[index]) {
					isStopped.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return !isStopped.Load()
}
