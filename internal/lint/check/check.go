// Package check says what a check is, and runs checks. It follows golang.org/x/tools/go/analysis: a [Check] declares
// the codes that it reports and the analyses that it needs, and gets a [Pass] that allows only those.
package check

import (
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

// Check looks for one kind of fault, in the plan, on the node, or in both.
//
// Most checks have one code. If an item can be wrong in several ways, one check has all those codes and
// reports only the item's first fault, so that one cause gives one finding.
type Check struct {
	// Reports are the check's own codes. The manual lists them under the check's family, in this order.
	Reports []finding.Code
	// AlsoReports are codes that the check uses but that belong elsewhere: to another check, or to the input.
	AlsoReports []finding.Code
	// Requires are the analyses that the check uses, directly or through a function that it calls.
	Requires []Requirement
	// InPlan, if set, looks at the spec's items before anything is generated from them.
	InPlan func(*Pass, *plan.Plan)
	// OnNode, if set, looks at the node that the finished config makes, from hand-written and generated items alike.
	OnNode func(*Pass)
}

// Family is a group of checks with one heading in the manual.
type Family struct {
	Title string
	// Checks run in this order, which is also the order of findings that have the same position.
	Checks []Check
}

// Codes returns the family's own codes, in the order of the manual.
func (f Family) Codes() []finding.Code {
	var codes []finding.Code
	for _, check := range f.Checks {
		codes = append(codes, check.Reports...)
	}
	return codes
}
