package lint_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/lint"
)

func TestEachCodeIsDescribedOnce(t *testing.T) {
	names := lint.Catalogue().Names()
	if distinct := slices.Compact(slices.Sorted(slices.Values(names))); len(distinct) != len(names) {
		t.Errorf("a code is repeated among %q", names)
	}
}

// A family need not have forms, so linttest cannot tell when they have all gone missing.
func TestThereAreForms(t *testing.T) {
	if names, _ := filepath.Glob("*/testdata/forms/*.txtar"); len(names) == 0 {
		t.Fatal("there are no forms")
	}
}
