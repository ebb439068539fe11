// Package host compares a running node with a plan, and brings it to the plan.
// It works from the same plan and generated files as rendering does.
//
// It only decides: what differs, which steps mend that, and what it must leave
// alone. Looking and acting are behind Observer and Node, which package live provides.
package host

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Differs Status = "differs"
	// Unchecked is for what could not be looked at: it needs root, or the node has no such device.
	// It is also for a difference that a healthy node may make by itself.
	Unchecked Status = "unchecked"
)

// Check is one comparison. Its position is that of the item in the spec.
type Check struct {
	diag.Position
	Status   Status `json:"status"`
	Subject  string `json:"subject"`
	Aspect   Aspect `json:"aspect"`
	Expected string `json:"expected"`
	Found    string `json:"found"`
}

// Aspect is what a check is about.
type Aspect string

// The aspects.
const (
	aspectSystem      Aspect = "system"
	aspectInstalled   Aspect = "installed"
	aspectEnabled     Aspect = "enabled"
	aspectSource      Aspect = "source"
	aspectFlags       Aspect = "flags"
	aspectPropagation Aspect = "propagation"
	aspectSubmount    Aspect = "submount"
	aspectExists      Aspect = "exists"
	aspectOwnership   Aspect = "ownership"
	aspectACL         Aspect = "acl"
	aspectDevices     Aspect = "devices"
	aspectSELinux     Aspect = "selinux"
	aspectEntry       Aspect = "entry"
	aspectShadow      Aspect = "shadow"
	aspectMembership  Aspect = "membership"
	aspectLink        Aspect = "link"
	aspectFilesystem  Aspect = "filesystem"
	aspectNextBoot    Aspect = "next boot"
	aspectDropped     Aspect = "dropped"
	aspectObstacle    Aspect = "obstacle"
	aspectContents    Aspect = "contents"
	aspectState       Aspect = "state"
	aspectPassword    Aspect = "password"
	aspectKeys        Aspect = "keys"
	aspectArgument    Aspect = "argument"
	aspectIDMap       Aspect = "idmap"
	aspectLabel       Aspect = "label"
	aspectCDI         Aspect = "cdi"
	aspectSubIDs      Aspect = "subordinate ids"
)

// AnyDiffers reports whether one of the checks, of one of the aspects if any are given, found a difference.
func AnyDiffers(checks []Check, aspects ...Aspect) bool {
	return slices.ContainsFunc(checks, func(c Check) bool {
		return c.Status == Differs && (len(aspects) == 0 || slices.Contains(aspects, c.Aspect))
	})
}

// ApplyOptions say how far Apply goes.
type ApplyOptions struct {
	DryRun, Prune bool
	// Log is told each step before it is taken, and each note.
	Log func(Step)
}

// Step is something that Apply does or, for a note, leaves to the user.
type Step struct {
	Text   string `json:"text"`
	IsNote bool   `json:"note"`
}
