// Package expression parses and evaluates what stands inside ${…}, which is Terraform's language.
//
// HashiCorp's library does both, and no other package imports it. This package adds the functions, bounds the work,
// and words the faults so that none shows a secret. To that end it puts a node of its own around each of the
// library's: start reading at wrap.go.
//
// These words are used throughout:
//
//   - The library is HashiCorp's hcl, with cty for its values. A [Value] is ours, and a cty.Value is the library's.
//   - A mark is a label that the library keeps on a value, here its [Secrecy]. A bare value has had its marks removed.
//   - A step is the unit of work. To pay is to take steps from the budget, and a price is a number of steps.
//   - A survey is one pass over a whole value. It finds the value's size, its secrecy and its unknown parts.
//   - A refusal ends the evaluation at a limit. A problem is a failure that try and can may still catch. The caller
//     gets either as a [Fault].
package expression

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Evaluator parses and evaluates the expressions of one config, which share one limit on their work.
// The zero value is ready to use, and serves one goroutine. It must not be copied once it is in use.
type Evaluator struct {
	budget
	parsed    map[string]*Expression
	functions map[string]builtin
	patterns  map[string]*pattern

	// touched is the highest secrecy that has gone into the node that is being evaluated.
	touched Secrecy
	// loopSecrecy is the highest secrecy of the collections that the loops around that node go over.
	loopSecrecy Secrecy
}

// Expression is a parsed expression. It belongs to the Evaluator that made it.
type Expression struct {
	// Source is the text between ${ and }.
	Source string
	// Variables are the names that it takes from outside, each once, in the order of the text.
	Variables []string

	root  *node
	nodes []*node
	// path is set if the whole expression is a variable with constant keys.
	path hcl.Traversal
	// unknownCall is the first call of a function that does not exist.
	unknownCall *hclsyntax.FunctionCallExpr
	// values are those of Variables in the latest evaluation.
	values []*Value
}

// Evaluate returns an expression's value. variables has the values of its Variables, and lacks those that are not
// defined. Such a name is a fault only if the evaluation needs it.
//
// A path such as team.ana.keys[0] gives the very Value that stands there, so its text keeps its bytes.
//
// Pass the same *Value for as long as a variable stays the same: what depends on it alone is then computed once.
func (e *Evaluator) Evaluate(expression *Expression, variables map[string]*Value) (value *Value, fault *Fault) {
	defer recoverAs(Failed, &fault)
	e.spend(1 + len(expression.path) + len(expression.Source)/bytesPerStep)
	if value := expression.followPath(variables); value != nil {
		return value, nil
	}
	if expression.unknownCall != nil {
		e.spend(100 * faultSteps)
		return nil, unknownFunction(expression.unknownCall)
	}
	e.spend(nodeSteps + len(expression.nodes)/4)
	expression.bind(variables)
	e.touched = Public
	e.loopSecrecy = Public
	result, problems := expression.root.Value(&hcl.EvalContext{})
	if len(problems) > 0 {
		found := problems[0].Extra.(*problem)
		e.spend(found.wordingSteps())
		return nil, found.fault(problems[0].Subject.Start.Byte)
	}
	return e.fromLibrary(result, Public, 1), nil
}

// IsExhausted reports whether the limit on work is passed. Every later Cut and Evaluate then fails.
func (e *Evaluator) IsExhausted() bool { return e.spent > MaxSteps }

// bind sets the variables, and makes the nodes forget the results that depend on one that has changed.
func (e *Expression) bind(variables map[string]*Value) {
	var changed uint64
	for position, name := range e.Variables {
		if value := variables[name]; value != e.values[position] {
			e.values[position] = value
			changed |= variableBit(position)
		}
	}
	for _, node := range e.nodes {
		if node.variables&changed != 0 {
			node.last = result{}
		}
	}
}

// recoverAs turns a refusal into a fault. The library panics on some input too, which gives a fault of the given
// kind. The text of such a panic may quote a secret.
func recoverAs(kind FaultKind, fault **Fault) {
	switch cause := recover().(type) {
	case nil:
	case refusal:
		*fault = &Fault{Kind: PastLimit, Message: cause.message, Hint: cause.hint}
	default:
		*fault = &Fault{Kind: kind, Message: unexpectedPanic}
	}
}

const unexpectedPanic = "this expression cannot be evaluated"
