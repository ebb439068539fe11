package yamldoc

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// PositionOfByte returns the line and column at which a byte of a scalar's text is written. file is the document that
// holds the scalar. If that is nil, the result is what LinePos gives for the byte's line.
func (n *Node) PositionOfByte(offset int, file *Document) finding.Position {
	before := n.Value[:min(offset, len(n.Value))]
	at := n.LinePos(1 + strings.Count(before, "\n"))
	if n.Embedded != nil {
		at.Column = 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
		return at
	}
	if file == nil || n.Position.Column == 0 {
		return at
	}
	// YAML's styles differ in how they fold and indent, but each writes the visible characters in their order.
	visibleBefore := 0
	for _, character := range before {
		if !unicode.IsSpace(character) {
			visibleBefore++
		}
	}
	line, column, style := n.startOfText(file)
	for ; line <= file.LineCount(); line++ {
		characters := []rune(file.Line(line))
		for column < len(characters) {
			width, isVisible := writtenCharacter(characters[column:], style)
			if isVisible && visibleBefore == 0 {
				return finding.Position{File: at.File, Line: line, Column: column + 1, Copy: at.Copy}
			}
			if isVisible {
				visibleBefore--
			}
			column += width
		}
		column = 0
	}
	return at
}

// startOfText returns the line, and the column counted from 0, after a scalar's anchor, tag and opening quote.
// It also returns the style as the file has it, since a string of JSON has none.
func (n *Node) startOfText(file *Document) (line, column int, style Style) {
	if n.Style == Literal || n.Style == Folded {
		return n.Position.Line + 1, 0, n.Style
	}
	characters := []rune(file.Line(n.Position.Line))
	rest := string(characters[min(n.Position.Column-1, len(characters)):])
	for strings.HasPrefix(rest, "&") || strings.HasPrefix(rest, "!") {
		_, rest, _ = strings.Cut(rest, " ")
		rest = strings.TrimLeft(rest, " ")
	}
	column = len(characters) - utf8.RuneCountInString(rest)
	switch {
	case strings.HasPrefix(rest, `"`):
		return n.Position.Line, column + 1, DoubleQuoted
	case strings.HasPrefix(rest, "'"):
		return n.Position.Line, column + 1, SingleQuoted
	}
	return n.Position.Line, column, Plain
}

// writtenCharacter returns how many characters of a file stand for the next character of a scalar, and whether that
// one is visible.
func writtenCharacter(written []rune, style Style) (width int, isVisible bool) {
	switch {
	case style == SingleQuoted && written[0] == '\'':
		return 2, true
	case style != DoubleQuoted || written[0] != '\\':
		return 1, !unicode.IsSpace(written[0])
	case len(written) == 1 || strings.ContainsRune("nrt ", written[1]):
		return 2, false
	}
	hexDigits := map[rune]int{'x': 2, 'u': 4, 'U': 8}
	return 2 + hexDigits[written[1]], true
}
