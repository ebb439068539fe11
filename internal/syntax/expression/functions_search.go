package expression

import (
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// identity returns a text that two unmarked values of one type share only if they are equal.
// With it, the functions here find an item without a comparison with each other item.
func identity(value cty.Value) string { return string(appendIdentity(nil, value)) }

func appendIdentity(text []byte, value cty.Value) []byte {
	kind := kindOf(value)
	text = append(text, byte(kind))
	switch kind {
	case Text:
		text = strconv.AppendInt(text, int64(len(value.AsString())), 10)
		text = append(append(text, ':'), value.AsString()...)
	case Number:
		if digits := numberText(value); digits != "0" && digits != "-0" {
			text = append(text, digits...)
		}
	case Bool:
		text = strconv.AppendBool(text, value.True())
	case List, Map:
		for key, item := range value.Elements() {
			if kind == Map {
				text = appendIdentity(text, key)
			}
			text = appendIdentity(text, item)
		}
	}
	return append(text, ';')
}

func identities(list cty.Value) map[string]bool {
	found := map[string]bool{}
	for _, item := range list.Elements() {
		found[identity(item)] = true
	}
	return found
}

// find returns the position of the second argument in the first, or -1.
func find(in input) int {
	list := in.prepared[0]
	if list.positions == nil {
		in.spend(list.steps)
		items := list.value.AsValueSlice()
		// A tuple gives its items by position, which a set does not.
		list.value = cty.TupleVal(items)
		list.positions = make(map[string][]int, len(items))
		for i, item := range items {
			key := identity(item)
			list.positions[key] = append(list.positions[key], i)
		}
	}
	for _, position := range list.positions[identity(in.args[1])] {
		item := list.value.Index(cty.NumberIntVal(int64(position)))
		in.spend(times(in.survey(item).steps, equalityPasses))
		if equal := item.Equals(in.args[1]); equal.IsKnown() && equal.True() {
			return position
		}
	}
	return -1
}

func contains(in input) (cty.Value, error) { return cty.BoolVal(find(in) >= 0), nil }

func index(in input) (cty.Value, error) {
	position := find(in)
	if position < 0 {
		return cty.NilVal, plainError("the list does not have that item")
	}
	return cty.NumberIntVal(int64(position)), nil
}

func distinct(in input) (cty.Value, error) {
	seen := map[string]bool{}
	var items []cty.Value
	for _, item := range in.args[0].Elements() {
		if key := identity(item); !seen[key] {
			seen[key] = true
			items = append(items, item)
		}
	}
	return newList(items, in.args[0].Type().ElementType()), nil
}

// matchKeys returns the values whose keys, at the same positions of the second list, are in the third.
func matchKeys(in input) (cty.Value, error) {
	if in.args[0].LengthInt() != in.args[1].LengthInt() {
		return cty.NilVal, plainError("its first two lists must have the same length")
	}
	if _, err := in.conformAll(in.args[1:]); err != nil {
		return cty.NilVal, plainError("its last two lists must have one type")
	}
	wanted := identities(in.args[2])
	keys := in.args[1].AsValueSlice()
	var matched []cty.Value
	for i, value := range in.args[0].AsValueSlice() {
		if wanted[identity(keys[i])] {
			matched = append(matched, value)
		}
	}
	return newList(matched, in.args[0].Type().ElementType()), nil
}

func setUnion(in input) (cty.Value, error) {
	return combineSets(in, func(items []cty.Value, other cty.Value) []cty.Value {
		return append(items, other.AsValueSlice()...)
	})
}

func setIntersection(in input) (cty.Value, error) {
	return combineSets(in, func(items []cty.Value, other cty.Value) []cty.Value {
		inOther := identities(other)
		return slices.DeleteFunc(items, func(item cty.Value) bool { return !inOther[identity(item)] })
	})
}

func setSubtract(in input) (cty.Value, error) {
	return combineSets(in, func(items []cty.Value, other cty.Value) []cty.Value {
		inOther := identities(other)
		return slices.DeleteFunc(items, func(item cty.Value) bool { return inOther[identity(item)] })
	})
}

// combineSets gives the arguments one type, and then combines the items of the first with each other argument in turn.
func combineSets(in input, combine func(items []cty.Value, other cty.Value) []cty.Value) (cty.Value, error) {
	// An empty set without a type, as [] gives, fits any other.
	types := slices.DeleteFunc(typesOf(in.args), cty.Set(cty.DynamicPseudoType).Equals)
	common, exists := in.commonType(types)
	if len(types) == 0 {
		common = cty.Set(cty.DynamicPseudoType)
	}
	if !exists || in.conformEach(in.args, slices.Repeat([]cty.Type{common}, len(in.args))) != nil {
		return cty.NilVal, plainError("its arguments must have one type")
	}
	items := in.args[0].AsValueSlice()
	for _, other := range in.args[1:] {
		items = combine(items, other)
	}
	return in.newSet(items, common.ElementType()), nil
}

// setProduct gives a list if all its arguments are lists, and else a set.
func setProduct(in input) (cty.Value, error) {
	lists := make([]cty.Value, len(in.args))
	combinations := 1
	for i, arg := range in.args {
		var err error
		if lists[i], err = in.conform(arg, cty.List(cty.DynamicPseudoType)); err != nil {
			return cty.NilVal, inArgument(i, err)
		}
		combinations = times(combinations, arg.LengthInt())
	}
	for i, list := range lists {
		in.spend(times(combinations/max(1, list.LengthInt()), in.prepared[i].steps))
	}
	product, err := stdlib.SetProductFunc.Call(lists)
	if err != nil || all(typesOf(in.args), isOrdered) {
		return product, err
	}
	return in.newSet(product.AsValueSlice(), product.Type().ElementType()), nil
}
