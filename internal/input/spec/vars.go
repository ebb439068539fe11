package spec

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Vars replaces ${name}. A value from a file may use other variables; one from the caller is literal.
type Vars struct {
	definitions map[string]*yamldoc.Node
	given       map[string]string
	values      map[string]string
	// failed variables were reported once, where they are defined.
	failed map[string]bool
	stack  []string
	// room is how many more bytes variables may expand to.
	room int
}

// NewVars returns variables in which the given values beat the definitions.
func NewVars(definitions map[string]*yamldoc.Node, given map[string]string) *Vars {
	vars := &Vars{
		definitions: definitions, given: given, values: map[string]string{}, failed: map[string]bool{},
		room: yamldoc.MaxSize,
	}
	maps.Copy(vars.values, given)
	return vars
}

// IsVariableName reports whether a variable can have the name.
func IsVariableName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") == ""
}

// Definitions returns the variables that one file, or one node of an inventory, defines.
func Definitions(root *yamldoc.Node, findings *finding.List) map[string]*yamldoc.Node {
	d, section := decoder{findings: findings}, root.Get(VarsKey)
	if !section.IsNull() && section.Kind != yamldoc.Map {
		d.wrongShape(VarsKey, section, "a map of names to values")
	}
	definitions := map[string]*yamldoc.Node{}
	for _, pair := range section.Entries() {
		if !IsVariableName(pair.Key.Value) {
			findings.Add(finding.InvalidValue, pair.Key.Pos(), "%s is not a variable name", pair.Key.Describe()).
				Hint("use letters, digits and _-.")
		}
		definitions[pair.Key.Value] = pair.Value
	}
	return definitions
}

// LiteralList returns the definition of a list from the caller, whose items hold no variable.
func LiteralList(items []string) *yamldoc.Node {
	list := &yamldoc.Node{Kind: yamldoc.List}
	for _, item := range items {
		list.Items = append(list.Items,
			&yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.String, Value: strings.ReplaceAll(item, "${", "$${")})
	}
	return list
}

// IsEmpty reports whether no variable is defined.
func (v *Vars) IsEmpty() bool { return len(v.definitions)+len(v.given) == 0 }

// Has reports whether a variable is defined.
func (v *Vars) Has(name string) bool {
	_, given := v.given[name]
	return given || !v.definitions[name].IsNull()
}

// DefinedAt returns the place of a variable's value, which is not known for one from the caller.
func (v *Vars) DefinedAt(name string) diag.Position {
	if _, given := v.given[name]; given {
		return diag.Position{}
	}
	return v.definitions[name].Pos()
}

// Reference is a ${name} in a text.
type Reference struct {
	// Name is empty for a ${ that starts none.
	Name string
	// Line counts from 1.
	Line int
}

// Pieces yields each run of literal text, with the reference that follows it. The last has none.
// As in Terraform's templates, $${ is a literal ${, and there may be spaces around a name.
func Pieces(text string) iter.Seq2[string, *Reference] {
	return func(yield func(string, *Reference) bool) {
		for line := 1; ; {
			before, after, found := strings.Cut(text, "${")
			line += strings.Count(before, "\n")
			var reference *Reference
			if literal, escaped := strings.CutSuffix(before, "$"); found && escaped {
				before = literal + "${"
			} else if found {
				reference = &Reference{Line: line}
				// Looking no further keeps a text of many ${ linear.
				const longestName = 1024
				if name, _, closed := strings.Cut(after[:min(len(after), longestName)], "}"); closed &&
					IsVariableName(strings.Trim(name, " ")) {
					reference.Name, after = strings.Trim(name, " "), after[len(name)+1:]
				}
			}
			if text = after; !yield(before, reference) || !found {
				return
			}
		}
	}
}

// WholeName returns the name of the variable that a scalar consists of, or "".
func WholeName(node *yamldoc.Node) string {
	rest, opens := strings.CutPrefix(node.Text(), "${")
	if name, closes := strings.CutSuffix(rest, "}"); opens && closes && IsVariableName(strings.Trim(name, " ")) {
		return strings.Trim(name, " ")
	}
	return ""
}

// Expand returns a scalar's text with its variables replaced.
func (v *Vars) Expand(node *yamldoc.Node, findings *finding.List) (string, bool) {
	return v.Substitute(node, findings, func(Reference, string) {})
}

// Substitute is Expand, and tells put of each value.
func (v *Vars) Substitute(node *yamldoc.Node, findings *finding.List, put func(Reference, string)) (string, bool) {
	if !strings.Contains(node.Value, "${") {
		return node.Value, true
	}
	var expanded strings.Builder
	// A script that was never meant for expansion would give thousands.
	const mostFaults = 20
	faults := 0
	for literal, reference := range Pieces(node.Value) {
		if expanded.WriteString(literal); reference == nil {
			continue
		}
		at := node.LinePos(reference.Line)
		if reference.Name == "" {
			findings.Add(finding.InvalidValue, at, "this ${ does not start a ${name}").
				Hint("write $${ for a literal ${; there are no expressions")
			faults++
		} else if value, ok := v.value(reference.Name, at, findings); ok && v.spend(len(value), at, findings) {
			expanded.WriteString(value)
			put(*reference, value)
		} else {
			faults++
		}
		if faults == mostFaults {
			break
		}
	}
	return expanded.String(), faults == 0
}

