package secret

import (
	"iter"
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Hole is the range of bytes that a declared secret fills in a text, such as the value of ${token} in
// "--join ${token}". The end is not part of it.
type Hole struct {
	Start, End int
	// IsStandIn says that the secret is not set, and that the bytes only stand in for it.
	IsStandIn bool
}

func (h Hole) movedBy(bytes int) Hole { return Hole{h.Start + bytes, h.End + bytes, h.IsStandIn} }

// filledText identifies a value of the config that has holes. Most values are known by their text alone. A short or
// plain value, such as "true", also stands under other keys, so only such a value has its key set.
type filledText struct{ key, text string }

func filledTextOf(key, text string) filledText {
	if len(text) >= shortestEmbedded && !isSwitch(text) {
		return filledText{text: text}
	}
	// Butane's password_hash is Ignition's passwordHash, and inline text becomes a resource's contents.
	key = strings.ToLower(strings.ReplaceAll(key, "_", ""))
	if slices.Contains([]string{"inline", "source", "local", "contentslocal", "append", "keyfile"}, key) {
		key = "contents"
	}
	return filledText{key, text}
}

// AddFilled records where declared secrets stand in the value of a key. The holes are in order.
func (s *Set) AddFilled(key, text string, holes []Hole) {
	if s.filled == nil {
		s.filled = map[filledText][]Hole{}
	}
	s.filled[filledTextOf(key, text)] = holes
	if isDataURL(text) {
		s.addFilledDataURL(key, text, holes[0].IsStandIn)
		return
	}
	// A line may reach the node without the rest, as one of an embedded config does.
	for line, nextLineStart := range trimmedLines(text) {
		var inLine []Hole
		for ; len(holes) > 0 && holes[0].Start < nextLineStart; holes = holes[1:] {
			if hole := holes[0]; hole.Start >= line.start && hole.End <= line.end {
				inLine = append(inLine, hole.movedBy(-line.start))
			}
		}
		if len(inLine) > 0 {
			s.filled[filledTextOf(key, line.in(text))] = inLine
		}
	}
}

// trimmedLines yields each line of a text without the white space around it, and the offset of the next line.
func trimmedLines(text string) iter.Seq2[span, int] {
	return func(yield func(span, int) bool) {
		offset := 0
		for line := range strings.Lines(text) {
			trimmed := strings.TrimSpace(line)
			start := offset + strings.Index(line, trimmed)
			offset += len(line)
			if !yield(span{start, start + len(trimmed)}, offset) {
				return
			}
		}
	}
}

// addFilledDataURL makes a secret of all that a data URL holds, whether or not it is compressed.
func (s *Set) addFilledDataURL(key, source string, isStandIn bool) {
	for _, compression := range []string{"", "gzip"} {
		if data, err := coreos.DecodeDataURL(source, compression, yamldoc.MaxSize); err == nil {
			s.DeclareComputed(string(data))
			s.filled[filledTextOf(key, string(data))] = []Hole{{0, len(data), isStandIn}}
		}
	}
}

// HolesIn returns where declared secrets stand in the value of a key, in order. A value that AddFilled has not
// recorded, such as a generated unit, is searched for them.
func (s *Set) HolesIn(key, text string) (holes []Hole) {
	if recorded := s.filled[filledTextOf(key, text)]; recorded != nil || s.declaredTexts.isEmpty() {
		return recorded
	}
	for line := range trimmedLines(text) {
		inLine := s.filled[filledText{text: line.in(text)}]
		if inLine == nil {
			inLine = s.searchHoles(line.in(text))
		}
		for _, hole := range inLine {
			holes = append(holes, hole.movedBy(line.start))
		}
	}
	return holes
}

func (s *Set) searchHoles(line string) (holes []Hole) {
	for _, use := range s.valuesIn(line) {
		if value := use.in(line); s.values[value] == declared {
			holes = append(holes, Hole{use.start, use.end, s.standIns[value]})
		}
	}
	return holes
}

// DeclareStandIn adds a text that stands in for a secret which is not set.
func (s *Set) DeclareStandIn(text string) {
	if s.standIns == nil {
		s.standIns = map[string]bool{}
	}
	s.standIns[text] = true
	s.DeclareComputed(text)
}

// ReplaceWithHoles is Replace for a text in which some holes are secrets too.
func (s *Set) ReplaceWithHoles(text string, holes []Hole, name func(secret string) string) string {
	secrets := slices.Concat(recognisedSecrets(text), s.uses(text))
	for _, hole := range holes {
		secrets = append(secrets, span{hole.Start, hole.End})
	}
	return replaceSpans(text, mergeOverlaps(secrets), name)
}
