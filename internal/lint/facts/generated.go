package facts

import (
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/lint/check"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

// Recovered is the plan that the generated files and units carry out.
// It is read back from them, so it also serves for a preview, in which they count as hand-written.
var Recovered = &check.Analysis[*plan.Plan]{
	Compute: func(p *check.Pass) *plan.Plan { return emit.Recover(p.Machine) },
}
