package yamldoc

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// builder makes nodes, and checks what the YAML library leaves unchecked.
type builder struct {
	file       string
	findings   *finding.List
	anchors    map[*yaml.Node]anchored
	aliasLimit AliasLimit
	// total is the size of the tree so far, and aliased is the part of that size which aliases have added.
	total, aliased extent
	// deepest is the greatest depth so far within the node that is being built.
	deepest int
	// stopped says that a limit is exceeded and reported, so that nothing more is built.
	stopped bool
}

// extent is the size of a tree: how many nodes it has, and how many bytes its scalars have.
type extent struct{ nodes, bytes int }

func (e extent) plus(other extent) extent {
	return extent{e.nodes + other.nodes, e.bytes + other.bytes}
}

func (e extent) minus(other extent) extent {
	return extent{e.nodes - other.nodes, e.bytes - other.bytes}
}

func (e extent) exceeds(limit extent) bool { return e.nodes > limit.nodes || e.bytes > limit.bytes }

// anchored is a node that has an anchor, with what each alias to it adds to the tree.
type anchored struct {
	node *Node
	size extent
	// height is how many levels of lists and maps lie below the node.
	height int
}

func (b *builder) fromDocuments(documents []*yaml.Node) (root *Node, further []*Node) {
	if len(documents) == 0 {
		return &Node{Kind: Scalar, Tag: Null, Position: finding.Position{File: b.file, Line: 1, Column: 1}}, nil
	}
	if len(documents) > 1 && !isKubernetesObject(documents[0]) {
		b.findings.Add(finding.Syntax, b.position(documents[1]),
			"a second YAML document starts here, and a config is one document").
			Hint("remove the --- line, or move the rest to a file of its own and include it")
	}
	b.anchors = map[*yaml.Node]anchored{}
	root = b.fromYAML(documents[0].Content[0], 1)
	root.Comments = root.Comments.WithHead(strings.TrimSpace(documents[0].HeadComment + "\n" + root.Comments.Head()))
	root.Comments = root.Comments.WithFoot(strings.TrimSpace(root.Comments.Foot() + "\n" + documents[0].FootComment))
	for i := 1; i < len(documents) && b.reach(1, b.position(documents[i])); i++ {
		further = append(further, b.fromYAML(documents[i].Content[0], 1))
	}
	return root, further
}

func (b *builder) position(source *yaml.Node) finding.Position {
	return finding.Position{File: b.file, Line: source.Line, Column: source.Column}
}

// stop reports the first limit that the input exceeds.
func (b *builder) stop(at finding.Position, format string, args ...any) {
	if !b.stopped {
		b.findings.Add(finding.LimitExceeded, at, format, args...)
	}
	b.stopped = true
}

// reach notes that the tree is at least depth deep, and reports whether it is still within the limits.
func (b *builder) reach(depth int, at finding.Position) bool {
	b.deepest = max(b.deepest, depth)
	if depth > MaxDepth {
		b.stop(at, "the nesting is deeper than the limit of %d levels", MaxDepth)
	}
	if b.countedValues() > MaxValues {
		b.stop(at, tooManyValues, MaxValues)
	}
	return !b.stopped
}

// fromYAML converts a node and counts it. An anchor's size and height are kept, so that each alias to it can be held
// to the limits without a walk through the anchor's tree. An alias bomb would make that walk endless.
func (b *builder) fromYAML(source *yaml.Node, depth int) *Node {
	node := &Node{
		Kind: Scalar, Style: styleOf(source), Position: b.position(source),
		Comments: NewComments(source.HeadComment, source.LineComment, source.FootComment),
	}
	if source.Kind == yaml.AliasNode {
		return b.fromAlias(source, node, depth)
	}
	totalBefore := b.total
	deepestBefore := b.deepest
	anchorsBefore := len(b.anchors)

	b.total = b.total.plus(extent{1, len(source.Value)})
	b.deepest = depth - 1
	b.fill(node, source, depth)

	node.HasAnchor = source.Anchor != "" || len(b.anchors) > anchorsBefore
	if source.Anchor != "" {
		b.anchors[source] = anchored{node: node, size: b.total.minus(totalBefore), height: b.deepest - depth}
	}
	b.deepest = max(b.deepest, deepestBefore)
	return node
}

