package secret

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

var (
	quotedOrWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\B'[^']*'\B|` + "`[^`]*`" + `|[\pL\pN_+]+`)
	})
	// settingName matches the keys and sections of a settings file. The end of a line of base64 is none.
	settingName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(
			`(?m)^[ \t]*(?:\[([\w -]{1,32})\]?[ \t\r]*$|([A-Za-z][\w.-]{0,31})[ \t]*(?:=[^=\s]|= |: |:$))`)
	})
)

// withoutPiecesOf hides what a message has taken from a secret text. The names of its settings may be shown, and so
// may a word that is public, or is short and plain enough to be the message's own.
func withoutPiecesOf(secret, message string, isPublic func(word string) bool) string {
	var hide func(piece string) string
	hide = func(piece string) string {
		if strings.ContainsAny(piece[:1], "\"'`") {
			inner, err := strconv.Unquote(piece)
			if err != nil {
				inner = piece[1 : len(piece)-1]
			}
			if inner = strings.TrimSuffix(inner, "..."); inner != "" && !isPublic(inner) &&
				strings.Contains(secret, inner) {
				return Hidden
			}
			return piece[:1] + quotedOrWord().ReplaceAllStringFunc(piece[1:len(piece)-1], hide) + piece[:1]
		}
		isPlain := len(piece) < 3 || len(piece) < 6 && strings.Trim(piece, "abcdefghijklmnopqrstuvwxyz") == ""
		if isPlain || isPublic(piece) || !strings.Contains(secret, piece) {
			return piece
		}
		return Hidden
	}
	return quotedOrWord().ReplaceAllStringFunc(message, hide)
}
