package secret

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// settings finds the values of secret names, and the words that are well-known tokens. It knows no language, only
// the ways in which most of them set a value:
//
//	NAME=value   name = "value"   name: value   "name": "value"   <name>value</name>
//	--name value   ?name=value&   name value (alone on a line)   name: | (and an indented block)
//
// The text is read once from start to end, so the time is linear.
func settings(text string) (found []span) {
	for start := 0; start < len(text); {
		current := line{text: text, span: span{start, endOfLine(text, start)}}
		at := current.start
		for at < current.end {
			if !isNameByte(text[at]) {
				at++
				continue
			}
			name := span{at, current.skip(at, isNameByte)}
			at = name.end
			if value, isSecret := current.secretAt(name); isSecret {
				found = append(found, value)
				at = value.end
			}
		}
		start = max(at, current.end+1)
	}
	return found
}

func isNameByte(b byte) bool {
	isLetter := ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z')
	isDigit := '0' <= b && b <= '9'
	isPunctuation := b == '_' || b == '-' || b == '.'
	return isLetter || isDigit || isPunctuation
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

// line is one line of a text, without its line end. Every offset is into the whole text.
type line struct {
	text string
	span
}

// skip passes the bytes that match, from an offset on. It returns the offset of the first other byte,
// or the line's end.
func (l line) skip(at int, matches func(byte) bool) int {
	for at < l.end && matches(l.text[at]) {
		at++
	}
	return at
}

func (l line) has(at int, prefix string) bool { return strings.HasPrefix(l.text[at:l.end], prefix) }

// byteBefore returns 0 at the start of the line.
func (l line) byteBefore(at int) byte {
	if at == l.start {
		return 0
	}
	return l.text[at-1]
}

// quoteAt returns the quote that stands at an offset, or "". A quote inside another string is \".
func (l line) quoteAt(at int) string {
	for _, quote := range []string{`"`, `'`, `\"`} {
		if l.has(at, quote) {
			return quote
		}
	}
	return ""
}

// isFirstWord reports whether only indentation, a list's dash, a comment sign or "export" stands before a name.
func (l line) isFirstWord(name span) bool {
	const deepest = 200
	if name.start-l.start > deepest {
		return false
	}
	before := strings.TrimLeft(l.text[l.start:name.start], " \t-#")
	return before == "" || before == "export "
}

// until returns the span from an offset to the first stop that no backslash escapes, or to the line's end.
// White space at its end is left out.
func (l line) until(at int, stops ...string) span {
	end := at
	for end < l.end && !slices.ContainsFunc(stops, func(stop string) bool { return l.has(end, stop) }) {
		if l.text[end] == '\\' {
			end++
		}
		end++
	}
	return span{at, at + len(strings.TrimRight(l.text[at:min(end, l.end)], " \t\r"))}
}

// quotedOrUntil is until for a value that may be in quotes, which are left out.
func (l line) quotedOrUntil(at int, stops ...string) span {
	quote := l.quoteAt(at)
	if quote == "" {
		value := l.until(at, stops...)
		// A backslash after a space only continues the line.
		return span{at, at + len(strings.TrimSuffix(value.in(l.text), ` \`))}
	}
	if triple := strings.Repeat(quote, 3); l.has(at, triple) {
		// TOML's long strings span lines.
		inside, _, _ := strings.Cut(l.text[at+len(triple):], triple)
		return span{at + len(triple), at + len(triple) + len(inside)}
	}
	value := l.until(at+len(quote), quote)
	// A value may go on after its closing quote, as in "ab"cd or 'it''s'.
	for {
		after := min(l.skip(value.end, isBlank)+len(quote), l.end)
		switch {
		case l.has(after, quote):
			value.end = l.until(after+len(quote), quote).end
		case after < l.end && isNameByte(l.text[after]):
			return span{value.start, l.until(after, " ", "\t").end}
		default:
			return value
		}
	}
}

// next returns the following line, which is empty at the end of the text.
func (l line) next() line {
	start := min(l.end+1, len(l.text))
	return line{l.text, span{start, endOfLine(l.text, start)}}
}

// secretAt looks at one word of the line. It returns the word itself if that is a well-known token, or the word's value
// if the word is the name of a secret.
func (l line) secretAt(name span) (span, bool) {
	word := name.in(l.text)
	if isKnownToken(word) {
		return l.until(name.start, " ", "\t", `"`, `\"`, `\n`, "'", ",", "&", "@", ";", "]", "}", ")"), true
	}
	if before := l.byteBefore(name.start); before == '?' || (before == '&' && l.has(name.end, "=")) {
		return l.queryValue(name)
	}
	if word == "name" {
		return l.valueOfNamedItem(name)
	}
	kind := secrecyOf(word)
	if kind == ordinary || l.byteBefore(name.start) == '/' {
		return span{}, false
	}
	value := l.valueOf(name)
	if value.end-value.start > longestHarmless {
		return value, true
	}
	text := value.in(l.text)
	// The value may be a list in YAML.
	firstItem, _, _ := strings.Cut(strings.TrimPrefix(text, "- "), "\n")
	return value, (kind.isSecret(text) || kind.isSecret(firstItem)) && !l.isKnownToBeHarmless(word, text)
}

// longestHarmless is the longest value that is judged. A longer value of a secret name is a secret without a look,
// so that no part of a long line is read again and again.
const longestHarmless = 300

// isKnownToBeHarmless knows the settings whose value is no secret, whatever their names say.
func (l line) isKnownToBeHarmless(name, value string) bool {
	first, _, _ := strings.Cut(value, " ")
	switch name {
	case "Secret": // Quadlet's key names one of Podman's secrets.
		return l.has(l.skip(l.start, isBlank), "Secret=")
	case "--secret": // Podman's flag also only names a secret.
		before := l.text[l.start:min(l.end, l.start+longestHarmless)]
		return strings.Contains(value, ",") || strings.Contains(before, "podman ")
	case "passwd": // nsswitch.conf(5)
		return slices.Contains([]string{"files", "altfiles", "compat", "sss", "systemd", "usrfiles"}, first)
	}
	return false
}

// valueOf returns what a name is set to. It is empty where the name is only mentioned.
func (l line) valueOf(name span) span {
	closingQuote := l.quoteAt(name.end)
	after := name.end + len(closingQuote)
	separator := l.skip(after, isBlank)
	isFlag := l.has(name.start, "-")
	switch {
	case l.has(separator, "=="):
		return span{}
	case l.has(separator, "="):
		return l.assigned(name, separator)
	case l.has(separator, ":"):
		return l.afterColon(name, separator)
	case l.byteBefore(name.start) == '<' && l.has(name.end, ">"):
		return l.until(name.end+1, "<")
	case isFlag:
		return l.flagValue(after)
	case closingQuote != "" && l.has(after, ",") && l.byteBefore(max(name.start-1, l.start)) == '(':
		// A call, as in define('DB_PASSWORD', 'value')
		return l.quotedOrUntil(l.skip(after+1, isBlank), ")")
	case separator > after && l.isFirstWord(name):
		return l.onlyArgument(name, separator)
	}
	return span{}
}

// openQuote returns the quote that starts just before a name and goes on past it, as in Environment="A=b c".
// The result is nil or has that one quote, as a list of stops for until.
func (l line) openQuote(name span) []string {
	before := l.byteBefore(name.start)
	if (before != '"' && before != '\'') || l.quoteAt(name.end) != "" {
		return nil
	}
	if l.byteBefore(name.start-1) == '\\' {
		return []string{`\"`}
	}
	return []string{string(before)}
}

// assigned returns the value after an =. It ends at the closing quote if the setting is in quotes, at the line's end
// if the setting starts the line, and otherwise at the next space.
func (l line) assigned(name span, equals int) span {
	at := equals + 1
	isSpaced := equals > name.end
	if isSpaced || l.isFirstWord(name) {
		at = l.skip(at, isBlank)
	}
	if quote := l.openQuote(name); quote != nil {
		return l.quotedOrUntil(at, quote...)
	}
	if l.isFirstWord(name) && !l.has(name.start, "-") {
		return l.quotedOrUntil(at)
	}
	return l.quotedOrUntil(at, " ", "\t", `\n`)
}

// afterColon returns the value after a colon, as in YAML, JSON or an HTTP header. In the middle of a line, the colon
// needs a space after it, or a quoted name or a header's name before it. Otherwise the tag of an image such as
// auth:1.2 would be a secret.
func (l line) afterColon(name span, colon int) span {
	at := l.skip(colon+1, isBlank)
	// In YAML, a block follows if the line ends here, or has only a header such as | or >-.
	header := strings.TrimSpace(l.text[at:min(l.end, at+len("|2+ \r"))])
	startsBlock := strings.Trim(header, "|>+-2") == ""
	quote := l.openQuote(name)
	switch {
	case l.isFirstWord(name) && startsBlock:
		return l.block(name, header != "")
	case l.has(at, "{"):
		return span{}
	case l.has(at, "["):
		return l.until(at+1, "]")
	case quote != nil:
		return l.until(at, quote...)
	case l.isFirstWord(name):
		return l.quotedOrUntil(at)
	case at > colon+1, l.quoteAt(name.end) != "", l.has(name.start, "X-"), l.has(name.start, "Authorization"):
		return l.quotedOrUntil(at, ",", "}", `"`, `\n`)
	}
	return span{}
}

// block returns the lines that are indented under a name in YAML. isText says that they are a scalar, after | or >.
// Otherwise the block stops at its first key, which is judged by its own name.
func (l line) block(name span, isText bool) span {
	var value span
	depth := name.start - l.start
	for below := l.next(); below.start < len(l.text); below = below.next() {
		content := span{below.skip(below.start, isBlank), below.end}
		text := strings.TrimSpace(content.in(l.text))
		indentation := content.start - below.start
		isInside := indentation > depth || (indentation == depth && strings.HasPrefix(text, "- "))
		isKey := strings.Contains(text, ": ") || strings.HasSuffix(text, ":")
		switch {
		case text == "":
		case !isInside, isKey && !isText:
			return value
		case value == span{}:
			value = content
		default:
			value.end = content.end
		}
	}
	return value
}

// flagValue returns the next argument: on this line, on a continued one, or as the next item of a list.
func (l line) flagValue(after int) span {
	if l.has(after, ",") {
		after++
	} else if after < l.end && !isBlank(l.text[after]) {
		return span{}
	}
	at := l.skip(after, isBlank)
	isContinued := l.has(at, `\`) && at+1 == l.end
	if isContinued || at == l.end {
		l = l.next()
		at = l.skip(l.start, isBlank)
		if l.has(at, "- ") {
			at += len("- ")
		} else if !isContinued && l.quoteAt(at) == "" {
			return span{}
		}
	}
	value := l.quotedOrUntil(at, " ", "\t", `\n`)
	if isFlagOrOperator := strings.IndexAny(value.in(l.text), "-|&<>") == 0; isFlagOrOperator {
		return span{}
	}
	return value
}

// onlyArgument returns the value of a line such as "requirepass value".
// A line with more words is a command or a sentence.
func (l line) onlyArgument(name span, at int) span {
	value := l.quotedOrUntil(at, " ", "\t")
	isComment := strings.Contains(l.text[l.start:name.start], "#")
	isAlone := strings.Trim(l.text[value.end:l.end], "\"'; \t\r") == ""
	if !isAlone || isComment || name.in(l.text) == "passwd" {
		return span{}
	}
	return value
}

// queryValue returns the value of a URL's parameter if that is a secret. A long opaque value is a secret under
// any name.
func (l line) queryValue(name span) (span, bool) {
	const shortestUnnamed = 16
	value := name
	if l.has(name.end, "=") {
		value = l.until(name.end+1, "&", " ", "\t", `"`, `\"`, `\n`, "'", "#")
	}
	text := value.in(l.text)
	if len(text) > longestHarmless {
		return value, true
	}
	isNamed := value != name && (secrecyOf(name.in(l.text)) != ordinary || name.in(l.text) == "code")
	isUnnamedSecret := len(text) >= shortestUnnamed && isOpaque(lowerCaseVariable.ReplaceAllString(text, ""))
	return value, (isNamed || isUnnamedSecret) && certain.isSecret(text)
}

// lowerCaseVariable matches a variable such as the $releasever in the URL of a package repository.
var lowerCaseVariable = lazyregexp.New(`\$[a-z_]+`)

// namedItem matches a variable as Kubernetes lists it, up to its value.
var namedItem = lazyregexp.New(`^name\\?"?:\s*\\?["']?([\w.-]+)\\?["']?,?\s+\\?"?value\\?"?: *` +
	`|^name\\?":\\?"([\w.-]+)\\?",\\?"value\\?":`)

// valueOfNamedItem returns the x of {name: DB_PASSWORD, value: x}, which may be on two lines. word is the key "name".
func (l line) valueOfNamedItem(word span) (span, bool) {
	ahead := l.text[word.start:min(len(l.text), word.start+longestHarmless)]
	if !strings.Contains(ahead, "value") {
		return span{}, false
	}
	match := namedItem.FindStringSubmatch(ahead)
	if match == nil {
		return span{}, false
	}
	kind := secrecyOf(match[1] + match[2])
	if kind == ordinary {
		return span{}, false
	}
	at := word.start + len(match[0])
	if at > l.end {
		l = line{l.text, span{at, endOfLine(l.text, at)}}
	}
	value := l.quotedOrUntil(at, "}")
	return value, value.end-value.start > longestHarmless || kind.isSecret(value.in(l.text))
}
