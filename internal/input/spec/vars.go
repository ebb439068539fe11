package spec

import (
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
	// used are the variables whose value was asked for.
	used  map[string]bool
	stack []string
	// room is how many more bytes variables may expand to.
	room int
}

// NewVars returns variables in which the given values beat the definitions.
func NewVars(definitions map[string]*yamldoc.Node, given map[string]string) *Vars {
	vars := &Vars{
		definitions: definitions, given: given, values: map[string]string{}, failed: map[string]bool{},
		used: map[string]bool{}, room: yamldoc.MaxSize,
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

// IsUsed reports whether a variable's value has been asked for.
func (v *Vars) IsUsed(name string) bool { return v.used[name] }

// Used returns the defined variables whose values have been asked for, sorted.
func (v *Vars) Used() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.used)), func(name string) bool { return !v.Has(name) })
}

// Definition returns a variable's value as it was written, or nil for one whose value is literal text of the caller's.
func (v *Vars) Definition(name string) *yamldoc.Node {
	if _, given := v.given[name]; given {
		return nil
	}
	return v.definitions[name]
}

// DefinedAt returns the place of a variable's value, which is not known for one from the caller.
func (v *Vars) DefinedAt(name string) diag.Position { return v.Definition(name).Pos() }

// Part is a piece of an expanded text: literal text of the template's, or the value of one variable.
type Part struct {
	Text string
	// Reference is nil for literal text.
	Reference *Reference
}

// Expand returns a scalar's text with its variables replaced.
func (v *Vars) Expand(node *yamldoc.Node, findings *finding.List) (string, bool) {
	if !strings.Contains(node.Value, "${") {
		return node.Value, true
	}
	parts, ok := v.Parts(node, findings)
	var expanded strings.Builder
	for _, part := range parts {
		expanded.WriteString(part.Text)
	}
	return expanded.String(), ok
}

// Parts is Expand for a caller that puts the pieces together itself.
func (v *Vars) Parts(node *yamldoc.Node, findings *finding.List) (parts []Part, ok bool) {
	// A script that was never meant for expansion would give thousands.
	const mostFaults = 20
	faults := 0
	for literal, reference := range Pieces(node.Value) {
		if literal != "" {
			parts = append(parts, Part{Text: literal})
		}
		if reference == nil {
			continue
		}
		at := node.LinePos(reference.Line)
		if reference.Name == "" {
			findings.Add(finding.InvalidValue, at, "this ${ does not start a ${name}").
				Hint("write $${ for a literal ${; there are no expressions")
			faults++
		} else if value, ok := v.value(reference.Name, at, findings); ok && v.spend(len(value), at, findings) {
			parts = append(parts, Part{value, reference})
		} else {
			faults++
		}
		if faults == mostFaults {
			break
		}
	}
	return parts, faults == 0
}

// listNamed returns the definition of the list that a scalar is just the name of, or nil.
func (v *Vars) listNamed(node *yamldoc.Node) *yamldoc.Node {
	for range yamldoc.MaxDepth {
		name := WholeName(node)
		if _, given := v.given[name]; given || v.definitions[name].IsNull() {
			break
		}
		v.used[name] = true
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
	v.used[name] = true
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
	// A name in capitals is more likely the shell's or systemd's than a typo.
	if name == strings.ToUpper(name) && !slices.Contains(known, strings.ToLower(name)) {
		return "write $${" + name + "} if the node is to get this text, or define it under vars"
	}
	return suggest.Hint(name, known, advice)
}
