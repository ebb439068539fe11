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

// Comment accepts codes on the lines from First to Last.
type Comment struct {
	Codes             []diag.Code
	Line, First, Last int
}

// Accepts reports whether the comment accepts a code on a line.
func (c Comment) Accepts(code diag.Code, line int) bool {
	return c.First <= line && line <= c.Last && slices.Contains(c.Codes, code)
}

// Line returns the comment that accepts some codes.
func Line(codes []string) string { return "# " + marker + " allow " + strings.Join(codes, ", ") + "\n" }

// Comments returns those of a file.
func Comments(text string) (comments []Comment) {
	if !strings.Contains(text, marker) {
		return nil
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		codes, found := codesOf(line)
		if !found {
			continue
		}
		target := i
		for target < len(lines)-1 && isBlank(lines[target]) {
			target++
		}
		first := itemStart(lines, target)
		comments = append(comments, Comment{codes, i + 1, first + 1, blockEnd(lines, first) + 1})
	}
	return comments
}

// codesOf reads the codes, which end where a word follows without a comma: the rest is the user's reason.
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

func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func startsItem(line string) bool { return strings.HasPrefix(strings.TrimSpace(line)+" ", "- ") }

// itemStart returns the line on which the list item starts of which a line is a key, or else that line.
func itemStart(lines []string, at int) int {
	depth := indent(lines[at])
	for i := at - 1; i >= 0 && depth > 0 && !startsItem(lines[at]); i-- {
		if line := lines[i]; !isBlank(line) && indent(line) < depth {
			if startsItem(line) && indent(strings.Replace(line, "-", " ", 1)) == depth {
				return i
			}
			break
		}
	}
	return at
}

// blockEnd returns the last line that belongs to a line: those that are indented below it, or continue it.
func blockEnd(lines []string, first int) int {
	last, depth := first, indent(lines[first])
	for i := first + 1; i < len(lines); i++ {
		line := lines[i]
		listOfKey := indent(line) == depth && startsItem(line) && !startsItem(lines[first])
		continues := strings.HasSuffix(strings.TrimSpace(lines[last]), `\`)
		switch {
		case indent(line) > depth && strings.TrimSpace(line) != "", !isBlank(line) && (listOfKey || continues):
			last = i
		case !isBlank(line):
			return last
		}
	}
	return last
}
