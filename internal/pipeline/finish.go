package pipeline

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/allow"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// A longer line, such as a whole minified config, is no help as an excerpt.
const maxExcerpt = 400

// source is a file that a finding can point into.
type source struct {
	*yamldoc.Document
	comments []allow.Comment
	// namedAt are the places that embed a local file.
	namedAt []diag.Position
}

type sources map[string]*source

// finish returns the findings that stand, with their excerpts.
func (r *run) finish() []diag.Finding {
	r.result.run = r
	files := sources{}
	if r.inventory != nil {
		files[r.inventory.Name] = &source{Document: r.inventory}
		// It may be large, and there is a run for each of its nodes.
		if r.findings.Concern(r.inventory.Name) {
			files[r.inventory.Name].comments = allow.Comments(r.inventory.Text)
		}
		r.result.Files = append(r.result.Files, r.inventory.Name)
	}
	if r.snapshot != nil {
		r.result.Files = append(r.result.Files, r.snapshot.file)
	}
	for _, doc := range r.files.Documents {
		files[doc.Name] = &source{Document: doc, comments: allow.Comments(doc.Text)}
		r.result.Files = append(r.result.Files, doc.Name)
		r.checkComments(files[doc.Name])
	}
	order := slices.Clone(r.result.Files)
	r.result.Files = append(r.result.Files, r.locals...)
	if r.findings.Len() == 0 {
		return nil
	}
	lastInput := order[len(order)-1]
	for _, embed := range r.embeds {
		doc := embed.Embedded
		if files[doc.Name] == nil {
			files[doc.Name], order = &source{Document: doc, comments: allow.Comments(doc.Text)}, append(order, doc.Name)
		}
		file := files[doc.Name]
		file.namedAt = append(file.namedAt, embed.Pos())
	}
	findings := r.findings.Finish(func(found diag.Finding) bool {
		accepted := slices.Contains(r.Allow, found.Code) || files.accept(found.Code, found.Position)
		r.result.trusts = r.result.trusts || accepted
		return accepted
	}, order)
	if len(findings) == 0 {
		return nil
	}
	for i := range findings {
		found := &findings[i]
		if file := files[found.File]; file != nil && len(file.namedAt) > 0 {
			found.Related = append(found.Related, diag.Note{Position: file.namedAt[0],
				Message: "the file is named here"})
		}
		found.Excerpt = files.excerpt(&found.Position, lastInput)
		// The value of a misspelt variable is not known for the secret that it may be.
		if found.Code == finding.UnusedVariable.Name {
			found.Excerpt = ""
		}
		for j := range found.Related {
			found.Related[j].Excerpt = files.excerpt(&found.Related[j].Position, lastInput)
		}
	}
	r.conceal(findings)
	return findings
}

func (r *run) checkComments(file *source) {
	for _, comment := range file.comments {
		for _, code := range comment.Codes {
			if _, known := Catalogue().Lookup(code); !known {
				r.findings.Add(finding.AllowUnknown, diag.Position{File: file.Name, Line: comment.Line},
					"there is no code %q", yamldoc.Abbreviate(string(code))).
					Hint("%s", suggest.Hint(string(code), Catalogue().Names(), "a finding ends in its code"))
			}
		}
	}
}

// accept reports whether a comment accepts a code at a place, or on an item that embeds the place's file.
func (s sources) accept(code diag.Code, at diag.Position) bool {
	if s[at.File] == nil {
		return false
	}
	return slices.ContainsFunc(append([]diag.Position{at}, s[at.File].namedAt...), func(at diag.Position) bool {
		return s[at.File] != nil &&
			slices.ContainsFunc(s[at.File].comments, func(c allow.Comment) bool { return c.Accepts(code, at.Line) })
	})
}

// excerpt returns the line at a position, whose file and column it fills in where they are not known.
func (s sources) excerpt(at *diag.Position, defaultFile string) string {
	if at.File == "" {
		at.File = defaultFile
	}
	line := s[at.File].Line(at.Line)
	if len(line) > maxExcerpt {
		return ""
	}
	if at.Column == 0 && line != "" {
		at.Column = 1 + len(line) - len(strings.TrimLeft(line, " \t"))
	}
	if !utf8.ValidString(line) {
		return ""
	}
	return line
}
