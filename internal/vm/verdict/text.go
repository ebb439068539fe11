package verdict

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// escapeSequence matches the colours, cursor moves and titles that a terminal acts on.
var escapeSequence = lazyregexp.New(`\x1b(\[[0-9;?!]*[A-Za-z]|\][^\x07\x1b]*(\x07|\x1b\\)|[A-Za-z])`)

func withoutEscapes(line string) string { return escapeSequence.ReplaceAllString(line, "") }

// mentions reports whether a name stands in a text by itself, and not as a part of a longer name or path.
func mentions(text, name string) bool {
	isPartOfName := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_/@", r)
	}
	if name == "" {
		return false
	}
	pieces := strings.Split(text, name)
	for i, after := range pieces[1:] {
		previous, _ := utf8.DecodeLastRuneInString(pieces[i])
		// A dot goes on with the name only if more of the name follows. Otherwise it ends the sentence.
		next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(after, "."))
		if !isPartOfName(previous) && !isPartOfName(next) {
			return true
		}
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// suspect is an item of the config, with one of the names by which a message may call it.
type suspect struct {
	name string
	at   finding.Position
}

// mentionedIn returns the suspect with the longest name that a text mentions.
func mentionedIn(text string, suspects []suspect) (found suspect, isFound bool) {
	for _, candidate := range suspects {
		if len(candidate.name) > len(found.name) && mentions(text, candidate.name) {
			found = candidate
		}
	}
	return found, found.name != ""
}
