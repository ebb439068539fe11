package variable

import (
	"iter"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Mentions yields each word inside a ${…} of a text that may be the name of a variable. It parses nothing, and so also
// yields the names of functions and keys. For a.b it yields both a.b and a.
func Mentions(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			before, after, hasOpening := strings.Cut(text, opening)
			if !hasOpening {
				return
			}
			text = after
			if isEscaped := strings.HasSuffix(before, "$"); isEscaped {
				continue
			}
			inside := withinBraces(after)
			text = after[len(inside):]
			for word := range strings.FieldsFuncSeq(inside, func(character rune) bool { return !isInName(character) }) {
				root, _, hasDot := strings.Cut(word, ".")
				if !yield(word) || (hasDot && !yield(root)) {
					return
				}
			}
		}
	}
}

// withinBraces returns a text up to the first } that closes no { of its own.
func withinBraces(text string) string {
	text = text[:min(len(text), expression.MaxLength)]
	depth := 0
	for i, character := range text {
		switch {
		case character == '{':
			depth++
		case character == '}' && depth == 0:
			return text[:i]
		case character == '}':
			depth--
		}
	}
	return text
}

// Replaceable yields each ${…} of a text that expansion would give a value from the variables: a defined name, or an
// expression with a variable that evaluates. Any other ${…} is taken to be for another program, as
// ${node.unique.name} is for Nomad.
//
// It evaluates expressions, so call it on a [Vars.Scratch].
func (v *Vars) Replaceable(scalar *yamldoc.Node) iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		at := site{scalar: scalar, line: 1}
		for {
			before, _, hasOpening := strings.Cut(scalar.Value[at.offset:], opening)
			if !hasOpening {
				return
			}
			at.offset += len(before)
			at.line += strings.Count(before, "\n")
			found := resolved{}
			if isEscaped := strings.HasSuffix(before, "$"); !isEscaped {
				found = v.replaceableAt(at)
			}
			found.Offset = at.offset
			if found.length > 0 && !yield(found.Reference) {
				return
			}
			at.offset += max(found.length, len(opening))
			at.line += found.LineBreaks
		}
	}
}

// replaceableAt returns the zero value unless the ${…} at a site is one that Replaceable yields.
func (v *Vars) replaceableAt(at site) resolved {
	name, length := cutName(at.textAfterOpening())
	if v.Has(name) {
		return resolved{Reference: Reference{Source: name, Variable: name, Line: at.line}, length: length}
	}
	// Scripts are full of ${NAME}, which need not be parsed.
	isBareName := name != "" && !strings.Contains(name, ".")
	if isBareName || v.evaluator.IsExhausted() {
		return resolved{}
	}
	parsed, fault := v.evaluator.Cut(at.textAfterOpening())
	if fault != nil || len(parsed.Variables) == 0 {
		return resolved{}
	}
	if first := parsed.Variables[0]; !v.Has(first) && !meansEach(first, at.scalar) {
		return resolved{}
	}
	if found := v.evaluateAt(at, new(finding.List)); found.value != nil {
		return found
	}
	return resolved{}
}
