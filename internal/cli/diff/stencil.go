package diff

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/config/secret"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// stencil is what one side knows of a value: the lines that are the spec's own, and the lines with secrets. Laid over
// the other side's value, it shows where an older or newer value of those secrets stands. The line "pin=${pin}" of a
// spec thus shows that the 1234 in an output's "pin=1234" is a secret.
type stencil struct {
	// isPublic has the lines without secrets.
	isPublic map[string]bool
	// passages has at most mostPassages entries, as each is tried on every line. hasMore says that there are others.
	passages []passage
	hasMore  bool
}

const mostPassages = 100

// passage is a line with secrets, or the several lines that such a secret makes of it. It has no final line break.
type passage struct {
	text  string
	holes []secret.Hole
}

// add adds a value with its holes, which are in order.
func (s *stencil) add(text string, holes []secret.Hole) {
	if s.isPublic == nil {
		s.isPublic = map[string]bool{}
	}
	for start := 0; start < len(text); {
		end := endOfLine(text, start)
		var inside []secret.Hole
		for ; len(holes) > 0 && holes[0].Start <= end; holes = holes[1:] {
			hole := holes[0]
			end = max(end, endOfLine(text, hole.End-1))
			hole.End = min(hole.End, end) - start
			hole.Start -= start
			inside = append(inside, hole)
		}
		line := text[start:end]
		switch {
		case inside == nil:
			s.isPublic[line] = true
		case len(s.passages) == mostPassages:
			s.hasMore = true
		case !slices.ContainsFunc(s.passages, func(known passage) bool { return known.text == line }):
			s.passages = append(s.passages, passage{line, inside})
		}
		start = end + 1
	}
}

func endOfLine(text string, from int) int {
	if length := strings.IndexByte(text[from:], '\n'); length >= 0 {
		return from + length
	}
	return len(text)
}

// startsSetting matches a line that is no further line of a key or a certificate.
var startsSetting = lazyregexp.New(`^\s*(?:\[\w+\]|[A-Za-z][\w.-]{0,31}(?: ?=[^=]|: ))`)

// holesIn returns what may be a secret in the other side's value. A line that the stencil has as public never is.
//
//   - In a line that has the text around a passage's secrets, it is what stands between that text.
//   - The lines after such a line may be more of that secret, up to the next setting.
//   - If some passage has no such line, its line may have changed in any way. Then each remaining line counts, but for
//     the words that it starts with in common with a passage.
func (s *stencil) holesIn(text string) (holes []secret.Hole) {
	if len(s.passages) == 0 {
		return nil
	}
	isFound := make([]bool, len(s.passages))
	var remaining []secret.Hole
	mayContinue := false
	for start := 0; start < len(text); {
		end := endOfLine(text, start)
		line := text[start:end]
		index, inside, length := s.match(text[start:])
		switch {
		case index >= 0:
			isFound[index] = true
			end = start + length
			holes = append(holes, shifted(inside, start)...)
			mayContinue = s.passages[index].mayHaveMoreLines()
		case line == "" || s.isPublic[line]:
			mayContinue = mayContinue && line == ""
		case mayContinue && !startsSetting.MatchString(line):
			holes = append(holes, secret.Hole{Start: start, End: end})
		default:
			mayContinue = false
			remaining = append(remaining, secret.Hole{Start: start + s.publicStart(line), End: end})
		}
		start = end + 1
	}
	if s.hasMore || slices.Contains(isFound, false) {
		holes = append(holes, remaining...)
	}
	return joinLines(holes, text)
}

// match returns the index of the passage that a text starts with, or -1. It also returns the holes and the length of
// that start.
func (s *stencil) match(text string) (index int, holes []secret.Hole, length int) {
	line := text[:endOfLine(text, 0)]
	for i, known := range s.passages {
		if strings.HasPrefix(text, known.text) && endOfLine(text, len(known.text)) == len(known.text) {
			return i, known.holes, len(known.text)
		}
	}
	for i, known := range s.passages {
		around := textsAround(known.text, known.holes)
		// A secret on a line of its own would fit any line, and so would the first of several lines.
		wouldFitAnyLine := strings.TrimSpace(strings.Join(around, "")) == "" || known.hasSeveralLines()
		if s.isPublic[line] || wouldFitAnyLine {
			continue
		}
		if holes, fits := holesBetween(around, line); fits {
			return i, holes, len(line)
		}
	}
	return -1, nil, 0
}

func (p passage) hasSeveralLines() bool { return strings.Contains(p.text, "\n") }

// mayHaveMoreLines reports whether a secret ends the passage, so that its other value may go on in the next line.
func (p passage) mayHaveMoreLines() bool { return p.holes[len(p.holes)-1].End == len(p.text) }

// publicStart returns the length of the words that a line and some passage start with, before any secret.
func (s *stencil) publicStart(line string) (longest int) {
	for _, known := range s.passages {
		shared := 0
		for shared < min(len(line), known.holes[0].Start) && line[shared] == known.text[shared] {
			shared++
		}
		longest = max(longest, strings.LastIndexAny(line[:shared], " =:")+1)
	}
	return longest
}

// textsAround returns the texts before, between and after some holes.
func textsAround(text string, holes []secret.Hole) (around []string) {
	done := 0
	for _, hole := range holes {
		around = append(around, text[done:max(done, hole.Start)])
		done = hole.End
	}
	return append(around, text[done:])
}

// holesBetween reports whether a text is made of the texts in around, in their order, with anything between them.
// The holes are what stands between them. around has at least two texts.
func holesBetween(around []string, text string) (holes []secret.Hole, fits bool) {
	last := around[len(around)-1]
	start := len(around[0])
	end := len(text) - len(last)
	if start > end || !strings.HasPrefix(text, around[0]) || !strings.HasSuffix(text, last) {
		return nil, false
	}
	for _, between := range around[1 : len(around)-1] {
		length := strings.Index(text[start:end], between)
		if length < 0 {
			return nil, false
		}
		holes = append(holes, secret.Hole{Start: start, End: start + length})
		start += length + len(between)
	}
	return append(holes, secret.Hole{Start: start, End: end}), true
}

func shifted(holes []secret.Hole, by int) (moved []secret.Hole) {
	for _, hole := range holes {
		moved = append(moved, secret.Hole{Start: hole.Start + by, End: hole.End + by})
	}
	return moved
}

// joinLines sorts holes, drops the empty ones, and makes one of those that have only line breaks between them.
func joinLines(holes []secret.Hole, text string) (joined []secret.Hole) {
	slices.SortFunc(holes, func(a, b secret.Hole) int { return a.Start - b.Start })
	for _, hole := range holes {
		last := len(joined) - 1
		switch {
		case hole.Start == hole.End:
		case last >= 0 && strings.Trim(text[joined[last].End:hole.Start], "\n") == "":
			joined[last].End = hole.End
		default:
			joined = append(joined, hole)
		}
	}
	return joined
}
