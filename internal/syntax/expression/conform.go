package expression

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// mismatch is the error for a value of the wrong kind. It names kinds alone, so it shows no secret.
type mismatch struct{ wanted, found string }

func (m mismatch) Error() string { return "must be " + m.wanted + ", not " + m.found }

func mismatchOf(wanted string, found cty.Value) mismatch { return mismatch{wanted, describe(found)} }

// madeOf starts the wanted text of a mismatch that is about the items of a list or a map.
const madeOf = "made of items "

func mixedItems() mismatch { return mismatch{madeOf + "of one type", "of several types"} }

// conform converts a value by Terraform's rules and keeps its marks. The caller has paid for a survey of the value.
// It differs from the library's conversion in that it takes linear time, and refuses numbers that are out of range.
func (b *budget) conform(value cty.Value, want cty.Type) (cty.Value, error) {
	switch {
	case want == cty.DynamicPseudoType, value.Type().Equals(want):
		return value, nil
	case value.IsMarked():
		bare, _ := value.Unmark()
		converted, err := b.conform(bare, want)
		if err != nil {
			return cty.NilVal, err
		}
		return withSecrecy(converted, secrecyOf(value)), nil
	case !value.IsKnown():
		return cty.UnknownVal(want), nil
	case want.IsPrimitiveType() && !value.IsNull():
		return b.toPrimitive(value, want)
	case isNullOrEmpty(value) && !b.typeConverts(value.Type(), want):
		return cty.NilVal, plainError("a null or an empty list or map has a type too, and this one's does not fit")
	case value.IsNull():
		return cty.NullVal(want), nil
	case isList(want):
		return b.conformList(value, want)
	}
	return b.conformMap(value, want)
}

// isNullOrEmpty reports whether a value has a type, but no items to check against another one.
func isNullOrEmpty(value cty.Value) bool {
	return value.IsNull() || (value.Type().IsCollectionType() && value.LengthInt() == 0)
}

func (b *budget) typeConverts(have, want cty.Type) bool {
	before := b.spent
	b.walkType(have, 1)
	if size := b.spent - before; want.HasDynamicTypes() {
		// The library then searches for a common type.
		b.spend(times(size, size) / (8 * itemSteps))
	}
	return convert.GetConversionUnsafe(have, want) != nil
}

// toPrimitive converts a bare value to a text, a number or a boolean. Null converts to none of them.
func (b *budget) toPrimitive(value cty.Value, want cty.Type) (cty.Value, error) {
	switch have := value.Type(); {
	case value.IsNull():
	case have == want:
		return value, nil
	case have == cty.Number && want == cty.String:
		b.spend(numberSteps(value))
		return cty.StringVal(numberText(value)), nil
	case have == cty.String && want == cty.Number:
		b.spend(callSteps + min(len(value.AsString()), longestNumeral))
		switch number, numeral := parseNumber(value.AsString()); numeral {
		case outOfRange:
			refuseNumber()
		case validNumeral:
			return number, nil
		}
	case have.IsPrimitiveType():
		if converted, err := convert.Convert(value, want); err == nil {
			return converted, nil
		}
	}
	switch want {
	case cty.String:
		return cty.NilVal, mismatchOf("text", value)
	case cty.Number:
		return cty.NilVal, mismatchOf("a number", value)
	}
	return cty.NilVal, mismatchOf("true or false", value)
}

func (b *budget) conformList(value cty.Value, want cty.Type) (cty.Value, error) {
	if !isList(value.Type()) {
		return cty.NilVal, mismatchOf("a list", value)
	}
	items := value.AsValueSlice()
	if want.IsTupleType() {
		if !haveSameKeys(value.Type(), want) {
			return cty.NilVal, mixedItems()
		}
		err := b.conformEach(items, want.TupleElementTypes())
		return cty.TupleVal(items), err
	}
	item, err := b.conformItems(items, value.Type(), want.ElementType())
	switch {
	case err != nil:
		return cty.NilVal, err
	case item == cty.DynamicPseudoType && !all(typesOf(items), item.Equals):
		return cty.NilVal, mixedItems()
	case want.IsSetType():
		return b.newSet(items, item), nil
	}
	return newList(items, item), nil
}

