// Package allow reads the comments that accept findings for one item:
//
//	# fcos-prep: allow CODE[, CODE]
//
// It goes by indentation alone, so that it serves YAML, the units and scripts inside it, and local files alike.
package allow

import (
	"slices"
	"strings"

	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

const marker = "fcos-prep:"

// Comment is one allow comment. Its line numbers count from 1.
type Comment struct {
	Codes []diag.Code
	// Line is where the comment stands.
	Line int
	// First and Last are the range of lines on which it accepts the codes.
	First, Last int
}

// Accepts reports whether the comment accepts a code on a line.
func (c Comment) Accepts(code diag.Code, line int) bool {
	return c.First <= line && line <= c.Last && slices.Contains(c.Codes, code)
}

// Line returns the comment that accepts some codes.
func Line(codes []string) string { return "# " + marker + " allow " + strings.Join(codes, ", ") + "\n" }

// Comments returns the allow comments of a file.
//
// A comment is about the line that it ends. On a line of its own, it is about the next line that has content.
// It covers that line and all that is indented below. If the line is a key of a list item, it covers the whole item.
func Comments(text string) (comments []Comment) {
	if !strings.Contains(text, marker) {
		return nil
	}
	lines := strings.Split(text, "\n")
	parents := parentsOf(lines)
	// Many comments may be about one line or one item, so target only moves on, and the end of a block is kept.
	target := 0
	blockEnds := map[int]int{}
	for i, line := range lines {
		codes, found := codesOf(line)
		if !found {
			continue
		}
		target = max(target, i)
		for target < len(lines)-1 && isBlankOrComment(lines[target]) {
			target++
		}
		first := target
		if parent := parents[target]; parent >= 0 && isKeyOfItem(lines[target], lines[parent]) {
			first = parent
		}
		last, isKnown := blockEnds[first]
		if !isKnown {
			last = blockEnd(lines, first)
			blockEnds[first] = last
		}
		comments = append(comments, Comment{Codes: codes, Line: i + 1, First: first + 1, Last: last + 1})
	}
	return comments
}

// codesOf returns the codes of a line's allow comment. They end where a word follows without a comma, which starts
// the user's reason: "allow a, b because of c, d" has the codes a and b.
func codesOf(line string) (codes []diag.Code, found bool) {
	before, rest, _ := strings.Cut(line, marker)
	rest, found = strings.CutPrefix(strings.TrimSpace(rest), "allow ")
	if !found || !strings.HasSuffix(strings.TrimRight(before, " \t"), "#") {
		return nil, false
	}
	for part := range strings.SplitSeq(rest, ",") {
		words := strings.Fields(part)
		if len(words) > 0 {
			codes = append(codes, diag.Code(strings.TrimRight(words[0], ":;.")))
		}
		if len(words) > 1 {
			break
		}
	}
	return codes, true
}

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func startsItem(line string) bool { return strings.HasPrefix(strings.TrimSpace(line)+" ", "- ") }

// parentsOf returns, for each line that a comment can be about, the index of the nearest line above it that has
// content and is indented less, or -1. A comment can be about a line with content, and about the last line.
func parentsOf(lines []string) []int {
	parents := make([]int, len(lines))
	previous := -1
	for i, line := range lines {
		if isBlankOrComment(line) && i < len(lines)-1 {
			continue
		}
		depth := indent(line)
		parent := previous
		for parent >= 0 && indent(lines[parent]) >= depth {
			parent = parents[parent]
		}
		parents[i] = parent
		previous = i
	}
	return parents
}

// isKeyOfItem reports whether a line is a further key of the list item that its parent line starts.
// The keys of an item line up with the text after its dash.
func isKeyOfItem(line, parent string) bool {
	if startsItem(line) || !startsItem(parent) {
		return false
	}
	return indent(strings.Replace(parent, "-", " ", 1)) == indent(line)
}

// blockEnd returns the index of the last line that belongs to lines[first]. A line belongs to it if the line is
// indented deeper, follows a backslash, or is an item of a list that YAML lets stand at the depth of its key.
func blockEnd(lines []string, first int) int {
	last := first
	depth := indent(lines[first])
	for i := first + 1; i < len(lines); i++ {
		line := lines[i]
		isDeeper := indent(line) > depth && strings.TrimSpace(line) != ""
		isItemOfKey := indent(line) == depth && startsItem(line) && !startsItem(lines[first])
		followsBackslash := strings.HasSuffix(strings.TrimSpace(lines[last]), `\`)
		switch {
		case isDeeper:
			last = i
		case isBlankOrComment(line):
			continue
		case isItemOfKey || followsBackslash:
			last = i
		default:
			return last
		}
	}
	return last
}
