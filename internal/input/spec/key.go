package spec

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// field is a key of a map that is decoded into an S.
type field[S any] struct {
	name, doc string
	required  bool
	schema    func() jsonschema.Schema
	read      func(d *decoder, node *yamldoc.Node, into *S) bool
	join      func(j joiner, into, more *S)
	// override takes the winner's value, and returns the node that now says it.
	override func(order Precedence, subject string, into, more *S, beaten, winner *yamldoc.Node) *yamldoc.Node
}

// key declares all there is to know about a key: how it is read, how it joins
// across items and files, where its value goes, and what the schema says of it.
func key[S, T any](name string, value reader[T], rule joinRule[T], place func(*S) *T, doc string) field[S] {
	return field[S]{
		name: name, doc: doc, schema: value.schema,
		read: func(d *decoder, node *yamldoc.Node, into *S) bool {
			decoded, ok := value.read(d, name, node)
			if ok {
				*place(into) = decoded
			}
			return ok
		},
		join: func(j joiner, into, more *S) { rule(j, name, place(into), *place(more)) },
		override: func(order Precedence, subject string, into, more *S, beaten, winner *yamldoc.Node) *yamldoc.Node {
			if name != "mountpoint" { // it may be spelt otherwise, but is the same
				order.Note(subject, winner, beaten)
			}
			*place(into) = *place(more)
			return winner
		},
	}
}

func required[S any](f field[S]) field[S] {
	f.required = true
	return f
}

// keys are all those of one kind of map.
type keys[S any] []field[S]

// value reads the map. It is usable when its required keys are, so that later
// stages still find its other problems in the same run.
func (k keys[S]) value() reader[S] {
	names := k.names()
	return reader[S]{k.schema, func(d *decoder, key string, node *yamldoc.Node) (value S, ok bool) {
		if node.Kind != yamldoc.Map {
			d.wrongShape(key, node, "a map of keys")
			return value, false
		}
		misspelt := d.reportUnknownKeys(key, node, names)
		ok = true
		for _, f := range k {
			given := node.Get(f.name)
			usable := !given.IsNull() && f.read(d, given, &value)
			if f.required && given.IsNull() && !slices.Contains(misspelt, f.name) {
				d.findings.Add(finding.MissingKey, node.Pos(), "this %s has no %s", key, f.name).
					Hint("add %s: %s", f.name, f.doc)
			}
			ok = ok && (usable || !f.required)
		}
		return value, ok
	}}
}

// item reads the map as an item of a list, which remembers where it is.
func (k keys[S]) item(at func(*S) **yamldoc.Node) reader[S] {
	return convert(k.value(), func(item S, node *yamldoc.Node) S {
		*at(&item) = node
		return item
	})
}

func (k keys[S]) names() []string {
	names := make([]string, len(k))
	for i, f := range k {
		names[i] = f.name
	}
	return names
}

// reportUnknownKeys returns the known keys that were probably meant.
func (d *decoder) reportUnknownKeys(key string, node *yamldoc.Node, known []string) (meant []string) {
	for _, pair := range node.Pairs {
		if name := pair.Key.Value; !slices.Contains(known, name) {
			d.findings.Add(finding.UnknownKey, pair.Key.Pos(), "%s has no key %s", key, pair.Key.Describe()).
				Hint("%s", suggest.OneOf(name, known))
			nearest, _ := suggest.Nearest(name, known)
			meant = append(meant, nearest)
		}
	}
	return meant
}

func (k keys[S]) schema() jsonschema.Schema {
	schema := jsonschema.Of(jsonschema.Object, jsonschema.Null)
	schema.Properties = map[string]jsonschema.Schema{}
	for _, f := range k {
		property := f.schema()
		property.Description = f.doc
		schema.Properties[f.name] = property
		if f.required {
			schema.Required = append(schema.Required, f.name)
		}
	}
	return schema
}
