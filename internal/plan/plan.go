// Package plan decides what the node should have: the spec's items joined,
// resolved against the target and put in order. Rendering, explain, verify and
// apply all work from the one plan.
//
// It reports only items that contradict each other or cannot be written. What
// the node would make of an item is recorded in the plan, for package lint to judge.
package plan

import (
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
)

// Plan is what the three sections ask of a node.
type Plan struct {
	System *distro.System
	// Machine is the node with the hand-written config and the spec's accounts, but without the generated files.
	Machine *machine.Machine
	// Mounts are in an order in which they can be started.
	Mounts []*Mount
	// Dropped and Cycles hold the items that are not among Mounts.
	Dropped  []DroppedMount
	Cycles   []Cycle
	GPUs     GPUs
	Accounts Accounts
}

type planner struct {
	*Plan

	// boot is the order of the hand-written units. A plain Butane config never asks for it.
	boot     func() *ordering.Boot
	findings *finding.List
	mounts   mountTable
	joined   map[[2]string]bool
	promoted map[promotionKey]*Promotion
}

// New plans a spec for a machine with the hand-written config, and adds the spec's accounts to it.
func New(s *spec.Spec, handWritten *machine.Machine, findings *finding.List) *Plan {
	p := planner{
		Plan: &Plan{System: handWritten.System, Machine: handWritten}, findings: findings,
		joined: map[[2]string]bool{}, promoted: map[promotionKey]*Promotion{},
	}
	p.boot = sync.OnceValue(func() *ordering.Boot { return ordering.New(handWritten) })
	p.planAccounts(s.Accounts)
	p.planGPUs(s.GPUs)
	p.planMounts(s.Mounts)
	p.planHomes()
	p.planRootless(s.Accounts.Rootless)
	p.planGPUTarget()
	p.findContainerUses()
	p.guardPlanned()
	return p.Plan
}

// Image joins the image sections of the files.
func Image(declared spec.Image, findings *finding.List) machine.Image {
	links := map[string]string{}
	for _, link := range spec.JoinLinks(declared.Links, findings) {
		links[link.Path] = link.Target
	}
	return machine.Image{
		Directories: declared.Directories, Users: declared.Users, Groups: declared.Groups, Links: links,
	}
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
