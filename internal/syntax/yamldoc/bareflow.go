package yamldoc

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
)

// findBareVariableInFlow returns the place of a ${name} without quotes inside { } or [ ], if that is why a document
// does not parse. YAML takes its brace for the start of a map. The search starts at the line that fails.
func findBareVariableInFlow(doc *Document, failure error, from int) (finding.Position, bool) {
	if !strings.Contains(failure.Error(), "expected ',' or") || len(doc.Text) > maxLocatedSize {
		return finding.Position{}, false
	}
	// If the text fails in the same way without its variables, they are not the cause.
	withoutVariables := regexp.MustCompile(`\$\{[^{}\n]*\}`).ReplaceAllString(doc.Text, "x")
	if _, err := decodeYAML(withoutVariables); err != nil && err.Error() == failure.Error() {
		return finding.Position{}, false
	}
	// The pattern matches quoted strings too, so that the search skips the variables inside them.
	quotedOrVariable := regexp.MustCompile(`(?:^|[\s\[{,:])(?:"(?:[^"\\]|\\.)*"|'[^']*')|\$\{`)
	for number := from; number <= doc.LineCount(); number++ {
		line := doc.Line(number)
		for _, match := range quotedOrVariable.FindAllStringIndex(line, -1) {
			if line[match[0]] == '$' {
				column := utf8.RuneCountInString(line[:match[0]]) + 1
				return finding.Position{File: doc.Name, Line: number, Column: column}, true
			}
		}
	}
	return finding.Position{}, false
}
