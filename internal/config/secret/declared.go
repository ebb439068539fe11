package secret

import (
	"encoding/base64"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Declare adds the value of a secret that the user has declared. It is hidden whatever it looks like, and so is each
// of its lines. If it is one line, so are its words and path elements, as a program may name any one of them.
//
// A switch such as "true", or a text of under four bytes, also occurs by chance in any report. Hiding each occurrence
// would give the value away, so it is left to [Set.AddPlace] and [Set.AddFilled].
func (s *Set) Declare(value string) {
	s.DeclareComputed(value)
	value = strings.TrimSpace(value)
	// A service that gets the secret as its environment file names a variable's value, and not the whole line.
	for _, assignment := range environmentLine.FindAllStringSubmatch(value, -1) {
		s.Add(strings.Trim(assignment[1], "\"' \t\r"))
	}
	if strings.Contains(value, "\n") || len(value) > longestValue {
		return
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return unicode.IsSpace(r) || r == '/' }) {
		if !slices.Contains(commonElements, word) {
			s.declareText(word)
		}
	}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(decoded) {
		s.DeclareComputed(string(decoded))
	}
}

var environmentLine = lazyregexp.New(`(?m)^(?:export )?[A-Z_][A-Z0-9_]*=(.+)$`)

// commonElements are parts of so many paths and URLs that they say nothing of a secret.
var commonElements = []string{
	"http:", "https:", "boot", "containers", "data", "disk", "home", "local", "root", "sbin", "share", "system",
	"systemd",
}

// DeclareComputed is Declare for a value that was computed from a secret. Most of its words may be the spec's own, so
// only the opaque words count by themselves.
func (s *Set) DeclareComputed(value string) {
	s.hasAny = true
	if !s.declaredTexts.add(value) {
		return
	}
	s.declareText(value)
	s.addOpaqueWords(value)
	for line := range strings.Lines(value) {
		if isSectionHeader := sectionHeader.MatchString(line); !isSectionHeader {
			s.declareText(line)
		}
	}
}

var sectionHeader = lazyregexp.New(`^\s*\[[A-Za-z]{1,12}\]\s*$`)

// declareText adds one text in each spelling that a unit, a message or a generated name may give it.
func (s *Set) declareText(text string) {
	text = strings.TrimSpace(text)
	if len(text) < shortestValue || isSwitch(text) || s.values[text] == declared {
		return
	}
	spellings := []string{text, strings.TrimSuffix(yamldoc.Abbreviate(text), "...")}
	if len(text) <= longestValue {
		inJSON, _ := json.Marshal(text) // any string can be marshalled
		spellings = slices.Concat(spellings, spellingsOf(text), []string{
			strings.ToLower(text), path.Clean(text), string(inJSON[1 : len(inJSON)-1]),
			string(systemd.PathUnit(path.Join("/", text), "")),
			// apply squeezes the spaces in a failed program's output, and quotes the commands that it prints.
			strings.Join(strings.Fields(text), " "), strings.ReplaceAll(text, "'", `'\''`),
		})
	}
	for _, spelling := range spellings {
		if len(spelling) >= shortestValue {
			s.addExactly(spelling, declared)
		}
	}
}

// opaquePieces finds the words of a text that look made up and are a part of a declared secret, in any case of letters.
// Such a word is what remains of a secret that a program has cut short or split.
func (s *Set) opaquePieces(text string) (found []span) {
	if s.declaredTexts.isEmpty() {
		return nil
	}
	for word := range wordsIn(text) {
		piece := word.in(text)
		if isOpaque(piece) && !readsAsName.MatchString(piece) && s.declaredTexts.contain(piece) {
			found = append(found, word)
		}
	}
	return found
}