// listNamed returns the definition of the list that a scalar is just the name of, or nil.
func (v *Vars) listNamed(node *yamldoc.Node) *yamldoc.Node {
	for range yamldoc.MaxDepth {
		name := WholeName(node)
		if _, given := v.given[name]; given || v.definitions[name].IsNull() {
			break
		}
		if node = v.definitions[name]; node.Kind == yamldoc.List {
			return node
		}
	}
	return nil
}

// IsList reports whether a scalar stands for a list.
func (v *Vars) IsList(node *yamldoc.Node) bool { return v.listNamed(node) != nil }

// Items returns those of a list, or of a scalar that stands for one. An item that stands for a list gives way to
// that one's items. These have the place of the name, and their own variables are still to be replaced.
func (v *Vars) Items(node *yamldoc.Node, findings *finding.List) []*yamldoc.Node {
	if node.Kind == yamldoc.List && !slices.ContainsFunc(node.Items, v.IsList) {
		return node.Items
	}
	written := node.Items
	if node.Kind == yamldoc.Scalar {
		written = []*yamldoc.Node{node}
	}
	var items []*yamldoc.Node
	for _, item := range written {
		if list := v.listNamed(item); list != nil {
			items = v.appendItems(items, list, item, findings)
		} else {
			items = append(items, item)
		}
	}
	return items
}

func (v *Vars) appendItems(items []*yamldoc.Node, list, use *yamldoc.Node, findings *finding.List) []*yamldoc.Node {
	// What an item takes in memory also keeps their number below that of an input's values.
	const itemCost = 128
	name := WholeName(use)
	if len(v.stack) >= yamldoc.MaxDepth {
		findings.Add(finding.LimitExceeded, use.Pos(), "the list %s holds itself, or lists more than %d levels deep",
			name,
			yamldoc.MaxDepth)
		v.room = -1
	}
	v.stack = append(v.stack, name)
	defer func() { v.stack = v.stack[:len(v.stack)-1] }()
	for _, item := range list.Items {
		switch inner := v.listNamed(item); {
		case !v.spend(itemCost+len(item.Value), use.Pos(), findings):
			return items
		case inner != nil:
			items = v.appendItems(items, inner, use, findings)
		case item.Kind != yamldoc.Scalar || item.IsNull():
			(&decoder{findings: findings}).wrongShape("an item of variable "+name, item, "text")
		default:
			items = append(items,
				&yamldoc.Node{Kind: yamldoc.Scalar, Tag: yamldoc.String, Value: item.Value, Position: use.Position})
		}
	}
	return items
}

func (v *Vars) spend(size int, at diag.Position, findings *finding.List) bool {
	if v.room >= 0 && v.room < size {
		findings.Add(finding.LimitExceeded, at, "variables expand past the limit of %d MiB", yamldoc.MaxSize>>20)
	}
	v.room = max(v.room-size, -1)
	return v.room >= 0
}

func (v *Vars) value(name string, use diag.Position, findings *finding.List) (string, bool) {
	if value, known := v.values[name]; known || v.failed[name] {
		return value, known
	}
	definition := v.definitions[name]
	switch {
	case definition.IsNull():
		findings.Add(finding.UndefinedVariable, use, "variable %q is not defined", name).Hint("%s", v.hint(name))
		return "", false
	case definition.Kind == yamldoc.List:
		findings.Add(finding.InvalidValue, use, "variable %s is a list, but text is wanted here", name).
			Also(definition.Pos(), "it is defined here").
			Hint("a list can be the whole value of a key that takes one, or an item there")
		return "", false
	case definition.Kind != yamldoc.Scalar:
		(&decoder{findings: findings}).wrongShape("variable "+name, definition, "text or a list")
	case slices.Contains(v.stack, name):
		findings.Add(finding.UndefinedVariable, definition.Pos(), "variable %q is defined through itself: %s",
			name, strings.Join(append(v.stack, name), " -> ")).
			Hint("give one of them a plain value")
	case len(v.stack) >= yamldoc.MaxDepth:
		findings.Add(finding.LimitExceeded, definition.Pos(), "variables are nested deeper than the limit of %d levels",
			yamldoc.MaxDepth)
	default:
		v.stack = append(v.stack, name)
		value, ok := v.Expand(definition, findings)
		v.stack = v.stack[:len(v.stack)-1]
		if ok {
			v.values[name] = value
			return value, true
		}
	}
	v.failed[name] = true
	return "", false
}

func (v *Vars) hint(name string) string {
	advice := "define it under vars, or pass --var " + name + "=VALUE; $${ is a literal ${"
	// Comparing each unknown name with thousands of others would take quadratic time.
	if len(v.definitions) > 200 || v.definitions[name] != nil {
		return advice
	}
	known := slices.Concat(slices.Sorted(maps.Keys(v.definitions)), slices.Sorted(maps.Keys(v.values)))
	return suggest.Hint(name, known, advice)
}
