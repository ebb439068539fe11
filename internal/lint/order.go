package lint

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

var orderChecks = []check{
	{
		Code: finding.Code{
			Name: "mount-cycle", Severity: diag.Error, Evidence: finding.AtDesk,
			Effect: "Each of these bind mounts has to wait for another of them, so no order brings them up.",
			Fix:    "Move one source or mountpoint out of the other mount.",
		},
		inPlan: func(p *pass, planned *plan.Plan) {
			for _, cycle := range planned.Cycles {
				p.reportMountCycle(cycle)
			}
		},
	},
	{
		Code: finding.Code{
			Name: "ordering-cycle", Severity: diag.Error, Assumed: true, Evidence: finding.Booted,
			Effect: "The units wait for each other. systemd drops one of them, possibly `local-fs.target`, and " +
				"boots without it. It is a warning when a member may not be started.",
			Fix: "Remove one of the orderings. For a late mount, use `bind_mounts` with `after`.",
		},
		onNode: func(p *pass) {
			for _, cycle := range boot.of(p).Cycles() {
				p.reportOrderingCycle(cycle)
			}
		},
	},
}

func (p *pass) reportMountCycle(cycle plan.Cycle) {
	var ring []string
	for _, step := range cycle {
		ring = append(ring, step.Mount.Mountpoint)
	}
	draft := p.report(cycle[0].Mount.At.Pos(), "these mounts wait for each other in a cycle: %s -> %s",
		strings.Join(ring, " -> "), ring[0]).Hint("move one source or mountpoint out of the other mount")
	for i, step := range cycle {
		draft.Also(cycle[(i+1)%len(cycle)].Mount.At.Pos(), "%s waits for this mount, which %s", ring[i], step.Reason)
	}
}

func (p *pass) reportOrderingCycle(cycle ordering.Cycle) {
	var ring []string
	for _, step := range cycle.Steps {
		ring = append(ring, string(step.Unit))
	}
	first := cycle.Steps[0]
	draft := p.report(first.At, "ordering cycle, in which each waits for the next: %s -> %s",
		strings.Join(ring, " -> "), first.Unit).
		Hint("%s", cycleHint(p.Unit(first.Unit))).WarningIf(!cycle.Certain || p.Config.Partial)
	for i, step := range cycle.Steps {
		draft.Also(step.At, "%s waits for %s", step.Unit, ring[(i+1)%len(ring)])
	}
}

func cycleHint(culprit *machine.Unit) string {
	switch {
	case culprit != nil && culprit.Generated:
		return "drop a unit from this mount's after or required_by; " +
			"a mount that early units need cannot wait for a later one"
	case culprit != nil && culprit.Name.Type() == systemd.Mount:
		return "a local mount is ordered before local-fs.target: add _netdev if it needs the network, " +
			"set DefaultDependencies=no, or use bind_mounts with after"
	}
	return "remove one ordering; a service that has to run before basic.target needs DefaultDependencies=no"
}
