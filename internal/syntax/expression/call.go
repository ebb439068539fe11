package expression

import (
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// call hands a function its arguments. The library's own call walks each argument several times, even for length,
// and converts a list in quadratic time.
type call struct {
	*hclsyntax.FunctionCallExpr
	evaluator *Evaluator
	builtin   builtin
	args      []*node
}

func (w *wrapper) call(part *hclsyntax.FunctionCallExpr) evaluation {
	if w.functions == nil {
		w.functions = builtins()
	}
	found, exists := w.functions[part.Name]
	isAttempt := part.Name == "try" || part.Name == "can"
	if !exists && !isAttempt && w.expression.unknownCall == nil {
		w.expression.unknownCall = part
	}
	c := &call{FunctionCallExpr: part, evaluator: w.Evaluator, builtin: found}
	for _, arg := range part.Args {
		c.args = append(c.args, w.wrap(arg))
	}
	if isAttempt {
		return c.attempt
	}
	return c.evaluate
}

// given is an evaluated argument.
type given struct {
	value cty.Value
	node  *node
	// isSpread says that the value is one item of the node's list, as in max(sizes...).
	isSpread bool
}

func (c *call) evaluate(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	e := c.evaluator
	e.spend(callSteps)
	args := make([]given, len(c.args))
	for i, arg := range c.args {
		value, problems := arg.Value(context)
		if len(problems) > 0 {
			return cty.DynamicVal, problems
		}
		args[i] = given{value: value, node: arg}
	}
	if !c.ExpandFinal {
		return c.apply(args, Public)
	}
	last := args[len(args)-1]
	args = args[:len(args)-1]
	list, _ := last.value.Unmark()
	if !list.IsKnown() {
		return cty.DynamicVal, nil
	}
	if kindOf(list) != List {
		return e.fail(last.node.Range(), plainError("the argument before ... must be a list, not "+describe(list)))
	}
	e.survey(list)
	for _, item := range list.Elements() {
		args = append(args, given{value: item, node: last.node, isSpread: true})
	}
	return c.apply(args, secrecyOf(last.value))
}

// apply runs the function.
//
//   - The result has the highest secrecy of the arguments, and at least the given one.
//   - If the function needs a value that is not known, it does not run, and the result is unknown.
//   - If an argument has an unknown part, a failure gives an unknown result too, as the real value may be fine.
func (c *call) apply(args []given, secrecy Secrecy) (cty.Value, hcl.Diagnostics) {
	e := c.evaluator
	fewest := len(c.builtin.required)
	if len(args) < fewest || len(args)-fewest > c.builtin.mostExtra {
		return e.fail(c.NameRange, wrongCount(c.Name, fewest, c.builtin.mostExtra, len(args)))
	}
	in := input{Evaluator: e, args: make([]cty.Value, len(args)), prepared: make([]*argument, len(args))}
	var cannotRun, hasUnknown bool
	for i, arg := range args {
		prepared, err := c.prepare(arg, c.builtin.at(i))
		secrecy = max(secrecy, prepared.secrecy)
		e.touch(secrecy)
		if err != nil && !prepared.hasUnknown {
			return c.failure(inArgument(i, err), args)
		}
		cannotRun = cannotRun || prepared.isUnknown || err != nil
		hasUnknown = hasUnknown || prepared.hasUnknown
		in.args[i] = prepared.value
		in.prepared[i] = prepared
	}
	if cannotRun {
		return cty.DynamicVal, nil
	}
	value, err := c.builtin.run(in)
	switch {
	case err == nil:
		return withSecrecy(value, secrecy), nil
	case hasUnknown:
		return cty.DynamicVal, nil
	}
	return c.failure(err, args)
}

// prepare makes an argument ready, unless that is done already, and pays for the function's passes over it.
func (c *call) prepare(arg given, p parameter) (*argument, error) {
	// A node that keeps its result also keeps that result's prepared form.
	last := &arg.node.last
	isKept := last.isSet && !arg.isSpread
	prepared := last.argument
	if !isKept || prepared == nil {
		var err error
		if prepared, err = c.evaluator.prepare(arg.value, p); err != nil {
			return prepared, err
		}
		if isKept {
			last.argument = prepared
		}
	}
	if p.use != searches {
		c.evaluator.spend(times(prepared.steps, c.builtin.passes))
	}
	return prepared, nil
}

// failure reports an error at the argument that it lies in, or else at the name of the function.
func (c *call) failure(err error, args []given) (cty.Value, hcl.Diagnostics) {
	failed := failedCall{name: c.Name, position: -1, arguments: len(args), cause: err}
	if ours, isOurs := errors.AsType[argumentError](err); isOurs {
		failed.position = ours.position
	} else if fromLibrary, isFromLibrary := errors.AsType[function.ArgError](err); isFromLibrary {
		failed.position = fromLibrary.Index
	}
	if _, isPanic := errors.AsType[function.PanicError](err); isPanic {
		// The library has recorded the whole stack.
		c.evaluator.spend(100 * faultSteps)
		failed.cause = plainError("it has no result for these arguments")
	}
	if failed.position < 0 || failed.position >= len(args) {
		return c.evaluator.fail(c.NameRange, failed)
	}
	return c.evaluator.fail(args[failed.position].node.Range(), failed)
}

func wrongCount(name string, fewest, mostExtra, count int) error {
	wanted := fmt.Sprint(fewest)
	switch {
	case mostExtra == anyNumber:
		wanted = "at least " + wanted
	case mostExtra > 0:
		wanted = fmt.Sprintf("%d to %d", fewest, fewest+mostExtra)
	}
	noun := "arguments"
	if fewest == 1 && (mostExtra == 0 || mostExtra == anyNumber) {
		noun = "argument"
	}
	return plainError(fmt.Sprintf("%s takes %s %s, not %d", name, wanted, noun, count))
}

// attempt is try or can. The failure of an argument reveals something about the secrets in it, so the result has their
// secrecy. If all the arguments of try fail, it reports the last argument's problem.
func (c *call) attempt(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	e := c.evaluator
	isCan := c.Name == "can"
	switch {
	case c.ExpandFinal:
		return e.fail(c.NameRange, plainError(c.Name+" cannot take its arguments from a list"))
	case isCan && len(c.args) != 1:
		return e.fail(c.NameRange, wrongCount(c.Name, 1, 0, len(c.args)))
	case len(c.args) == 0:
		return e.fail(c.NameRange, wrongCount(c.Name, 1, anyNumber, 0))
	}
	var problems hcl.Diagnostics
	for _, arg := range c.args {
		secrecyOfFailures := e.touched
		var value cty.Value
		if value, problems = arg.Value(context); len(problems) > 0 {
			continue
		}
		if found := e.survey(value); found.hasUnknown {
			return withSecrecy(cty.DynamicVal, found.secrecy), nil
		}
		if isCan {
			return withSecrecy(cty.True, e.touched), nil
		}
		return withSecrecy(value, secrecyOfFailures), nil
	}
	if isCan {
		return withSecrecy(cty.False, e.touched), nil
	}
	return cty.DynamicVal, problems
}
