package expand

import (
	"path"
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// place is where in the config a value stands.
type place struct {
	key    string
	schema *jsonschema.Schema
	// file is the path on the node of the file, unit or drop-in whose item holds the value, if one does.
	file string
}

func (p place) wants(kind jsonschema.Type) bool { return p.schema.Type[0] == kind }

// isContents reports whether a scalar here is the text of a file.
func (p place) isContents() bool { return p.file != "" && (p.key == "inline" || p.key == "contents") }

// item returns the place of the items of the list that stands here.
func (p place) item() place { return place{p.key, p.schema.Items, p.file} }

// inside returns the place with the path of the item that stands here. text gives a scalar's final text.
func (p place) inside(item *yamldoc.Node, text func(*yamldoc.Node) string) place {
	switch p.key {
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
	changed := node
	for i, pair := range node.Pairs {
		schema := at.schema.Property(pair.Key.Value)
		if schema == nil {
			continue
		}
		if value := change(pair.Value, place{pair.Key.Value, schema, at.file}); value != pair.Value {
			if changed == node {
				changed = new(*node)
				changed.Pairs = slices.Clone(node.Pairs)
			}
			changed.Pairs[i].Value = value
		}
	}
	return changed
}

// mapItems is mapValues for a list.
func mapItems(list *yamldoc.Node, change func(*yamldoc.Node) *yamldoc.Node) *yamldoc.Node {
	changed := list
	for i, item := range list.Items {
		if other := change(item); other != item {
			if changed == list {
				changed = list.WithItems(slices.Clone(list.Items))
			}
			changed.Items[i] = other
		}
	}
	return changed
}
