package yamldoc

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// Marshal writes the tree for another program: without comments, each value on
// its own line, and every string quoted, which is the one style that holds any text.
func Marshal(root *Node) ([]byte, error) {
	return encode(toYAML(root, false))
}

// MarshalReadable writes the tree for a person, with its styles and comments.
//
// The YAML library garbles some comments beside a value, or inside { } and [ ]. The comments then move above their keys
// and items. If that does not help, they move to the top of the file.
func MarshalReadable(root *Node) ([]byte, error) {
	for _, movesCommentsUp := range []bool{false, true} {
		top := toYAML(root, true)
		top.HeadComment = ""
		top.FootComment = ""
		if movesCommentsUp {
			moveCommentsUp(top)
		}
		text, err := encode(documentOf(top, root.Comments.Head(), root.Comments.Foot()))
		if err == nil && Parse("", text, new(finding.List)).Root.Fingerprint() == root.fingerprint(false) {
			return text, nil
		}
	}
	return encode(documentOf(toYAML(root, false), strings.Join(root.AllComments(), "\n"), ""))
}

// moveCommentsUp writes a map or a list as a block, with each comment on a line of its own above its key or item.
func moveCommentsUp(node *yaml.Node) {
	if len(node.Content) > 0 {
		node.Style = 0
	}
	for i, child := range node.Content {
		holder := child
		if isValue := node.Kind == yaml.MappingNode && i%2 == 1; isValue {
			holder = node.Content[i-1]
		}
		comments := []string{child.HeadComment, child.LineComment, child.FootComment}
		child.HeadComment = ""
		child.LineComment = ""
		child.FootComment = ""
		for _, comment := range comments {
			holder.HeadComment = strings.TrimSpace(holder.HeadComment + "\n" + comment)
		}
		moveCommentsUp(child)
	}
}

func documentOf(top *yaml.Node, headComment, footComment string) *yaml.Node {
	return &yaml.Node{
		Kind: yaml.DocumentNode, Content: []*yaml.Node{top}, HeadComment: headComment, FootComment: footComment,
	}
}

// ByLine maps each line of text, which Marshal wrote for root, to the outermost
// value of root that starts there, and to the key that it stands under.
func ByLine(root *Node, text []byte) map[int]Pair {
	lines := map[int]Pair{}
	var walk func(written *yaml.Node, original Pair)
	walk = func(written *yaml.Node, original Pair) {
		if _, taken := lines[written.Line]; !taken && original.Key != nil {
			lines[written.Line] = original
		}
		for i, item := range original.Value.Items {
			walk(written.Content[i], Pair{original.Key, item})
		}
		for i, pair := range original.Value.Pairs {
			walk(written.Content[2*i+1], pair)
		}
	}
	if documents, err := decodeYAML(string(text)); err == nil && len(documents) > 0 {
		walk(documents[0].Content[0], Pair{Value: root})
	}
	return lines
}

func encode(node *yaml.Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return nil, fmt.Errorf("writing YAML: %w", err)
	}
	if err := encoder.Close(); err != nil {
		return nil, fmt.Errorf("writing YAML: %w", err)
	}
	return text.Bytes(), nil
}

func toYAML(n *Node, readable bool) *yaml.Node {
	out := new(yaml.Node)
	if readable {
		out.HeadComment = n.Comments.Head()
		out.LineComment = n.Comments.Line()
		out.FootComment = n.Comments.Foot()
	}
	switch n.Kind {
	case Scalar:
		out.Kind = yaml.ScalarNode
		out.Tag = string(n.Tag)
		out.Value = n.Value
		if n.Tag == String {
			out.Style = stringStyle(n, readable)
		}
		return out
	case List:
		out.Kind = yaml.SequenceNode
	case Map:
		out.Kind = yaml.MappingNode
	}
	for _, item := range n.Items {
		out.Content = append(out.Content, toYAML(item, readable))
	}
	for _, pair := range n.Pairs {
		out.Content = append(out.Content, toYAML(pair.Key, readable), toYAML(pair.Value, readable))
	}
	if readable && n.Style == Flow {
		out.Style = yaml.FlowStyle
	} else if len(out.Content) > 0 && out.LineComment != "" {
		// A block has no line of its own to carry a comment.
		out.HeadComment = strings.TrimSpace(out.HeadComment + "\n" + out.LineComment)
		out.LineComment = ""
	}
	return out
}

func stringStyle(n *Node, readable bool) yaml.Style {
	switch {
	// The library writes a block wrongly if it starts with white space. A plain << would be read as a merge key.
	case !readable, strings.IndexFunc(n.Value, unicode.IsSpace) == 0, n.Value == "<<":
		return yaml.DoubleQuotedStyle
	case n.Style == Folded, n.Style != DoubleQuoted && strings.Contains(n.Value, "\n"):
		return yaml.LiteralStyle
	}
	return yamlStyles[n.Style]
}
