// Package pipeline runs the one flow of data, from files to a checked config:
//
//	input -> config -> model -> plan -> emit -> lint
//
// There is an entry point for each use of a config: [Render], [RenderWithoutBootChecks], [PlanForApply] and
// [PlanForVerify]. For all of them, bad input gives a Result that has Failed. An error is a fault of fcos-prep.
//
// The boot checks are those of package lint that look at the whole node. They boot nothing.
//
// run.go has the steps of a run in their order, and is the place to start reading.
package pipeline

import (
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/inventory"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/lint"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Render checks a config and makes its output.
func Render(input Input, options Options) (*Result, error) {
	return start(input, options, purpose{bootChecks: always})
}

// RenderWithoutBootChecks makes the output of a config that may well be faulty, to compare it with another.
// The checks of the finished node are left out. Faults in the input and in the plan are still reported.
func RenderWithoutBootChecks(input Input, options Options) (*Result, error) {
	return start(input, options, purpose{bootChecks: never})
}

// PlanForApply gives the plan and the Machines for changing a running node.
// A spec gets all checks. A finished config gets no boot checks, because it has lost the comments that accepted its
// findings.
func PlanForApply(input Input, options Options) (*Result, error) {
	return start(input, options, purpose{bootChecks: onlyForSpecs, isForRunningNode: true})
}

// PlanForVerify gives the plan and the Machines for comparing a config with a running node.
// There are no boot checks: the node itself shows what they foretell, and their messages quote from files.
func PlanForVerify(input Input, options Options) (*Result, error) {
	return start(input, options, purpose{bootChecks: never, isForRunningNode: true})
}

// Entry is one of the entry points above.
type Entry func(Input, Options) (*Result, error)

// purpose says how the entry points differ.
type purpose struct {
	// bootChecks says when the finished node is checked.
	bootChecks when
	// isForRunningNode asks for Result.Machines. No MachineConfig is wanted, so an OpenShift spec needs no metadata.
	isForRunningNode bool
	// neverSplices turns that short cut off, for the test that compares it with the ordinary path.
	neverSplices bool
}

type when int

const (
	never when = iota
	onlyForSpecs
	always
)

// Input is what one config is made of.
type Input struct {
	sources []load.Source
	// node gives the sources that come first, and their variables.
	node *inventory.Node
	// named is a node whose inventory is not read yet.
	named *nodeName
	// sharesVariables says that the caller's variables are meant for other specs too.
	sharesVariables bool
}

type nodeName struct{ inventory, name string }

// Files is the input of a config that the sources make up together.
func Files(sources ...load.Source) Input { return Input{sources: sources} }

// OneOfManySpecs is the input of a spec that gets the same variables as others, and so need not use them all.
func OneOfManySpecs(source load.Source) Input {
	return Input{sources: []load.Source{source}, sharesVariables: true}
}

// Node is the input of a node that [ReadFleet] returned.
func Node(node *inventory.Node) Input { return Input{node: node} }

// NamedNode is the input of one node of an inventory, with any further sources after the node's own.
func NamedNode(inventoryFile, name string, further ...load.Source) Input {
	return Input{sources: further, named: &nodeName{inventoryFile, name}}
}

// Options are the user's settings.
type Options struct {
	coreos.Options
	// Target supplies the variant and version that no file names.
	Target distro.Target
	// Snapshot is a file of facts about the system. It beats image.snapshot.
	Snapshot string
	Inputs   load.Options
	// VarFiles are the files that Inputs.Values were read from. They count among Result.Files.
	VarFiles []string
	// Allow are the codes whose findings are accepted everywhere.
	Allow []diag.Code
	// Pretty indents the JSON.
	Pretty bool
	// Strict makes warnings fatal.
	Strict bool
	// StrictButane makes only Butane's own warnings fatal.
	StrictButane bool
	MaxSize      SizeLimit
	// SecretsMayBeUnset is for a caller that writes no output. A text then stands in for each secret without a value.
	SecretsMayBeUnset bool
	// FetchChild, if set, gets the children from URLs for Result.Merged and Result.Machines. Only apply sets it.
	FetchChild coreos.FetchChild
	// Cache is shared by the runs of a build. It is nil for a single run.
	Cache *Cache
}

// Catalogue returns every code that a run can report.
var Catalogue = sync.OnceValue(func() finding.Catalogue {
	return append(lint.Catalogue(), finding.FleetFamily(), finding.TestFamily())
})

// Format returns the format of a spec.
var Format = sync.OnceValue(func() spec.Format { return spec.NewFormat(Catalogue) })
