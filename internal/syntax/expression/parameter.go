package expression

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// parameter says what a function accepts as one argument, and what it does with it.
type parameter struct {
	// convertsTo is the type that the argument is converted to, if there is one.
	convertsTo cty.Type
	// accepts tests the type of an argument that is not converted. wanted names what passes.
	accepts   func(cty.Type) bool
	wanted    string
	mayBeNull bool
	use       use
}

// use says how much of an argument goes into a function's result, which settles both its price and its secrecy.
type use uint8

const (
	// readsAll makes the whole result as secret as any part of the argument, and unknown if any part is.
	readsAll use = iota
	// movesItems is for a function such as merge. Each item keeps its own secrecy, and may be unknown.
	movesItems
	// picksItem is as movesItems, for a function that takes the same time for any length.
	picksItem
	// searches is as readsAll, but the price is paid once for an argument that stays the same.
	searches
)

func (p parameter) orNull() parameter {
	p.mayBeNull = true
	return p
}

func (p parameter) that(use use) parameter {
	p.use = use
	return p
}

// signature lists the parameters of a function.
type signature struct {
	required []parameter
	// extra is the parameter of up to mostExtra further arguments.
	extra     parameter
	mostExtra int
}

// anyNumber is the mostExtra of a function without a limit on its arguments. It also caps counts that might overflow.
const anyNumber = 1 << 30

func takes(required ...parameter) signature { return signature{required: required} }

func (s signature) andMaybe(extra parameter) signature { return signature{s.required, extra, 1} }

func (s signature) andMore(extra parameter) signature { return signature{s.required, extra, anyNumber} }

func (s signature) at(position int) parameter {
	if position < len(s.required) {
		return s.required[position]
	}
	return s.extra
}

// argument is a value that is ready for a function.
type argument struct {
	// value has no mark of its own. Its items have theirs only if the function moves or picks them.
	value cty.Value
	// survey has the secrecy that the result takes from the argument.
	survey
	// isUnknown says that the function cannot give a result.
	isUnknown bool
	isUntyped bool
	// positions is built by the first search. It has the places of the items with each identity.
	positions map[string][]int
}

// prepare checks and converts an argument. It returns the argument's secrecy also with an error.
func (b *budget) prepare(value cty.Value, p parameter) (*argument, error) {
	prepared := &argument{isUntyped: value.HasMark(untyped{})}
	if p.use != picksItem {
		prepared.survey = b.survey(value)
	}
	switch p.use {
	case movesItems, picksItem:
		prepared.secrecy = secrecyOf(value)
		prepared.isUnknown = !value.IsKnown()
		value, _ = value.Unmark()
	case readsAll, searches:
		prepared.isUnknown = prepared.hasUnknown
		if prepared.hasMarks {
			b.spend(prepared.steps)
			value, _ = value.UnmarkDeep()
		}
	}
	var err error
	switch {
	case prepared.isUnknown:
	case value.IsNull() && !p.mayBeNull:
		err = mismatchOf(p.wanted, value)
	case p.accepts != nil && value.Type() != cty.DynamicPseudoType && !p.accepts(value.Type()):
		err = mismatchOf(p.wanted, value)
	case p.convertsTo != cty.NilType:
		value, err = b.conform(value, p.convertsTo)
	}
	prepared.value = value
	return prepared, err
}

// input is what a function works with.
type input struct {
	*Evaluator
	args []cty.Value
	// prepared has more about each of args.
	prepared []*argument
}

func (in input) text(position int) string { return in.args[position].AsString() }

// library runs one of the library's functions.
func library(f function.Function) func(input) (cty.Value, error) {
	return func(in input) (cty.Value, error) {
		in.spend(callSteps)
		return f.Call(in.args)
	}
}
