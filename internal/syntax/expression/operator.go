package expression

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// equalityPasses is the price of comparing a value, in passes over it.
const equalityPasses = 4

const aCondition = "a condition"

func operandName(typ cty.Type) string {
	if typ == cty.Bool {
		return aCondition
	}
	return "an operand"
}

// operand wraps a part whose value must be a text, a number or a boolean. The name says what it is for, in a fault.
func (w *wrapper) operand(part hclsyntax.Expression, want cty.Type, name string) hclsyntax.Expression {
	e := w.Evaluator
	wrapped := w.wrap(part)
	return suppliedOperand{part, func(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, problems := wrapped.Value(context)
		if len(problems) > 0 {
			return cty.DynamicVal, problems
		}
		return e.asOperand(value, want, name, part.Range())
	}}
}

func (e *Evaluator) asOperand(
	value cty.Value, want cty.Type, name string, place hcl.Range,
) (cty.Value, hcl.Diagnostics) {
	bare, _ := value.Unmark()
	switch kindOf(bare) {
	case Unknown:
		return asTyped(value), nil
	case Text:
		e.spend(2 * textSteps(bare.AsString()))
	}
	if want == cty.Bool {
		bare = e.asSpelt(value, cty.Bool)
	}
	converted, err := e.toPrimitive(bare, want)
	if err != nil {
		return e.fail(place, wrongOperand{name: name, mismatch: err, want: want, found: bare})
	}
	return withSecrecy(converted, secrecyOf(value)), nil
}

func (w *wrapper) binary(part *hclsyntax.BinaryOpExpr) evaluation {
	switch part.Op {
	case hclsyntax.OpEqual, hclsyntax.OpNotEqual:
		return w.equality(part, w.wrap(part.LHS), w.wrap(part.RHS))
	case hclsyntax.OpLogicalAnd, hclsyntax.OpLogicalOr:
		return w.logic(part, w.wrap(part.LHS), w.wrap(part.RHS))
	}
	part.LHS = w.operand(part.LHS, cty.Number, "an operand")
	part.RHS = w.operand(part.RHS, cty.Number, "an operand")
	if part.Op == hclsyntax.OpLessThanOrEqual || part.Op == hclsyntax.OpGreaterThanOrEqual {
		// These two also test for equality, for which the library prints a fraction.
		part.LHS = w.surveyed(part.LHS)
		part.RHS = w.surveyed(part.RHS)
	}
	return w.paid(callSteps, part.Value)
}

// logic is && or ||. If one side settles the result, the library ignores a fault of the other, but not a wrong type.
func (e *Evaluator) logic(part *hclsyntax.BinaryOpExpr, left, right *node) evaluation {
	return func(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		var sides [2]hclsyntax.Expression
		for i, side := range []*node{left, right} {
			value, problems := side.Value(context)
			if len(problems) > 0 {
				sides[i] = evaluatedOperand(side, cty.DynamicVal, problems)
				continue
			}
			condition, problems := e.asOperand(value, cty.Bool, aCondition, side.Range())
			// A null is a fault that the other side can excuse, unless its type could never be a boolean.
			mayBeBool := slices.Contains([]cty.Type{cty.DynamicPseudoType, cty.Bool, cty.String}, value.Type())
			isExcusable := value.IsNull() && mayBeBool
			if len(problems) > 0 && !isExcusable {
				return cty.UnknownVal(cty.Bool), problems
			}
			sides[i] = evaluatedOperand(side, condition, problems)
		}
		operation := hclsyntax.BinaryOpExpr{LHS: sides[0], Op: part.Op, RHS: sides[1], SrcRange: part.SrcRange}
		value, problems := operation.Value(context)
		return withSecrecy(value, e.touched), problems
	}
}

// equality is == or !=. The result is as secret as any part of either side, and unknown if any part is.
func (e *Evaluator) equality(part *hclsyntax.BinaryOpExpr, left, right *node) evaluation {
	return func(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		a, problems := left.Value(context)
		b, moreProblems := right.Value(context)
		if len(problems)+len(moreProblems) > 0 {
			return cty.UnknownVal(cty.Bool), slices.Concat(problems, moreProblems)
		}
		secrecy := max(secrecyOf(a), secrecyOf(b))
		isKnown := a.IsKnown() && b.IsKnown()
		isEqual := a.IsNull() && b.IsNull()
		// A test for null takes no time, however large the value is.
		if !a.IsNull() && !b.IsNull() {
			found := e.survey(cty.TupleVal([]cty.Value{a, b}))
			secrecy = found.secrecy
			isKnown = !found.hasUnknown
			isEqual = isKnown && e.areEqual(a, b, found)
		}
		if !isKnown {
			return withSecrecy(cty.UnknownVal(cty.Bool), secrecy), nil
		}
		return withSecrecy(cty.BoolVal(isEqual == (part.Op == hclsyntax.OpEqual)), secrecy), nil
	}
}

