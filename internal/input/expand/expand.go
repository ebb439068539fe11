// Package expand replaces variables in Butane's sections. It works on the parsed
// tree, so a value stays one value, and no text can add a key.
//
// A config passes through it in four steps:
//
//  1. [Expander.Tree] replaces the variables in each file that says expand: true, and [Expander.Copies] those
//     in the repeated items of any other file.
//  2. [MarkLocals] notes on the name of each local file whether that file is to be expanded.
//  3. [Expander.Locals] expands the marked local files, once the files have been joined.
//  4. [CheckUnexpanded] reports each ${name} that would still reach the node as text.
package expand

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Use is one place where a value was put in.
type Use struct {
	At finding.Position
	variable.Reference
	Value string
	// Written is the value as it stands in the text, which in a unit may be escaped.
	Written string
	// IsItem says that Value is one item of the list that the reference gives.
	IsItem bool
	// IsSecret says that the value is a secret, is computed from one, or stands in for one.
	IsSecret bool
}

// Expander expands the files of one config.
type Expander struct {
	Vars     *variable.Vars
	Findings *finding.List
	// Uses records every value that has been put in so far.
	Uses []Use

	// leavesItemOut is set once the present item has an unset secret that nothing can stand in for.
	leavesItemOut bool
}

// Tree returns a file with the variables replaced under each key that the schema has.
// The result shares the nodes that have no variable with root, which is not changed.
func (e *Expander) Tree(root *yamldoc.Node, schema *jsonschema.Schema) *yamldoc.Node {
	return e.value(root, place{schema: schema})
}

// Copies is Tree for only the items that for_each has made.
func (e *Expander) Copies(root *yamldoc.Node, schema *jsonschema.Schema) *yamldoc.Node {
	return e.value(root, place{schema: schema, onlyInCopies: true})
}

// value expands a node and all below it.
//
//   - Where the node is not to be expanded, its lists are still searched for the copies that for_each has made.
//   - A text that a variable has put in is final.
//   - A single ${…} that gives null leaves the key unset.
//   - Where Butane takes a list, a single ${…} may give the whole list.
func (e *Expander) value(node *yamldoc.Node, at place) *yamldoc.Node {
	isList := node.Kind == yamldoc.List
	switch {
	case node.Kind == yamldoc.Map:
		inside := at.inside(node, func(name *yamldoc.Node) string { return e.finalText(name, at) })
		return withoutHashOfStandIn(mapValues(node, inside, e.value))
	case !at.expands(node) && at.wants(jsonschema.Array):
		expanded := node.MapItems(func(item *yamldoc.Node) *yamldoc.Node { return e.item(item, at) })
		if slices.Contains(expanded.Items, nil) {
			expanded.Items = slices.DeleteFunc(expanded.Items, func(item *yamldoc.Node) bool { return item == nil })
		}
		return expanded
	case !at.expands(node) || node.Expansion != nil:
		return node
	case !node.IsNull() && e.Vars.IsNull(node, e.Findings):
		return &yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.Null, Position: node.Position, Comments: node.Comments}
	case at.wants(jsonschema.Array) && (isList || e.Vars.IsWhole(node)):
		return e.items(node, at)
	case variable.IsTemplate(node):
		return e.scalar(node, at)
	}
	e.checkDirectives(node, variable.Part{Text: node.Value, Line: 1})
	return node
}

// finalText returns what a scalar expands to.
// The scalar is expanded again later, but a fault in it is reported only once.
func (e *Expander) finalText(node *yamldoc.Node, at place) string {
	if !at.expands(node) || e.Vars.IsNull(node, e.Findings) {
		return node.Text()
	}
	text, _ := e.Vars.Expand(node, e.Findings)
	return text
}

// items expands the value of a key that takes a list. The value is a list, or a single ${…}.
// A ${…} that gives text becomes a list of one item, or an empty list if the text is empty.
func (e *Expander) items(node *yamldoc.Node, at place) *yamldoc.Node {
	var items []*yamldoc.Node
	for _, item := range e.Vars.Items(node, e.Findings) {
		if item.From != nil {
			e.Uses = append(e.Uses, Use{
				At: item.Pos(), Reference: *item.From, Value: item.Value, Written: item.Value, IsItem: true,
			})
		}
		expanded := e.item(item.Node, at)
		isStandIn := item.From != nil && e.Vars.HasStandIn(item.Value)
		if isStandIn && !slices.Contains(keysForAnyText, at.key) {
			e.Vars.NoteUnknown(item.Pos())
		} else if expanded != nil {
			items = append(items, expanded)
		}
	}
	if node.Kind == yamldoc.List && slices.Equal(items, node.Items) {
		return node
	}
	isTextVariable := node.Kind == yamldoc.Scalar && !e.Vars.IsList(node, e.Findings)
	if isTextVariable && len(items) > 0 && items[0].Text() == "" {
		items = nil
	}
	return &yamldoc.Node{Kind: yamldoc.List, Items: items, Position: node.Position, Comments: node.Comments}
}

// item expands an item of the list at a place. It returns nil for an item that is left out.
func (e *Expander) item(node *yamldoc.Node, list place) *yamldoc.Node {
	leavesOuterItemOut := e.leavesItemOut
	e.leavesItemOut = false
	expanded := e.value(node, list.item())
	if e.leavesItemOut {
		expanded = nil
	}
	e.leavesItemOut = leavesOuterItemOut
	return expanded
}

// scalar expands a text, and gives the result the type that its key takes.
func (e *Expander) scalar(node *yamldoc.Node, at place) *yamldoc.Node {
	file := ""
	if at.isContents() {
		file = at.file
	}
	filledBefore := len(e.Vars.Secrets().Filled)
	expanded, ok := e.text(node, at.key, file)
	switch {
	case ok && e.Vars.HasStandIn(expanded.Value):
		return e.fit(expanded, at)
	case ok && at.isTyped():
		e.convert(expanded, at)
		if holdsSecret := len(e.Vars.Secrets().Filled) > filledBefore; holdsSecret {
			e.noteWholeSecret(expanded, at, false)
		}
	}
	return expanded
}
