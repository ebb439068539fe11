package expand

import (
	"path"

	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// place is where in the config a value stands.
type place struct {
	// key is the key that has the value, or that has the list with the value.
	key    string
	schema *jsonschema.Schema
	// file is set inside the item of a file, unit, Quadlet or drop-in. It is that item's path on the node.
	file string
	// onlyInCopies is set in a file without expand: true. Only the items that for_each has made are expanded there.
	onlyInCopies bool

	// isInItem is true inside an item of a list.
	isInItem bool
	// inChild is true inside ignition.config. The text of a child config is not this spec's to expand or check.
	inChild bool
	// isPrivate is true inside a key file, or a file that others may not read. No finding may show its lines.
	// Only the walk over local files sets it.
	isPrivate bool
}

// wants reports whether Butane takes a value of that type here.
func (p place) wants(kind jsonschema.Type) bool { return p.schema.Type[0] == kind }

// isTyped reports whether Butane takes a number or a boolean here.
func (p place) isTyped() bool { return p.wants(jsonschema.Integer) || p.wants(jsonschema.Boolean) }

// expands reports whether the variables in a node here are replaced.
func (p place) expands(node *yamldoc.Node) bool { return !p.onlyInCopies || node.Pos().Copy != nil }

// isContents reports whether a scalar here is the text of a file.
func (p place) isContents() bool { return p.file != "" && (p.key == "inline" || p.key == "contents") }

// isChildText reports whether a scalar here is the text of a child config.
func (p place) isChildText() bool { return p.inChild && p.key == "inline" }

// item returns the place of the items of the list that stands here.
func (p place) item() place {
	p.isInItem = true
	return p.below(p.key, p.schema.Items)
}

// below returns the place of a value one level down.
func (p place) below(key string, schema *jsonschema.Schema) place {
	p.key = key
	p.schema = schema
	return p
}

// inside returns the place with file set, if the map that stands here is a file, unit, Quadlet or drop-in.
// text returns the final text of the item's path or name.
func (p place) inside(item *yamldoc.Node, text func(*yamldoc.Node) string) place {
	switch p.key {
	case "config":
		p.inChild = true
	case "files":
		p.file = path.Join("/", text(item.Get("path")))
	case "units":
		p.file = systemd.UnitName(text(item.Get("name"))).File()
	case "quadlets":
		p.file = "/etc/containers/systemd/" + text(item.Get("name"))
	case "dropins":
		p.file += ".d/" + text(item.Get("name"))
	}
	return p
}

// mapValues returns a map with each value that the schema knows replaced by what change returns.
// It returns the map itself if nothing changes.
func mapValues(node *yamldoc.Node, at place, change func(*yamldoc.Node, place) *yamldoc.Node) *yamldoc.Node {
	return node.MapValues(func(pair yamldoc.Pair) *yamldoc.Node {
		schema := at.schema.Property(pair.Key.Value)
		if schema == nil {
			return pair.Value
		}
		return change(pair.Value, at.below(pair.Key.Value, schema))
	})
}
