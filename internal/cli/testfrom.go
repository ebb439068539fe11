package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/host/remote"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/vm"
	"github.com/fcos-prep/fcos-prep/internal/vm/hardware"
	"github.com/fcos-prep/fcos-prep/internal/vm/verdict"
)

// loadOld renders the config of --from, and returns the hardware for it and for the new config, which has newNeeds.
// As in diff, there are no boot checks, because the old config is often the faulty one. Its findings are shown only
// if it is refused.
func (in *invocation) loadOld(newNeeds hardware.Needs) (*pipeline.Result, hardware.Needs, error) {
	input := pipeline.OneOfManySpecs(load.Source{Name: in.vm.from})
	if in.namesNode() && diffSideAt(in.vm.from).kind == inventorySide {
		input = pipeline.NamedNode(in.vm.from, in.nodes[0])
	}
	options := in.forOldSide().Options
	options.Strict = false
	old, err := pipeline.PlanForVerify(input, options)
	switch {
	case err != nil:
		return nil, newNeeds, err
	case old.Failed:
		return nil, newNeeds, in.conclude(old.Findings, true)
	case len(old.Machines) > 1:
		return nil, newNeeds, errors.New("the old MachineConfigs are for several roles: give those of one role")
	}
	old.AddSecretsTo(&in.secrets)
	var refusals finding.List
	needs := hardware.Of(old.Merged, in.vm.network, &refusals)
	if refused, isRefused := old.Finish(&refusals); isRefused {
		return nil, needs, in.conclude(refused, true)
	}
	needs.MemoryMiB = max(needs.MemoryMiB, newNeeds.MemoryMiB)
	return old, needs, nil
}

func (in *invocation) rehearsalOf(older, newer *pipeline.Result) (*vm.Rehearsal, error) {
	from := older.Plan.System
	to := newer.Plan.System
	if !slices.Equal(from.OSReleaseIDs, to.OSReleaseIDs) {
		return nil, fmt.Errorf("%s is for %s, but the new config is for %s", in.vm.from, from.Name, to.Name)
	}
	adopt, adoptErr := nodeJob{Kind: applyJob}.encodeWith(older)
	update, updateErr := nodeJob{Kind: applyJob, Prune: true}.encodeWith(newer)
	return &vm.Rehearsal{
		Old: &verdict.Judge{
			Machine: older.Machines[0], Secrets: &in.secrets, Spec: older.Position(), HasNetwork: in.vm.network,
		},
		Adopt:  remote.Request{Version: Version(), Job: adopt},
		Update: remote.Request{Version: Version(), Job: update},
	}, errors.Join(adoptErr, updateErr)
}
