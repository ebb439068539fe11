package secret

import (
	"encoding/base64"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Set holds the secrets of some configs, to hide them wherever else they stand. The zero value is empty.
type Set struct {
	// hasAny is also true for a secret that is too short or too plain to look for elsewhere.
	hasAny bool
	// values has each secret in each of its spellings.
	values map[string]certainty
	// lengths is an index for searching a text. The key is the first shortestValue bytes of a value, and the entry has
	// the length of each value that starts so.
	lengths map[string][]int
	// readable has the texts that stay visible even if they are among the values.
	readable map[string]bool
	// fileNames has the names of the configs' files and units, without their folders and suffixes.
	fileNames map[string]bool
	// privatePaths has the files whose whole contents are a secret.
	privatePaths map[string]bool
	// declaredTexts has the declared secrets and the values computed from them.
	declaredTexts texts
	// standIns has the texts that stand in for the declared secrets that are not set.
	standIns map[string]bool
	// places has, for each line of the inputs, the places that cover it.
	places map[diag.Position][]*Place
	// filled has the holes of each value that a declared secret went into, and of each such line.
	filled map[filledText][]Hole
	// detector spares reading the same clean text in many configs.
	detector Detector
}

// certainty says how sure it is that a value is a secret.
type certainty int

const (
	// guessed values are opaque words of a secret text, such as a private file. Such a word is no secret if it is
	// also a file's name, as the id of a NetworkManager connection often is.
	guessed certainty = iota + 1
	// proven values are secrets by their shape, name or place.
	proven
	// declared values are listed under secrets, or come from one that is. They are hidden even where they are a name.
	declared
)

const (
	// shortestValue is the shortest secret that is looked for in other places.
	shortestValue = 4
	// shortestEmbedded is the shortest secret that is also looked for inside a longer word.
	shortestEmbedded = 8
	// longestValue leaves out whole files. Their words are looked for instead.
	longestValue = 8 << 10
)

// IsEmpty reports whether no secret was added.
func (s *Set) IsEmpty() bool { return !s.hasAny }

// IsPrivateFile reports whether one of the configs has a file at that path whose whole contents are a secret.
func (s *Set) IsPrivateFile(name string) bool { return s.privatePaths[path.Clean(name)] }

// Add adds a secret, also in the spellings that it gets in a unit, a message or a URL, and in base64.
func (s *Set) Add(value string) { s.add(value, proven) }

func (s *Set) add(value string, sureness certainty) {
	s.hasAny = true
	value = strings.TrimSpace(value)
	if !isDistinctive(value) {
		return
	}
	for _, spelling := range spellingsOf(value) {
		s.addExactly(spelling, sureness)
	}
}

// spellingsOf returns a value as it is, and as it stands in a unit, a message, a URL or base64.
func spellingsOf(value string) []string {
	quoted := strconv.Quote(value)
	escaped := quoted[1 : len(quoted)-1]
	inUnit := strings.ReplaceAll(escaped, "%", "%%")
	spellings := []string{
		value, escaped, inUnit, strings.ReplaceAll(inUnit, "$", "$$"), strings.ReplaceAll(value, "%", "%%"),
		url.QueryEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value)),
	}
	if unescaped, err := url.PathUnescape(value); err == nil && isDistinctive(unescaped) {
		spellings = append(spellings, unescaped)
	}
	return spellings
}

// isDistinctive reports whether a text would still be the secret somewhere else. A port or an address would not.
func isDistinctive(value string) bool {
	const longestPort = 5
	isNumber := len(value) <= longestPort && strings.Trim(value, digits) == ""
	hasUsefulLength := len(value) >= shortestValue && len(value) <= longestValue
	if !hasUsefulLength || isNumber {
		return false
	}
	return !isSwitch(value) && !isAddress(value) && !isReference(value)
}

func (s *Set) addExactly(value string, sureness certainty) {
	if s.values == nil {
		s.values = map[string]certainty{}
		s.lengths = map[string][]int{}
	}
	s.values[value] = max(s.values[value], sureness)
	if start := value[:shortestValue]; !slices.Contains(s.lengths[start], len(value)) {
		s.lengths[start] = append(s.lengths[start], len(value))
	}
}

// AddText adds the secrets of a text that their shape or name gives away, and reports whether there are any.
func (s *Set) AddText(text string) bool {
	secrets := recognisedSecrets(text)
	for _, found := range secrets {
		s.addFound(found.in(text))
	}
	return len(secrets) > 0
}

// addFound adds a secret with its parts: the token of "Bearer token", or the password of "user:password".
func (s *Set) addFound(secret string) {
	s.Add(secret)
	s.addOpaqueWords(secret)
	if _, password, isLogin := strings.Cut(secret, ":"); isLogin {
		s.Add(password)
	}
}

