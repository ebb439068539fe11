package join

import (
	"slices"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// holdsRecords reports whether a file is an account file, in which a line that is repeated is a fault.
func holdsRecords(subject string) bool {
	return slices.Contains([]string{"file /etc/passwd", "file /etc/group", "file /etc/shadow", "file /etc/gshadow"},
		subject)
}

// sequence is an index of a list whose items count in their order.
type sequence struct {
	fingerprints []string
	// places holds the indexes of the items that have each fingerprint.
	places map[string][]int
}

func (s *sequence) add(fingerprint string) {
	s.places[fingerprint] = append(s.places[fingerprint], len(s.fingerprints))
	s.fingerprints = append(s.fingerprints, fingerprint)
}

// startOf returns where the items of another list go: where the sequence has them all in one piece, at 0 if they
// start with the whole sequence, and else at its end.
func (s *sequence) startOf(other []string) int {
	whole := len(s.fingerprints)
	if len(other) == 0 {
		return whole
	}
	if len(other) > whole && slices.Equal(other[:whole], s.fingerprints) {
		return 0
	}
	// The search goes by the rarest item, as many lists may start or end with the same.
	rarest := 0
	for i, fingerprint := range other {
		if len(s.places[fingerprint]) < len(s.places[other[rarest]]) {
			rarest = i
		}
	}
	for _, place := range s.places[other[rarest]] {
		start := place - rarest
		if end := start + len(other); start >= 0 && end <= whole && slices.Equal(s.fingerprints[start:end], other) {
			return start
		}
	}
	return whole
}

// sequences puts one list after the other. Only where one list says all that the other does, in one piece, does that
// count once: an equal item alone, such as a closing brace, is no repeat.
func (j joiner) sequences(first, second *yamldoc.Node) *yamldoc.Node {
	joined, own := j.extend(first, second, "")
	if own.sequence == nil {
		own.sequence = &sequence{places: map[string][]int{}}
		for i, item := range joined.Items {
			own.sequence.add(item.Fingerprint())
			joined.Items[i] = inBlockStyle(item)
		}
	}
	fingerprints := make([]string, len(second.Items))
	for i, item := range second.Items {
		fingerprints[i] = item.Fingerprint()
	}
	start := own.sequence.startOf(fingerprints)
	for i, item := range second.Items {
		if start+i < len(joined.Items) {
			joined.Items[start+i] = joined.Items[start+i].WithComments(item.AllComments()...)
		} else {
			joined.Items = append(joined.Items, inBlockStyle(item))
			own.sequence.add(fingerprints[i])
		}
	}
	return joined
}

// inBlockStyle is for the pieces of one text, which read best in one style whatever their files had.
func inBlockStyle(item *yamldoc.Node) *yamldoc.Node {
	if item.Kind != yamldoc.Map {
		return item
	}
	inBlock := *item
	inBlock.Style = yamldoc.Plain
	return &inBlock
}
