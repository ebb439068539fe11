package secret

import (
	"iter"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Map says where the secrets of some inputs are.
type Map struct {
	files map[string]*file
	// public are words that the inputs show anyway.
	public map[string]bool
	// values are those of the variables that go into a secret.
	values string
	// known is hidden in every message and excerpt.
	known *Set
}

// linesOf yields the lines of a value: from its own to the last before whatever follows it.
func (k *file) linesOf(node *yamldoc.Node) iter.Seq[int] {
	last := node
	for len(last.Items)+len(last.Pairs) > 0 {
		if len(last.Items) > 0 {
			last = last.Items[len(last.Items)-1]
		} else {
			last = last.Pairs[len(last.Pairs)-1].Value
		}
	}
	from := max(node.Pos().Line, last.Pos().Line)
	next, _ := slices.BinarySearch(k.starts, from+1)
	return func(yield func(int) bool) {
		end := max(k.doc.LineCount(), from) + 1
		if next < len(k.starts) {
			end = k.starts[next]
		}
		for line := node.Pos().Line; line < end; line++ {
			if !yield(line) {
				return
			}
		}
	}
}

// Conceal takes every secret out of findings.
func (m *Map) Conceal(findings []diag.Finding) {
	for i := range findings {
		found := &findings[i]
		quotable := m.quotableAt(found.Position)
		for _, note := range found.Related {
			quotable = append(quotable, m.quotableAt(note.Position)...)
		}
		clean := func(message string) string {
			message = m.known.Scrub(message)
			for _, secret := range quotable {
				message = withoutPiecesOf(secret, message, func(word string) bool { return m.public[word] })
			}
			return message
		}
		found.Message = clean(found.Message)
		found.Hint = clean(found.Hint)
		if m.hides(found.Position, found.Excerpt) || m.mayBeStray(*found) {
			found.Excerpt = ""
		}
		for j := range found.Related {
			note := &found.Related[j]
			note.Message = clean(note.Message)
			if m.hides(note.Position, note.Excerpt) {
				note.Excerpt = ""
			}
		}
	}
}

func (m *Map) hides(at diag.Position, excerpt string) bool {
	known := m.files[at.File]
	if known != nil && (known.all || known.hidden[at.Line] || known.showsOtherValue(at)) {
		return true
	}
	return m.known.FindsIn(excerpt)
}

// showsOtherValue reports whether a line defines a variable whose value is not what the position points to.
func (k *file) showsOtherValue(at diag.Position) bool {
	return slices.ContainsFunc(k.defined[at.Line], func(value diag.Position) bool { return value != at })
}

// mayBeStray reports whether a finding is about an unknown key in a file with secrets. It may be a line of one
// that has lost its indentation.
func (m *Map) mayBeStray(found diag.Finding) bool {
	known := m.files[found.File]
	isUnknown := found.Code == finding.UnknownKey.Name ||
		strings.HasPrefix(strings.ToLower(found.Message), "unused key")
	return isUnknown && known != nil && len(known.hidden) > 0
}

func (m *Map) quotableAt(at diag.Position) []string {
	switch known := m.files[at.File]; {
	case known == nil:
	case known.all:
		return []string{known.doc.Text, m.values}
	case known.quotable[at.Line] != nil:
		return []string{*known.quotable[at.Line], m.values}
	}
	return nil
}
