// Package expand replaces variables in Butane's sections. It works on the parsed
// tree, so a value stays one value, and no text can add a key.
package expand

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/spec"
	"github.com/fcos-prep/fcos-prep/internal/syntax/jsonschema"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Use is a value that was put into a line.
type Use struct {
	At          diag.Position
	Name, Value string
	// Written is the value as it stands in the text, which in a unit may be escaped.
	Written string
	// IsList says that it has no one Value.
	IsList bool
}

// Expander expands the files of one config.
type Expander struct {
	Vars     *spec.Vars
	Findings *finding.List
	// Uses grow with each file.
	Uses []Use
}

// Tree returns a file with the variables replaced under each key that the schema has. It shares what has none.
func (e *Expander) Tree(root *yamldoc.Node, schema *jsonschema.Schema) *yamldoc.Node {
	return e.value(root, place{schema: schema})
}

func (e *Expander) value(node *yamldoc.Node, at place) *yamldoc.Node {
	switch isTemplate := strings.Contains(node.Value, "${"); {
	case node.Kind == yamldoc.Map:
		return mapValues(node, at.inside(node, e.finalText), e.value)
	case at.wants(jsonschema.Array) && (node.Kind == yamldoc.List || spec.WholeName(node) != ""):
		return e.items(node, at)
	case node.Kind == yamldoc.Scalar:
		if e.checkDirectives(node); isTemplate {
			return e.scalar(node, at)
		}
	}
	return node
}

// finalText returns what a scalar expands to.
// The scalar is expanded again later, but a fault in it is reported only once.
func (e *Expander) finalText(node *yamldoc.Node) string {
	if node.IsNull() {
		return ""
	}
	text, _ := e.Vars.Expand(node, e.Findings)
	return text
}

// items takes a variable that is no list for a list of one, or of none if it is empty.
func (e *Expander) items(node *yamldoc.Node, at place) *yamldoc.Node {
	for _, item := range append([]*yamldoc.Node{node}, node.Items...) {
		if e.Vars.IsList(item) {
			e.Uses = append(e.Uses, Use{At: item.Pos(), Name: spec.WholeName(item), IsList: true})
		}
	}
	items := slices.Clone(e.Vars.Items(node, e.Findings))
	for i, item := range items {
		items[i] = e.value(item, at.item())
	}
	if node.Kind == yamldoc.List && slices.Equal(items, node.Items) {
		return node
	}
	if !e.Vars.IsList(node) && node.Kind == yamldoc.Scalar && items[0].Text() == "" {
		items = nil
	}
	return &yamldoc.Node{Kind: yamldoc.List, Items: items, Position: node.Position, Comments: node.Comments}
}

func (e *Expander) scalar(node *yamldoc.Node, at place) *yamldoc.Node {
	file := ""
	if at.isContents() {
		file = at.file
	}
	expanded, ok := e.text(node, file)
	if ok && (at.wants(jsonschema.Integer) || at.wants(jsonschema.Boolean)) {
		e.convert(expanded, at)
	}
	return expanded
}

// convert gives a scalar the type of its key. With an empty value, the key is left unset.
func (e *Expander) convert(node *yamldoc.Node, at place) {
	text := strings.ToLower(strings.TrimSpace(node.Value))
	described := node.Describe()
	refuse := func(wanted, hint string) {
		e.Findings.Add(finding.InvalidValue, node.Pos(), "%s becomes %s, but must be %s", at.key, described, wanted).
			Hint("%s", hint)
	}
	const correctIt = "correct the variable's value"
	node.Style = yamldoc.Plain
	node.Tag = yamldoc.Int
	switch {
	case text == "":
		node.Tag = yamldoc.Null
	case at.wants(jsonschema.Boolean):
		isTrue := slices.Contains([]string{"true", "yes", "on"}, text)
		if !isTrue && !slices.Contains([]string{"false", "no", "off"}, text) {
			refuse("true or false", correctIt)
		}
		node.Tag = yamldoc.Bool
		node.Value = strconv.FormatBool(isTrue)
	case strings.HasSuffix(at.key, "mode"):
		mode, isOctal := spec.ParseOctalMode(text)
		switch decimal, isDecimal := spec.DecimalMode(text); {
		// A tree's file_mode and dir_mode also take a decimal number from a variable.
		case isDecimal && at.key != "mode":
			mode = decimal
		case isDecimal:
			refuse("an octal mode, and this looks like a decimal one", spec.DecimalModeHint(text))
		case !isOctal:
			refuse("an octal mode, such as 0644", correctIt)
		}
		node.Value = "0" + strconv.FormatUint(uint64(mode), 8)
	default:
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			refuse("a whole number", correctIt)
		}
		node.Value = strconv.FormatInt(number, 10)
	}
}
