package expression

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// evaluation gives the value of one part of an expression.
type evaluation func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics)

// node stands in the library's tree in the place of one of its own nodes. The library's evaluation thus passes
// through here at each step, where it is paid for, and where the secrets that go into it are noted.
type node struct {
	hclsyntax.Expression
	evaluator *Evaluator
	evaluate  evaluation
	reads
	// isInvariant says that the node reads no variable of a loop around it.
	isInvariant bool
	// last is the result of an invariant node, which holds until one of its variables changes. So keys(team) is
	// computed once, also in each of many repeated items or in a loop.
	last result
}

type result struct {
	isSet bool
	value cty.Value
	// touched is the highest secrecy that went into the evaluation.
	touched Secrecy
	// argument is the value as the function that takes it has prepared it.
	argument *argument
}

// Value evaluates the node. It returns at most one problem, whose Extra is a *problem.
func (n *node) Value(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	e := n.evaluator
	e.spend(1)
	if n.last.isSet {
		e.touch(n.last.touched)
		return n.last.value, nil
	}
	e.spend(nodeSteps)
	outer := e.touched
	e.touched = Public
	value, problems := n.evaluate(context)
	e.touch(secrecyOf(value))
	if len(problems) == 0 {
		value, problems = n.checked(value)
	}
	if len(problems) > 0 {
		problems = e.reworded(problems[0])
	} else if n.isInvariant {
		n.last = result{isSet: true, value: value, touched: e.touched}
	}
	e.touch(outer)
	return value, problems
}

// checked holds a result to what all other code relies on: a number is in range, only a text is untyped, and an
// unknown value has the secrecy of what went into it.
func (n *node) checked(value cty.Value) (cty.Value, hcl.Diagnostics) {
	switch kindOf(value) {
	case Text:
		return value, nil
	case Unknown:
		value = withSecrecy(value, n.evaluator.touched)
	case Number:
		bare, _ := value.Unmark()
		if number := bare.AsBigFloat(); number.IsInf() {
			return n.evaluator.fail(n.Range(), plainError("the result is infinite"))
		} else if !isInRange(number) {
			refuseNumber()
		}
	}
	return asTyped(value), nil
}

// touch notes that a value of that secrecy goes into the current node.
func (e *Evaluator) touch(secrecy Secrecy) { e.touched = max(e.touched, secrecy) }

// suppliedOperand takes the place of an operand in the library's tree. Its value comes from a function of ours.
type suppliedOperand struct {
	hclsyntax.Expression
	evaluate evaluation
}

// Value returns the operand's value.
func (s suppliedOperand) Value(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	return s.evaluate(context)
}

// evaluatedOperand returns an operand whose value is known already.
func evaluatedOperand(operand hclsyntax.Expression, value cty.Value, problems hcl.Diagnostics) hclsyntax.Expression {
	return suppliedOperand{operand, func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return value, problems }}
}

// checkLiteral refuses a number in the source that is out of range.
func checkLiteral(value cty.Value) {
	if kindOf(value) == Number && !isInRange(value.AsBigFloat()) {
		refuseNumber()
	}
}