func (b *budget) conformMap(value cty.Value, want cty.Type) (cty.Value, error) {
	if !isMap(value.Type()) {
		return cty.NilVal, mismatchOf("a map", value)
	}
	entries := value.AsValueMap()
	keys := slices.Sorted(maps.Keys(entries))
	if want.IsObjectType() {
		keys = slices.Sorted(maps.Keys(want.AttributeTypes()))
	}
	items := make([]cty.Value, len(keys))
	for i, key := range keys {
		var hasKey bool
		if items[i], hasKey = entries[key]; !hasKey {
			return cty.NilVal, mixedItems()
		}
	}
	if want.IsObjectType() {
		err := b.conformEach(items, innerTypes(want))
		return cty.ObjectVal(zip(keys, items)), err
	}
	item, err := b.conformItems(items, value.Type(), want.ElementType())
	switch {
	case err != nil:
		return cty.NilVal, err
	case len(items) == 0:
		return cty.MapValEmpty(item), nil
	}
	return cty.MapVal(zip(keys, items)), nil
}

// conformItems converts the items of a collection in place, and returns their type. If want is
// cty.DynamicPseudoType, which stands for any type, the items get their common type.
func (b *budget) conformItems(items []cty.Value, collection, want cty.Type) (cty.Type, error) {
	if want == cty.DynamicPseudoType {
		var exists bool
		if want, exists = b.commonType(innerTypes(collection)); !exists {
			return cty.NilType, mixedItems()
		}
	}
	if err := b.conformEach(items, slices.Repeat([]cty.Type{want}, len(items))); err != nil {
		return cty.NilType, err
	}
	if !cty.CanListVal(items) {
		return cty.NilType, mixedItems()
	}
	return want, nil
}

// conformEach converts each item in place to the type at its position.
func (b *budget) conformEach(items []cty.Value, types []cty.Type) error {
	for i, item := range items {
		if item.IsNull() || !item.IsKnown() {
			// Such an item takes on the whole wanted type, which may be large.
			b.walkType(types[i], 1)
		}
		converted, err := b.conform(item, types[i])
		if wrong, isMismatch := errors.AsType[mismatch](err); isMismatch && !strings.HasPrefix(wrong.wanted, madeOf) {
			return mismatch{madeOf + "that are " + wrong.wanted, wrong.found}
		}
		if err != nil {
			return err
		}
		items[i] = converted
	}
	return nil
}

// conformAll converts values in place to their common type, and returns that type.
func (b *budget) conformAll(values []cty.Value) (cty.Type, error) {
	common, exists := b.commonType(typesOf(values))
	if !exists || b.conformEach(values, slices.Repeat([]cty.Type{common}, len(values))) != nil {
		return cty.NilType, plainError("its arguments must have one type")
	}
	return common, nil
}

func newList(items []cty.Value, item cty.Type) cty.Value {
	if len(items) == 0 {
		return cty.ListValEmpty(item)
	}
	return cty.ListVal(items)
}

// newSet returns the set of the items, with the highest secrecy that any of them has. It also pays for the items whose
// hashes collide, as the library compares those with each other.
func (b *budget) newSet(items []cty.Value, item cty.Type) cty.Value {
	if len(items) == 0 {
		return cty.SetValEmpty(item)
	}
	var different []cty.Value
	seen := map[string]bool{}
	withHash := map[int]int{}
	secrecy := Public
	passSteps := 0
	for _, member := range items {
		found := b.survey(member)
		secrecy = max(secrecy, found.secrecy)
		if found.hasMarks {
			member, _ = member.UnmarkDeep()
		}
		if key := identity(member); !seen[key] || found.hasUnknown {
			seen[key] = true
			hash := member.Hash()
			b.spend(times(found.steps, 8+2*withHash[hash]))
			withHash[hash]++
			passSteps += found.steps
			different = append(different, member)
		}
	}
	// The next survey sorts the set before it can pay for that.
	b.spend(writingOutSteps(passSteps, len(different), item))
	return withSecrecy(cty.SetVal(different), secrecy)
}

func zip(keys []string, items []cty.Value) map[string]cty.Value {
	entries := make(map[string]cty.Value, len(keys))
	for i, key := range keys {
		entries[key] = items[i]
	}
	return entries
}
