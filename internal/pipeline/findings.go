package pipeline

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/finding/suggest"
	"github.com/fcos-prep/fcos-prep/internal/input/allow"
	"github.com/fcos-prep/fcos-prep/internal/input/expand"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// A longer line, such as a whole minified config, is no help as an excerpt.
const maxExcerpt = 400

// fileIsNamedHere is the note that leads from a local file to the spec.
const fileIsNamedHere = "the file is named here"

// source is a file that a finding can point into.
type source struct {
	*yamldoc.Document
	// comments has only the comments that accept findings.
	comments []allow.Comment
	// namedAt is set for a local file. It has the places that embed the file.
	namedAt []diag.Position
}

// newSource returns a file with the comments in it that accept findings.
func newSource(doc *yamldoc.Document) *source {
	return &source{Document: doc, comments: allow.Comments(doc.Text)}
}

// sources has the files of a run by their names.
type sources map[string]*source

// finishFindings drops the accepted findings, sorts the others by file and line, gives them their excerpts, and takes
// the secrets out. It also sets Result.Files.
func (r *run) finishFindings() []diag.Finding {
	files := r.inputSources()
	order := slices.Clone(r.result.Files)
	r.result.Files = append(r.result.Files, r.locals...)
	r.result.Files = append(r.result.Files, r.files.SecretFiles()...)
	if r.findings.Len() == 0 {
		return nil
	}
	lastInput := order[len(order)-1]
	order = append(order, files.addEmbedded(r.embeds)...)
	isAccepted := func(found diag.Finding) bool {
		if !slices.Contains(r.Allow, found.Code) && !files.accept(found.Code, found.Position) {
			return false
		}
		r.result.previewMayGetFindings = true
		return true
	}
	findings := r.settleNoLogin(r.findings.Finish(isAccepted, order), files)
	if len(findings) == 0 {
		return nil
	}
	for i := range findings {
		files.addExcerpts(&findings[i], lastInput)
	}
	// The search for secrets takes longer than all the rest of a small run.
	if slices.ContainsFunc(findings, r.mayShowInput) {
		r.conceal(findings)
	}
	if slices.ContainsFunc(r.files.Documents, isFinished) {
		adaptHintsToIgnition(findings)
	}
	return findings
}

// mayShowInput reports whether a finding may show something of the input, and so has to be searched for secrets.
// It need not be if it has no excerpt, no note, only fcos-prep's own words, and no variable on its line.
func (r *run) mayShowInput(found diag.Finding) bool {
	if found.Excerpt != "" || len(found.Related) > 0 {
		return true
	}
	isOnItsLine := func(use expand.Use) bool { return lineOf(use.At.InFile()) == lineOf(found.Position) }
	return !r.findings.IsWording(found.Message) || !r.findings.IsWording(found.Hint) ||
		slices.ContainsFunc(r.uses, isOnItsLine)
}

// Finish treats the findings of a later step, such as a boot, as the run has treated its own: it drops those that
// the config accepts, sorts the others, gives them their excerpts and takes the secrets out.
// It also reports whether any is fatal.
func (r *Result) Finish(later *finding.List) (findings []diag.Finding, isFatal bool) {
	again := *r.run
	again.findings = finding.List{}
	again.findings.Append(later)
	again.result.Files = nil
	findings = slices.DeleteFunc(again.finishFindings(), func(found diag.Finding) bool {
		return found.Code == finding.AllowUnknown.Name // the run has reported these
	})
	return findings, again.refuses(findings)
}

// refuses reports whether findings keep a config from being rendered.
func (r *run) refuses(findings []diag.Finding) bool {
	return slices.ContainsFunc(findings, func(found diag.Finding) bool {
		if found.Severity == diag.Warning {
			return r.Strict || (r.StrictButane && found.Code == finding.Butane.Name)
		}
		return found.Severity == diag.Error
	})
}

// inputSources returns the inventory and the specs, and checks their comments. It adds their names and the
// snapshot's to Result.Files.
func (r *run) inputSources() sources {
	files := sources{}
	if r.inventory != nil {
		files[r.inventory.Name] = &source{Document: r.inventory}
		// An inventory may be large, and there is a run for each of its nodes.
		if r.findings.HasAnyIn(r.inventory.Name) {
			files[r.inventory.Name].comments = allow.Comments(r.inventory.Text)
		}
		r.result.Files = append(r.result.Files, r.inventory.Name)
	}
	if r.snapshot != nil {
		r.result.Files = append(r.result.Files, r.snapshot.file)
	}
	for _, doc := range r.files.Documents {
		files[doc.Name] = newSource(doc)
		r.result.Files = append(r.result.Files, doc.Name)
		r.checkComments(files[doc.Name])
	}
	return files
}

// addEmbedded adds the local files that some values name, and returns the names of the files that are new.
func (s sources) addEmbedded(embeds []*yamldoc.Node) (added []string) {
	for _, embed := range embeds {
		doc := embed.Embedded
		if s[doc.Name] == nil {
			s[doc.Name] = newSource(doc)
			added = append(added, doc.Name)
		}
		s[doc.Name].namedAt = append(s[doc.Name].namedAt, embed.Pos().InFile())
	}
	return added
}

// addExcerpts gives a finding and its notes their lines. A finding in a local file also gets a note on where the spec
// names that file.
func (s sources) addExcerpts(found *diag.Finding, defaultFile string) {
	if file := s[found.File]; file != nil && len(file.namedAt) > 0 {
		found.Related = append(found.Related, diag.Note{Position: file.namedAt[0], Message: fileIsNamedHere})
	}
	found.Excerpt = s.excerpt(&found.Position, defaultFile)
	// A misspelt variable may hold a secret, although its name does not say so. A text that stands in the place of an
	// SSH key may be a secret too.
	if found.Code == finding.UnusedVariable.Name || found.Code == finding.SSHKeyPlaceholder.Name {
		found.Excerpt = ""
	}
	for i := range found.Related {
		found.Related[i].Excerpt = s.excerpt(&found.Related[i].Position, defaultFile)
	}
}

// checkComments reports each code in an allow comment that does not exist.
func (r *run) checkComments(file *source) {
	for _, comment := range file.comments {
		for _, code := range comment.Codes {
			if _, known := Catalogue().Lookup(code); !known {
				r.findings.Add(finding.AllowUnknown, finding.Position{File: file.Name, Line: comment.Line},
					"there is no code %q", yamldoc.Abbreviate(string(code))).
					Hint("%s", suggest.Hint(string(code), Catalogue().Names(), "a finding shows its code in brackets"))
			}
		}
	}
}

// accept reports whether a comment accepts a code at a place, or on an item that embeds the place's file.
func (s sources) accept(code diag.Code, at diag.Position) bool {
	hasComment := func(at diag.Position) bool {
		file := s[at.File]
		return file != nil && slices.ContainsFunc(file.comments, func(comment allow.Comment) bool {
			return comment.Accepts(code, at.Line)
		})
	}
	return s[at.File] != nil && (hasComment(at) || slices.ContainsFunc(s[at.File].namedAt, hasComment))
}

// excerpt returns the line at a position. It also fills in the position's file and column where they are not known.
func (s sources) excerpt(at *diag.Position, defaultFile string) string {
	if at.File == "" {
		at.File = defaultFile
	}
	if s[at.File] == nil {
		return ""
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
