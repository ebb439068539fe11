package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Vars replaces ${name}. A value from a file may use other variables; one from the caller is literal.
type Vars struct {
	definitions map[string]*yamldoc.Node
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
		definitions: definitions, values: map[string]string{}, failed: map[string]bool{}, room: yamldoc.MaxSize,
	}
	maps.Copy(vars.values, given)
	return vars
}

// IsVariableName reports whether a variable can have the name.
func IsVariableName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") == ""
}

// Definitions returns the variables that one file defines.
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

// Expand returns a scalar's text with its variables replaced.
func (v *Vars) Expand(node *yamldoc.Node, findings *finding.List) (string, bool) {
	rest := node.Value
	if !strings.Contains(rest, "${") {
		return rest, true
	}
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(rest, "${")
		if literal, escaped := strings.CutSuffix(before, "$"); found && escaped {
			expanded.WriteString(literal + "${")
			rest = after
			continue
		}
		if expanded.WriteString(before); !found {
			return expanded.String(), true
		}
		name, after, closed := strings.Cut(after, "}")
		if !closed || !IsVariableName(name) {
			findings.Add(finding.InvalidValue, node.Pos(), "%s holds a ${ that does not start a ${name}",
				node.Describe()).
				Hint("write $${ for a literal ${")
			return "", false
		}
		value, ok := v.value(name, node, findings)
		if !ok || !v.spend(len(value), node, findings) {
			return "", false
		}
		expanded.WriteString(value)
		rest = after
	}
}

func (v *Vars) spend(size int, at *yamldoc.Node, findings *finding.List) bool {
	if v.room >= 0 && v.room < size {
		findings.Add(finding.LimitExceeded, at.Pos(), "variables expand past the limit of %d MiB", yamldoc.MaxSize>>20)
	}
	v.room = max(v.room-size, -1)
	return v.room >= 0
}

func (v *Vars) value(name string, use *yamldoc.Node, findings *finding.List) (string, bool) {
	if value, known := v.values[name]; known || v.failed[name] {
		return value, known
	}
	definition := v.definitions[name]
	switch {
	case definition.IsNull():
		findings.Add(finding.UndefinedVariable, use.Pos(), "variable %q is not defined", name).Hint("%s", v.hint(name))
		return "", false
	case definition.Kind != yamldoc.Scalar:
		(&decoder{findings: findings}).wrongShape("variable "+name, definition, "text")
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
	advice := "define it under vars, or pass --var " + name + "=VALUE"
	// Comparing each unknown name with thousands of others would take quadratic time.
	if len(v.definitions) > 200 || v.definitions[name] != nil {
		return advice
	}
	known := slices.Concat(slices.Sorted(maps.Keys(v.definitions)), slices.Sorted(maps.Keys(v.values)))
	return suggest.Hint(name, known, advice)
}
