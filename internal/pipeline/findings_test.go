package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func findingCases(t testing.TB) []txtar.File {
	t.Helper()
	names, err := filepath.Glob("../../testdata/findings/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	var cases []txtar.File
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, archive.Files...)
	}
	return cases
}

// unmark returns a case without its marks, and each mark as "FILE:LINE: MARK".
func unmark(file txtar.File) (text string, marks []string) {
	lines := strings.Split(string(file.Data), "\n")
	for i, line := range lines {
		var mark string
		if lines[i], mark, _ = strings.Cut(line, "  # <- "); mark != "" {
			marks = append(marks, fmt.Sprintf("%s:%d: %s", file.Name, i+1, mark))
		}
	}
	return strings.Join(lines, "\n"), marks
}

func TestFindingsAreWhereTheyAreMarked(t *testing.T) {
	cases := findingCases(t)
	t.Chdir(t.TempDir())
	marksOf := map[string][]string{}
	for _, file := range cases {
		var text string
		text, marksOf[file.Name] = unmark(file)
		if err := os.WriteFile(file.Name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// The size of the output has no line; testdata/script covers it.
	seen := map[diag.Code]bool{finding.TooLarge.Name: true}
	for _, file := range cases {
		if strings.HasPrefix(file.Name, "_") {
			continue
		}
		t.Run(file.Name, func(t *testing.T) {
			result := mustRun(t, Options{}, load.Source{Name: file.Name})
			var got, want []string
			for _, name := range result.Files {
				want = append(want, marksOf[name]...)
			}
			for _, found := range result.Findings {
				seen[found.Code] = true
				got = append(got, fmt.Sprintf("%s:%d: %s %s", found.File, found.Line, found.Severity, found.Code))
				for _, note := range found.Related {
					if note.File != found.File || note.Line != found.Line {
						got = append(got, fmt.Sprintf("%s:%d: note", note.File, note.Line))
					}
				}
			}
			slices.Sort(got)
			slices.Sort(want)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-marked +found)\n%s%v", diff, result.Findings)
			}
		})
	}
	for _, code := range Catalogue().Names() {
		if !seen[diag.Code(code)] {
			t.Errorf("no case has a finding with the code %s", code)
		}
	}
}
