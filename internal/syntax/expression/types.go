package expression

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// The library has three types for what a user calls a list, and two for a map.

func isOrdered(typ cty.Type) bool { return typ.IsTupleType() || typ.IsListType() }

func isList(typ cty.Type) bool { return isOrdered(typ) || typ.IsSetType() }

func isMap(typ cty.Type) bool { return typ.IsObjectType() || typ.IsMapType() }

func kindOf(value cty.Value) Kind {
	switch typ := value.Type(); {
	case !value.IsKnown():
		return Unknown
	case value.IsNull():
		return Null
	case typ == cty.String:
		return Text
	case typ == cty.Number:
		return Number
	case typ == cty.Bool:
		return Bool
	case isMap(typ):
		return Map
	}
	return List
}

// describe names the kind of a value for a message.
func describe(value cty.Value) string {
	if kindOf(value) == List && value.Type().IsSetType() {
		return "a set"
	}
	return kindOf(value).Describe()
}

// innerTypes returns the types of the items of a list or a map.
func innerTypes(typ cty.Type) []cty.Type {
	switch {
	case typ.IsCollectionType():
		return []cty.Type{typ.ElementType()}
	case typ.IsTupleType():
		return typ.TupleElementTypes()
	case typ.IsObjectType():
		var inner []cty.Type
		for _, name := range slices.Sorted(maps.Keys(typ.AttributeTypes())) {
			inner = append(inner, typ.AttributeType(name))
		}
		return inner
	}
	return nil
}

func typesOf(values []cty.Value) []cty.Type {
	types := make([]cty.Type, len(values))
	for i, value := range values {
		types[i] = value.Type()
	}
	return types
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// commonType returns the type that values of all the types convert to, as text for a number and a text.
//
// The library's search for it compares each type with each other, so a list of 10,000 items takes seconds.
// Lists and maps are therefore taken apart here, and the library decides on the few types that differ.
func (b *budget) commonType(types []cty.Type) (common cty.Type, exists bool) {
	b.spend(len(types))
	switch {
	case len(types) == 0:
		return cty.DynamicPseudoType, true
	case all(types, types[0].Equals):
		return types[0], true
	case all(types, func(typ cty.Type) bool { return haveSameKeys(typ, types[0]) }):
		return b.commonTypeByKey(types)
	case all(types, isOrdered):
		return b.commonCollection(cty.List, types)
	case all(types, isMap):
		return b.commonCollection(cty.Map, types)
	case all(types, cty.Type.IsSetType):
		return b.commonCollection(cty.Set, types)
	}
	var different []cty.Type
	size := 0
	for _, typ := range types {
		b.spend(size / itemSteps)
		if !slices.ContainsFunc(different, typ.Equals) {
			different = append(different, typ)
			before := b.spent
			b.walkType(typ, 1)
			size += 1 + b.spent - before
		}
	}
	b.spend(callSteps + times(size, size)/(8*itemSteps))
	common, _ = convert.UnifyUnsafe(different)
	return common, common != cty.NilType
}

// haveSameKeys reports whether two types are tuples of one length, or objects with the same keys.
func haveSameKeys(a, b cty.Type) bool {
	if a.IsObjectType() && b.IsObjectType() {
		return maps.EqualFunc(a.AttributeTypes(), b.AttributeTypes(), func(_, _ cty.Type) bool { return true })
	}
	return a.IsTupleType() && b.IsTupleType() && a.Length() == b.Length()
}

// commonTypeByKey is commonType for types that haveSameKeys. Each key gets the common type of its values.
func (b *budget) commonTypeByKey(types []cty.Type) (cty.Type, bool) {
	columns := make([][]cty.Type, len(innerTypes(types[0])))
	for _, typ := range types {
		for i, inner := range innerTypes(typ) {
			columns[i] = append(columns[i], inner)
		}
	}
	common := make([]cty.Type, len(columns))
	for i, column := range columns {
		var exists bool
		if common[i], exists = b.commonType(column); !exists {
			return cty.NilType, false
		}
	}
	if types[0].IsTupleType() {
		return cty.Tuple(common), true
	}
	byName := map[string]cty.Type{}
	for i, name := range slices.Sorted(maps.Keys(types[0].AttributeTypes())) {
		byName[name] = common[i]
	}
	return cty.Object(byName), true
}

// commonCollection is commonType for types that are all lists, all maps or all sets. The result is a collectionOf
// their items' common type. As in the library, the items of all tuples and objects get one type first.
func (b *budget) commonCollection(collectionOf func(cty.Type) cty.Type, types []cty.Type) (cty.Type, bool) {
	// loose has the type of each item of a tuple or an object. uniform has the one item type of each other collection.
	var loose, uniform []cty.Type
	for _, typ := range types {
		if typ.IsCollectionType() {
			uniform = append(uniform, typ.ElementType())
		} else {
			loose = append(loose, innerTypes(typ)...)
		}
	}
	if len(loose) > 0 {
		common, exists := b.commonType(loose)
		// A null beside a list or a map leaves the type open. Each value must then find one for its own items.
		isOpen := exists && common == cty.DynamicPseudoType
		if !exists || (isOpen && !all(types, b.hasItemType)) {
			return cty.NilType, false
		}
		uniform = append(uniform, common)
	}
	common, exists := b.commonType(uniform)
	if !exists {
		return cty.NilType, false
	}
	return collectionOf(common), true
}

// hasItemType reports whether the items of a type have a common type of their own.
func (b *budget) hasItemType(typ cty.Type) bool {
	inner := innerTypes(typ)
	common, exists := b.commonType(inner)
	return exists && (common != cty.DynamicPseudoType || isMap(typ) || all(inner, common.Equals))
}