func (b *budget) areEqual(left, right cty.Value, both survey) bool {
	if !left.Type().IsPrimitiveType() {
		b.spend(times(both.steps, equalityPasses))
	}
	equal, _ := b.asSpelt(left, right.Type()).Equals(b.asSpelt(right, left.Type())).Unmark()
	return equal.IsKnown() && equal.True()
}

// asSpelt returns an untyped text as the number or boolean that it spells, if that type is wanted or compared with.
func (b *budget) asSpelt(value cty.Value, other cty.Type) cty.Value {
	bare, _ := value.Unmark()
	if !value.HasMark(untyped{}) || bare.Type() != cty.String {
		return bare
	}
	switch text := bare.AsString(); {
	case other == cty.Number:
		b.spend(callSteps + min(len(text), longestNumeral))
		if number, found := parseNumber(text); found == validNumeral {
			b.spend(numberSteps(number))
			return number
		}
	case other == cty.Bool && len(text) <= len("false"):
		if isOn, isSwitch := yamldoc.ParseSwitch(text); isSwitch {
			return cty.BoolVal(isOn)
		}
	}
	return bare
}

// conditional is a ? b : c. As in Terraform, the result has the common type of both sides and the secrecy of all
// three, and a fault of the side that is not taken does not count. The library's own takes quadratic time for lists.
func (w *wrapper) conditional(part *hclsyntax.ConditionalExpr) evaluation {
	e := w.Evaluator
	condition := w.operand(part.Condition, cty.Bool, aCondition)
	sides := [2]*node{w.wrap(part.TrueResult), w.wrap(part.FalseResult)}
	return func(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		choice, problems := condition.Value(context)
		if len(problems) > 0 || !choice.IsKnown() {
			return cty.DynamicVal, problems
		}
		taken := 0
		if bare, _ := choice.Unmark(); bare.False() {
			taken = 1
		}
		value, problems := sides[taken].Value(context)
		if len(problems) > 0 {
			return value, problems
		}
		other, _ := sides[1-taken].Value(context)
		result, fits := e.asCommonType(value, other)
		if !fits {
			return e.fail(sides[0].Range(), unlikeSides(value, other, taken))
		}
		return withSecrecy(result, max(secrecyOf(choice), secrecyOf(value), secrecyOf(other))), nil
	}
}

// asCommonType converts a value to the type that it has in common with another.
func (b *budget) asCommonType(value, other cty.Value) (cty.Value, bool) {
	isUnknown := !value.IsKnown() && value.Type() == cty.DynamicPseudoType
	if isUnknown || other.Type() == cty.DynamicPseudoType {
		return value, true
	}
	if value.Type() == cty.DynamicPseudoType {
		return cty.NullVal(other.Type()), true
	}
	hasUnknown := false
	if !value.Type().IsPrimitiveType() || !other.Type().IsPrimitiveType() {
		found := b.survey(value)
		hasUnknown = found.hasUnknown
		b.spend(found.steps)
		b.walkType(other.Type(), 1)
	}
	if common, exists := b.commonType([]cty.Type{value.Type(), other.Type()}); exists {
		if converted, err := b.conform(value, common); err == nil {
			return converted, true
		}
	}
	// A value that is not known has no type yet, so the real one may fit.
	return cty.DynamicVal, hasUnknown
}

// unlikeSides returns the error for a conditional whose sides have no common type. taken is 0 if value is the first
// side, and 1 if it is the second.
func unlikeSides(value, other cty.Value, taken int) error {
	kinds := [2]string{describe(value), describe(other)}
	if kinds[0] == kinds[1] {
		return plainError("the items of the two results of this condition have no type in common")
	}
	return plainError(fmt.Sprintf("this condition gives %s or %s, but both must have one type",
		kinds[taken], kinds[1-taken]))
}
