// Package suggest finds the word that a mistyped one was meant to be.
package suggest

import (
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word closest to word, if one is close enough to be
// a slip. Case, dashes and underscores do not count. Ties go to the first.
func Nearest(word string, known []string) (string, bool) {
	word = fold(word)
	best, bestDistance := "", min(len(word)/3+1, 3)+1
	if len(word) < 4 {
		bestDistance = 2
	}
	for _, candidate := range known {
		folded := fold(candidate)
		if max(len(folded)-len(word), len(word)-len(folded)) >= bestDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, folded); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// OneSlipApart reports whether one letter added, lost, changed or swapped with the next makes one name the other.
// Names that differ in a digit, or are short, are as likely to be siblings.
func OneSlipApart(a, b string) bool {
	const shortest = 5
	if a == b || min(len(a), len(b)) < shortest {
		return false
	}
	whole := len(a)
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	head := whole - len(a)
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	// A last letter that differs names a series, as in disk-a and disk-b.
	series := len(a) == 1 && len(b) == 1 && head == whole-1
	return (len(a) <= 1 && len(b) <= 1 || swapped) && !series && !strings.ContainsAny(a+b, "0123456789@")
}

// Hint asks whether the nearest known word was meant, or else returns otherwise.
func Hint(word string, known []string, otherwise string) string {
	if nearest, ok := Nearest(word, known); ok {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	return otherwise
}

// OneOf is Hint for a short list, which it spells out when nothing is near.
func OneOf(word string, known []string) string {
	return Hint(word, known, "use one of: "+strings.Join(known, ", "))
}

func fold(word string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(word, "_", ""), "-", ""))
}