// fill gives a node the value, the items or the pairs of its source, as far as the limits allow.
func (b *builder) fill(node *Node, source *yaml.Node, depth int) {
	switch {
	case source.Kind == yaml.ScalarNode:
		node.Tag = Tag(source.ShortTag())
		node.Value = source.Value
		b.checkSpaces(node)
	case !b.reach(depth, node.Position):
	case source.Kind == yaml.SequenceNode:
		node.Kind = List
		for i := 0; i < len(source.Content) && b.reach(depth, node.Position); i++ {
			node.Items = append(node.Items, b.fromYAML(source.Content[i], depth+1))
		}
	default:
		var pairs []Pair
		for i := 0; i+1 < len(source.Content) && b.reach(depth, node.Position); i += 2 {
			pairs = append(pairs, Pair{
				b.fromYAML(source.Content[i], depth+1), b.fromYAML(source.Content[i+1], depth+1),
			})
		}
		node.Kind = Map
		node.Pairs = b.expandMerges(b.checkKeys(pairs))
	}
}

// checkSpaces catches the no-break space that turns "key: value", or an indented key, into one word without an error.
func (b *builder) checkSpaces(scalar *Node) {
	before, _, found := strings.Cut(scalar.Value, "\u00a0")
	if !found || scalar.Style != Plain {
		return
	}
	followsKey := strings.HasSuffix(before, ":") && !strings.Contains(before, " ")
	if before == "" || before == "-" || followsKey {
		at := scalar.Position
		at.Column += utf8.RuneCountInString(before)
		reportNoBreakSpace(at, b.findings)
	}
}

// checkKeys reports the keys that are repeated or are no scalars. It returns the pairs, or none past a limit.
func (b *builder) checkKeys(pairs []Pair) []Pair {
	if b.stopped {
		return nil
	}
	first := make(map[string]*Node, len(pairs))
	for _, pair := range pairs {
		key := pair.Key
		if key.Kind != Scalar {
			b.findings.Add(finding.Syntax, key.Position, "this key is %s, not a word", key.Describe()).
				Hint("quote a value that starts with { or [, and fill in a template's {{ }} before rendering")
		} else if isStartOfExpression(key) {
			reportBareExpression(key.Position, b.findings)
		} else if earlier, repeated := first[key.Value]; repeated {
			b.findings.Add(finding.Syntax, key.Position, "key %s is repeated", key.Describe()).
				Also(earlier.Position, "it is first set here").Hint("keep one, with the items of both")
		} else {
			first[key.Value] = key
		}
	}
	return pairs
}

// isStartOfExpression reports whether a key is really the first half of an item such as - ${a ? b : c}.
func isStartOfExpression(key *Node) bool {
	return key.Style == Plain && strings.Count(key.Value, "${") > strings.Count(key.Value, "}")
}

const mergeTag Tag = "!!merge"

// expandMerges replaces a << key with the pairs of the maps that it names.
// The map's own keys win, and then an earlier source wins over a later one.
func (b *builder) expandMerges(pairs []Pair) []Pair {
	for i, pair := range pairs {
		if pair.Key.Tag != mergeTag {
			continue
		}
		present := map[string]bool{}
		for _, own := range pairs {
			present[own.Key.Value] = true
		}
		sources := []*Node{pair.Value}
		if pair.Value.Kind == List {
			sources = pair.Value.Items
		}
		expanded := slices.Clone(pairs[:i])
		for _, source := range sources {
			if source.Kind != Map {
				b.findings.Add(finding.Syntax, pair.Key.Position, "<< takes a map or a list of maps, not %s",
					source.Describe())
			}
			for _, merged := range source.Pairs {
				if !present[merged.Key.Value] {
					present[merged.Key.Value] = true
					expanded = append(expanded, merged)
				}
			}
		}
		return append(expanded, pairs[i+1:]...)
	}
	return pairs
}

var yamlStyles = map[Style]yaml.Style{
	SingleQuoted: yaml.SingleQuotedStyle,
	DoubleQuoted: yaml.DoubleQuotedStyle,
	Literal:      yaml.LiteralStyle,
	Folded:       yaml.FoldedStyle,
	Flow:         yaml.FlowStyle,
}

func styleOf(source *yaml.Node) Style {
	for style := SingleQuoted; style <= Flow && source.Style != 0; style++ {
		if source.Style&yamlStyles[style] != 0 {
			return style
		}
	}
	return Plain
}
