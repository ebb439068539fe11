// Package secret knows which parts of a config no report may show: password hashes, LUKS keys, private keys,
// the values of HTTP headers, passwords in URLs, and the contents of files that others cannot read.
package secret

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Hidden stands for a secret in a message.
const Hidden = "(hidden)"

// byForm matches the secrets within one line that can be told wherever they stand. With a group, only that is one.
var byForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`AGE-SECRET-KEY-\w+` +
		`|\$(?:1|2[abxy]|5|6|7|y|gy|apr1|argon2\w*)\$[^\s"':]{4,}|grub\.pbkdf2\.[^\s"']+` +
		`|"passwordHash":\s*"([^"]*)` +
		// The source of a CIFS mount has no scheme.
		`|//[^/:@\s]*:([^\s/]*)@|//[^/:@\s[]+:([^\s@"]*/[^\s@"]*(?:@[^\s/@"]*)*)@`)
})

// portAndPath matches what only looks like a password with a slash: a host's port, then a path with an @ or a digest.
var portAndPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^//(?:(?:localhost|[^/:@]+\.[^/:@]+):\d{1,5}/|[^/:@]+:\d{1,5}/[^@]*@sha\d+:)`)
})

// marks are in every word that byForm matches. Looking for them first is a hundred times quicker.
var marks = []string{"AGE-SECRET-KEY-", "$", "grub.pbkdf2.", `"passwordHash"`, "@"}

// spans returns where the secrets of a text lie.
func spans(text string) (found [][2]int) {
	for start := 0; start < len(text); {
		line, _, _ := strings.Cut(text[start:], "\n")
		end := start + len(line)
		if key, isKey := privateKeyAt(text, start, line); isKey {
			// What stands before it on the line may hold more.
			found, line, end = append(found, key), line[:key[0]-start], key[1]-1
		}
		if slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(line, mark) }) {
			found = append(found, spansInLine(line, start)...)
		}
		start = end + 1
	}
	slices.SortFunc(found, func(a, b [2]int) int { return a[0] - b[0] })
	return found
}

// privateKeyAt finds a PEM block that begins on a line. One that never ends takes the rest of the text.
func privateKeyAt(text string, start int, line string) (span [2]int, found bool) {
	const kind = "PRIVATE KEY"
	for offset := 0; ; offset++ {
		at := strings.Index(line[offset:], "-----BEGIN ")
		if at < 0 {
			return span, false
		}
		offset += at
		title, _, _ := strings.Cut(line[offset+len("-----"):min(len(line), offset+60)], "-")
		if !strings.Contains(title, kind) {
			continue
		}
		span = [2]int{start + offset, len(text)}
		last := "-----END" + strings.TrimPrefix(title, "BEGIN") + "-----"
		if end := strings.Index(text[span[0]:], last); end >= 0 {
			span[1] = span[0] + end + len(last)
		}
		return span, true
	}
}

func spansInLine(line string, start int) (found [][2]int) {
	for _, match := range byForm().FindAllStringSubmatchIndex(line, -1) {
		if portAndPath().MatchString(line[match[0]:min(len(line), match[1]+len("sha256:"))]) {
			continue
		}
		span := [2]int{start + match[0], start + match[1]}
		for i := 2; i < len(match); i += 2 {
			if match[i] >= 0 {
				span = [2]int{start + match[i], start + match[i+1]}
			}
		}
		found = append(found, span)
	}
	return found
}

// Replace returns a text with what name gives in the place of each secret that its form tells.
func Replace(text string, name func(secret string) string) string {
	var replaced strings.Builder
	done := 0
	for _, span := range spans(text) {
		replaced.WriteString(text[done:span[0]] + name(text[span[0]:span[1]]))
		done = span[1]
	}
	return replaced.String() + text[done:]
}

// Scrub is Replace for a message.
func Scrub(text string) string { return Replace(text, func(string) string { return Hidden }) }

// IsPrivateMode reports whether others cannot read a file with that mode. One that is no number may turn out so.
func IsPrivateMode(mode string) bool {
	bits, err := strconv.ParseUint(mode, 0, 32)
	return mode != "" && (err != nil || bits&0o004 == 0)
}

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
