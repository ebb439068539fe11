package expression

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// roundSteps is the price of one round of a loop, without its body.
const roundSteps = 5

func (w *wrapper) forLoop(part *hclsyntax.ForExpr) evaluation {
	e := w.Evaluator
	source := w.wrap(part.CollExpr)
	w.loops = append(w.loops, loop{key: part.KeyVar, value: part.ValVar})
	if part.KeyExpr != nil {
		part.KeyExpr = w.operand(part.KeyExpr, cty.String, "a key")
	}
	part.ValExpr = w.wrap(part.ValExpr)
	if part.CondExpr != nil {
		part.CondExpr = w.operand(part.CondExpr, cty.Bool, aCondition)
	}
	w.loops = w.loops[:len(w.loops)-1]
	nameSteps := textSteps(part.KeyVar + part.ValVar)
	return e.looping(source, func(context *hcl.EvalContext, collection cty.Value) (cty.Value, hcl.Diagnostics) {
		switch kindOf(collection) {
		case List, Map:
			bare, _ := collection.Unmark()
			e.spend(times(bare.LengthInt(), roundSteps+nameSteps))
		case Unknown:
			return cty.DynamicVal, nil
		default:
			return e.fail(source.Range(), plainError("for needs a list or a map, not "+describe(collection)))
		}
		overCollection := *part
		overCollection.CollExpr = evaluatedOperand(source, collection, nil)
		return overCollection.Value(context)
	})
}

// splat is list[*].name.
func (w *wrapper) splat(part *hclsyntax.SplatExpr) evaluation {
	e := w.Evaluator
	source := w.wrap(part.Source)
	w.loops = append(w.loops, loop{item: part.Item})
	each := w.wrap(part.Each)
	w.loops = w.loops[:len(w.loops)-1]
	part.Each = each
	return e.looping(source, func(context *hcl.EvalContext, collection cty.Value) (cty.Value, hcl.Diagnostics) {
		overCollection := *part
		overCollection.Source = evaluatedOperand(source, collection, nil)
		return overCollection.Value(context)
	})
}

// loopRun evaluates a loop over a collection.
type loopRun func(context *hcl.EvalContext, collection cty.Value) (cty.Value, hcl.Diagnostics)

// looping pays for the collection of a loop, and runs the loop.
//
// The library marks the result of a loop over a secret collection, but not the keys and items that the body sees.
// So each fault in such a body counts as one about a secret.
func (e *Evaluator) looping(source *node, run loopRun) evaluation {
	return func(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		collection, problems := source.Value(context)
		if len(problems) > 0 {
			return cty.DynamicVal, problems
		}
		e.spend(e.survey(collection).steps)
		outer := e.loopSecrecy
		e.loopSecrecy = max(outer, secrecyOf(collection))
		value, problems := run(context, collection)
		e.loopSecrecy = outer
		return value, problems
	}
}
