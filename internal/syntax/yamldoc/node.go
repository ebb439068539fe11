// Package yamldoc reads YAML and JSON, within limits, into trees whose nodes
// know where they came from, and writes such trees without changing their meaning.
package yamldoc

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// Kind is the shape of a node.
type Kind uint8

// The kinds of node. Aliases and merge keys are expanded on reading.
const (
	Scalar Kind = iota + 1
	List
	Map
)

// Tag is a scalar's YAML type.
type Tag string

// The tags that readers tell apart.
const (
	String Tag = "!!str"
	Int    Tag = "!!int"
	Float  Tag = "!!float"
	Bool   Tag = "!!bool"
	Null   Tag = "!!null"
)

// Style is how a node was written.
type Style uint8

// The styles.
const (
	Plain Style = iota
	SingleQuoted
	DoubleQuoted
	Literal
	Folded
	Flow
)

// Node is a value and its place. Aliases share nodes, so a tree is never
// changed in place. The methods take a nil node for an absent value.
type Node struct {
	Kind  Kind
	Style Style
	// Generated nodes have the position of the spec item that caused them.
	Generated bool
	// HasAnchor says that the node, or one inside it, is written with an anchor.
	HasAnchor bool
	// Expand says, for a scalar that names a local file or tree, whether to replace the variables in it.
	Expand   Expand
	Tag      Tag
	Value    string
	Items    []*Node
	Pairs    []Pair
	Position finding.Position
	Comments Comments
	// Embedded is the file that a scalar names, where that file's text takes the scalar's place.
	Embedded *Document
	// Expansion is set for a scalar that variables were put into. Its text is then final.
	Expansion *Expansion
}

// Expand says whether each ${name} in a local file is replaced.
type Expand uint8

// The settings.
const (
	ExpandUnset Expand = iota
	ExpandOn
	ExpandOff
)

// Expansion relates a scalar to its template.
type Expansion struct {
	// Lines gives the template's line for each line of the scalar. It is nil if no line has moved.
	Lines []int
}

// Pair is an entry of a map.
type Pair struct {
	Key, Value *Node
}

// Pos returns the node's position.
func (n *Node) Pos() finding.Position {
	if n == nil {
		return finding.Position{}
	}
	return n.Position
}

// IsNull reports whether the value is absent or null.
func (n *Node) IsNull() bool { return n == nil || (n.Kind == Scalar && n.Tag == Null) }

// Text returns a scalar as it was typed, and "" for anything else.
func (n *Node) Text() string {
	if n.IsNull() {
		return ""
	}
	return n.Value
}

// Elements returns the items of a list.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Entries returns the pairs of a map.
func (n *Node) Entries() []Pair {
	if n == nil {
		return nil
	}
	return n.Pairs
}

// Pair returns the map's entry for key; both halves are nil if it has none.
func (n *Node) Pair(key string) Pair {
	for _, pair := range n.Entries() {
		if pair.Key.Value == key {
			return pair
		}
	}
	return Pair{}
}

// Get follows keys through nested maps.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		n = n.Pair(key).Value
	}
	return n
}

// Near returns the value of the first key that the map has, or else the map
// itself: the best place to point to.
func (n *Node) Near(keys ...string) *Node {
	for _, key := range keys {
		if value := n.Get(key); value != nil {
			return value
		}
	}
	return n
}

// Item returns the list's item at index, or else the node itself.
func (n *Node) Item(index int) *Node {
	if items := n.Elements(); index >= 0 && index < len(items) {
		return items[index]
	}
	return n
}

// LinePos returns the position of a line of the scalar's text, counted from 1.
// Only a literal block or an embedded file has its lines in a file.
// For any other node, each line has the position of the node.
func (n *Node) LinePos(line int) finding.Position {
	switch at := n.Pos(); {
	case n == nil || n.Generated || line <= 0:
		return at
	case n.Embedded != nil:
		return finding.Position{File: n.Embedded.Name, Line: n.Expansion.templateLine(line), Copy: at.Copy}
	case n.Style == Literal:
		return at.AtLine(at.Line + n.Expansion.templateLine(line))
	default:
		return at
	}
}

func (e *Expansion) templateLine(line int) int {
	if e == nil || e.Lines == nil {
		return line
	}
	return e.Lines[min(line, len(e.Lines))-1]
}

