package spec

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// reader decodes one kind of value into a T, and describes that kind in the JSON Schema. One value does both, so that
// the decoder and the schema cannot drift apart.
//
// Readers are built from smaller ones. scalar makes a reader from a parse function, and keys.reader makes one for a
// map. optional, located, list, oneOrMore and convert wrap another reader:
//
//	pathValue()                 reads /a into a string
//	oneOrMore(pathValue())      reads /a or [/a, /b] into a []string
//	optional(boolValue())       reads true into a *bool, which stays nil without the key
//	list(userKeys().reader())   reads [{name: a}] into a []User
type reader[T any] struct {
	schema func() jsonschema.Schema
	// read returns the value and true, or else reports a finding and returns false.
	// label is what a message calls the value, such as "source" or "bind_mounts item".
	read func(d *decoder, label string, node *yamldoc.Node) (T, bool)
}

// decoder is what every reader needs: the variables to put in, and a list for its findings.
type decoder struct {
	vars     *variable.Vars
	findings *finding.List
	// leavesItemOut is set once a value of the present item depends on an unset secret.
	leavesItemOut bool
}

// leaveItemOut drops the item that has a value which depends on an unset secret.
func (d *decoder) leaveItemOut(value *yamldoc.Node) {
	d.vars.NoteUnknown(value.Pos())
	d.leavesItemOut = true
}

func reportWrongShape(findings *finding.List, label string, node *yamldoc.Node, want string) {
	findings.Add(finding.InvalidValue, node.Pos(), "%s is %s, but must be %s", label, node.Describe(), want)
}

// mistake is how a parse function refuses a text.
type mistake struct {
	// problem follows the key and the text in the message: `source "a"` and then "is not an absolute path".
	problem string
	hint    string
}

// scalar returns a reader that replaces the variables in a scalar and parses the resulting text.
// want, such as "a path", is for the message about a value that is not a scalar.
func scalar[T any](want string, schema func() jsonschema.Schema, parse func(string) (T, *mistake)) reader[T] {
	read := func(d *decoder, label string, node *yamldoc.Node) (value T, ok bool) {
		if node.Kind != yamldoc.Scalar || node.IsNull() {
			reportWrongShape(d.findings, label, node, want)
			return value, false
		}
		text, ok := d.vars.Expand(node, d.findings)
		if !ok {
			return value, false
		}
		if d.vars.HasStandIn(text) {
			d.leaveItemOut(node)
			return value, false
		}
		value, wrong := parse(text)
		if wrong != nil {
			d.findings.Add(finding.InvalidValue, node.Pos(), "%s %q %s", label, yamldoc.Abbreviate(text),
				wrong.problem).Hint("%s", wrong.hint)
			return value, false
		}
		return value, true
	}
	return reader[T]{schema: schema, read: read}
}

// schemaOf returns the schema function for a value that may have any of the types.
func schemaOf(types ...jsonschema.Type) func() jsonschema.Schema {
	return func() jsonschema.Schema { return jsonschema.Of(types...) }
}

// orVariable returns a schema that accepts what one of the schemas does, and also any text that holds a variable.
func orVariable(schemas ...jsonschema.Schema) jsonschema.Schema {
	withVariable := jsonschema.Schema{Type: []jsonschema.Type{jsonschema.String}, Pattern: `\$\{`}
	return jsonschema.Schema{AnyOf: append(schemas, withVariable)}
}

// oneOf reads one of a few words.
func oneOf[T ~string](words ...string) reader[T] {
	hint := func(text string) string { return suggest.OneOf(text, words) }
	return wordFrom[T](func() []string { return words }, hint)
}

// wordFrom reads one of some words. hint says what to do about any other text.
func wordFrom[T ~string](words func() []string, hint func(text string) string) reader[T] {
	schema := func() jsonschema.Schema { return orVariable(jsonschema.Schema{Enum: words()}) }
	return scalar("a word", schema, func(text string) (T, *mistake) {
		if !slices.Contains(words(), text) {
			return "", &mistake{"is not known", hint(text)}
		}
		return T(text), nil
	})
}

// convert reads with inner, and passes each usable value and its node through change.
func convert[T, U any](inner reader[T], change func(T, *yamldoc.Node) U) reader[U] {
	read := func(d *decoder, label string, node *yamldoc.Node) (converted U, ok bool) {
		value, ok := inner.read(d, label, node)
		if ok {
			converted = change(value, node)
		}
		return converted, ok
	}
	return reader[U]{schema: inner.schema, read: read}
}

// optional reads into a pointer, so that a key which is left out differs from one that is false or 0.
func optional[T any](inner reader[T]) reader[*T] {
	return convert(inner, func(value T, _ *yamldoc.Node) *T { return &value })
}

// located reads a value together with its node, for later findings to point to.
func located[T any](inner reader[T]) reader[Located[T]] {
	return convert(inner, func(value T, node *yamldoc.Node) Located[T] { return Located[T]{value, node} })
}

// list reads a list, or a variable that holds one. A bad item is reported and left out.
func list[T any](item reader[T]) reader[[]T] {
	schema := func() jsonschema.Schema { return jsonschema.ListOf(item.schema()) }
	read := func(d *decoder, label string, node *yamldoc.Node) ([]T, bool) {
		if d.vars.IsUnknown(node, d.findings) {
			d.leaveItemOut(node)
			return nil, false
		}
		if node.Kind != yamldoc.List && !d.vars.IsList(node, d.findings) {
			d.findings.Add(finding.InvalidValue, node.Pos(), "%s is %s, but must be a list", label, node.Describe()).
				Hint(`start each item with "- "`)
			return nil, false
		}
		values := make([]T, 0, len(node.Items))
		for _, element := range d.vars.Items(node, d.findings) {
			leavesOuterItemOut := d.leavesItemOut
			d.leavesItemOut = false
			if value, ok := item.read(d, label+" item", element.Node); ok && !d.leavesItemOut {
				values = append(values, value)
			}
			// If a scalar is left out, such as one group of a user, the outer item would mean something else. So it
			// is left out too.
			d.leavesItemOut = leavesOuterItemOut || (d.leavesItemOut && element.Kind == yamldoc.Scalar)
		}
		return values, true
	}
	return reader[[]T]{schema: schema, read: read}
}

// oneOrMore is like list, and also takes a single scalar as a list of one.
func oneOrMore[T any](item reader[T]) reader[[]T] {
	many := list(item)
	schema := func() jsonschema.Schema {
		return jsonschema.Schema{AnyOf: []jsonschema.Schema{many.schema(), item.schema()}}
	}
	read := func(d *decoder, label string, node *yamldoc.Node) ([]T, bool) {
		if node.Kind == yamldoc.Scalar && !d.vars.IsList(node, d.findings) {
			value, ok := item.read(d, label, node)
			return []T{value}, ok
		}
		return many.read(d, label, node)
	}
	return reader[[]T]{schema: schema, read: read}
}
