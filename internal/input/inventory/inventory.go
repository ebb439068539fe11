// Package inventory reads the file that says which specs and variables each node of a fleet gets.
package inventory

import (
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// NodeVariable holds the node's name.
const NodeVariable = "node"

const (
	specsKey, nodesKey, formatKey = "specs", "nodes", "format"
	// formatVersion is that of a file which names none. Users store inventories, so it stays readable.
	formatVersion = "1"
)

// Inventory is a fleet.
type Inventory struct {
	Document *yamldoc.Document
	// Nodes are in the order of the file.
	Nodes []*Node

	vars map[string]*yamldoc.Node
}

// Node is one machine. A fault in its entry is found only when it is used, and so spoils no other.
type Node struct {
	Name      string
	Inventory *Inventory
	pair      yamldoc.Pair
}

// Pos returns the place of the node's name.
func (n *Node) Pos() diag.Position { return n.pair.Key.Pos() }

// Document returns the inventory as if it had no other node. It has no text.
func (n *Node) Document() *yamldoc.Document {
	whole := n.Inventory.Document
	own := &yamldoc.Node{Kind: yamldoc.Map, Position: n.pair.Key.Position, Pairs: []yamldoc.Pair{n.pair}}
	return &yamldoc.Document{Name: whole.Name, Root: whole.Root.Replacing(nodesKey, own)}
}

// Read reads what holds for all nodes. The inventory has no nodes if that has an error.
func Read(source load.Source, findings *finding.List) *Inventory {
	before := findings.Len()
	inventory := &Inventory{Document: source.Parse(findings)}
	root := inventory.Document.Root
	if root == nil {
		return inventory
	}
	if format := root.Get(formatKey); !format.IsNull() && format.Text() != formatVersion {
		findings.Add(finding.InvalidValue, format.Pos(),
			"the inventory has format %s, and this fcos-prep reads format %s",
			format.Describe(), formatVersion).Hint("upgrade fcos-prep")
		return inventory
	}
	nodes := root.Get(nodesKey)
	if len(nodes.Entries()) == 0 {
		findings.Add(finding.MissingKey, root.Near(nodesKey).Pos(),
			"an inventory needs nodes: a map from each host name to its specs and vars").
			Hint("write nodes: {web-01: {vars: {address: 192.0.2.1}}}; a spec goes on the command line, or under specs")
		return inventory
	}
	checkKeys(root, Schema(), "an inventory", findings)
	inventory.vars = variables(root, findings)
	byName := map[string]*Node{}
	for _, pair := range nodes.Pairs {
		node := &Node{pair.Key.Value, inventory, pair}
		// Outputs get committed, and then checked out where case does not count.
		if other := byName[strings.ToLower(node.Name)]; other != nil {
			findings.Add(finding.Conflict, node.Pos(), "%s and %s are the same host name", node.Name, other.Name).
				Also(other.Pos(), "the other node").Hint("rename one")
		}
		byName[strings.ToLower(node.Name)], inventory.Nodes = node, append(inventory.Nodes, node)
	}
	if findings.HasErrors(before) {
		inventory.Nodes = nil
	}
	return inventory
}

// checkKeys takes a key that is like none of ours for one that holds anchors, as Butane does in a spec.
func checkKeys(node *yamldoc.Node, schema jsonschema.Schema, what string, findings *finding.List) {
	for _, pair := range node.Entries() {
		key := pair.Key.Value
		if _, known := schema.Properties[key]; known || strings.HasPrefix(key, "x-") || strings.HasPrefix(key, ".") {
			continue
		}
		names := slices.Sorted(maps.Keys(schema.Properties))
		_, isSlip := suggest.Nearest(key, names)
		findings.Add(finding.UnknownKey, pair.Key.Pos(), "%s has no key %s", what, pair.Key.Describe()).
			Hint("%s", suggest.Hint(key, names,
				"put a variable under vars, or start the name of a key for anchors with x-")).
			WarningIf(!isSlip && pair.Value.Kind != yamldoc.Scalar)
	}
}

func variables(holder *yamldoc.Node, findings *finding.List) map[string]*yamldoc.Node {
	if pair := holder.Get(spec.VarsKey).Pair(NodeVariable); pair.Key != nil {
		findings.Add(finding.InvalidValue, pair.Key.Pos(), "${%s} is always the node's name", NodeVariable).
			Hint("give this variable another name")
	}
	return spec.Definitions(holder, findings)
}

// Find returns the node with that name. Where there is none, it reports that and returns nil.
func (i *Inventory) Find(name string, findings *finding.List) *Node {
	var names []string
	for _, node := range i.Nodes {
		if names = append(names, node.Name); node.Name == name {
			return node
		}
	}
	findings.Add(finding.InvalidValue, i.Document.Root.Pair(nodesKey).Key.Pos(),
		"the inventory has no node %q", yamldoc.Abbreviate(name)).
		Hint("%s", suggest.Hint(name, names, "name one of those under nodes"))
	return nil
}

// isHostName follows RFC 1123, and the kernel's limit on the length.
func isHostName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return len(name) <= 64 && !slices.ContainsFunc(strings.Split(name, "."), func(label string) bool {
		return label == "" || len(label) > 63 || strings.Trim(label, letters+"-") != "" ||
			strings.Trim(label, "-") != label
	})
}

// HasValidName reports whether the node's name can be that of a host, and so of a file.
func (n *Node) HasValidName() bool { return isHostName(n.Name) }

// Inputs returns the node's specs, and the options with the inventory's variables and switches.
func (n *Node) Inputs(options load.Options, findings *finding.List) ([]load.Source, load.Options) {
	root, own := n.Inventory.Document.Root, n.pair.Value
	if !n.HasValidName() {
		findings.Add(finding.InvalidValue, n.Pos(), "%s is not a host name", n.pair.Key.Describe()).
			Hint("use up to 64 letters, digits, dashes and dots")
	}
	if !own.IsNull() && own.Kind != yamldoc.Map {
		findings.Add(finding.InvalidValue, own.Pos(), "node %s is %s, but must be a map of keys", n.Name,
			own.Describe()).
			Hint("write {specs: [FILE], vars: {NAME: VALUE}}")
		return nil, options
	}
	checkKeys(own, nodeSchema(), "a node", findings)
	definitions := maps.Clone(n.Inventory.vars)
	for _, beating := range []map[string]*yamldoc.Node{variables(own, findings), options.Definitions} {
		for name, value := range beating {
			if !value.IsNull() {
				definitions[name] = value
			}
		}
	}
	given := map[string]string{}
	maps.Copy(given, options.Vars)
	given[NodeVariable], options.Vars, options.Definitions = n.Name, given, definitions

	var sources []load.Source
	vars, before := spec.NewVars(definitions, given), findings.Len()
	for _, holder := range []*yamldoc.Node{root, own} {
		for _, name := range spec.FileNames(holder, specsKey, vars, findings) {
			sources = append(sources, load.Source{Name: n.Inventory.Document.Name}.Beside(name))
		}
		options.Expand = spec.Switch(holder, spec.ExpandKey, options.Expand, findings)
		options.Override = spec.Switch(holder, spec.OverrideKey, options.Override, findings)
	}
	if len(sources) == 0 && findings.Len() == before {
		findings.Add(finding.MissingKey, n.Pos(), "node %s has no specs", n.Name).
			Hint("name them under its specs, or under those at the top for every node")
	}
	return sources, options
}
