package secret

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Place is a part of an input, such as one item of a list, into which declared secrets went. A message about that part
// may quote any piece of them, however short or plain.
type Place struct {
	values texts
	// words has each word of the values, in lower case. The entry is true if the word comes from a short value, and so
	// is all or much of that value.
	words map[string]bool
}

// Add adds a value that went into the place.
func (p *Place) Add(value string) {
	const longestOfFewWords = 32
	if !p.values.add(value) {
		return
	}
	if p.words == nil {
		p.words = map[string]bool{}
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(value), isSeparator) {
		p.words[word] = p.words[word] || len(value) <= longestOfFewWords
	}
}

// AddPlace says that a place covers the lines of a file from first to last.
func (s *Set) AddPlace(place *Place, file string, first, last int) {
	if s.places == nil {
		s.places = map[diag.Position][]*Place{}
	}
	for line := first; line <= last; line++ {
		at := diag.Position{File: file, Line: line}
		s.places[at] = append(s.places[at], place)
	}
}

func (s *Set) placesAt(at diag.Position) []*Place {
	return s.places[diag.Position{File: at.File, Line: at.Line}]
}

// HasPlaceAt reports whether a declared secret went into the item at a line of the input.
func (s *Set) HasPlaceAt(at diag.Position) bool { return len(s.placesAt(at)) > 0 }

// ScrubAt is Scrub for a text about a line of the input. It also hides each piece of the secrets that went in there.
func (s *Set) ScrubAt(at diag.Position, text string) string {
	return s.scrubAbout(s.placesAt(at), text, nil)
}

// scrubAbout is Scrub for a message about some places. wording has fixed texts of messages, in which a word stays even
// if a secret has it too.
func (s *Set) scrubAbout(places []*Place, message string, wording []string) string {
	if len(places) == 0 {
		return s.Scrub(message)
	}
	found := slices.Concat(recognisedSecrets(message), s.uses(message))
	for _, place := range places {
		found = append(found, place.piecesIn(message)...)
	}
	for _, fixed := range wording {
		if start := strings.Index(message, fixed); start >= 0 {
			found = slices.DeleteFunc(found, func(piece span) bool {
				return start <= piece.start && piece.end <= start+len(fixed)
			})
		}
	}
	scrubbed := replaceSpans(message, mergeOverlaps(found), func(string) string { return Hidden })
	return hiddenRun.ReplaceAllString(scrubbed, Hidden)
}

// hiddenRun matches hidden words with only signs between them. Those signs are the secret's too.
var hiddenRun = lazyregexp.New(`\(hidden\)(?:(?:[^\pL\pN"]|\\x2d|\\[nt"])*\(hidden\))+`)

// quotedText matches a text that a message quotes.
var quotedText = lazyregexp.New(`"(?:[^"\\]|\\.)+"`)

// escapeSequence matches what quoting or systemd-escape makes of one character.
var escapeSequence = lazyregexp.New(`\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|[nrt])`)

// piecesIn finds what a message has taken from the secrets of the place: each quoted text that is a part of one, and
// each such word. A short word of a long secret, such as "is", counts only inside quotes.
func (p *Place) piecesIn(message string) (found []span) {
	isQuoted := make([]bool, len(message))
	for _, match := range quotedText.FindAllStringIndex(message, -1) {
		inside := span{match[0] + 1, match[1] - 1}
		if p.values.contain(insideQuotes(message[match[0]:match[1]])) {
			found = append(found, inside)
		}
		for i := inside.start; i < inside.end; i++ {
			isQuoted[i] = true
		}
	}
	// In "one\ntwo", the second word is found only once the escape is blanked out.
	blanked := escapeSequence.ReplaceAllStringFunc(message, func(escape string) string {
		return strings.Repeat(" ", len(escape))
	})
	for _, text := range []string{message, blanked} {
		for word := range wordsIn(text) {
			piece := word.in(text)
			isMuchOfValue, isWord := p.words[strings.ToLower(piece)]
			isLongPiece := len(piece) >= shortestValue && p.values.contain(piece)
			isQuotedWord := isWord && isQuoted[word.start]
			if isMuchOfValue || isLongPiece || isQuotedWord || p.endsInCutValue(text, word) {
				found = append(found, word)
			}
		}
	}
	return found
}

// endsInCutValue reports whether a word is cut short by "...", and ends in a part of a secret.
func (p *Place) endsInCutValue(message string, word span) bool {
	isCut := strings.HasPrefix(message[word.end:], "...")
	return isCut && p.values.contain(message[max(word.start, word.end-shortestValue):word.end])
}

// fixedTexts returns the texts between the verbs of format strings, where those are more than one word.
func fixedTexts(formats []string) (fixed []string) {
	for _, format := range formats {
		for _, text := range formatVerb.Split(format, -1) {
			if len(strings.Fields(text)) > 1 {
				fixed = append(fixed, text)
			}
		}
	}
	return fixed
}

var formatVerb = lazyregexp.New(`%[^a-zA-Z%]*[a-zA-Z%]`)
