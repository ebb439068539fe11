package inspect

import (
	"github.com/fcos-prep/fcos-prep/internal/plan"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Path is a file or directory that a step of the plan prepares, such as a mount's source or a home.
type Path struct {
	Step plan.Step
	At   *yamldoc.Node
	// Ownership is nil if the step names no owner or mode. The path then only has to exist.
	Ownership *Ownership
	// Err is set only where Ownership is nil.
	Err error
}

// Differs reports whether the path is missing, or has another owner or mode.
func (p Path) Differs() bool {
	if p.Ownership != nil {
		return p.Ownership.Differs()
	}
	return isDifference(p.Err)
}

// Path compares the path of a step. The position at is only passed on, and may be nil.
func (in *Inspector) Path(step plan.Step, at *yamldoc.Node) Path {
	info, err := in.node.Stat(step.Path)
	if step.Owner.IsZero() {
		return Path{Step: step, At: at, Err: err}
	}
	return Path{Step: step, At: at, Ownership: in.ownership(ownershipOfStep(step), info, err)}
}
