package variable

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Lookup returns the value of a variable that is defined. It returns nil if the definition has a fault, which is
// reported only the first time.
func (v *Vars) Lookup(name string, findings *finding.List) *expression.Value {
	v.used[name] = true
	if value, isResolved := v.values[name]; isResolved {
		return value
	}
	definition := v.sources.Definitions[name]
	var value *expression.Value
	switch {
	case slices.Contains(v.resolving, name):
		findings.Add(finding.UndefinedVariable, definition.Pos(), "variable %q is defined through itself: %s",
			name, strings.Join(append(v.resolving, name), " -> ")).
			Hint("give one of them a plain value")
	case len(v.resolving) >= yamldoc.MaxDepth:
		findings.Add(finding.LimitExceeded, definition.Pos(), "variables are nested deeper than the limit of %d levels",
			yamldoc.MaxDepth)
	default:
		v.resolving = append(v.resolving, name)
		value = v.resolve(name, definition, findings)
		v.resolving = v.resolving[:len(v.resolving)-1]
	}
	if value != nil && v.IsSecret(name) {
		value = v.asDeclaredSecret(name, value)
	}
	v.values[name] = value
	return value
}

func (v *Vars) resolve(name string, definition Definition, findings *finding.List) *expression.Value {
	if text, isGiven := v.sources.Given[name]; isGiven {
		return v.withSecrecyByName(name, givenValue(text, definition.Node))
	}
	if definition.Form == Secret {
		return v.fetchSecret(name, definition.Node, findings)
	}
	reader := valueReader{vars: v, findings: findings, isLiteral: definition.Form == Literal}
	return reader.read(name, definition.Node)
}

// Value returns the value of a node in which each ${…} is replaced, or nil after a fault.
func (v *Vars) Value(node *yamldoc.Node, findings *finding.List) *expression.Value {
	return valueReader{vars: v, findings: findings}.read("", node)
}

// valueReader turns the nodes of one definition into a value.
type valueReader struct {
	vars      *Vars
	findings  *finding.List
	isLiteral bool
}

// read returns nil after a fault. name is the variable or the key that has the node.
func (r valueReader) read(name string, node *yamldoc.Node) *expression.Value {
	value := r.convert(name, node)
	if _, isKnown := r.vars.writtenAt[value]; !isKnown && value != nil && node.Pos().File != "" {
		r.vars.writtenAt[value] = node.Pos()
	}
	return value
}

func (r valueReader) convert(name string, node *yamldoc.Node) *expression.Value {
	switch {
	case node.Kind == yamldoc.List:
		return r.list(name, node)
	case node.Kind == yamldoc.Map:
		return r.entries(node)
	case r.isTemplate(node):
		if value := r.vars.valueOfTemplate(node, r.findings); value != nil {
			return r.vars.withSecrecyByName(name, value)
		}
		return nil
	}
	return r.vars.withSecrecyByName(name, scalarValue(node))
}

func (r valueReader) isTemplate(node *yamldoc.Node) bool { return !r.isLiteral && IsTemplate(node) }

// item is read for an item of a list or a map. Variables that hold each other twice double in size at each level,
// so what a ${…} brings in counts against the limit.
func (r valueReader) item(name string, node *yamldoc.Node) *expression.Value {
	value := r.read(name, node)
	if value != nil && r.isTemplate(node) && !r.vars.spendOnItem(value, node.Pos(), r.findings) {
		return nil
	}
	return value
}

// list splices in each list that a ${…} gives: with hosts: [a, b], ["${hosts}", c] has three items.
func (r valueReader) list(name string, node *yamldoc.Node) *expression.Value {
	list := &expression.Value{Kind: expression.List}
	hasFault := false
	for _, item := range node.Items {
		switch value := r.item(name, item); {
		case value == nil:
			hasFault = true
		case value.Kind == expression.List && r.isTemplate(item):
			list.Items = append(list.Items, value.Items...)
		default:
			list.Items = append(list.Items, value)
		}
	}
	if hasFault {
		return nil
	}
	return list
}

