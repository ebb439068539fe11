package expression

import (
	"math"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// reads says which variables a part of an expression reads.
type reads struct {
	// variables has a bit for each of the Expression's Variables.
	variables uint64
	// outermostLoop is the lowest index in wrapper.loops of a loop whose variable is read.
	outermostLoop int
}

// variableBit returns the bit of the variable at a position. The last bit stands for all further ones.
func variableBit(position int) uint64 { return 1 << min(position, 63) }

// loop has the variables of a for, or the item of a splat.
type loop struct {
	key, value string
	item       *hclsyntax.AnonSymbolExpr
}

// wrapper puts a node around each part of a parsed expression, and notes the variables on the way.
type wrapper struct {
	*Evaluator
	expression *Expression
	// positions has the place of each name in the Expression's Variables.
	positions map[string]int
	// loops are those around the current part, from the outermost.
	loops []loop
	depth int
	// current is what the current part reads, as far as it is wrapped.
	current reads
}

// wrap returns the node for a part of the expression, and adds what that part reads to the part around it.
func (w *wrapper) wrap(part hclsyntax.Expression) *node {
	if w.depth > MaxDepth {
		refuseDepth("expression")
	}
	outer := w.current
	w.current = reads{outermostLoop: math.MaxInt}
	w.depth++
	wrapped := &node{Expression: part, evaluator: w.Evaluator, evaluate: w.evaluationOf(part)}
	w.depth--
	wrapped.reads = w.current
	wrapped.isInvariant = w.current.outermostLoop >= len(w.loops)
	w.current.variables |= outer.variables
	w.current.outermostLoop = min(w.current.outermostLoop, outer.outermostLoop)
	w.expression.nodes = append(w.expression.nodes, wrapped)
	return wrapped
}

// evaluationOf wraps the children of a part, in the order of the text, and returns how the part is evaluated.
func (w *wrapper) evaluationOf(part hclsyntax.Expression) evaluation {
	switch part := part.(type) {
	case *hclsyntax.LiteralValueExpr:
		checkLiteral(part.Val)
	case *hclsyntax.ParenthesesExpr:
		return w.wrap(part.Expression).Value
	case *hclsyntax.TemplateWrapExpr:
		return w.wrap(part.Wrapped).Value
	case *hclsyntax.TemplateExpr:
		for i, piece := range part.Parts {
			part.Parts[i] = w.operand(piece, cty.String, "a value inside a text")
		}
	case *hclsyntax.TemplateJoinExpr:
		part.Tuple = w.surveyed(w.wrap(part.Tuple))
	case *hclsyntax.TupleConsExpr:
		for i, item := range part.Exprs {
			part.Exprs[i] = w.wrap(item)
		}
	case *hclsyntax.ObjectConsExpr:
		for i, item := range part.Items {
			part.Items[i].KeyExpr = w.operand(item.KeyExpr, cty.String, "a key")
			part.Items[i].ValueExpr = w.wrap(item.ValueExpr)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		// The library takes a bare name as the key itself, and refuses a bare path.
		if _, isPath := part.Wrapped.(*hclsyntax.ScopeTraversalExpr); !isPath {
			part.Wrapped = w.wrapKey(part.Wrapped)
		}
	case *hclsyntax.UnaryOpExpr:
		part.Val = w.operand(part.Val, part.Op.Type, operandName(part.Op.Type))
		return w.paid(callSteps, part.Value)
	case *hclsyntax.BinaryOpExpr:
		return w.paid(callSteps, w.binary(part))
	case *hclsyntax.ConditionalExpr:
		return w.conditional(part)
	case *hclsyntax.FunctionCallExpr:
		return w.call(part)
	case *hclsyntax.ScopeTraversalExpr:
		return w.path(w.variable(part.Traversal), part.Traversal[1:])
	case *hclsyntax.RelativeTraversalExpr:
		return w.path(w.wrap(part.Source).Value, part.Traversal)
	case *hclsyntax.IndexExpr:
		return w.index(part)
	case *hclsyntax.ForExpr:
		return w.forLoop(part)
	case *hclsyntax.SplatExpr:
		return w.splat(part)
	case *hclsyntax.AnonSymbolExpr:
		w.readLoop(slices.IndexFunc(w.loops, func(around loop) bool { return around.item == part }))
	}
	return part.Value
}

// wrapKey leaves null, true and false as they are, which are names when they stand as a key.
func (w *wrapper) wrapKey(key hclsyntax.Expression) hclsyntax.Expression {
	if hcl.ExprAsKeyword(key) != "" {
		return key
	}
	return w.wrap(key)
}

func (w *wrapper) readLoop(index int) { w.current.outermostLoop = min(w.current.outermostLoop, index) }

// paid adds a price to an evaluation.
func (e *Evaluator) paid(steps int, evaluate evaluation) evaluation {
	return func(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		e.spend(steps)
		return evaluate(context)
	}
}

// surveyed returns an operand that the library may go through as a whole.
func (e *Evaluator) surveyed(operand hclsyntax.Expression) hclsyntax.Expression {
	return suppliedOperand{operand, func(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, problems := operand.Value(context)
		e.spend(e.survey(value).steps)
		return value, problems
	}}
}
