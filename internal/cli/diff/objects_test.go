package diff

import (
	"strings"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
)

func TestEveryValueOfAKubernetesSecretIsHidden(t *testing.T) {
	const objects = `
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 99-a, labels: {machineconfiguration.openshift.io/role: worker}}
spec: {config: {ignition: {version: 3.2.0}}}
---
kind: Secret
metadata: {name: login}
stringData: {name: PIN, source: PIN, compression: PIN}
`
	// The values are too short to be hidden for any other reason than their place.
	withPin := func(pin string) *pipeline.Result {
		source := load.Source{Name: "a.yaml", Reader: strings.NewReader(strings.ReplaceAll(objects, "PIN", pin))}
		result, err := pipeline.RenderWithoutBootChecks(pipeline.Files(source), pipeline.Options{})
		if err != nil || result.Failed {
			t.Fatal(err, result)
		}
		return result
	}
	unified, err := Unified(withPin("Q7"), withPin("Q8"), false)
	if err != nil || strings.Contains(unified, "Q") || !strings.Contains(unified, "+stringData.name: <hidden value") {
		t.Errorf("got %v and\n%s", err, unified)
	}
}
