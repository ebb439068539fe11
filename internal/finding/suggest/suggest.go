// Package suggest finds the word that a mistyped one was meant to be.
//
// How near counts as a typo depends on the kind of word:
//
//   - [Nearest], [Hint] and [OneOf] are for a word that is known to be wrong, and allow up to three edits.
//   - [Typo] and [OneTypoApart] are for a name that may well be right, and allow one edit.
//   - [IsTypoOf] is for a name that users choose freely, such as a variable's.
//   - [Key] is for a key in CamelCase, such as systemd's.
//
// An [Index] answers Nearest and Typo for many names.
package suggest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word closest to word, if one is close enough to be
// a typo. Case, dashes and underscores do not count. Ties go to the first.
func Nearest(word string, known []string) (string, bool) {
	word = fold(word)
	best := ""
	bestDistance := allowedEdits(word) + 1
	for _, candidate := range known {
		folded := fold(candidate)
		if lengthDifference(word, folded) >= bestDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, folded); distance < bestDistance {
			best = candidate
			bestDistance = distance
		}
	}
	return best, best != ""
}

// allowedEdits returns how many edits a typo may have. A longer word may have more.
func allowedEdits(word string) int {
	switch {
	case len(word) <= 3:
		return 1
	case len(word) <= 5:
		return 2
	}
	return mostEdits
}

func lengthDifference(a, b string) int { return max(len(a)-len(b), len(b)-len(a)) }

// OneTypoApart reports whether one letter added, lost, changed or swapped with the next makes one name the other.
// Names that differ in a digit, or are short, are as likely to be siblings.
func OneTypoApart(a, b string) bool {
	const shortest = 5
	if a == b || min(len(a), len(b)) < shortest {
		return false
	}
	start, restOfA, restOfB := difference(a, b)
	isOneLetter := len(restOfA) <= 1 && len(restOfB) <= 1
	// A last letter that differs names a series, as in disk-a and disk-b.
	isSeries := len(restOfA) == 1 && len(restOfB) == 1 && start == len(a)-1
	isOneEdit := isOneLetter || isSwap(restOfA, restOfB)
	return isOneEdit && !isSeries && !strings.ContainsAny(restOfA+restOfB, "0123456789@")
}

// isSwap reports whether two texts are the same two letters in opposite order.
func isSwap(a, b string) bool { return len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0] }

// Typo returns the first known name that is one typo from the given one.
func Typo(name string, known []string) (string, bool) {
	if i := slices.IndexFunc(known, func(other string) bool { return OneTypoApart(name, other) }); i >= 0 {
		return known[i], true
	}
	return "", false
}

// Hint returns a "did you mean" for the nearest known word. If none is near, it returns otherwise.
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

// fold returns a word in lower case, without dashes and underscores.
func fold(word string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(word, "_", ""), "-", ""))
}
