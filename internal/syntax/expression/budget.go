package expression

import (
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
)

// The limits. Past one of them, the fault is PastLimit.
const (
	// MaxLength is how many bytes one expression may have.
	MaxLength = 16 << 10
	// MaxDepth is how deep an expression, or a value that it works on, may be nested.
	MaxDepth = 100
	// MaxSteps is how much work all the expressions of one config may take.
	MaxSteps = 6_000_000
	// MaxExponent bounds numbers: each is zero, or lies between about 1e-MaxExponent and 1eMaxExponent in size.
	MaxExponent = 400
)

// The prices, in steps. BenchmarkRefusal shows whether a step takes about the same time in each kind of work.
const (
	nodeSteps     = 3   // evaluating one node of an expression
	callSteps     = 10  // calling a function or an operator
	faultSteps    = 25  // recording a problem
	itemSteps     = 3   // visiting one item of a list or a map
	fractionSteps = 450 // printing a number that is no small integer
	bytesPerStep  = 16  // how much text one step reads
)

// budget counts the work of one config in steps, so that the same input is refused on every machine.
// Work that may be large is paid for before it is done.
type budget struct{ spent int }

// refusal is the panic that ends an evaluation at a limit. As it is no error value, try and can do not see it, and
// the library's loops stop at once. Cut and Evaluate turn it into a Fault.
type refusal struct{ message, hint string }

func (b *budget) spend(steps int) {
	b.spent += min(steps, MaxSteps+1)
	if b.spent > MaxSteps {
		panic(refusal{
			message: fmt.Sprintf("the expressions of this config take more than %d steps", MaxSteps),
			hint:    "look for a loop inside a loop, or for a large value that each repeated item works through",
		})
	}
}

func refuseDepth(what string) {
	panic(refusal{message: fmt.Sprintf("this %s is nested more than %d levels deep", what, MaxDepth)})
}

// times multiplies two counts without overflow. A product that is cut short is still far past the budget.
func times(a, b int) int {
	const largest = 1 << 30
	if a != 0 && b > largest/a {
		return largest
	}
	return a * b
}

// textSteps is the price of one pass over a text. The library normalises each text, which is slow outside ASCII.
func textSteps(text string) int {
	return len(text)/bytesPerStep + 2*(len(text)-utf8.RuneCountInString(text))
}

// survey is what one pass over a whole value has found.
type survey struct {
	// steps is the price of such a pass.
	steps   int
	secrecy Secrecy

	hasMarks, hasUnknown bool
}

// survey walks a value and pays as it goes. It comes before all other work on a whole value: values share their
// parts, so one that took a few steps to make may be far too large to walk.
func (b *budget) survey(value cty.Value) survey {
	before := b.spent
	var found survey
	b.walk(value, 1, &found)
	found.steps = b.spent - before
	return found
}

// walk is survey for a value at some depth. A deeper item has a higher price, because the library goes over an item
// again at each level above it.
func (b *budget) walk(value cty.Value, depth int, found *survey) {
	if depth > MaxDepth+1 {
		refuseDepth("value")
	}
	b.spend(itemSteps + depth)
	if value.IsMarked() {
		b.spend(itemSteps)
		found.hasMarks = true
		found.secrecy = max(found.secrecy, secrecyOf(value))
		value, _ = value.Unmark()
	}
	switch typ := value.Type(); {
	case !value.IsKnown():
		found.hasUnknown = true
		b.walkType(typ, depth)
	case value.IsNull():
		b.walkType(typ, depth)
	case typ == cty.String:
		b.spend(textSteps(value.AsString()))
	case typ == cty.Number:
		b.spend(numberSteps(value))
	case typ == cty.Bool:
	case value.LengthInt() == 0:
		b.walkType(typ, depth)
	default:
		b.walkItems(value, depth, found)
	}
}

func (b *budget) walkItems(collection cty.Value, depth int, found *survey) {
	if collection.Type().IsSetType() {
		b.walkSet(collection, depth, found)
		return
	}
	hasKeys := isMap(collection.Type())
	for key, item := range collection.Elements() {
		if hasKeys {
			b.spend(2*itemSteps + textSteps(key.AsString()))
		}
		b.walk(item, depth+1, found)
	}
}

// walkSet is walk for a set, and returns its items. The library sorts them each time that it is asked for them.
func (b *budget) walkSet(set cty.Value, depth int, found *survey) []cty.Value {
	const comparisonSteps = 7
	length := set.LengthInt()
	b.spend(times(length, comparisonSteps*bits.Len(uint(length))))
	items := set.AsValueSlice()
	before := b.spent
	for _, item := range items {
		b.walk(item, depth+1, found)
	}
	b.spend(writingOutSteps(b.spent-before, length, set.Type().ElementType()))
	return items
}

// walkType pays for the type of a null or an empty list, which may be as large as the value that it came from.
func (b *budget) walkType(typ cty.Type, depth int) {
	if depth > MaxDepth+1 {
		refuseDepth("value")
	}
	for _, inner := range innerTypes(typ) {
		b.spend(itemSteps + depth)
		b.walkType(inner, depth+1)
	}
	if typ.IsObjectType() {
		for name := range typ.AttributeTypes() {
			b.spend(textSteps(name))
		}
	}
}

// writingOutSteps is the extra price of sorting a set whose items are not texts. The library writes such items out to
// compare them. passSteps is the price of one pass over the items.
func writingOutSteps(passSteps, length int, item cty.Type) int {
	if item == cty.String {
		return 0
	}
	return times(passSteps-length*itemSteps, 3*bits.Len(uint(length)))
}
