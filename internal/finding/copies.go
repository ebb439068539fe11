package finding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// fault is what two findings have in common if they are the same mistake in two copies of a repeated item.
// Their messages may still differ, in the values that they quote.
type fault struct {
	code          diag.Code
	severity      diag.Severity
	at            diag.Position
	messageFormat string
	// occurrence counts, from 0, the findings of one copy that have all other fields in common.
	occurrence int
}

// mergeCopies returns the findings of the drafts. If several copies of a repeated item have one fault, it keeps the
// first finding, and adds a note that names the copies.
func mergeCopies(drafts []*Draft) []diag.Finding {
	type faultInCopy struct {
		fault
		copy *Copy
	}
	counts := map[faultInCopy]int{}
	indexOf := map[fault]int{}
	var findings []diag.Finding
	// copiesAt has the copies that each finding concerns, by its index in findings.
	copiesAt := map[int][]*Copy{}
	for _, draft := range drafts {
		found := draft.withLabelledNotes()
		if draft.at.Copy == nil {
			findings = append(findings, found)
			continue
		}
		same := fault{
			code: found.Code, severity: found.Severity, at: found.Position, messageFormat: draft.messageFormat,
		}
		inCopy := faultInCopy{same, draft.at.Copy}
		same.occurrence = counts[inCopy]
		counts[inCopy]++
		if _, isTold := indexOf[same]; !isTold {
			indexOf[same] = len(findings)
			findings = append(findings, found)
		}
		copiesAt[indexOf[same]] = append(copiesAt[indexOf[same]], draft.at.Copy)
	}
	for i, copies := range copiesAt {
		findings[i].Related = append(findings[i].Related, notesOn(copies)...)
	}
	return findings
}

// notesOn names the copies that a finding concerns. It also points to the for_each entry of the first copy. That entry
// may be in another file, and is often what has to change.
func notesOn(copies []*Copy) []diag.Note {
	first := copies[0]
	notes := []diag.Note{{Position: first.ForEach.InFile(), Message: "this concerns " + describeCopies(copies)}}
	isBesideForEach := first.Entry.File == first.ForEach.File && first.Entry.Line == first.ForEach.Line
	if first.Entry.Line > 0 && !isBesideForEach {
		message := "the entry " + first.Label + " is here"
		notes = append(notes, diag.Note{Position: first.Entry.InFile(), Message: message})
	}
	return notes
}

// withLabelledNotes returns the finding, in which each note that points into another copy names that copy.
func (d *Draft) withLabelledNotes() diag.Finding {
	found := d.finding
	found.Related = slices.Clone(found.Related)
	for i, at := range d.notesAt {
		if at.Copy != nil && at.Copy != d.at.Copy {
			found.Related[i].Message += ", for " + describeCopies([]*Copy{at.Copy})
		}
	}
	return found
}

// describeCopies returns a text such as `the keys "ana" and "ben"`.
func describeCopies(copies []*Copy) string {
	const mostNamed = 20
	var labels []string
	for _, named := range copies[:min(len(copies), mostNamed)] {
		labels = append(labels, named.fullLabel())
	}
	if len(labels) == 1 {
		return "the key " + labels[0]
	}
	if unnamed := len(copies) - len(labels); unnamed > 0 {
		labels = append(labels, fmt.Sprintf("%d more", unnamed))
	}
	last := len(labels) - 1
	return "the keys " + strings.Join(labels[:last], ", ") + " and " + labels[last]
}

// fullLabel also names the copies that this one is inside of, as in `0 of "ana"`.
func (c *Copy) fullLabel() string {
	if outer := c.ForEach.Copy; outer != nil {
		return c.Label + " of " + outer.fullLabel()
	}
	return c.Label
}
