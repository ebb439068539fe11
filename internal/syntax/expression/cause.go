package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
)

// worded is an error with a message and a hint in our own words. If isSecret is true, neither quotes a value.
type worded interface {
	error
	words(isSecret bool) (message, hint string)
}

// wordsFor returns the message and the hint for any error. An error that is not worded may quote any value.
func wordsFor(cause error, isSecret bool) (message, hint string) {
	if own, isWorded := errors.AsType[worded](cause); isWorded {
		return own.words(isSecret)
	}
	if isSecret {
		return "the reason is not shown, as it may hold a secret", ""
	}
	return clipped(plainWords(cause.Error())), ""
}

// withoutValues is the Error of a worded error.
func withoutValues(err worded) string {
	message, _ := err.words(true)
	return message
}

// plainError is an error that quotes no value, so it may be shown even if the arguments are secret.
type plainError string

func (e plainError) Error() string { return string(e) }

func (e plainError) words(bool) (message, hint string) { return string(e), "" }

// argumentError is an error that lies in one argument.
type argumentError struct {
	position int
	error
}

func (e argumentError) Unwrap() error { return e.error }

func inArgument(position int, err error) error { return argumentError{position, err} }

// hinted is a plainError with a hint.
type hinted struct{ message, hint string }

func (h hinted) Error() string { return h.message }

func (h hinted) words(bool) (message, hint string) { return h.message, h.hint }

// duplicateKey is the error for a key that a for gives twice. It holds the key in quotes.
type duplicateKey string

func (d duplicateKey) Error() string { return withoutValues(d) }

func (d duplicateKey) words(isSecret bool) (message, hint string) {
	const grouping = "write ... after the value to get a list for each key"
	if isSecret {
		return "two items give the same key", grouping
	}
	return "two items give the key " + clipped(string(d)), grouping
}

// failedCall is the error of a function. position is the index of the argument at fault, or -1.
// arguments is how many the call has.
type failedCall struct {
	name                string
	position, arguments int
	cause               error
}

func (f failedCall) Error() string { return withoutValues(f) }

func (f failedCall) words(isSecret bool) (message, hint string) {
	wrong, isMismatch := errors.AsType[mismatch](f.cause)
	switch {
	case isMismatch && f.arguments == 1:
		return fmt.Sprintf("the argument of %s %s", f.name, wrong), ""
	case isMismatch:
		return fmt.Sprintf("argument %d of %s %s", f.position+1, f.name, wrong), ""
	}
	message, hint = wordsFor(f.cause, isSecret)
	return f.name + " fails: " + message, hint
}

// wrongOperand is the error for a value that an operator, a text or a key cannot take.
type wrongOperand struct {
	name     string
	mismatch error
	want     cty.Type
	found    cty.Value
}

func (w wrongOperand) Error() string { return withoutValues(w) }

func (w wrongOperand) words(isSecret bool) (message, hint string) {
	message = w.name + " " + w.mismatch.Error()
	kind := kindOf(w.found)
	if kind == Text && !isSecret {
		message = strings.TrimSuffix(message, "text") + "the text " + quoted(w.found.AsString())
	}
	switch {
	case w.want == cty.Bool && kind == Text:
		hint = `give it the value true or false, or compare it, as in x == "yes" or x != ""`
	case w.want == cty.Bool && kind == Number:
		hint = "compare it, as in x > 0"
	case w.want == cty.Bool && kind == Null:
		hint = "compare it, as in x != null"
	case w.want == cty.Bool:
		hint = "test its length, as in length(x) > 0"
	case w.want == cty.Number && kind == Text:
		hint = `to put texts together, write "${a}${b}"`
	case w.want == cty.Number && kind == List:
		hint = "to put lists together, use concat"
	case w.want == cty.String && (kind == List || kind == Map):
		hint = "use join or jsonencode"
	}
	return message, hint
}

// noItem returns why a key gives no item of a value.
func noItem(marked, key cty.Value) error {
	value, _ := marked.Unmark()
	switch typ := value.Type(); {
	case value.IsNull() || typ.IsPrimitiveType():
		return plainError(describe(value) + " has no keys or items")
	case typ.IsSetType():
		return hinted{"the items of a set have no positions", "use tolist or for"}
	case kindOf(key) != Text && kindOf(key) != Number:
		return plainError("a key must be text or a number, not " + describe(key))
	case isMap(typ) && kindOf(key) == Number:
		return missingKey{value, numberText(key)}
	case isMap(typ):
		return missingKey{value, key.AsString()}
	}
	return missingItem{value, key}
}

// longestCompared is the length up to which a missing key is compared with the others.
const longestCompared = 64

type missingKey struct {
	entries cty.Value
	key     string
}

func (m missingKey) Error() string { return withoutValues(m) }

func (m missingKey) words(isSecret bool) (message, hint string) {
	const mostListed = 8
	const otherwise = "use try or lookup to give a default"
	if isSecret || !m.entries.IsKnown() {
		return "the map has no such key", otherwise
	}
	var keys []string
	for key := range m.entries.Elements() {
		keys = append(keys, key.AsString())
	}
	hint = otherwise
	if 0 < len(keys) && len(keys) <= mostListed {
		hint = clipped("its keys are: " + strings.Join(keys, ", "))
	}
	if len(m.key) <= longestCompared {
		hint = suggest.Hint(m.key, keys, hint)
	}
	return "the map has no key " + quoted(m.key), hint
}

type missingItem struct{ list, key cty.Value }

func (m missingItem) Error() string { return withoutValues(m) }

func (m missingItem) words(isSecret bool) (message, hint string) {
	switch {
	case isSecret || !m.list.IsKnown():
		return "the list has no such item", ""
	case kindOf(m.key) == Text:
		return "a list has no key " + quoted(m.key.AsString()), "pick one item with [0], or all of them with [*]"
	case m.list.LengthInt() == 0:
		hint = "it is empty"
	case m.list.LengthInt() == 1:
		hint = "its only item has the number 0"
	default:
		hint = fmt.Sprintf("its items are numbered from 0 to %d", m.list.LengthInt()-1)
	}
	return "the list has no item " + clipped(numberText(m.key)), hint
}
