package yamldoc

import (
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// Locating a syntax error parses the text many times, which is quick up to this size.
const maxLocatedSize = 1 << 20

// syntaxCauses puts the YAML library's problems into a user's words.
var syntaxCauses = []struct {
	problem     string
	cause, hint finding.OwnWords
}{
	{
		"unexpected end of stream", "a quote is never closed",
		"close it; if the file ends here, it may have been cut off",
	},
	{"unexpected document indicator", "a quote is never closed", "close it"},
	{
		"expected ',' or ']'", "a [ list is never closed, or lacks a comma",
		"close it, or add the comma; if the file ends here, it may have been cut off",
	},
	{
		"expected ',' or '}'", "a { map is never closed, or lacks a comma",
		"close it, or add the comma; if the file ends here, it may have been cut off",
	},
	{"expected node content", "a value is missing", "add it; if the file ends here, it may have been cut off"},
	{"expected ':'", "a key has no colon", "write key: value; if the file ends here, it may have been cut off"},
	{
		"expected key", "this line does not fit the indentation above, or has text after a closing quote",
		"line it up with the keys that it belongs with",
	},
	{
		"expected '-' indicator", "this line does not fit the indentation of the list above",
		"line it up with the item that it belongs to",
	},
	{
		"mapping values are not allowed",
		"YAML takes a colon on this line for the end of a key, but no key can start here",
		"check the indentation, put a space after each key's colon, and quote a value that holds \": \"",
	},
	{"unknown escape character", "a backslash in double quotes starts an escape", "use single quotes"},
	{"incompatible YAML document", "only the YAML 1.1 directive is accepted, as in Butane", "remove the %YAML line"},
	{"control characters", "the file holds a control character", "save it as plain UTF-8 text"},
}

// reportSyntax turns the YAML library's error into a finding, at the line at fault and with the likely cause.
func reportSyntax(doc *Document, err error, findings *finding.List) {
	line, problem := SplitLibraryError(err.Error())
	at := finding.Position{File: doc.Name, Line: line}
	if strings.Contains(problem, "exceeded max depth") {
		findings.Add(finding.LimitExceeded, at, "the nesting is deeper than the limit of %d levels", MaxDepth)
		return
	}
	if len(doc.Text) <= maxLocatedSize {
		at.Line = firstFailingLine(doc.Text, err)
	}
	if space, found := findNoBreakSpace(doc, at.Line); found {
		reportNoBreakSpace(space, findings)
		return
	}
	if variable, found := findBareVariableInFlow(doc, err, at.Line); found {
		findings.Add(finding.Syntax, variable,
			"inside { } or [ ], YAML takes the { of this variable for the start of a map").
			Hint(`put quotes around the whole value, as in "${name}"`)
		return
	}
	text := doc.Line(at.Line)
	indentation := text[:len(text)-len(strings.TrimLeft(text, " \t-"))]
	switch {
	case !utf8.ValidString(text):
		findings.Add(finding.Syntax, at, "this line is not UTF-8").Hint("save the file with the UTF-8 encoding")
		return
	case strings.HasPrefix(doc.Text, "```"):
		findings.Add(finding.Syntax, finding.Position{File: doc.Name, Line: 1},
			"this line is a Markdown fence, not YAML").
			Hint("remove it, and the one at the end")
		return
	case hasBareExpressionWithColon(text):
		reportBareExpression(at, findings)
		return
	case strings.Contains(indentation, "\t"):
		at.Column = strings.Index(indentation, "\t") + 1
		findings.Add(finding.Syntax, at, "this line is indented with a tab").Hint("YAML is indented with spaces only")
		return
	}
	for _, known := range syntaxCauses {
		if strings.Contains(problem, known.problem) {
			findings.Add(finding.Syntax, at, "%s", known.cause).Hint("%s", known.hint)
			return
		}
	}
	findings.Add(finding.Syntax, at, "this is not valid YAML: %s", problem)
}

// hasBareExpressionWithColon reports whether a line has a value such as ${a ? b : c} without quotes around it.
func hasBareExpressionWithColon(line string) bool {
	before, expression, hasExpression := strings.Cut(line, "${")
	return hasExpression && !strings.ContainsAny(before, `"'#`) && strings.Contains(expression, " : ")
}

func reportBareExpression(at finding.Position, findings *finding.List) {
	findings.Add(finding.Syntax, at, "YAML takes the colon in this expression for the end of a key").
		Hint("put single quotes around the whole value")
}

// findNoBreakSpace looks on a line and the line above for a no-break space where YAML needs a plain one: in the
// indentation, or after a key's colon. Text that is copied from a web page often has them.
func findNoBreakSpace(doc *Document, near int) (finding.Position, bool) {
	for number := max(near-1, 1); number <= near; number++ {
		before, _, found := strings.Cut(doc.Line(number), "\u00a0")
		key := strings.TrimLeft(before, " -")
		endsAtFirstColon := strings.Index(key, ":") == len(key)-1
		if found && (key == "" || endsAtFirstColon) {
			return finding.Position{File: doc.Name, Line: number, Column: utf8.RuneCountInString(before) + 1}, true
		}
	}
	return finding.Position{}, false
}

func reportNoBreakSpace(at finding.Position, findings *finding.List) {
	findings.Add(finding.Syntax, at, "this line holds a no-break space, which YAML takes for a letter").
		Hint("type a plain space in its place")
}

// SplitLibraryError takes apart the YAML library's "yaml: line 3: problem".
// The line is 0 if the message names none.
func SplitLibraryError(message string) (line int, problem string) {
	problem = strings.TrimPrefix(strings.TrimSpace(message), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		number, after, _ := strings.Cut(rest, ": ")
		if line, err := strconv.Atoi(number); err == nil {
			return line, after
		}
	}
	return 0, problem
}

// firstFailingLine returns the first line at which the text, if cut off there, fails as the whole text does.
// The line that the library names is often only the start of the enclosing block.
func firstFailingLine(text string, failure error) int {
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := decodeYAML(text[:ends[i]])
		return err != nil && err.Error() == failure.Error()
	})
}
