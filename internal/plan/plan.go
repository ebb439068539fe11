// Package plan decides what the node should have: the spec's items joined,
// resolved against the target and put in order. Rendering, explain, verify and
// apply all work from the one plan.
package plan

import (
	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/model/machine"
	"github.com/fcos-prep/fcos-prep/internal/model/ordering"
)

// Plan is what the three sections ask of a node.
type Plan struct {
	System *distro.System
	// Mounts are in an order in which they can be started.
	Mounts   []*Mount
	GPUs     GPUs
	Accounts Accounts
}

type planner struct {
	*Plan
	machine  *machine.Machine
	boot     *ordering.Boot
	findings *finding.List
	mounts   mountTable
	joined   map[[2]string]bool
	promoted map[promotionKey]*Promotion
}

// New plans a spec for a system on which the user's own config is applied.
// It leaves out items that cannot be planned, and reports why.
func New(s *spec.Spec, system *distro.System, image machine.Image, own *ignition.Config, findings *finding.List) *Plan {
	p := planner{
		Plan: &Plan{System: system}, machine: machine.New(system, image, own), findings: findings,
		joined: map[[2]string]bool{}, promoted: map[promotionKey]*Promotion{},
	}
	p.boot = ordering.New(p.machine)
	p.planAccounts(s.Accounts)
	p.planGPUs(s.GPUs)
	p.planMounts(s.Mounts)
	p.planHomes()
	return p.Plan
}

// Image joins the image sections of the files.
func Image(declared spec.Image, findings *finding.List) machine.Image {
	image := machine.Image{Directories: declared.Directories, Users: declared.Users, Groups: declared.Groups, Links: map[string]string{}}
	first := map[string]spec.Link{}
	for _, link := range declared.Links {
		if earlier, repeated := first[link.Path]; !repeated {
			first[link.Path], image.Links[link.Path] = link, link.Target
		} else if earlier.Target != link.Target {
			reportConflict(findings, "the target of link "+link.Path, earlier.At, link.At)
		}
	}
	return image
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
