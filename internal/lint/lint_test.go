package lint_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/cli/report"
	"github.com/fcos-prep/fcos-prep/internal/dev/golden"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/lint"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// TestChecks runs the cases of testdata. The marks say what is found where, and
// the text after "=>", which UPDATE=1 rewrites, what the user is told.
func TestChecks(t *testing.T) {
	seen := map[diag.Code]bool{}
	golden.Cases(t, "testdata/*.txtar", func(t *testing.T, input string) string {
		text, marks := golden.Unmark("spec", input)
		source := load.Source{Name: "spec", Reader: strings.NewReader(text)}
		result, err := pipeline.Run([]load.Source{source}, pipeline.Options{OnNode: true})
		if err != nil {
			t.Fatal(err)
		}
		golden.CheckMarks(t, marks, result.Findings)
		for _, found := range result.Findings {
			seen[found.Code] = true
		}
		return "=>\n" + report.Text(result.Findings, report.Style{Terse: true})
	})
	for _, family := range lint.Catalogue()[1:] {
		for _, code := range family.Codes {
			if !seen[code.Name] && !strings.Contains(flag.Lookup("test.run").Value.String(), "/") {
				t.Errorf("no case has a finding with the code %s", code.Name)
			}
		}
	}
}

func TestEachCodeIsDescribedOnce(t *testing.T) {
	names := lint.Catalogue().Names()
	if distinct := slices.Compact(slices.Sorted(slices.Values(names))); len(distinct) != len(names) {
		t.Errorf("a code is repeated among %q", names)
	}
}
