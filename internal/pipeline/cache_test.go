package pipeline

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fcos-prep/fcos-prep/internal/dev/specgen"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
)

// texts include those that JSON and URLs have to escape, and those that Butane warns about or refuses in a unit.
var texts = []string{
	"[Install]\nWantedBy=multi-user.target\n[Service]\nExecStart=/bin/true\n", "[Unit]\nDescription=<&> é \b\f\u2028\n",
	"[Install]\nWantedBy=fcos-prep-blank-0.target\n" + strings.Repeat("#", 64), "[Unit", "", " ", "1", "null",
	"a b c d e f g h", "[Service]\nA=\\\n",
}

// A cache has to change nothing: no byte and no finding.
func TestACachedRunIsThatOfTheNodeAlone(t *testing.T) {
	const own = `{"storage": {"files": [{"path": "/etc/a", "contents": {"inline": %s}, "append": [{"inline": %s}]}]},
		"systemd": {"units": [{"name": "a.service", "enabled": true, "contents": %s,
		"dropins": [{"name": "a.conf", "contents": %s}]},
		{"name": "b@.service", "contents": %s}, {"name": "b@c.service", "enabled": true}]}}`
	random, cache := rand.New(rand.NewPCG(1, 1)), NewCache()
	rendered, refused := 0, 0
	for _, variant := range distro.Variants() {
		for _, version := range []string{variant.Versions[0], variant.Versions[len(variant.Versions)-1]} {
			role := specgen.Generate(random.Uint64()).Spec
			for range 16 {
				values := make([]any, 5)
				for i := range values {
					// Most stay the first, so that shapes come again.
					value, _ := json.Marshal(texts[random.IntN(len(texts))*(random.IntN(3)/2)])
					values[i] = value
				}
				spec := fmt.Sprintf(own, values...)
				options := Options{Target: distro.Target{Variant: variant, Version: version}}
				if !variant.System().HasFacts {
					role = "{}"
				}
				alone := mustRun(t, options, text(role), named("own.yaml", spec))
				options.Cache = cache
				cached := mustRun(t, options, text(role), named("own.yaml", spec))
				if diff := cmp.Diff(string(alone.Output), string(cached.Output)) +
					cmp.Diff(alone.Findings, cached.Findings); diff != "" {
					t.Fatalf("%s for %s (-alone +cached):\n%s", spec, options.Target, diff)
				}
				if alone.Failed {
					refused++
				} else {
					rendered++
				}
			}
		}
	}
	if rendered < 40 || refused < 10 {
		t.Errorf("%d render and %d are refused: too few to compare", rendered, refused)
	}
}
