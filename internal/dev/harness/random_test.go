//go:build boot && linux

package harness_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/dev/harness"
	"github.com/fcos-prep/fcos-prep/internal/dev/specgen"
)

// seeds returns the range in FCOS_PREP_SEEDS, or else a few that have each found a fault.
func seeds(t *testing.T) []uint64 {
	t.Helper()
	asked := os.Getenv("FCOS_PREP_SEEDS")
	if asked == "" {
		return []uint64{1, 7, 32, 81, 89, 159, 205, 208, 256}
	}
	var all []uint64
	var first, last uint64
	if _, err := fmt.Sscanf(asked, "%d-%d", &first, &last); err != nil {
		t.Fatalf("FCOS_PREP_SEEDS is not FIRST-LAST: %v", err)
	}
	for seed := first; seed <= last; seed++ {
		all = append(all, seed)
	}
	return all
}

// TestRandomSpec boots generated specs, on each image in turn.
func TestRandomSpec(t *testing.T) {
	t.Parallel()
	images := harness.Images()
	for _, seed := range seeds(t) {
		image := images[seed%uint64(len(images))]
		t.Run(fmt.Sprintf("%d/%s", seed, image.Name), func(t *testing.T) {
			t.Parallel()
			generated := specgen.Generate(seed)
			scenario := harness.Scenario{Files: map[string]string{harness.SpecFile: generated.Spec}}
			mustPass(t, harness.Machine{
				Image: image, Tier: harness.Namespaces, Boots: 1, Ignition: renderSpec(t, scenario, image),
				Files: scenario.Files,
				Check: generated.Check + "exits 0 ' 0 differing' fcos-prep verify spec.yaml\n",
			})
			if t.Failed() {
				t.Log(generated.Spec)
			}
		})
	}
}
