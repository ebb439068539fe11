// Package suggest finds the word that a mistyped one was meant to be.
package suggest

import (
	"math"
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
	bestDistance := min(len(word)/3+1, mostEdits) + 1
	if len(word) < 4 {
		bestDistance = 2
	}
	for _, candidate := range known {
		folded := fold(candidate)
		if max(len(folded)-len(word), len(word)-len(folded)) >= bestDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, folded); distance < bestDistance {
			best = candidate
			bestDistance = distance
		}
	}
	return best, best != ""
}

// OneTypoApart reports whether one letter added, lost, changed or swapped with the next makes one name the other.
// Names that differ in a digit, or are short, are as likely to be siblings.
func OneTypoApart(a, b string) bool {
	const shortest = 5
	if a == b || min(len(a), len(b)) < shortest {
		return false
	}
	start, restOfA, restOfB := difference(a, b)
	isOneLetter := len(restOfA) <= 1 && len(restOfB) <= 1
	isSwap := len(restOfA) == 2 && len(restOfB) == 2 && restOfA[0] == restOfB[1] && restOfA[1] == restOfB[0]
	// A last letter that differs names a series, as in disk-a and disk-b.
	isSeries := len(restOfA) == 1 && len(restOfB) == 1 && start == len(a)-1
	return (isOneLetter || isSwap) && !isSeries && !strings.ContainsAny(restOfA+restOfB, "0123456789@")
}

// Key returns the known key that an unknown one in CamelCase was surely meant to be. It is stricter than
// Nearest about distance, since the unknown key may be one of a later release, but it also sees words that are
// in another order, cut short, left out, or added without need.
func Key(key string, known []string) (string, bool) {
	folded := fold(key)
	words := camelWords(key)
	bare := strings.Join(slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return slices.Contains([]string{"policy", "name", "path", "file", "dir", "sec", "seconds", "command"}, word)
	}), "")
	best := ""
	bestRank := math.MaxInt
	for _, candidate := range known {
		other := fold(candidate)
		others := camelWords(candidate)
		distance := math.MaxInt
		if max(len(other)-len(folded), len(folded)-len(other)) <= 2 {
			distance = levenshtein.ComputeDistance(other, folded)
		}
		// The ways to match, the surest first.
		rank := slices.Index([]bool{
			distance == 0,
			distance == 1 && len(key) > 3,
			other == bare,
			len(others) == len(words) && holdsAll(others, words),
			(distance == 2 && len(key) > 7) || OneTypoApart(other, folded),
			len(others) == len(words)+1 && holdsAll(others, words),
		}, true)
		if rank >= 0 && rank < bestRank {
			best = candidate
			bestRank = rank
		}
	}
	return best, best != ""
}

// holdsAll reports whether each word is among the others, whole, cut short, or as its plural.
func holdsAll(others, words []string) bool {
	for _, word := range words {
		matches := func(other string) bool {
			isCutShort := len(word) > 2 && strings.HasPrefix(other, word)
			isSpeltOut := len(other) > 2 && len(others) > 1 && strings.HasPrefix(word, other)
			return other == word || other+"s" == word || isCutShort || isSpeltOut
		}
		if !slices.ContainsFunc(others, matches) {
			return false
		}
	}
	return len(words) > 0
}

// camelWords splits a key before each capital that follows a small letter, and returns the words in lower case.
func camelWords(key string) (words []string) {
	start := 0
	for i := 1; i <= len(key); i++ {
		if i == len(key) || (isCapital(key[i]) && isSmall(key[i-1])) {
			words = append(words, strings.ToLower(key[start:i]))
			start = i
		}
	}
	return words
}

func isCapital(letter byte) bool { return 'A' <= letter && letter <= 'Z' }

func isSmall(letter byte) bool { return 'a' <= letter && letter <= 'z' }

// Typo returns the first known name that is one typo from the given one.
func Typo(name string, known []string) (string, bool) {
	if i := slices.IndexFunc(known, func(other string) bool { return OneTypoApart(name, other) }); i >= 0 {
		return known[i], true
	}
	return "", false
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
