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
