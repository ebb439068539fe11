// Package inventory reads the file that says which specs and variables each node of a fleet gets.
package inventory

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// NodeVariable is the variable that holds the node's name.
const NodeVariable = "node"

const (
	specsKey  = "specs"
	nodesKey  = "nodes"
	formatKey = "format"
	// formatVersion is the format of an inventory that has no format key. Users store inventories, so every later
	// release must still read it.
	formatVersion = "1"
)

// Inventory is a fleet.
type Inventory struct {
	Document *yamldoc.Document
	// Nodes are in the order of the file.
	Nodes []*Node

	// vars are the variables at the top of the file.
	vars variable.Definitions

	// Mentions fills mentioned on first use, and IsSetBySeveral fills setters. Nodes are built concurrently.
	findMentioned sync.Once
	mentioned     map[string]bool
	countSetters  sync.Once
	setters       map[string]int
}

// Node is one machine of the fleet. Its entry is checked only by Options, so a fault there spoils no other node.
type Node struct {
	Name      string
	Inventory *Inventory
	// pair is the entry under nodes.
	pair yamldoc.Pair
}

// Pos returns the place of the node's name.
func (n *Node) Pos() finding.Position { return n.pair.Key.Pos() }

// Sets reports whether the node's own entry has a variable under its vars.
func (n *Node) Sets(name string) bool { return !n.pair.Value.Get(variable.VarsKey, name).IsNull() }

// Document returns the inventory as if it had no other node. It has no text.
func (n *Node) Document() *yamldoc.Document {
	whole := n.Inventory.Document
	own := &yamldoc.Node{Kind: yamldoc.Map, Position: n.pair.Key.Position, Pairs: []yamldoc.Pair{n.pair}}
	return &yamldoc.Document{Name: whole.Name, Root: whole.Root.Replacing(nodesKey, own)}
}

// Read reads an inventory, and checks all but the nodes' own entries. After an error, the inventory has no nodes.
func Read(source load.Source, findings *finding.List) *Inventory {
	before := findings.Len()
	inventory := &Inventory{Document: source.Parse(yamldoc.ForEachEntry, findings)}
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
	checkHost(root, findings)
	checkFilesDir(root, findings)
	inventory.vars = variables(root, findings)
	byName := map[string]*Node{}
	for _, pair := range nodes.Pairs {
		node := &Node{Name: pair.Key.Value, Inventory: inventory, pair: pair}
		lowerName := strings.ToLower(node.Name)
		// Each output is named for its node, and may be checked out on a filesystem that ignores case.
		if other := byName[lowerName]; other != nil {
			findings.Add(finding.Conflict, node.Pos(), "%s and %s are the same host name", node.Name, other.Name).
				Also(other.Pos(), "the other node").Hint("rename one")
		}
		byName[lowerName] = node
		inventory.Nodes = append(inventory.Nodes, node)
	}
	if findings.HasErrorsSince(before) {
		inventory.Nodes = nil
	}
	return inventory
}

// checkKeys reports the keys of a map that the schema lacks. what names the map, as in "a node".
//
// A key that starts with x- or a dot is free for YAML anchors. Another key with a map or a list may hold anchors too,
// so it gets only a warning, as it does from Butane. It is an error if it looks like a typo, or belongs in a spec.
func checkKeys(node *yamldoc.Node, schema jsonschema.Schema, what string, findings *finding.List) {
	for _, pair := range node.Entries() {
		key := pair.Key.Value
		_, isKnown := schema.Properties[key]
		isForAnchors := strings.HasPrefix(key, "x-") || strings.HasPrefix(key, ".")
		if isKnown || isForAnchors {
			continue
		}
		unknown := findings.Add(finding.UnknownKey, pair.Key.Pos(), "%s has no key %s", what, pair.Key.Describe())
		if isSpecKey(key) && !pair.Value.HasAnchor {
			unknown.Hint("move it into a spec, and name that file under specs")
			continue
		}
		names := slices.Sorted(maps.Keys(schema.Properties))
		_, isTypo := suggest.Nearest(key, names)
		const otherwise = "put it under vars if it is a variable; a key that only holds anchors must start with x-"
		unknown.Hint("%s", suggest.Hint(key, names, otherwise)).
			WarningIf(!isTypo && pair.Value.Kind != yamldoc.Scalar)
	}
}

// isSpecKey reports whether a key is a section of a spec that puts something on a node.
func isSpecKey(key string) bool {
	butaneKeys := []string{"storage", "systemd", "passwd", "kernel_arguments", "ignition", "boot_device", "grub"}
	return key == spec.IncludeKey || slices.Contains(spec.GeneratingKeys(), key) || slices.Contains(butaneKeys, key)
}

// Find returns the node with that name. Where there is none, it reports that and returns nil.
func (i *Inventory) Find(name string, findings *finding.List) *Node {
	var names []string
	for _, node := range i.Nodes {
		if node.Name == name {
			return node
		}
		names = append(names, node.Name)
	}
	findings.Add(finding.InvalidValue, i.Document.Root.Pair(nodesKey).Key.Pos(),
		"the inventory has no node %q", yamldoc.Abbreviate(name)).
		Hint("%s", suggest.Hint(name, names, "use a name that the inventory has under nodes"))
	return nil
}

// Options checks the node's entry, and returns the caller's options with the specs, variables and switches added
// that the inventory gives this node.
func (n *Node) Options(options load.Options, findings *finding.List) load.Options {
	root := n.Inventory.Document.Root
	own := n.pair.Value
	if !n.HasValidName() {
		findings.Add(finding.InvalidValue, n.Pos(), "%s is not a host name", n.pair.Key.Describe()).
			Hint("use up to 64 letters, digits, dashes and dots")
	}
	if !own.IsNull() && own.Kind != yamldoc.Map {
		findings.Add(finding.InvalidValue, own.Pos(), "node %s is %s, but must be a map of keys", n.Name,
			own.Describe()).
			Hint("write {specs: [FILE], vars: {NAME: VALUE}}")
		return options
	}
	checkKeys(own, nodeSchema(), "a node", findings)
	checkHost(own, findings)
	checkFilesDir(own, findings)
	options.Inventory = n.Inventory.vars
	options.InventoryFile = n.Inventory.Document
	options.Node = variables(own, findings)
	given := map[string]string{}
	maps.Copy(given, options.Vars)
	given[NodeVariable] = n.Name
	options.Vars = given
	options.Listings = []load.Listing{{Holder: root, Key: specsKey}, {Holder: own, Key: specsKey}}
	for _, holder := range []*yamldoc.Node{root, own} {
		options.Expand = spec.Switch(holder, spec.ExpandKey, options.Expand, findings)
		options.Override = spec.Switch(holder, spec.OverrideKey, options.Override, findings)
	}
	return options
}

// ReportNoSpecs refuses a node for which the inventory names no file.
func (n *Node) ReportNoSpecs(findings *finding.List) {
	findings.Add(finding.MissingKey, n.Pos(), "node %s has no specs", n.Name).
		Hint("add specs: [FILE] to the node, or at the top of the inventory for every node")
}
