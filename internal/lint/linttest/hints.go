package linttest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/dev/golden"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// Hints collects the hints that a package's cases give, so that Follow can ask for an edit for each.
// The zero value is ready for use, by any number of goroutines.
type Hints struct {
	// Entry runs the specs of the edits. If it is nil, they are run as by Findings.
	Entry pipeline.Entry

	lock sync.Mutex
	// examples has one finding for each kind of hint.
	examples map[hintKind]diag.Finding
}

// hintKind tells the hints of a code apart by their first plain words. Names, paths and keys do not count.
type hintKind struct {
	code  diag.Code
	words string
}

func kindOf(found diag.Finding) hintKind {
	const wordsThatCount = 2
	words := slices.DeleteFunc(strings.Fields(found.Hint), func(word string) bool {
		return strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLower(r) })
	})
	return hintKind{found.Code, strings.Join(words[:min(len(words), wordsThatCount)], " ")}
}

// Note remembers the hints of some findings.
func (h *Hints) Note(findings []diag.Finding) {
	h.lock.Lock()
	defer h.lock.Unlock()
	if h.examples == nil {
		h.examples = map[hintKind]diag.Finding{}
	}
	for _, found := range findings {
		if found.Hint != "" {
			h.examples[kindOf(found)] = found
		}
	}
}

// Follow runs the edits in the archives that match a pattern; README.md has their format. It fails if one of the codes
// has a kind of hint, among those noted, that no edit follows.
func (h *Hints) Follow(t *testing.T, pattern string, codes []diag.Code) {
	t.Helper()
	left := maps.Clone(h.examples)
	golden.Cases(t, pattern, func(t *testing.T, input string) string {
		followed := h.followHint(t, input)
		for _, found := range followed {
			delete(left, kindOf(found))
		}
		return "=>\n" + report.Text(followed, report.Style{Terse: true})
	})
	for kind, example := range left {
		if slices.Contains(codes, kind.code) && !ranOnlySome() {
			t.Errorf("no edit in %s follows this hint; internal/lint/linttest/README.md says how to add one:\n%s",
				pattern, report.Text([]diag.Finding{example}, report.Style{Terse: true}))
		}
	}
}

// noEdit starts a case whose hint proposes no edit of the spec. The rest of the line says why not.
const noEdit = "# no edit: "

// followHint checks that an edit cures the findings of a spec, and returns those findings.
func (h *Hints) followHint(t *testing.T, edit string) []diag.Finding {
	t.Helper()
	before, after := versionsOf(t, edit)
	findings := h.findings(t, before)
	if len(findings) == 0 {
		t.Error("the spec has no finding before the edit")
	}
	if strings.HasPrefix(before, noEdit) {
		if before != after {
			t.Error("the case says that it has no edit")
		}
		return findings
	}
	// Advice about something else may stay, as when the spec names a unit that only the user's image has.
	for _, still := range h.findings(t, after) {
		isSameAdvice := func(found diag.Finding) bool {
			return found.Severity == diag.Advice && found.Code == still.Code && found.Message == still.Message
		}
		if !slices.ContainsFunc(findings, isSameAdvice) {
			t.Errorf("the edit leaves or causes %s", still)
		}
		findings = slices.DeleteFunc(findings, isSameAdvice)
	}
	if len(findings) == 0 {
		t.Error("the edit cures nothing")
	}
	return findings
}

// fileHeader starts a further file of a case. The rest of the line is its name.
const fileHeader = "\n# file: "

// findings returns what is found in one version of a case. If the spec is followed by further files, they are written
// to a new working directory, which is also the directory of local files.
func (h *Hints) findings(t *testing.T, version string) []diag.Finding {
	t.Helper()
	files := strings.Split(strings.ReplaceAll(version, fileHeader, "\n"+fileHeader), fileHeader)
	spec := files[0]
	var options pipeline.Options
	if len(files) > 1 {
		t.Chdir(t.TempDir())
		options.FilesDir = "."
	}
	for _, file := range files[1:] {
		name, text, _ := strings.Cut(file, "\n")
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if h.Entry != nil {
		return findingsBy(t, h.Entry, spec, options)
	}
	return findingsBy(t, entryFor(spec), spec, options)
}

// versionsOf reads a spec in the form of a diff: each line starts with a space, "-" or "+".
func versionsOf(t *testing.T, edit string) (before, after string) {
	t.Helper()
	for line := range strings.Lines(edit) {
		text := line[1:]
		switch line[0] {
		case ' ':
			before += text
			after += text
		case '-':
			before += text
		case '+':
			after += text
		default:
			t.Fatalf("the line %q has to start with a space, - or +", line)
		}
	}
	return before, after
}
