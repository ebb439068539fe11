package pipeline

import (
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// A longer line, such as a whole minified config, is no help as an excerpt.
const maxExcerpt = 400

// finish returns the findings that stand, with their excerpts.
func (r *run) finish() []diag.Finding {
	documents := map[string]*yamldoc.Document{}
	var names []string
	for _, doc := range r.files.Documents {
		documents[doc.Name], names = doc, append(names, doc.Name)
	}
	r.result.Files = names
	excerpt := func(at *diag.Position) string {
		if at.File == "" {
			at.File = names[len(names)-1]
		}
		line := documents[at.File].Line(at.Line)
		if len(line) > maxExcerpt {
			return ""
		}
		if at.Column == 0 && line != "" {
			at.Column = 1 + len(line) - len(strings.TrimLeft(line, " \t"))
		}
		// Findings end up in CI logs.
		if strings.Contains(line, "password_hash") || strings.Contains(line, "passwordHash") ||
			!utf8.ValidString(line) {
			return ""
		}
		return line
	}
	findings := r.findings.Finish(r.Allow, names)
	for i := range findings {
		found := &findings[i]
		found.Excerpt = excerpt(&found.Position)
		for j := range found.Related {
			found.Related[j].Excerpt = excerpt(&found.Related[j].Position)
		}
	}
	return findings
}
