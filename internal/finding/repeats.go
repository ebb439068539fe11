package finding

import (
	"fmt"
	"slices"
	"strings"
)

// OncePerCause says that one fix cures every finding with this code, severity, message and hint, wherever it is.
// Only the first is then shown, with a note on the other places. Code.OncePerCause says so for a whole code.
func (d *Draft) OncePerCause() *Draft {
	d.isOncePerCause = true
	return d
}

// OncePer is OncePerCause for findings whose words differ, as each names its own file or unit. Findings with one code
// and severity are merged if their causes, such as the name of a missing user, are equal. The cause is never shown.
func (d *Draft) OncePer(cause string) *Draft {
	d.cause = cause
	return d.OncePerCause()
}

// mergeRepeats keeps the first draft of each cause, and gives it a note on the others. The drafts must be sorted.
// It changes no draft, as the runs of a build share some.
//
// A later draft with the same cause is counted if it is at the first draft's very position, and named if it is on
// another line. One in another column of the same line is dropped without a note.
func mergeRepeats(drafts []*Draft) (kept []*Draft) {
	indexOf := map[string]int{}
	othersOf := map[int][]Position{}
	// sameItemCounts has the number of further findings at a draft's own position, as for the files of a tree.
	sameItemCounts := map[int]int{}
	for _, draft := range drafts {
		if !draft.isOncePerCause {
			kept = append(kept, draft)
			continue
		}
		found := draft.finding
		cause := fmt.Sprintln(found.Code, found.Severity, found.Message, found.Hint)
		if draft.cause != "" {
			cause = fmt.Sprintln(found.Code, found.Severity, draft.cause)
		}
		first, isTold := indexOf[cause]
		switch {
		case !isTold:
			indexOf[cause] = len(kept)
			kept = append(kept, draft)
		case draft.at == kept[first].at:
			sameItemCounts[first]++
		case found.Position == kept[first].finding.Position:
			// This is another copy of a repeated item, which mergeCopies names.
			kept = append(kept, draft)
		case lineOf(draft.at) != lineOf(kept[first].at):
			othersOf[first] = append(othersOf[first], lineOf(draft.at))
		}
	}
	for i, count := range sameItemCounts {
		kept[i] = kept[i].withNote(kept[i].at, fmt.Sprintf("the same goes for %d more from this line", count))
	}
	for i, others := range othersOf {
		kept[i] = kept[i].withNoteOn(slices.Compact(others))
	}
	return kept
}

func lineOf(at Position) Position { return Position{File: at.File, Line: at.Line} }

// withNoteOn returns a copy of the draft with one note for some lines. It stands at the first, and names the others.
func (d *Draft) withNoteOn(lines []Position) *Draft {
	const mostNamed = 10
	further := lines[1:]
	var names []string
	for _, line := range further[:min(len(further), mostNamed)] {
		if line.File == lines[0].File {
			names = append(names, fmt.Sprintf("line %d", line.Line))
		} else {
			names = append(names, line.String())
		}
	}
	message := "the same here"
	if len(names) > 0 {
		message += ", and at " + strings.Join(names, ", ")
	}
	if unnamed := len(further) - len(names); unnamed > 0 {
		message += fmt.Sprintf(" and %d more", unnamed)
	}
	return d.withNote(lines[0], message)
}

// withNote returns a copy of the draft with one more note.
func (d *Draft) withNote(at Position, message string) *Draft {
	noted := *d
	noted.finding.Related = slices.Clone(d.finding.Related)
	noted.notesAt = slices.Clone(d.notesAt)
	noted.addNote(at, message)
	return &noted
}
