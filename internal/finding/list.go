// Package finding says what a code is, and collects the findings of one run.
package finding

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// List collects findings. The zero value is empty.
type List struct {
	drafts []*Draft
	// lines is the index for Has. It covers drafts[:indexed], and Has adds the later drafts when it is called.
	lines   map[codeOnLine]bool
	indexed int
}

type codeOnLine struct {
	code diag.Code
	line Position
}

// Draft is a finding that is already in a List. Its methods complete it, and can be chained:
//
//	findings.Add(code, at, "%s is missing", name).Hint("add it").WarningIf(unsure)
type Draft struct {
	finding diag.Finding
	// at is the finding's position, and notesAt has the position of each note. Unlike a diag.Position, these tell
	// the copies of a repeated item apart.
	at      Position
	notesAt []Position
	// assumed is the code's Assumed.
	assumed bool
	// isOncePerCause is set by the code, or by OncePerCause.
	isOncePerCause bool
	// cause is set by OncePer.
	cause string
	// messageFormat, hintFormat and ownWords are kept for List.Wording.
	messageFormat, hintFormat string
	ownWords                  []string
}

// OwnWords is an argument for a message or hint that holds no input, such as a sentence from a table. Like the format
// itself, it is never taken for a piece of a secret.
type OwnWords string

func (d *Draft) noteOwnWords(args []any) {
	for _, arg := range args {
		if words, ok := arg.(OwnWords); ok {
			d.ownWords = append(d.ownWords, string(words))
		}
	}
}

// Add records a finding with the severity of its code.
func (l *List) Add(code Code, at Position, format string, args ...any) *Draft {
	found := diag.Finding{
		Position: at.InFile(), Severity: code.Severity, Code: code.Name, Message: fillIn(format, args...),
	}
	draft := &Draft{
		finding: found, at: at, assumed: code.Assumed, messageFormat: format, isOncePerCause: code.OncePerCause,
	}
	draft.noteOwnWords(args)
	l.drafts = append(l.drafts, draft)
	return draft
}

// fillIn is fmt.Sprintf, but does not copy a text with nothing to fill in. Thousands of findings may share that text.
func fillIn(format string, args ...any) string {
	if !strings.Contains(format, "%") {
		return format
	}
	return fmt.Sprintf(format, args...)
}

// Append adds the findings of another list.
func (l *List) Append(other *List) { l.drafts = append(l.drafts, other.drafts...) }

// Hint says how to fix the problem.
func (d *Draft) Hint(format string, args ...any) *Draft {
	d.finding.Hint = fillIn(format, args...)
	d.hintFormat = format
	d.noteOwnWords(args)
	return d
}

// Also names another place involved. A place that is not known, or is the finding's own, is left out.
func (d *Draft) Also(at Position, format string, args ...any) *Draft {
	if at.Line > 0 && at != d.at {
		d.addNote(at, fmt.Sprintf(format, args...))
	}
	return d
}

func (d *Draft) addNote(at Position, message string) {
	d.finding.Related = append(d.finding.Related, diag.Note{Position: at.InFile(), Message: message})
	d.notesAt = append(d.notesAt, at)
}

// Quote adds a line that another program wrote. source says where, such as "journal", and stands in place of a file.
func (d *Draft) Quote(source, line string) *Draft {
	d.addNote(Position{File: source}, line)
	return d
}

// WarningIf lowers an error to a warning when the failure is not certain.
func (d *Draft) WarningIf(unsure bool) *Draft {
	if unsure && d.finding.Severity == diag.Error {
		d.finding.Severity = diag.Warning
	}
	return d
}

// Warning raises advice to a warning, where a guess has become certain.
func (d *Draft) Warning() *Draft {
	d.finding.Severity = diag.Warning
	return d
}

// AdviceIf lowers a finding to advice when the config may well work as it is.
func (d *Draft) AdviceIf(works bool) *Draft {
	if works {
		d.finding.Severity = diag.Advice
	}
	return d
}

// HasErrorsSince reports whether an error was added after some point. from is what Len returned at that point, or 0
// to look at all findings.
func (l *List) HasErrorsSince(from int) bool {
	return slices.ContainsFunc(l.drafts[from:], func(d *Draft) bool { return d.finding.Severity == diag.Error })
}

// HasAnyIn reports whether any finding is in the named file.
func (l *List) HasAnyIn(file string) bool {
	return slices.ContainsFunc(l.drafts, func(d *Draft) bool { return d.finding.File == file })
}

// Wording returns the format strings of the messages and hints, and their [OwnWords]. None of these holds input.
func (l *List) Wording() []string {
	formats := map[string]bool{}
	for _, draft := range l.drafts {
		formats[draft.messageFormat] = true
		formats[draft.hintFormat] = true
		for _, words := range draft.ownWords {
			formats[words] = true
		}
	}
	return slices.Collect(maps.Keys(formats))
}

// IsWording reports whether a text is the format string of a message or hint. A message or hint that equals its
// format has had no value put in.
func (l *List) IsWording(text string) bool {
	return slices.ContainsFunc(l.drafts, func(d *Draft) bool { return d.messageFormat == text || d.hintFormat == text })
}

// Drop takes out each finding for which isDropped returns true.
func (l *List) Drop(isDropped func(diag.Finding) bool) {
	*l = List{drafts: slices.DeleteFunc(l.drafts, func(d *Draft) bool { return isDropped(d.finding) })}
}

// Len returns how many findings were added.
func (l *List) Len() int { return len(l.drafts) }

// Has reports whether a finding with the code was added on a line.
func (l *List) Has(code Code, line Position) bool {
	if l.lines == nil {
		l.lines = map[codeOnLine]bool{}
	}
	for ; l.indexed < len(l.drafts); l.indexed++ {
		draft := l.drafts[l.indexed]
		l.lines[codeOnLine{draft.finding.Code, draft.at.AtLine(draft.at.Line)}] = true
	}
	return l.lines[codeOnLine{code.Name, line.AtLine(line.Line)}]
}

// SplitAdvice returns the errors and warnings, and the advice.
func SplitAdvice(findings []diag.Finding) (faults, advice []diag.Finding) {
	for _, found := range findings {
		if found.Severity == diag.Advice {
			advice = append(advice, found)
		} else {
			faults = append(faults, found)
		}
	}
	return faults, advice
}

// Count returns how many of the findings have the severity.
func Count(findings []diag.Finding, severity diag.Severity) int {
	count := 0
	for _, found := range findings {
		if found.Severity == severity {
			count++
		}
	}
	return count
}
