package pipeline

import (
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/input/load"
)

// BenchmarkOneNode is for profiling. internal/dev/bench measures the ratios.
func BenchmarkOneNode(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		mustRender(b, Options{}, load.Source{Name: "../../examples/node.yaml"})
	}
}
