package variable

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Part is a piece of an expanded text: literal text, or the value of one ${…}.
type Part struct {
	Text string
	// Reference is nil for literal text.
	Reference *Reference
	// Line is where literal text starts in its template, counted from 1.
	Line int

	// Items are the texts of a list, which only PartsWithLists lets through. Text has them with spaces between.
	Items []Part

	value *expression.Value
}

// IsList reports whether the part is a list, and so has Items.
func (p Part) IsList() bool { return p.value != nil && p.value.Kind == expression.List }

// IsSecret reports whether the part is a secret, is computed from one, or stands in for one.
func (p Part) IsSecret() bool {
	return p.value != nil && (p.value.Secrecy != expression.Public || p.IsStandIn())
}

// IsDeclaredSecret is IsSecret for only the variables that are listed under secrets.
func (p Part) IsDeclaredSecret() bool {
	return p.value != nil && (p.value.Secrecy == expression.DeclaredSecret || p.IsStandIn())
}

// IsStandIn reports whether the part's text only stands in for a value that depends on an unset secret.
func (p Part) IsStandIn() bool { return p.value != nil && p.value.Kind == expression.Unknown }

// IsTemplate reports whether a node is a scalar with a ${ that is still to be replaced. What a ${…} has put in is
// never looked at again.
func IsTemplate(node *yamldoc.Node) bool {
	return strings.Contains(node.Text(), opening) && node.Expansion == nil
}

// Expand returns a scalar's text with each ${…} replaced, and whether all of them could be.
func (v *Vars) Expand(node *yamldoc.Node, findings *finding.List) (string, bool) {
	if !IsTemplate(node) {
		return node.Value, true
	}
	parts, ok := v.Parts(node, findings)
	return TextOf(parts), ok
}

// TextOf joins parts.
func TextOf(parts []Part) string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// Parts is Expand for a caller that puts the pieces together itself. As in Terraform's templates, $${ is a literal ${.
func (v *Vars) Parts(node *yamldoc.Node, findings *finding.List) (parts []Part, ok bool) {
	parts, ok = v.PartsWithLists(node, findings)
	for _, part := range parts {
		if part.IsList() {
			v.ReportNotText(part, node, findings)
			ok = false
		}
	}
	return parts, ok
}

// PartsWithLists is Parts for a caller that has a use for a list of texts, or else reports it with ReportNotText.
func (v *Vars) PartsWithLists(node *yamldoc.Node, findings *finding.List) (parts []Part, ok bool) {
	// A script that was never meant for expansion would give thousands of findings.
	const mostFaults = 20
	faults := 0
	at := site{scalar: node, line: 1}
	for faults < mostFaults {
		literal, _, hasOpening := strings.Cut(node.Value[at.offset:], opening)
		at.offset += len(literal)
		unescaped, isEscaped := strings.CutSuffix(literal, "$")
		if hasOpening && isEscaped {
			literal = unescaped + opening
		}
		if literal != "" {
			parts = append(parts, Part{Text: literal, Line: at.line})
		}
		at.line += strings.Count(literal, "\n")
		if !hasOpening {
			break
		}
		if isEscaped {
			at.offset += len(opening)
			continue
		}
		found, isKnown := v.wholeValues[node]
		if !isKnown {
			found = v.resolveAt(at, findings)
		}
		if part, isUsable := v.partOf(found, at, findings); isUsable {
			parts = append(parts, part)
		} else {
			faults++
		}
		at.offset += max(found.length, len(opening))
		at.line += found.LineBreaks
	}
	return parts, faults == 0
}

// partOf returns the text for one reference, and counts it against the limit on size.
func (v *Vars) partOf(found resolved, at site, findings *finding.List) (Part, bool) {
	if found.value == nil {
		return Part{}, false
	}
	found.Line = at.line
	found.Offset = at.offset
	line := at.scalar.LinePos(at.line)
	part := Part{Reference: &found.Reference, value: found.value}
	switch {
	case isText(found.value):
		part.Text = v.textToPutIn(found.value, found.Source, line)
	case isListOfTexts(found.value):
		if !v.spendOnItem(found.value, line, findings) {
			return Part{}, false
		}
		texts := make([]string, len(found.value.Items))
		for i, item := range found.value.Items {
			texts[i] = v.textToPutIn(item, itemSource(found.Source, i), line)
			part.Items = append(part.Items, Part{Text: texts[i], Reference: part.Reference, value: item})
		}
		part.Text = strings.Join(texts, " ")
	default:
		v.ReportNotText(part, at.scalar, findings)
		return Part{}, false
	}
	return part, v.spend(len(part.Text), line, findings)
}

