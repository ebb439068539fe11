package systemd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// The reasons why a value cannot be written.
var (
	// ErrLineBreak is for a place that has no way to write a line break.
	ErrLineBreak = errors.New("its line break would start another setting")
	// ErrLineBreakInWords is for a list of words, which could hold a line break inside quotes.
	ErrLineBreakInWords = errors.New("its line break could be text, or start another word or setting")

	errNotText       = errors.New("it holds a NUL or is not UTF-8")
	errContinues     = errors.New("the backslash at its end would continue the line")
	errStartsComment = errors.New("its first character would make the line a comment")
	errBackslash     = errors.New("this setting cannot hold a backslash")
	errQuote         = errors.New("this setting has no way to write its quotes")
	errUnclearQuotes = errors.New("its quotes could be text or hold words together, so give each word a variable")
	errDollar        = errors.New("systemd would replace its ${ or $$ when it runs mount")
	errSemicolon     = errors.New("a word of just ; would start another command")
)

// continuation is how a list of arguments goes on in the next line.
const continuation = " \\\n"

// escape returns a value as it must be written inside the present line.
//
// A value is changed only if systemd would misread it, so that plain values keep their bytes. A value that stands
// alone and unquoted among words, as in "ExecStart=/bin/x ${args}", is a list of words: its spaces divide it. Anywhere
// else, as in "Environment=A=${a}" or inside quotes, it is part of one word, spaces and all.
// following is the template's text after the value.
func (w *Writer) escape(value, following string) (string, error) {
	if strings.Contains(value, "\x00") || !utf8.ValidString(value) {
		return "", errNotText
	}
	// The line break that ends a block in YAML only adds an empty line.
	if line := strings.TrimRight(value, "\r\n"); line != value && w.quote == 0 && isLineEnd(following) {
		escaped, err := w.escape(line, following)
		return escaped + value[len(line):], err
	}
	if !w.inValue || w.inComment {
		if hasLineBreak(value) {
			return "", ErrLineBreak
		}
		return value, nil
	}
	isList := w.IsListOfWords(value, following)
	// A list may bring the backslash that joins it to the template's next line of arguments.
	if words, isContinued := strings.CutSuffix(value, ` \`); isList && isContinued && startsMoreWords(following) {
		escaped, err := w.escape(words, continuation)
		return escaped + value[len(words):], err
	}
	lines := []string{value}
	if isList || w.reading == (reading{}) {
		lines = strings.Split(value, continuation)
	}
	for i, line := range lines {
		next := continuation
		if i == len(lines)-1 {
			next = following
		}
		escaped, err := w.escapeLine(line, next, isList)
		if err == nil && (i > 0 || w.lineIsBlank) {
			escaped, err = w.withoutCommentSign(escaped)
		}
		if err != nil {
			return "", err
		}
		lines[i] = escaped
	}
	return strings.Join(lines, continuation), nil
}

// TakesWords reports whether any number of whole words may be written next. following is the text after them.
func (w *Writer) TakesWords(following string) bool {
	return w.inValue && !w.inComment && !w.inWord && w.IsListOfWords("word", following)
}

// IsListOfWords reports whether a value stands alone and unquoted in a setting that systemd splits into words.
func (w *Writer) IsListOfWords(value, following string) bool {
	if !w.reading.words || w.quote != 0 || value == "" {
		return false
	}
	// A value that may be empty often brings its own space, as in "/bin/x${options}".
	startsWord := !w.inWord || (isBlank(value[0]) && w.lastVisible != '=')
	// In "ExecStart=-${command}" or "ExecStart=/usr/bin/${command}", the arguments follow the program.
	if w.reading.isCommand && !w.reading.isReadByQuadlet && !w.isPastFirstWord {
		startsWord = true
	}
	endsWord := following == "" || isBlank(following[0]) || isLineEnd(following) || isContinuation(following)
	return startsWord && (endsWord || isBlank(value[len(value)-1]))
}

// escapeLine escapes a value, or one of its continued lines, in steps: % and $, then quotes and backslashes,
// then semicolons, and last a backslash at the end.
func (w *Writer) escapeLine(value, following string, isList bool) (string, error) {
	value, err := w.escapeSigns(value, following, isList)
	switch {
	case err != nil:
		return "", err
	case hasLineBreak(value) && w.reading.backslash != backslashEscapes:
		return "", ErrLineBreak
	case hasLineBreak(value) && isList:
		return "", ErrLineBreakInWords
	case strings.Contains(value, `\`) && w.reading.backslash == backslashUnusable:
		return "", errBackslash
	}
	escaped, err := w.escapeQuoting(value, isList)
	if err != nil {
		return "", err
	}
	if isList && w.reading.isCommand && slices.Contains(strings.Fields(value), ";") {
		if escaped, err = w.escapeSemicolons(escaped); err != nil {
			return "", err
		}
	}
	return w.withoutContinuation(escaped, following)
}

// escapeSigns doubles each % if systemd would take one of them for a specifier, and likewise each $.
func (w *Writer) escapeSigns(value, following string, isList bool) (string, error) {
	// A % or $ at the value's end pairs with the template's next character, not counting quotes.
	next := strings.TrimLeft(following, `"'`)
	whole := value + next[:min(len(next), 1)]
	if w.reading.specifiers && hasSpecifier(whole) {
		value = strings.ReplaceAll(value, "%", "%%")
	}
	if !strings.Contains(value, "$") || w.reading.dollar == dollarIsText || w.hasColonPrefix(value) {
		return value, nil
	}
	if w.reading.dollar == dollarUnusable {
		if hasSubstitution(whole) {
			return "", errDollar
		}
		return value, nil
	}
	// A word that starts with $ is the name of a variable (systemd.service(5)).
	startsWord := !w.inWord && value[0] == '$'
	if startsWord || hasSubstitution(whole) || (isList && wordWithDollar.MatchString(value)) {
		value = strings.ReplaceAll(value, "$", "$$")
	}
	return value, nil
}

var wordWithDollar = lazyregexp.New(`(^|\s)["']?\$`)

// hasSpecifier reports whether a text has a % that systemd does not leave alone. A % before a space, punctuation or
// the end is text. A % before a backslash counts, as the escape may stand for a letter.
func hasSpecifier(text string) bool {
	return Specifiers(text) != "" || strings.Contains(text, "%%") || strings.Contains(text, `%\`)
}

// hasColonPrefix reports whether the command has the prefix that turns off the replacing of variables.
func (w *Writer) hasColonPrefix(value string) bool {
	command := string(w.start) + value
	prefix := command[:len(command)-len(strings.TrimLeft(command, commandPrefixes))]
	return w.reading.isCommand && !w.reading.isReadByQuadlet && strings.Contains(prefix, ":")
}

// escapeQuoting protects backslashes, quotes and line breaks, and the spaces of a part of a word.
func (w *Writer) escapeQuoting(value string, isList bool) (string, error) {
	// special has the quotes that need an escape here. wrapper is the quote to put around the value, if it needs one.
	var special, wrapper string
	switch {
	case !w.reading.words, isList && isQuotedList(value):
	case isList && quotedSpaces.MatchString(value):
		return "", errUnclearQuotes
	case w.quote != 0:
		special = string(w.quote)
	case !isList && strings.ContainsAny(value, " \t"):
		special = `"`
		wrapper = `"`
	default:
		special = `"'`
	}
	if w.reading.backslash == backslashIsText || w.reading.backslash == backslashUnusable {
		if strings.ContainsAny(value, special) {
			return "", errQuote
		}
		return wrapper + value + wrapper, nil
	}
	var escaped strings.Builder
	for _, character := range value {
		switch {
		case character == '\\', strings.ContainsRune(special, character):
			escaped.WriteString(`\` + string(character))
		case character == '\n':
			escaped.WriteString(`\n`)
		case character == '\r':
			escaped.WriteString(`\r`)
		default:
			escaped.WriteRune(character)
		}
	}
	return wrapper + escaped.String() + wrapper, nil
}

// quotedList matches words in which each quote opens at a word's start or after =, and closes at the word's end
// or before a comma.
var quotedList = lazyregexp.New(`^\s*` + listedWord + `(?:\s+` + listedWord + `)*\s*$`)

// listedWord matches a word without quotes, or one such as "a b" or --name="a b".
const listedWord = `(?:[^\s"']+|(?:(?:[^\s"']*=)?(?:"[^"]*"|'[^']*')(?:,[^\s"']*)?)+)`

// quotedSpaces matches quotes that seem to hold several words together.
var quotedSpaces = lazyregexp.New(`(?:^|[\s=])(?:"[^"]*\s[^"]*"|'[^']*\s[^']*')`)

// isQuotedList reports whether the quotes in a list of words are there to hold words together, as in
// `--name "a b"`. The quotes in it's, {"a":1} or `say "hi"` are text.
func isQuotedList(value string) bool {
	if !strings.ContainsAny(value, `"'`) || !quotedList.MatchString(value) ||
		strings.Contains(value, `\"`) || strings.Contains(value, `\'`) {
		return false
	}
	words, _ := Split(value)
	return slices.ContainsFunc(words, func(word CommandWord) bool {
		needsQuotes := word.Text == "" || strings.ContainsAny(word.Text, " \t")
		isOptionOrAssignment := strings.HasPrefix(word.Text, "-") || strings.Contains(word.Text, "=")
		return needsQuotes || isOptionOrAssignment
	})
}

// escapeSemicolons keeps a word of just ; from starting another command. Inside quotes it is text already.
func (w *Writer) escapeSemicolons(words string) (string, error) {
	var escaped strings.Builder
	reader := Writer{setting: setting{reading: w.reading}}
	for i := range len(words) {
		standsAlone := reader.quote == 0 && !reader.inWord && (i+1 == len(words) || isBlank(words[i+1]))
		if words[i] == ';' && standsAlone {
			// Quadlet writes such a word without quotes, however it was given.
			if w.reading.isReadByQuadlet {
				return "", errSemicolon
			}
			escaped.WriteByte('\\')
		}
		reader.readValue(words[i])
		escaped.WriteByte(words[i])
	}
	return escaped.String(), nil
}

// withoutContinuation keeps a backslash at the end of a line from joining the next line to it.
// Quadlet joins the lines even if the backslash is escaped, or if spaces follow it.
func (w *Writer) withoutContinuation(escaped, following string) (string, error) {
	visible := strings.TrimRight(escaped, " \t")
	continues := endsInBackslash(escaped) || (w.dialect == Quadlet && strings.HasSuffix(visible, `\`))
	switch {
	case !continues || (!isLineEnd(following) && !isContinuation(following)):
		return escaped, nil
	case w.reading.backslash == backslashEscapes:
		return strings.TrimSuffix(visible, `\\`) + `\x5c` + escaped[len(visible):], nil
	}
	return "", errContinues
}

// withoutCommentSign keeps a # or ; at the start of a continued line from making the line a comment.
func (w *Writer) withoutCommentSign(escaped string) (string, error) {
	visible := strings.TrimLeft(escaped, " \t")
	switch {
	case visible == "" || (visible[0] != '#' && visible[0] != ';'):
		return escaped, nil
	case w.reading.backslash == backslashEscapes:
		return fmt.Sprintf(`%s\x%02x%s`, escaped[:len(escaped)-len(visible)], visible[0], visible[1:]), nil
	}
	return "", errStartsComment
}

// startsMoreWords reports whether a line break follows, and then a line that only makes sense as more arguments.
func startsMoreWords(following string) bool {
	next, endsLine := strings.CutPrefix(following, "\n")
	return endsLine && !wholeLine.MatchString(next)
}

// wholeLine matches a line that is empty, a comment, a header or a setting.
var wholeLine = lazyregexp.New(`^[ \t]*($|[\r\n#;\[]|[A-Z][\w-]*[ \t]*=)`)

func hasLineBreak(text string) bool { return strings.ContainsAny(text, "\r\n") }

func isLineEnd(following string) bool {
	rest := strings.TrimLeft(following, " \t")
	return rest == "" || rest[0] == '\n' || rest[0] == '\r'
}

func isContinuation(following string) bool {
	rest, hasBackslash := strings.CutPrefix(following, `\`)
	return hasBackslash && isLineEnd(rest)
}
