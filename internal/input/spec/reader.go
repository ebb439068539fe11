package spec

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// reader decodes one kind of value and describes it, so that the decoder and
// the JSON Schema cannot drift apart.
type reader[T any] struct {
	schema func() jsonschema.Schema
	// read reports whether it got a usable value. key is what the user calls the value.
	read func(d *decoder, key string, node *yamldoc.Node) (T, bool)
}

type decoder struct {
	vars     *Vars
	findings *finding.List
}

// mistake is why a scalar is not valid, as the end of a sentence that starts with its key and value.
type mistake struct{ problem, hint string }

func (d *decoder) wrongShape(key string, node *yamldoc.Node, want string) {
	d.findings.Add(finding.InvalidValue, node.Pos(), "%s is %s, but must be %s", key, node.Describe(), want)
}

// scalar reads text, replaces its variables and parses it.
func scalar[T any](want string, schema func() jsonschema.Schema, parse func(string) (T, *mistake)) reader[T] {
	return reader[T]{schema, func(d *decoder, key string, node *yamldoc.Node) (value T, ok bool) {
		if node.Kind != yamldoc.Scalar || node.IsNull() {
			d.wrongShape(key, node, want)
			return value, false
		}
		text, ok := d.vars.Expand(node, d.findings)
		if !ok {
			return value, false
		}
		value, wrong := parse(text)
		if wrong != nil {
			d.findings.Add(finding.InvalidValue, node.Pos(), "%s %q %s", key, yamldoc.Abbreviate(text), wrong.problem).
				Hint("%s", wrong.hint)
		}
		return value, wrong == nil
	}}
}

func typed(types ...jsonschema.Type) func() jsonschema.Schema {
	return func() jsonschema.Schema { return jsonschema.Of(types...) }
}

// orVariable widens a schema to text that holds a variable.
func orVariable(schemas ...jsonschema.Schema) jsonschema.Schema {
	variable := jsonschema.Schema{Type: []jsonschema.Type{jsonschema.String}, Pattern: `\$\{`}
	return jsonschema.Schema{AnyOf: append(schemas, variable)}
}

// choice reads one of a few words.
func choice[T ~string](words ...string) reader[T] {
	return scalar("a word", func() jsonschema.Schema { return orVariable(jsonschema.Schema{Enum: words}) },
		func(text string) (T, *mistake) {
			if !slices.Contains(words, text) {
				return "", &mistake{"is not known", suggest.OneOf(text, words)}
			}
			return T(text), nil
		})
}

// convert derives a reader of another type.
func convert[T, U any](inner reader[T], with func(T, *yamldoc.Node) U) reader[U] {
	return reader[U]{inner.schema, func(d *decoder, key string, node *yamldoc.Node) (converted U, ok bool) {
		value, ok := inner.read(d, key, node)
		if ok {
			converted = with(value, node)
		}
		return converted, ok
	}}
}

// optional reads a value whose absence matters.
func optional[T any](inner reader[T]) reader[*T] {
	return convert(inner, func(value T, _ *yamldoc.Node) *T { return &value })
}

// located reads a value and keeps its place.
func located[T any](inner reader[T]) reader[Located[T]] {
	return convert(inner, func(value T, node *yamldoc.Node) Located[T] { return Located[T]{value, node} })
}

// list reads a list, without the items that are not usable.
func list[T any](item reader[T]) reader[[]T] {
	return reader[[]T]{
		func() jsonschema.Schema {
			return jsonschema.ListOf(item.schema())
		},
		func(d *decoder, key string, node *yamldoc.Node) ([]T, bool) {
			if node.Kind != yamldoc.List && !d.vars.IsList(node) {
				d.findings.Add(finding.InvalidValue, node.Pos(), "%s is %s, but must be a list", key, node.Describe()).
					Hint(`start each item with "- "`)
				return nil, false
			}
			values := make([]T, 0, len(node.Items))
			for _, element := range d.vars.Items(node, d.findings) {
				if value, ok := item.read(d, key+" item", element); ok {
					values = append(values, value)
				}
			}
			return values, true
		},
	}
}

// oneOrMore reads a list of scalars, or one alone.
func oneOrMore[T any](item reader[T]) reader[[]T] {
	many := list(item)
	return reader[[]T]{
		func() jsonschema.Schema {
			return jsonschema.Schema{AnyOf: []jsonschema.Schema{many.schema(), item.schema()}}
		},
		func(d *decoder, key string, node *yamldoc.Node) ([]T, bool) {
			if node.Kind == yamldoc.Scalar && !d.vars.IsList(node) {
				value, ok := item.read(d, key, node)
				return []T{value}, ok
			}
			return many.read(d, key, node)
		},
	}
}
