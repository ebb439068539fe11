package expression

import (
	"math/big"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func isTrue(value cty.Value) bool { return !value.IsNull() && value.True() }

func allTrue(in input) (cty.Value, error) {
	return cty.BoolVal(all(in.args[0].AsValueSlice(), isTrue)), nil
}

func anyTrue(in input) (cty.Value, error) {
	return cty.BoolVal(slices.ContainsFunc(in.args[0].AsValueSlice(), isTrue)), nil
}

// coalesce passes over empty text too, which the library's does not.
func coalesce(in input) (cty.Value, error) {
	if _, err := in.conformAll(in.args); err != nil {
		return cty.NilVal, err
	}
	for _, value := range in.args {
		if isEmpty := kindOf(value) == Text && value.AsString() == ""; !isEmpty && !value.IsNull() {
			return value, nil
		}
	}
	return cty.NilVal, plainError("all its arguments are null or empty")
}

func coalesceList(in input) (cty.Value, error) {
	for _, list := range in.args {
		if !list.IsNull() && list.LengthInt() > 0 {
			return list, nil
		}
	}
	return cty.NilVal, plainError("all its arguments are null or empty")
}

// concat converts the items to one type only if each list has one type already, as Terraform does.
func concat(in input) (cty.Value, error) {
	lists := in.args
	var common cty.Type
	if all(typesOf(lists), cty.Type.IsListType) {
		conformed := slices.Clone(lists)
		if typ, err := in.conformAll(conformed); err == nil {
			lists = conformed
			common = typ
		}
	}
	var items []cty.Value
	for _, list := range lists {
		items = append(items, list.AsValueSlice()...)
	}
	if common.IsListType() && cty.CanListVal(items) {
		return newList(items, common.ElementType()), nil
	}
	return cty.TupleVal(items), nil
}

// element wraps around at both ends of the list.
func element(in input) (cty.Value, error) {
	position, err := wholeNumber(in.args, 1)
	if err != nil {
		return cty.NilVal, err
	}
	if !position.IsInt64() {
		return cty.NilVal, inArgument(1, plainError("the position is too large"))
	}
	length := in.args[0].LengthInt()
	if length == 0 {
		return cty.NilVal, plainError("the list is empty")
	}
	return in.args[0].Index(cty.NumberIntVal(position.Mod(position, big.NewInt(int64(length))).Int64())), nil
}

// flatten has no known result if an unknown item may be a list. The library misses such an item if it is secret.
func flatten(in input) (cty.Value, error) {
	marked, err := library(stdlib.FlattenFunc)(in)
	if err != nil || !in.prepared[0].hasUnknown || !marked.IsKnown() {
		return marked, err
	}
	flat, _ := marked.Unmark()
	for _, item := range flat.Elements() {
		if !item.IsKnown() && item.Type() == cty.DynamicPseudoType {
			return withSecrecy(cty.DynamicVal, secrecyOf(item)), nil
		}
	}
	return marked, nil
}

func length(in input) (cty.Value, error) {
	switch value := in.args[0]; kindOf(value) {
	case Text:
		in.spend(len(value.AsString()) / 2)
		return stdlib.Strlen(value)
	case List, Map:
		length := value.LengthInt()
		if value.Type().IsSetType() {
			in.spend(length / 4)
		}
		return cty.NumberIntVal(int64(length)), nil
	}
	return cty.NilVal, inArgument(0, mismatchOf("text, a list or a map", in.args[0]))
}

func lookup(in input) (cty.Value, error) {
	entries := in.args[0]
	typ := entries.Type()
	hasDefault := len(in.args) > 2
	if hasDefault && typ.IsMapType() {
		in.survey(in.args[2])
		in.walkType(typ, 1)
		var err error
		if in.args[2], err = in.conform(in.args[2], typ.ElementType()); err != nil {
			return cty.NilVal, inArgument(2, err)
		}
	}
	switch key := in.args[1]; {
	case typ.IsObjectType() && typ.HasAttribute(key.AsString()):
		return entries.GetAttr(key.AsString()), nil
	case typ.IsMapType() && entries.HasIndex(key).True():
		return entries.Index(key), nil
	case hasDefault && in.prepared[2].isUntyped:
		return in.args[2].Mark(untyped{}), nil
	case hasDefault:
		return in.args[2], nil
	}
	return cty.NilVal, inArgument(1, missingKey{entries, in.text(1)})
}

func one(in input) (cty.Value, error) {
	list := in.args[0]
	switch length := list.LengthInt(); {
	case length > 1:
		return cty.NilVal, plainError("the list has more than one item")
	case length == 1:
		return list.AsValueSlice()[0], nil
	case list.Type().IsTupleType():
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	return cty.NullVal(list.Type().ElementType()), nil
}

func transpose(in input) (cty.Value, error) {
	keysOf := map[string][]cty.Value{}
	for key, list := range in.args[0].Elements() {
		if list.IsNull() || slices.ContainsFunc(list.AsValueSlice(), cty.Value.IsNull) {
			return cty.NilVal, inArgument(0, mismatch{"made of lists of text", "null"})
		}
		for _, item := range list.Elements() {
			keysOf[item.AsString()] = append(keysOf[item.AsString()], key)
		}
	}
	if len(keysOf) == 0 {
		return cty.MapValEmpty(cty.List(cty.String)), nil
	}
	entries := map[string]cty.Value{}
	for item, keys := range keysOf {
		entries[item] = cty.ListVal(keys)
	}
	return cty.MapVal(entries), nil
}
