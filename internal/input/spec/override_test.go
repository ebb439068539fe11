package spec

import (
	"strings"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/input/variable"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

func TestInheritingSourcesTakesLinearTime(t *testing.T) {
	const mounts = 500
	withoutSources := strings.Repeat("- {mountpoint: /m}\n", mounts)
	const withSources = "- {source: /first, mountpoint: /m}\n- {source: /last, mountpoint: /m}\n"
	var findings finding.List
	roots := []*yamldoc.Node{
		yamldoc.Parse("base", []byte("bind_mounts:\n"+withSources+withoutSources), &findings).Root,
		yamldoc.Parse("winner", []byte("bind_mounts:\n"+withoutSources), &findings).Root,
	}
	comparisons := 0
	order := Precedence{Beats: func(winner, beaten *yamldoc.Node) bool {
		comparisons++
		return winner.Pos().File == "winner" && beaten.Pos().File == "base"
	}}
	roots = WithInheritedSources(roots, order, variable.New(variable.Sources{}), &findings)
	for _, mount := range roots[1].Get("bind_mounts").Items {
		if source := mount.Get("source").Text(); source != "/last" {
			t.Fatalf("the source is %q, want /last", source)
		}
	}
	if comparisons > 4*mounts {
		t.Errorf("%d mounts took %d comparisons", 2*mounts, comparisons)
	}
}
