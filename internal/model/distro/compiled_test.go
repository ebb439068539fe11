package distro

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCompiledFactsAreThoseOfTheFiles(t *testing.T) {
	files, _ := filepath.Glob("facts/*.json")
	if len(files) == 0 {
		t.Fatal("there are no facts")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		facts, err := Parse(text)
		if err != nil {
			t.Fatalf("%s %v", file, err)
		}
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		if diff := cmp.Diff(facts, compiled(name)); diff != "" {
			t.Errorf("%s has changed: run go generate ./internal/model/distro (-file +compiled):\n%s", file, diff)
		}
	}
}
