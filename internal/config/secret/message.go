package secret

import (
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// quotedOrWord matches a piece of a message: a text in quotes of any kind, or a word.
var quotedOrWord = lazyregexp.New(`"(?:[^"\\]|\\.)*"|\B'[^']*'\B|` + "`[^`]*`" + `|[\pL\pN_+]+`)

// withoutPiecesOf hides what a message has taken from a secret text, such as one word of a private file.
//
// A text in quotes is hidden as a whole if the secret has it. Otherwise each word is judged by itself. A word stays
// if it is public, or is short and plain enough to be the message's own.
func withoutPiecesOf(secret, message string, isPublic func(word string) bool) string {
	isTaken := func(text string) bool { return text != "" && !isPublic(text) && strings.Contains(secret, text) }
	return quotedOrWord.ReplaceAllStringFunc(message, func(piece string) string {
		quote := piece[:1]
		isQuoted := strings.ContainsAny(quote, "\"'`")
		switch {
		case isQuoted && isTaken(insideQuotes(piece)):
			return Hidden
		case isQuoted:
			return quote + withoutPiecesOf(secret, piece[1:len(piece)-1], isPublic) + quote
		case !isPlainWord(piece) && isTaken(piece):
			return Hidden
		}
		return piece
	})
}

// insideQuotes returns the text that a message quotes, without the dots that mark it as shortened.
func insideQuotes(quoted string) string {
	inside, err := strconv.Unquote(quoted)
	if err != nil {
		inside = quoted[1 : len(quoted)-1]
	}
	return strings.TrimSuffix(inside, "...")
}

func isPlainWord(word string) bool {
	const (
		longestOfAnyKind   = 2
		longestInLowerCase = 5
	)
	isLowerCase := strings.Trim(word, lowerCaseLetters) == ""
	return len(word) <= longestOfAnyKind || (isLowerCase && len(word) <= longestInLowerCase)
}