// PlaceWithin moves the positions of a fresh tree, which was parsed from the text of host, to where that text is.
func (n *Node) PlaceWithin(host *Node) {
	column := n.Position.Column
	n.Position = host.LinePos(n.Position.Line)
	if host != nil && host.Embedded != nil {
		n.Position.Column = column
	}
	for _, item := range n.Items {
		item.PlaceWithin(host)
	}
	for _, pair := range n.Pairs {
		pair.Key.PlaceWithin(host)
		pair.Value.PlaceWithin(host)
	}
}

// With returns a copy of a map in which the key has the value, or is absent if the value is nil.
func (n *Node) With(key string, value *Node) *Node {
	changed := *n
	changed.Pairs = slices.DeleteFunc(slices.Clone(n.Pairs), func(pair Pair) bool { return pair.Key.Value == key })
	if value != nil {
		name := &Node{Kind: Scalar, Tag: String, Value: key, Position: value.Position}
		changed.Pairs = append(changed.Pairs, Pair{name, value})
	}
	return &changed
}

// Replacing is like With, but a key that the map already has keeps its place and its comments.
func (n *Node) Replacing(key string, value *Node) *Node {
	i := slices.IndexFunc(n.Pairs, func(pair Pair) bool { return pair.Key.Value == key })
	if i < 0 {
		return n.With(key, value)
	}
	changed := *n
	changed.Pairs = slices.Clone(n.Pairs)
	changed.Pairs[i].Value = value
	return &changed
}

// WithItems returns a copy of a list with other items. The copy is a block, as that style can hold any item.
func (n *Node) WithItems(items []*Node) *Node {
	changed := *n
	changed.Items = items
	changed.Style = Plain
	return &changed
}

// Describe names the node's shape for a message.
func (n *Node) Describe() string {
	switch {
	case n.IsNull():
		return "empty"
	case n.Kind == List:
		return "a list"
	case n.Kind == Map:
		return "a map"
	}
	return strconv.Quote(Abbreviate(n.Value))
}

// Abbreviate shortens text that is too long for a message.
func Abbreviate(text string) string {
	const most = 80
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// Fingerprint returns text that is equal for two nodes exactly when they mean
// the same: style, comments, the order of keys and null values do not count.
func (n *Node) Fingerprint() string { return n.fingerprint(true) }

// fingerprint ignores the Expand field unless withExpand is set. That field is lost when a tree is written.
func (n *Node) fingerprint(withExpand bool) string {
	if n.IsNull() {
		return "~"
	}
	var parts []string
	switch n.Kind {
	case List:
		for _, item := range n.Items {
			parts = append(parts, item.fingerprint(withExpand))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case Map:
		for _, pair := range n.Pairs {
			if !pair.Value.IsNull() {
				parts = append(parts, strconv.Quote(pair.Key.Value)+":"+pair.Value.fingerprint(withExpand))
			}
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	}
	if number, err := strconv.ParseInt(n.Value, 0, 64); n.Tag == Int && err == nil {
		return strconv.Quote(strconv.FormatInt(number, 10))
	}
	if n.Tag == Bool {
		return strconv.Quote(strings.ToLower(n.Value))
	}
	if withExpand && n.Expand == ExpandOn {
		return "expanded " + strconv.Quote(n.Value)
	}
	return strconv.Quote(n.Value)
}

// AllComments returns every comment in the tree, in the order of the file.
func (n *Node) AllComments() []string {
	if n == nil {
		return nil
	}
	comments := []string{n.Comments.Head(), n.Comments.Line()}
	for _, item := range n.Items {
		comments = append(comments, item.AllComments()...)
	}
	for _, pair := range n.Pairs {
		comments = append(comments, pair.Key.AllComments()...)
		comments = append(comments, pair.Value.AllComments()...)
	}
	return slices.DeleteFunc(append(comments, n.Comments.Foot()), func(c string) bool { return c == "" })
}

// WithComments returns a copy of the node with more comments above it, after its own.
func (n *Node) WithComments(comments ...string) *Node {
	commented := *n
	comments = append([]string{n.Comments.Head()}, comments...)
	comments = slices.DeleteFunc(comments, func(c string) bool { return c == "" })
	commented.Comments = commented.Comments.WithHead(strings.Join(comments, "\n"))
	return &commented
}

// ParseSwitch reads a boolean in the words of YAML 1.1, which Butane takes too, in any case.
func ParseSwitch(text string) (isOn, isSwitch bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}
