package pipeline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fcos-prep/fcos-prep/internal/dev/golden"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

func findingCases(t testing.TB, directory string) []txtar.File {
	t.Helper()
	names, err := filepath.Glob(directory + "/*.txtar")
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

func TestFindingsAreWhereTheyAreMarked(t *testing.T) {
	cases := findingCases(t, "../../testdata/findings")
	t.Chdir(t.TempDir())
	marksOf := map[string][]string{}
	for _, file := range cases {
		var text string
		text, marksOf[file.Name] = golden.Unmark(file.Name, string(file.Data))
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
			var want []string
			for _, name := range result.Files {
				want = append(want, marksOf[name]...)
			}
			for _, found := range result.Findings {
				seen[found.Code] = true
			}
			golden.CheckMarks(t, want, result.Findings)
		})
	}
	for _, code := range finding.InputFamily().Codes {
		if !seen[code.Name] {
			t.Errorf("no case has a finding with the code %s", code.Name)
		}
	}
}
