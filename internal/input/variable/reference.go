package variable

import (
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

const (
	opening = "${"
	// eachName is the variable that a repeated item has its key and value in.
	eachName = "each"
)

// Reference is one ${…} in a text.
type Reference struct {
	// Source is the name or the expression, without the spaces around it.
	Source string
	// Variable is the name itself, or the first variable of the expression.
	Variable string
	// Line is where the ${ stands, counted from 1. LineBreaks is how many the expression has.
	Line, LineBreaks int
	// Offset is where the ${ starts in its text, in bytes.
	Offset int
}

// IsName reports whether the reference is just the name of a variable.
func (r Reference) IsName() bool { return r.Source == r.Variable }

// resolved is a reference with its value.
type resolved struct {
	Reference
	// value is nil after a fault.
	value *expression.Value
	// length is how many bytes the whole ${…} has. It is 0 if its end cannot be found.
	length int
}

// site is the place of one ${ in a scalar.
type site struct {
	scalar *yamldoc.Node
	// offset and line say where the ${ starts in the scalar's text.
	offset, line int
}

func (s site) textAfterOpening() string { return s.scalar.Value[s.offset+len(opening):] }

// PositionIn returns the place in its file of a byte of a scalar's text.
func (v *Vars) PositionIn(scalar *yamldoc.Node, offset int) finding.Position {
	var document *yamldoc.Document
	if v.sources.Document != nil {
		document = v.sources.Document(scalar.Pos().File)
	}
	return scalar.PositionOfByte(offset, document)
}

// cutName returns the name and the length of the whole reference, if the text after a ${ is a name and a }.
// As in Terraform's templates, there may be spaces around the name.
func cutName(text string) (name string, length int) {
	rest := strings.TrimLeft(text, " ")
	afterName := strings.TrimLeftFunc(rest, isInName)
	afterBrace, isClosed := strings.CutPrefix(strings.TrimLeft(afterName, " "), "}")
	if !isClosed || afterName == rest {
		return "", 0
	}
	return rest[:len(rest)-len(afterName)], len(opening) + len(text) - len(afterBrace)
}

// resolveAt returns the reference at a site, with its value.
//
// If a variable has the very name between the braces, ${a.b} is that variable, and not the key b of a map a.
// A variable that is written without a value is undefined in ${name}, and null inside a longer expression.
func (v *Vars) resolveAt(at site, findings *finding.List) resolved {
	if v.IsPastLimit() {
		return resolved{}
	}
	name, length := cutName(at.textAfterOpening())
	if name == "" || meansEach(name, at.scalar) {
		return v.evaluateAt(at, findings)
	}
	named := resolved{Reference: Reference{Source: name, Variable: name, Line: at.line}, length: length}
	switch {
	case v.Has(name):
		named.value = v.Lookup(name, findings)
	case v.isDefinedAsNull(name):
		v.used[name] = true
		v.reportUndefined(name, "", v.PositionIn(at.scalar, at.offset), findings)
	default:
		return v.evaluateAt(at, findings)
	}
	return named
}

// meansEach reports whether a name starts with the each of a repeated item, which hides a variable of that name.
func meansEach(name string, scalar *yamldoc.Node) bool {
	root, _, _ := strings.Cut(name, ".")
	return root == eachName && scalar.Pos().Copy != nil
}

// evaluateAt is resolveAt for an expression.
func (v *Vars) evaluateAt(at site, findings *finding.List) resolved {
	parsed, fault := v.evaluator.Cut(at.textAfterOpening())
	if fault != nil {
		v.reportFault(fault, at, findings)
		return resolved{}
	}
	found := resolved{length: lengthWithBraces(parsed)}
	found.Reference = Reference{
		Source: strings.TrimSpace(parsed.Source), Line: at.line, LineBreaks: strings.Count(parsed.Source, "\n"),
	}
	if len(parsed.Variables) > 0 {
		found.Variable = parsed.Variables[0]
	}
	inputs := make(map[string]*expression.Value, len(parsed.Variables))
	for _, name := range parsed.Variables {
		value, isDefined := v.valueInExpression(name, at.scalar.Pos().Copy, findings)
		if isDefined && value == nil {
			return found
		}
		if isDefined {
			inputs[name] = value
		}
	}
	if found.value, fault = v.evaluator.Evaluate(parsed, inputs); fault != nil {
		v.reportFault(fault, at, findings)
		return found
	}
	v.origins.noteComputed(found.value, parsed, inputs)
	return found
}

// lengthWithBraces returns the length of the whole ${…} around an expression.
func lengthWithBraces(parsed *expression.Expression) int {
	return len(opening) + len(parsed.Source) + len("}")
}

// valueInExpression returns what a name means in an expression. value is nil if its definition has a fault.
func (v *Vars) valueInExpression(
	name string, inside *finding.Copy, findings *finding.List,
) (value *expression.Value, isDefined bool) {
	switch {
	case name == eachName && inside != nil:
		return v.each[inside], true
	case v.Has(name):
		return v.Lookup(name, findings), true
	case v.isDefinedAsNull(name):
		v.used[name] = true
		return &expression.Value{Kind: expression.Null}, true
	}
	return v.dottedValue(name, findings)
}

func (v *Vars) reportFault(fault *expression.Fault, at site, findings *finding.List) {
	// A fault of the expression as a whole points to its ${.
	offset := at.offset
	if fault.Offset > 0 {
		offset += len(opening) + fault.Offset
	}
	position := v.PositionIn(at.scalar, offset)
	code := finding.InvalidValue
	hint := fault.Hint
	switch fault.Kind {
	case expression.UndefinedVariable:
		v.reportUndefined(fault.Variable, hint, position, findings)
		return
	case expression.PastLimit:
		code = finding.LimitExceeded
	case expression.Malformed, expression.Failed:
		// ${node.unique.name} is Nomad's, for example.
		if name, _ := cutName(at.textAfterOpening()); hint == "" && name != "" {
			hint = "write $${ if the node is to get this text"
		}
	}
	findings.Add(code, position, "%s", fault.Message).Hint("%s", hint)
	if v.evaluator.IsExhausted() {
		v.bytesLeft = -1
	}
}

// reportUndefined makes its own hint unless it is given one.
func (v *Vars) reportUndefined(name, hint string, at finding.Position, findings *finding.List) {
	if hint == "" {
		hint = v.hintForUndefined(name)
	}
	findings.Add(finding.UndefinedVariable, at, "variable %q is not defined", name).Hint("%s", hint)
}

func (v *Vars) hintForUndefined(name string) string {
	advice := "define it under vars, or pass --var " + name + "=VALUE; $${ is a literal ${"
	// Comparing each unknown name with thousands of others would take quadratic time.
	const mostCompared = 200
	switch {
	case name == eachName:
		return "each exists only inside a list item that has the key for_each"
	case len(v.sources.Definitions) > mostCompared || v.isDefinedAsNull(name):
		return advice
	case name == strings.ToUpper(name) && !v.Has(strings.ToLower(name)):
		// A name in capitals is more likely the shell's or systemd's than a typo.
		return "write $${" + name + "} if the node is to get this text, or define it under vars"
	}
	return suggest.Hint(name, v.Names(), advice)
}