func (r valueReader) entries(node *yamldoc.Node) *expression.Value {
	entries := make(map[string]*expression.Value, len(node.Pairs))
	hasFault := false
	for _, pair := range node.Pairs {
		value := r.item(pair.Key.Value, pair.Value)
		hasFault = hasFault || value == nil
		entries[pair.Key.Value] = value
	}
	if hasFault {
		return nil
	}
	return expression.NewMap(entries)
}

// withSecrecyByName marks a text whose variable or key, such as db_password, says that it is probably a secret.
func (v *Vars) withSecrecyByName(name string, value *expression.Value) *expression.Value {
	isPublicText := value.Secrecy == expression.Public && value.Text != ""
	if isPublicText && v.sources.LooksSecret != nil && v.sources.LooksSecret(name, value.Text) {
		marked := value.AsSecret(expression.LikelySecret)
		v.origins.noteCopy(marked, value)
		return marked
	}
	return value
}

// printsAsTyped matches the numbers that an expression writes out as they were typed.
var printsAsTyped = lazyregexp.New(`^(0|-?[1-9]\d{0,30}|-?(0|[1-9]\d{0,30})\.\d{0,30}[1-9])$`)

// scalarValue returns the value of a scalar without variables. A number that would lose its form, such as the mode
// 0640 or the version 1.10, stays text.
func scalarValue(node *yamldoc.Node) *expression.Value {
	switch node.Tag {
	case yamldoc.Null:
		return &expression.Value{Kind: expression.Null}
	case yamldoc.Bool:
		return &expression.Value{Kind: expression.Bool, Text: node.Value}
	case yamldoc.Int, yamldoc.Float:
		return numberOrText(node.Value)
	}
	// Whether an unquoted no is a boolean or a country's code shows only where it is used.
	_, isSwitch := yamldoc.ParseSwitch(node.Value)
	isUnquoted := node.Style == yamldoc.Plain && node.Value != "true" && node.Value != "false"
	return &expression.Value{Kind: expression.Text, IsUntyped: isSwitch && isUnquoted, Text: node.Value}
}

func numberOrText(text string) *expression.Value {
	if printsAsTyped.MatchString(text) {
		return &expression.Value{Kind: expression.Number, Text: text}
	}
	return &expression.Value{Kind: expression.Text, IsUntyped: true, Text: text}
}

// givenValue returns the value of a text from the caller. It takes the type of the definition that it beats, so that
// --var port=80 is a number where the default is one.
func givenValue(text string, beaten *yamldoc.Node) *expression.Value {
	switch {
	case beaten.IsNull():
	case beaten.Tag == yamldoc.Bool && (text == "true" || text == "false"):
		return &expression.Value{Kind: expression.Bool, Text: text}
	case beaten.Tag == yamldoc.Int || beaten.Tag == yamldoc.Float:
		return numberOrText(text)
	}
	return &expression.Value{Kind: expression.Text, IsUntyped: true, Text: text}
}

// dottedValue returns the variables whose names start with a word and a dot as one map, so that an expression can
// reach a variable named net.address. isDefined is false if there are none, and value is nil after a fault.
func (v *Vars) dottedValue(prefix string, findings *finding.List) (value *expression.Value, isDefined bool) {
	if v.dottedNames == nil {
		v.dottedNames = keysByPrefix(v.Names())
	}
	if len(v.dottedNames[prefix]) == 0 {
		return nil, false
	}
	entries := map[string]*expression.Value{}
	for _, key := range v.dottedNames[prefix] {
		if entries[key] != nil {
			continue
		}
		if entries[key], _ = v.valueInExpression(prefix+"."+key, nil, findings); entries[key] == nil {
			return nil, true
		}
	}
	return expression.NewMap(entries), true
}

// keysByPrefix takes names apart at each dot. The name a.b.c gives the key c to a.b, and the key b to a.
func keysByPrefix(names []string) map[string][]string {
	keys := map[string][]string{}
	for _, name := range names {
		for dot := strings.LastIndex(name, "."); dot > 0; dot = strings.LastIndex(name, ".") {
			prefix := name[:dot]
			keys[prefix] = append(keys[prefix], name[dot+1:])
			name = prefix
		}
	}
	return keys
}