// isText reports whether a value can be written into a text.
func isText(value *expression.Value) bool {
	return !value.IsCollection() && value.Kind != expression.Null
}

func isListOfTexts(value *expression.Value) bool {
	return value.Kind == expression.List &&
		!slices.ContainsFunc(value.Items, func(item *expression.Value) bool { return !isText(item) })
}

// ReportNotText refuses a part of a scalar that is a list, a map or null.
func (v *Vars) ReportNotText(part Part, scalar *yamldoc.Node, findings *finding.List) {
	found := resolved{Reference: *part.Reference, value: part.value}
	at := v.PositionIn(scalar, found.Offset)
	subject := "this expression"
	example := "…"
	if IsName(found.Source) {
		subject = "${" + found.Source + "}"
		example = found.Source
	}
	draft := findings.Add(finding.InvalidValue, at, "%s is %s, but text is wanted here", subject,
		found.value.Kind.Describe())
	if found.IsName() {
		draft.Also(v.DefinedAt(found.Variable), "it is defined here")
	}
	switch found.value.Kind {
	case expression.List:
		draft.Hint(`write ${join(",", %s)} or ${jsonencode(%[1]s)}, or repeat the item with for_each`, example)
	case expression.Map:
		draft.Hint("name one of its keys, write ${jsonencode(%s)}, or repeat the item with for_each", example)
	default:
		draft.Hint(`give it a value, or write ${coalesce(%s, "DEFAULT")}`, example)
	}
}

// IsWhole reports whether a node is a scalar with one ${…} and nothing else. Spaces and line breaks may stand around
// it, so that a long expression can be a block of YAML.
func (v *Vars) IsWhole(node *yamldoc.Node) bool {
	trimmed := strings.TrimSpace(node.Text())
	hasBraces := strings.HasPrefix(trimmed, opening) && strings.HasSuffix(trimmed, "}")
	return hasBraces && IsTemplate(node) && v.lengthAt(firstSite(node)) == len(trimmed)
}

func firstSite(scalar *yamldoc.Node) site {
	return site{scalar: scalar, offset: strings.Index(scalar.Value, opening), line: 1}
}

// wholeValue returns the value of a scalar for which IsWhole holds. The value is nil after a fault.
func (v *Vars) wholeValue(node *yamldoc.Node, findings *finding.List) (found resolved, isWhole bool) {
	if known, isKnown := v.wholeValues[node]; isKnown {
		return known, true
	}
	if !v.IsWhole(node) {
		return found, false
	}
	found = v.resolveAt(firstSite(node), findings)
	if found.value != nil {
		v.wholeValues[node] = found
	}
	return found, true
}

// lengthAt returns the length of the ${…} at a site, or 0 if it is malformed.
func (v *Vars) lengthAt(at site) int {
	if name, length := cutName(at.textAfterOpening()); name != "" {
		return length
	}
	if parsed, fault := v.evaluator.Cut(at.textAfterOpening()); fault == nil {
		return lengthWithBraces(parsed)
	}
	return 0
}

// valueOfTemplate returns the value of a scalar that has a ${ in it, or nil after a fault. One ${…} alone keeps its
// type, and anything else is text.
func (v *Vars) valueOfTemplate(node *yamldoc.Node, findings *finding.List) *expression.Value {
	found, isWhole := v.wholeValue(node, findings)
	if isWhole {
		// Spaces around the ${…} are part of a text. Around a list or a map, they mean nothing.
		hasSpacesAround := found.length < len(node.Value)
		if found.value == nil || found.value.IsCollection() || !hasSpacesAround {
			return found.value
		}
	}
	parts, ok := v.Parts(node, findings)
	if !ok {
		return nil
	}
	text := &expression.Value{Kind: expression.Text, Text: TextOf(parts)}
	for _, part := range parts {
		if part.IsStandIn() {
			return part.value
		}
		if part.value != nil {
			text.Secrecy = max(text.Secrecy, part.value.Secrecy)
		}
	}
	v.origins.noteTemplate(text, parts)
	return text
}
