package yamldoc

import "strings"

// counter finds how many values a YAML text has at least, without building them. The library builds a
// whole document before it returns any of it, which for a file of tiny values takes a hundred times its size.
type counter struct {
	text string
	// at is the next byte, lineStart the first of its line, and parent the column of the last key or dash.
	at, lineStart, parent int
	values                int
}

// exceedsValues returns the line by which a text certainly has more than most values, or 0.
func exceedsValues(text string, most int) int {
	if len(text) <= most {
		return 0
	}
	c := counter{text: text, parent: -1}
	if c.block(most); c.values <= most {
		return 0
	}
	return 1 + strings.Count(text[:min(c.at, len(text))], "\n")
}

func (c *counter) isSpace(at int) bool {
	return at >= len(c.text) || strings.IndexByte(" \t\r\n", c.text[at]) >= 0
}

func (c *counter) skipTo(ends string) {
	if i := strings.IndexAny(c.text[c.at:], ends); i >= 0 {
		c.at += i
	} else {
		c.at = len(c.text)
	}
}

// skipBlank passes white space and comments, and reports whether any text is left.
func (c *counter) skipBlank() bool {
	for c.at < len(c.text) && (c.isSpace(c.at) || c.text[c.at] == '#') {
		if c.text[c.at] == '#' {
			c.skipTo("\r\n")
		} else if c.at++; c.text[c.at-1] == '\n' || c.text[c.at-1] == '\r' {
			c.lineStart = c.at
		}
	}
	return c.at < len(c.text)
}

// block counts one for each dash, and two for each key.
func (c *counter) block(most int) {
	// start is the column of the present node, with its anchor or tag.
	for start, line := -1, -1; c.values <= most && c.skipBlank(); {
		if line != c.lineStart || start < 0 {
			start, line = c.at-c.lineStart, c.lineStart
		}
		switch first := c.text[c.at]; {
		case c.startsDocument():
			c.at, c.parent, start = c.at+len("---"), -1, -1
		case strings.IndexByte("-?:", first) >= 0 && c.isSpace(c.at+1):
			if first == ':' && start < c.at-c.lineStart {
				c.values++
			}
			if first != '?' {
				c.values++
			}
			c.parent, start = start, -1
			c.at++
		case first == '&' || first == '!' || first == '*':
			c.skipTo(" \t\r\n")
		case first == '"' || first == '\'':
			c.quoted()
		case first == '[' || first == '{':
			c.flow(most)
		case first == '|' || first == '>':
			c.skipIndented()
		default:
			if c.plain("\r\n"); c.at == len(c.text) || c.text[c.at] != ':' {
				c.skipIndented()
			}
		}
	}
}

func (c *counter) startsDocument() bool {
	return c.at == c.lineStart && strings.HasPrefix(c.text[c.at:], "---") && c.isSpace(c.at+len("---"))
}

// skipIndented passes the rest of the line, and those below it that are indented further than the parent.
func (c *counter) skipIndented() {
	for c.skipTo("\r\n"); c.skipBlank() && c.at-c.lineStart > c.parent && !c.startsDocument(); {
		c.skipTo("\r\n")
	}
}

func (c *counter) quoted() {
	quote := c.text[c.at]
	for c.at++; c.at < len(c.text); c.at++ {
		if quote == '"' && c.text[c.at] == '\\' || quote == '\'' && strings.HasPrefix(c.text[c.at:], "''") {
			c.at++
		} else if c.text[c.at] == quote {
			break
		}
	}
	c.at = min(c.at+1, len(c.text))
}

// plain stops at the colon after a key, at a comment, or at one of ends.
func (c *counter) plain(ends string) {
	for c.at++; c.at < len(c.text); c.at++ {
		if next := c.text[c.at]; strings.IndexByte(ends, next) >= 0 || next == ':' && c.isSpace(c.at+1) ||
			next == '#' && c.isSpace(c.at-1) {
			return
		}
	}
}

// flow counts what is inside a list or map in brackets.
func (c *counter) flow(most int) {
	c.at++
	for depth := 1; depth > 0 && c.values <= most && c.skipBlank(); {
		switch c.text[c.at] {
		case '[', '{':
			depth, c.at, c.values = depth+1, c.at+1, c.values+1
		case ']', '}':
			depth, c.at = depth-1, c.at+1
		case ',', ':', '?':
			c.at++
		case '&', '!':
			c.skipTo(" \t\r\n")
		case '"', '\'':
			c.quoted()
			c.values++
		default:
			c.plain(",[]{}")
			c.values++
		}
	}
}
