// Package expand replaces variables in Butane's sections. It works on the parsed
// tree, so a value stays one value, and no text can add a key.
package expand

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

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

// place is where in the config a value stands.
type place struct {
	key    string
	schema *jsonschema.Schema
}

func (p place) wants(kind jsonschema.Type) bool { return p.schema.Type[0] == kind }

// Tree returns a file with the variables replaced under each key that the schema has. It shares what has none.
func (e *Expander) Tree(root *yamldoc.Node, schema *jsonschema.Schema) *yamldoc.Node {
	return e.value(root, place{schema: schema})
}

func (e *Expander) value(node *yamldoc.Node, at place) *yamldoc.Node {
	switch isTemplate := strings.Contains(node.Value, "${"); {
	case node.Kind == yamldoc.Map:
		return e.pairs(node, at)
	case at.wants(jsonschema.Array) && (node.Kind == yamldoc.List || spec.WholeName(node) != ""):
		return e.items(node, at)
	case node.Kind == yamldoc.Scalar:
		if e.checkDirectives(node); isTemplate {
			return e.scalar(node, at)
		}
	}
	return node
}

func (e *Expander) pairs(node *yamldoc.Node, at place) *yamldoc.Node {
	expanded := node
	for i, pair := range node.Pairs {
		key := pair.Key.Value
		schema := at.schema.Property(key)
		if schema == nil {
			continue
		}
		if value := e.value(pair.Value, place{key, schema}); value != pair.Value {
			if expanded == node {
				expanded = new(*node)
				expanded.Pairs = slices.Clone(node.Pairs)
			}
			expanded.Pairs[i].Value = value
		}
	}
	return expanded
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
		items[i] = e.value(item, place{at.key, at.schema.Items})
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
	expansion, lines := new(yamldoc.Expansion), 0
	text, ok := e.Vars.Substitute(node, e.Findings, func(reference spec.Reference, value string) {
		e.Uses = append(e.Uses, Use{At: node.LinePos(reference.Line), Name: reference.Name, Value: value})
		if added := strings.Count(value, "\n"); added > 0 {
			for ; lines < reference.Line; lines++ {
				expansion.Lines = append(expansion.Lines, lines+1)
			}
			expansion.Lines = append(expansion.Lines, slices.Repeat([]int{reference.Line}, added)...)
		}
	})
	for last := strings.Count(node.Value, "\n") + 1; expansion.Lines != nil && lines < last; lines++ {
		expansion.Lines = append(expansion.Lines, lines+1)
	}
	expanded := *node
	expanded.Value, expanded.Tag, expanded.Expansion = text, yamldoc.String, expansion
	if ok && (at.wants(jsonschema.Integer) || at.wants(jsonschema.Boolean)) {
		e.convert(&expanded, at)
	}
	return &expanded
}

// convert gives a scalar the type of its key. With an empty value, the key is left unset.
func (e *Expander) convert(node *yamldoc.Node, at place) {
	text, wanted := strings.ToLower(strings.TrimSpace(node.Value)), ""
	number, err := strconv.ParseInt(text, 10, 64)
	mode, modeErr := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 12)
	truth := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, text)
	described := node.Describe()
	switch node.Style = yamldoc.Plain; {
	case text == "":
		node.Tag = yamldoc.Null
	case at.wants(jsonschema.Boolean):
		if node.Tag, node.Value = yamldoc.Bool, strconv.FormatBool(truth%2 == 1); truth < 0 {
			wanted = "true or false"
		}
	case at.key == "mode":
		if node.Tag, node.Value = yamldoc.Int, "0"+strconv.FormatUint(mode, 8); modeErr != nil {
			wanted = "an octal mode, such as 0644"
		}
	default:
		if node.Tag, node.Value = yamldoc.Int, strconv.FormatInt(number, 10); err != nil {
			wanted = "a whole number"
		}
	}
	if wanted != "" {
		e.Findings.Add(finding.InvalidValue, node.Pos(), "%s becomes %s, but must be %s", at.key, described, wanted).
			Hint("correct the variable's value")
	}
}

var directive = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%%\{|%\{~? *(if|for|else|endif|endfor)\b`)
})

// checkDirectives is for templates that come from Terraform, which gives a meaning to %{ too.
func (e *Expander) checkDirectives(node *yamldoc.Node) {
	if !strings.Contains(node.Value, "%{") {
		return
	}
	for _, found := range directive().FindAllStringIndex(node.Value, 10) {
		at := node.LinePos(1 + strings.Count(node.Value[:found[0]], "\n"))
		if node.Value[found[0]+1] == '%' {
			e.Findings.Add(finding.NotExpanded, at, "%%%%{ stays as it is, where Terraform's templates make %%{ of it").
				Hint("write what the node is to get")
		} else {
			e.Findings.Add(finding.InvalidValue, at,
				"there are no conditions or loops, so this directive stays as text").
				Hint("put what differs into a spec that only some nodes get, or into a variable").WarningIf(true)
		}
	}
}

// Advise points out the variables in a tree that is not expanded. A name that is not defined is the shell's, or
// systemd's.
func Advise(node *yamldoc.Node, vars *spec.Vars, findings *finding.List) {
	for _, item := range node.Items {
		Advise(item, vars, findings)
	}
	for _, pair := range node.Pairs {
		Advise(pair.Value, vars, findings)
	}
	for _, reference := range spec.Pieces(node.Value) {
		if reference != nil && vars.Has(reference.Name) {
			findings.Add(finding.NotExpanded, node.LinePos(reference.Line),
				"${%s} stays as it is: variables are not replaced in this file's Butane sections", reference.Name).
				Hint("add expand: true to this file, if the variable is meant")
		}
	}
}