// addPrivate adds a text that is a secret as a whole, such as a private file. Most words of a long text are
// ordinary. So what is looked for elsewhere is the whole text, the secrets that AddText finds, and the opaque words.
func (s *Set) addPrivate(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	s.Add(text)
	s.AddText(text)
	s.addOpaqueWords(text)
}

// AddGuess adds the opaque words of a text that may be a secret.
func (s *Set) AddGuess(text string) { s.addOpaqueWords(text) }

// addOpaqueWords adds the words that might be a password. It skips the names of settings, and paths.
func (s *Set) addOpaqueWords(text string) {
	const mostRead = 256 << 10
	isDelimiter := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"',;`, r) }
	for word := range strings.FieldsFuncSeq(text[:min(len(text), mostRead)], isDelimiter) {
		// An = at the end is the padding of base64.
		if _, value, isSetting := strings.Cut(word, "="); isSetting && strings.Trim(value, "=") != "" {
			word = value
		}
		if isOpaque(word) && !isPath(word) && !readsAsName.MatchString(word) {
			s.add(word, guessed)
		}
	}
}

// readsAsName matches a word that is opaque only for its capitals, brackets or version: a key, a section, a flag,
// a variable, a capitalised word, a network interface, a host or an image.
var readsAsName = lazyregexp.New(`:$|^[\[$#(<]|^--|^(?:[A-Z][a-z]+)+[.=]?$|^[A-Z_]+=$|^(?:en|wl)[ops]\d[a-z\d.]*$|` +
	`^` + hostPattern + `(?:[:/]\S*)?$`)

const hostPattern = `[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,8}`

var hostName = lazyregexp.New(`^` + hostPattern + `$`)

// addName records the name of a file, unit or account. A plain word in it is not hidden elsewhere, even if it is
// also someone's password: postgres.service stays readable beside POSTGRES_PASSWORD=postgres.
func (s *Set) addName(name string) {
	if s.fileNames == nil {
		s.fileNames = map[string]bool{}
	}
	s.fileNames[strings.TrimSuffix(path.Base(name), path.Ext(name))] = true
	for word := range strings.FieldsFuncSeq(name, isSeparator) {
		if len(word) >= shortestValue && !isOpaque(word) {
			s.KeepReadable(word)
		}
	}
}

// KeepReadable says that a text, such as a node's name, is no secret, even if a private file holds it.
func (s *Set) KeepReadable(text string) {
	if s.readable == nil {
		s.readable = map[string]bool{}
	}
	s.readable[text] = true
}

// uses finds the values of the set in a text, and the pieces of declared secrets. The spans may overlap.
func (s *Set) uses(text string) []span { return append(s.valuesIn(text), s.opaquePieces(text)...) }

// valuesIn finds the values of the set in a text. Where several start at the same byte, the longest wins.
func (s *Set) valuesIn(text string) (found []span) {
	if len(s.values) == 0 {
		return nil
	}
	for start := 0; start+shortestValue <= len(text); start++ {
		longest := span{start, start}
		for _, length := range s.lengths[text[start:start+shortestValue]] {
			use := span{start, start + length}
			if use.end > longest.end && use.end <= len(text) && s.isUse(text, use) {
				longest = use
			}
		}
		if longest.end > start {
			found = append(found, longest)
			start = longest.end - 1
		}
	}
	return found
}

// isUse reports whether a span of a text is a value to hide. A short value counts only as a whole word.
func (s *Set) isUse(text string, use span) bool {
	value := use.in(text)
	sureness, isValue := s.values[value]
	isName := s.readable[value] || (sureness == guessed && s.fileNames[value])
	if !isValue || (isName && sureness != declared) {
		return false
	}
	startsWord := use.start == 0 || isSeparator(rune(text[use.start-1]))
	endsWord := use.end == len(text) || isSeparator(rune(text[use.end]))
	return len(value) >= shortestEmbedded || (startsWord && endsWord)
}

// Replace returns a text in which each secret is replaced by what name returns for it. The secrets are the values of
// the set, and whatever a shape or name in the text gives away.
func (s *Set) Replace(text string, name func(secret string) string) string {
	return s.ReplaceWithHoles(text, nil, name)
}

// Scrub returns a text with Hidden in the place of each secret that Replace finds.
func (s *Set) Scrub(text string) string {
	return s.Replace(text, func(string) string { return Hidden })
}

// FindsIn reports whether Replace would hide something in a text.
func (s *Set) FindsIn(text string) bool {
	return len(s.uses(text)) > 0 || len(recognisedSecrets(text)) > 0
}
