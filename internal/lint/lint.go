// Package lint finds what would fail at boot, in hand-written and generated
// parts alike. Where it cannot know, it warns or stays silent: a false refusal
// is worse than a miss.
//
// Each file holds the checks of one topic, and testdata has their cases under the same name.
package lint

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

// check is one kind of fault: its code with the manual's entry, and how to find it.
type check struct {
	finding.Code
	// inPlan looks at the spec's items, before anything is generated from them.
	inPlan func(*pass, *plan.Plan)
	// onNode looks at the node that the finished config makes, whoever wrote it.
	onNode func(*pass)
}

type family struct {
	title string
	// topics are the lists of its files.
	topics [][]check
}

func families() []family {
	return []family{
		{"Paths", [][]check{writeChecks, modeChecks, hiddenChecks, resetChecks, filesystemChecks, replaceChecks,
			overriddenChecks}},
		{"Mounts and order", [][]check{mountpointChecks, sourceChecks, sourceOwnerChecks, mountEffectChecks,
			idMapChecks, orderChecks, readEarlyChecks}},
		{"Units", [][]check{unitTextChecks, unitChecks, unitNameChecks, unitStartChecks, execChecks}},
		{"Programs and scripts", [][]check{programChecks, neededPathChecks, commandChecks}},
		{"Quadlets", [][]check{quadletChecks}},
		{"Homes and logins", [][]check{homeChecks, loginChecks}},
		{"Disks", [][]check{deviceChecks, partitionChecks, formatChecks}},
		{"Settings", [][]check{
			settingChecks, networkManagerChecks, sshdChecks, sudoersChecks, kernelChecks, tmpfilesChecks, zincatiChecks,
			dataFileChecks,
		}},
		{"Devices and SELinux", [][]check{udevChecks, gpuChecks, cdiChecks, selinuxChecks}},
		{"Accounts", [][]check{accountChecks, idChecks, accountTimeChecks, accountFileChecks}},
	}
}

func (f family) checks(yield func(*check) bool) {
	for _, topic := range f.topics {
		for i := range topic {
			if !yield(&topic[i]) {
				return
			}
		}
	}
}

// Catalogue returns every code: those about the input, which a check may use too, and those of the checks.
func Catalogue() finding.Catalogue {
	catalogue := finding.Catalogue{finding.InputFamily()}
	for _, f := range families() {
		described := finding.Family{Title: f.title}
		for c := range f.checks {
			if !slices.Contains(catalogue[0].Codes, c.Code) {
				described.Codes = append(described.Codes, c.Code)
			}
		}
		catalogue = append(catalogue, described)
	}
	return catalogue
}

// CheckPlan reports the faults of a spec's items.
func CheckPlan(planned *plan.Plan, findings *finding.List) {
	listed := planned.WithoutRelays()
	newPass(planned.Machine, findings).each(func(p *pass, c *check) {
		if c.inPlan != nil {
			c.inPlan(p, listed)
		}
	})
}

// CheckNode reports the faults of a finished config.
func CheckNode(node *machine.Machine, findings *finding.List) {
	newPass(node, findings).each(func(p *pass, c *check) {
		if c.onNode != nil {
			c.onNode(p)
		}
	})
}
