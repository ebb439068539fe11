//go:build boot && linux

package harness_test

import (
	"cmp"
	"fmt"
	"os"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/harness"
	"github.com/fcos-prep/fcos-prep/internal/specgen"
)

// TestRandomSpec boots generated specs, on each image in turn. FCOS_PREP_SEEDS=FIRST-LAST picks others.
func TestRandomSpec(t *testing.T) {
	t.Parallel()
	var first, last uint64
	if _, err := fmt.Sscanf(cmp.Or(os.Getenv("FCOS_PREP_SEEDS"), "1-9"), "%d-%d", &first, &last); err != nil {
		t.Fatalf("FCOS_PREP_SEEDS: %v", err)
	}
	images := harness.Images()
	for seed := first; seed <= last; seed++ {
		image := images[seed%uint64(len(images))]
		t.Run(fmt.Sprintf("%d/%s", seed, image.Name), func(t *testing.T) {
			t.Parallel()
			generated := specgen.Generate(seed)
			scenario := harness.Scenario{Files: map[string]string{harness.SpecFile: generated.Spec}}
			mustPass(t, harness.Machine{
				Image: image, Tier: harness.Namespaces, Boots: 1, Ignition: renderSpec(t, scenario, image), Files: scenario.Files,
				Check: generated.Check + "exits 0 ' 0 differing' fcos-prep verify spec.yaml\n",
			})
			if t.Failed() {
				t.Log(generated.Spec)
			}
		})
	}
}
