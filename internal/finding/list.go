// Package finding says what a code is, and collects the findings of one run.
package finding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// List collects findings. The zero value is empty.
type List struct {
	drafts []*Draft
	// lines is an index of the first drafts, for Has.
	lines   map[codeOnLine]bool
	indexed int
}

type codeOnLine struct {
	code diag.Code
	file string
	line int
}

// Draft is a finding that can still be added to.
type Draft struct {
	finding diag.Finding
	assumed bool
	// wording holds the formats of its message and its hint.
	wording [2]string
}

// Add records a finding with the severity of its code.
func (l *List) Add(code Code, at diag.Position, format string, args ...any) *Draft {
	found := diag.Finding{Position: at, Severity: code.Severity, Code: code.Name, Message: fmt.Sprintf(format, args...)}
	draft := &Draft{found, code.Assumed, [2]string{format}}
	l.drafts = append(l.drafts, draft)
	return draft
}

// Append adds the findings of another list.
func (l *List) Append(other *List) { l.drafts = append(l.drafts, other.drafts...) }

// Hint says how to fix the problem.
func (d *Draft) Hint(format string, args ...any) *Draft {
	d.finding.Hint, d.wording[1] = fmt.Sprintf(format, args...), format
	return d
}

// Also names another place involved. A place that is not known, or is the finding's own, is left out.
func (d *Draft) Also(at diag.Position, format string, args ...any) *Draft {
	if at.Line > 0 && at != d.finding.Position {
		d.finding.Related = append(d.finding.Related, diag.Note{Position: at, Message: fmt.Sprintf(format, args...)})
	}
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

// HasErrors reports whether one of the findings from an index on is an error.
func (l *List) HasErrors(from int) bool {
	return slices.ContainsFunc(l.drafts[from:], func(d *Draft) bool { return d.finding.Severity == diag.Error })
}

// Concern reports whether one of the findings is in a file.
func (l *List) Concern(file string) bool {
	return slices.ContainsFunc(l.drafts, func(d *Draft) bool { return d.finding.File == file })
}

// Wording returns what the findings say of themselves, and so holds nothing of the input.
func (l *List) Wording() []string {
	formats := map[string]bool{}
	for _, draft := range l.drafts {
		formats[draft.wording[0]], formats[draft.wording[1]] = true, true
	}
	return slices.Collect(maps.Keys(formats))
}

// Len returns how many findings were added.
func (l *List) Len() int { return len(l.drafts) }

// Has reports whether a finding with the code was added on a line.
func (l *List) Has(code Code, line diag.Position) bool {
	if l.lines == nil {
		l.lines = map[codeOnLine]bool{}
	}
	for ; l.indexed < len(l.drafts); l.indexed++ {
		found := l.drafts[l.indexed].finding
		l.lines[codeOnLine{found.Code, found.File, found.Line}] = true
	}
	return l.lines[codeOnLine{code.Name, line.File, line.Line}]
}

// Finish returns the findings that are not allowed, each once, ordered by position. files gives the order of the files.
func (l *List) Finish(allowed func(diag.Finding) bool, files []string) []diag.Finding {
	var findings []diag.Finding
	seen, conflicts := map[string]bool{}, map[diag.Position]bool{}
	for _, draft := range l.drafts {
		found := draft.finding
		silenced := (found.Severity != diag.Error || draft.assumed) && allowed != nil && allowed(found)
		// Butane would report a conflict again, as a duplicate and without the other place.
		conflicts[found.Position] = conflicts[found.Position] || found.Code == Conflict.Name
		repeats := found.Code == Butane.Name && conflicts[found.Position]
		if key := found.String(); !silenced && !repeats && !seen[key] {
			seen[key] = true
			findings = append(findings, found)
		}
	}
	rank := make(map[string]int, len(files))
	for i, file := range files {
		rank[file] = i
	}
	slices.SortStableFunc(findings, func(a, b diag.Finding) int {
		return cmp.Or(rank[a.File]-rank[b.File], a.Line-b.Line, a.Column-b.Column)
	})
	return findings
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
