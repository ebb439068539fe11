// Package secret is the one definition of what no report may show, and of what makes an output private.
//
// A text is a secret for one of five reasons:
//
//   - The user has declared it, or it is computed from such a text (declared.go, place.go, filled.go).
//   - Its shape: a password hash, a private key, a vendor's token, a login in a URL (shape.go).
//   - Its name: DB_PASSWORD=x, --token x, a variable called api_key (name.go, setting.go).
//   - Its place in the config: a private file, a LUKS key, an HTTP header (config.go).
//   - It is a secret elsewhere in the same config (set.go).
//
// There are four ways in:
//
//   - [Scrub] hides secrets in a text by their shape and name alone.
//   - A [Set] collects the secrets of configs for all five reasons, and hides them in any text.
//   - A [Detector] only says whether an output holds a secret.
//   - [Find] makes a [Map] of the input lines that hold secrets, to take them out of findings (find.go, walk.go).
package secret

import (
	"slices"
	"strings"
)

// Hidden stands for a secret in a message.
const Hidden = "(hidden)"

const (
	digits           = "0123456789"
	lowerCaseLetters = "abcdefghijklmnopqrstuvwxyz"
)

// span is a range of bytes in a text. The end is not part of it.
type span struct{ start, end int }

func (s span) in(text string) string { return text[s.start:s.end] }

// recognisedSecrets finds the secrets that their shape or name gives away. The spans are in order and do not overlap.
func recognisedSecrets(text string) []span {
	return mergeOverlaps(slices.Concat(privateKeys(text), shapes(text), settings(text)))
}

// mergeOverlaps sorts spans, and merges the spans that overlap.
func mergeOverlaps(all []span) []span {
	slices.SortFunc(all, func(a, b span) int { return a.start - b.start })
	var apart []span
	for _, next := range all {
		if last := len(apart) - 1; last >= 0 && next.start < apart[last].end {
			apart[last].end = max(apart[last].end, next.end)
		} else {
			apart = append(apart, next)
		}
	}
	return apart
}

// replaceSpans returns a text in which each span is replaced by what name returns for it.
func replaceSpans(text string, secrets []span, name func(secret string) string) string {
	var replaced strings.Builder
	done := 0
	for _, secret := range secrets {
		replaced.WriteString(text[done:secret.start])
		replaced.WriteString(name(secret.in(text)))
		done = secret.end
	}
	return replaced.String() + text[done:]
}

// Scrub hides the secrets that their shape or name gives away. Where the config is at hand, Set.Scrub hides more.
func Scrub(text string) string { return new(Set).Scrub(text) }
