package spec

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// mapKey is one key of a YAML map that is decoded into the struct S, such as source in a Mount. Make one with key.
//
// The functions hide the type of the key's value, so that keys of different types fit into one list.
type mapKey[S any] struct {
	name     string
	doc      string
	required bool
	// schema describes the key's value.
	schema func() jsonschema.Schema
	// read stores the value in its field of into. If the value is bad, it reports that and returns false.
	read func(d *decoder, node *yamldoc.Node, into *S) bool
	// join combines the field of more with the field of into, by the key's joinRule.
	join func(j joiner, into, more *S)
	// override copies the field of winner to into, and returns the node that findings about it should point to.
	override func(o overrider, into, winner *S) *yamldoc.Node
}

// key declares a key of a map. Reading, joining, overriding and the JSON Schema all follow from this one declaration:
//
//	key("uid", idValue(), agreePointer, func(u *User) **users.ID { return &u.UID },
//		"the user's id; by default a free system id")
//
// The arguments are:
//
//   - name: the key in the YAML.
//   - value: parses and validates the value. values.go has the common readers, and reader.go the means to make more.
//   - rule: what happens when two items about the same thing both have the key. join.go lists the rules.
//   - field: returns the address of the struct field that gets the value.
//   - doc: the description in the JSON Schema. It is also the hint when a required key is missing.
//
// To add a key, give the struct a field, and add such a line to the struct's keys, such as mountKeys or userKeys.
func key[S, T any](name string, value reader[T], rule joinRule[T], field func(*S) *T, doc string) mapKey[S] {
	return mapKey[S]{
		name:   name,
		doc:    doc,
		schema: value.schema,
		read: func(d *decoder, node *yamldoc.Node, into *S) bool {
			decoded, ok := value.read(d, name, node)
			if ok {
				*field(into) = decoded
			}
			return ok
		},
		join: func(j joiner, into, more *S) { rule(j, name, field(into), *field(more)) },
		override: func(o overrider, into, winner *S) *yamldoc.Node {
			o.order.Note(o.subject, o.winner, o.beaten)
			*field(into) = *field(winner)
			return o.winner
		},
	}
}

// required marks a key that its map must have.
func required[S any](k mapKey[S]) mapKey[S] {
	k.required = true
	return k
}

// keys lists every key of one kind of map, such as an item of bind_mounts.
type keys[S any] []mapKey[S]

// reader returns the reader for the whole map.
//
// Only a required key that is missing or bad makes the map unusable. A bad optional key is reported and left unset,
// so that later stages still find the item's other problems in the same run.
func (ks keys[S]) reader() reader[S] {
	names := ks.names()
	read := func(d *decoder, label string, node *yamldoc.Node) (value S, ok bool) {
		if node.Kind != yamldoc.Map {
			reportWrongShape(d.findings, label, node, "a map of keys")
			return value, false
		}
		misspelt := d.reportUnknownKeys(label, node, names)
		ok = true
		for _, k := range ks {
			if given := node.Get(k.name); !d.vars.IsNull(given, d.findings) {
				isUsable := k.read(d, given, &value)
				if k.required && !isUsable {
					ok = false
				}
			} else if k.required {
				ok = false
				// A misspelt key already has its finding.
				if !slices.Contains(misspelt, k.name) {
					d.findings.Add(finding.MissingKey, node.Pos(), "this %s has no %s", label, k.name).
						Hint("add %s: %s", k.name, k.doc)
				}
			}
		}
		return value, ok
	}
	return reader[S]{schema: ks.schema, read: read}
}

// itemReader is like reader, and also stores the map's node in the item. atField returns the field for the node.
func (ks keys[S]) itemReader(atField func(*S) **yamldoc.Node) reader[S] {
	return convert(ks.reader(), func(item S, node *yamldoc.Node) S {
		*atField(&item) = node
		return item
	})
}

func (ks keys[S]) names() []string {
	names := make([]string, len(ks))
	for i, k := range ks {
		names[i] = k.name
	}
	return names
}

// reportUnknownKeys reports each key of a map that is not known. It returns the known keys that were probably meant.
func (d *decoder) reportUnknownKeys(label string, node *yamldoc.Node, known []string) (meant []string) {
	for _, pair := range node.Pairs {
		if name := pair.Key.Value; !slices.Contains(known, name) {
			hint := suggest.OneOf(name, known)
			nearest, _ := suggest.Nearest(name, known)
			if guess, isGuess := guessedKeys[name]; isGuess && slices.Contains(known, guess.ownKey) {
				hint = guess.hint
				nearest = guess.ownKey
			}
			d.findings.Add(finding.UnknownKey, pair.Key.Pos(), "%s has no key %s", label, pair.Key.Describe()).
				Hint("%s", hint)
			meant = append(meant, nearest)
		}
	}
	return meant
}

// guessedKeys are keys that people know from other tools. A hint is given only in a map that takes our key ownKey.
var guessedKeys = map[string]struct{ ownKey, hint string }{
	"target":      {"mountpoint", `did you mean "mountpoint"?`},
	"destination": {"mountpoint", `did you mean "mountpoint"?`},
	"where":       {"mountpoint", `did you mean "mountpoint"?`},
	"what":        {"source", `did you mean "source"?`},
	"readonly":    {"options", "write options: [ro]"},
	"read_only":   {"options", "write options: [ro]"},
	"gid":         {"home_dir", "give the gid to a group with the user's name, under system_groups"},
}

func (ks keys[S]) schema() jsonschema.Schema {
	schema := jsonschema.Of(jsonschema.Object, jsonschema.Null)
	schema.Properties = map[string]jsonschema.Schema{}
	for _, k := range ks {
		property := k.schema()
		property.Description = k.doc
		schema.Properties[k.name] = property
		if k.required {
			schema.Required = append(schema.Required, k.name)
		}
	}
	return schema
}
