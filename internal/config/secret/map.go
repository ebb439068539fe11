package secret

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Map says where the secrets of some inputs are.
type Map struct {
	files map[string]*inputFile
	// public has the words that the inputs show anyway. A message keeps them, even if a secret text has them too.
	public map[string]bool
	// variableValues has the value of each variable that goes into a secret, with line breaks between them.
	variableValues string
	// secretVariables has the variables that go into a secret.
	secretVariables map[string]bool
	// wholeSecrets has the secret variables that make a secret by themselves, as in password: ${name}.
	wholeSecrets map[string]bool
	// known has the secrets that are hidden in every message and excerpt, wherever the finding is.
	known *Set
	// wording has the fixed texts of the messages.
	wording []string
}

// HidesValueOf reports whether the value of a variable, or one text inside that value, may not be shown.
// An address or a host's name does not become a secret by being a part of one, such as a private file.
func (m *Map) HidesValueOf(variable, value string) bool {
	namesHost := isAddress(value) || hostName.MatchString(value)
	isOnlyAHostInASecret := namesHost && !m.wholeSecrets[variable]
	return m.known.FindsIn(value) || (m.secretVariables[variable] && !isOnlyAHostInASecret)
}

// Conceal takes every secret out of findings. It drops an excerpt that shows a secret, and writes Hidden in the
// place of a secret in a message or hint.
func (m *Map) Conceal(findings []diag.Finding) {
	for i := range findings {
		found := &findings[i]
		quotable := m.quotableAt(found.Position)
		places := m.known.placesAt(found.Position)
		for _, note := range found.Related {
			places = slices.Concat(places, m.known.placesAt(note.Position))
			quotable = append(quotable, m.quotableAt(note.Position)...)
		}
		found.Message = m.scrub(found.Message, quotable, places)
		found.Hint = m.scrub(found.Hint, quotable, places)
		// A suggestion would spell out a secret that has a typo.
		if len(places) > 0 && strings.Contains(found.Message, Hidden) && strings.Contains(found.Hint, "did you mean") {
			found.Hint = "check the spelling of the secret's value"
		}
		if m.hidesExcerpt(found.Position, found.Excerpt) || m.mayBeStrayLine(*found) {
			found.Excerpt = ""
		}
		for j := range found.Related {
			note := &found.Related[j]
			note.Message = m.scrub(note.Message, quotable, places)
			if m.hidesExcerpt(note.Position, note.Excerpt) {
				note.Excerpt = ""
			}
		}
	}
}

// scrub hides the known secrets in a message, and any piece of the quotable texts or of the places' secrets.
func (m *Map) scrub(message string, quotable []string, places []*Place) string {
	message = m.known.scrubAbout(places, message, m.wording)
	if slices.Contains(m.wording, message) {
		return message
	}
	for _, secret := range quotable {
		message = withoutPiecesOf(secret, message, func(word string) bool { return m.public[word] })
	}
	return message
}

// GoesIntoSecret reports whether a variable is put into a secret, such as a private file, on a line.
func (m *Map) GoesIntoSecret(variable string, at diag.Position) bool {
	file := m.files[at.File]
	return m.secretVariables[variable] && file != nil && (file.isAllHidden || file.hidden[at.Line])
}

// hidesExcerpt reports whether the line that a finding or note quotes may show a secret.
func (m *Map) hidesExcerpt(at diag.Position, excerpt string) bool {
	file := m.files[at.File]
	if file != nil && (file.isAllHidden || file.hidden[at.Line] || file.showsOtherValue(at)) {
		return true
	}
	return m.known.FindsIn(excerpt)
}

// mayBeStrayLine reports whether a finding is about an unknown key in a file with secrets. Such a key may be a line of
// a secret that has lost its indentation.
func (m *Map) mayBeStrayLine(found diag.Finding) bool {
	file := m.files[found.File]
	isUnknownKey := found.Code == finding.UnknownKey.Name || finding.IsUnusedKey(found)
	return isUnknownKey && file != nil && len(file.hidden) > 0
}

// quotableAt returns the secret texts from which a finding at a position might quote.
func (m *Map) quotableAt(at diag.Position) []string {
	switch file := m.files[at.File]; {
	case file == nil:
	case file.isAllHidden:
		return []string{file.doc.Text, m.variableValues}
	case file.quotable[at.Line] != nil:
		return []string{*file.quotable[at.Line], m.variableValues}
	}
	return nil
}
