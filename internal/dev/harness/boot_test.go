//go:build boot && linux

package harness_test

import (
	"errors"
	"log"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/dev/harness"
	"github.com/fcos-prep/fcos-prep/internal/dev/oci"
)

var programs string

const emptyConfig = `{"ignition": {"version": "3.4.0"}}`

func TestMain(m *testing.M) {
	if os.Geteuid() != 0 {
		log.Fatal("the boot tests need root: run scripts/boot-test")
	}
	var err error
	if programs, err = os.MkdirTemp("", "fcos-prep-programs"); err != nil {
		log.Fatal(err)
	}
	var builds sync.WaitGroup
	for _, image := range harness.AllImages() {
		builds.Go(func() {
			if _, err := image.Build(); err != nil {
				log.Fatal(err)
			}
		})
	}
	if err := harness.BuildPrograms(programs); err != nil {
		log.Fatal(err)
	}
	builds.Wait()
	m.Run()
	_ = os.RemoveAll(programs)
}

// containerImage has the guest's fcos-prep, and for the other architecture something that cannot run.
func containerImage(t *testing.T) string {
	t.Helper()
	binary, err := os.ReadFile(filepath.Join(programs, "fcos-prep"))
	image := oci.Image{Version: "1.0.0", Created: time.Unix(0, 0),
		Binaries: map[string][]byte{"amd64": binary, "arm64": nil}}
	var archive strings.Builder
	if err := errors.Join(err, image.Write(&archive)); err != nil {
		t.Fatal(err)
	}
	return archive.String()
}

// busyCores has an entry for each VM that is running. An emulated VM keeps a core busy, whereas a guest in namespaces
// mostly waits. So more tests run at once than there are cores, but no more VMs.
var busyCores = make(chan struct{}, runtime.NumCPU())

func waitForCore() (release func()) {
	busyCores <- struct{}{}
	return func() { <-busyCores }
}

func boot(t *testing.T, machine harness.Machine) harness.Outcome {
	t.Helper()
	if machine.Tier == harness.VM {
		release := waitForCore()
		defer release()
	}
	machine.Programs = programs
	work := filepath.Join(t.TempDir(), "machine")
	outcome, err := machine.Boot(work)
	if err != nil {
		t.Fatal(err)
	}
	if os.Getenv("FCOS_PREP_LOG") != "" {
		t.Log(outcome.Log)
	}
	return outcome
}

func mustPass(t *testing.T, machine harness.Machine) {
	t.Helper()
	if outcome := boot(t, machine); len(outcome.Failures) > 0 {
		t.Errorf("%d of %d assertions failed:\n%s",
			len(outcome.Failures), len(outcome.Failures)+outcome.Passed, withoutPasses(outcome.Log))
	}
}

func withoutPasses(report string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(report, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "ok ")
	}), "\n")
}

func TestScenario(t *testing.T) {
	t.Parallel()
	boots := newMatrix(t)
	for _, scenario := range scenarios(t) {
		machine := func(image harness.Image, count int, config []byte) harness.Machine {
			return harness.Machine{
				Image: image, Tier: scenario.Tier, Boots: count,
				Ignition: config, Check: scenario.Files[harness.CheckFile], Files: maps.Clone(scenario.Files),
			}
		}
		for _, image := range scenario.Images {
			config := renderSpec(t, scenario, image)
			onImage := matrixBoot{
				name: scenario.Name + "/" + image.Name, digest: digestOf(scenario, config),
				isUsual: image.Name == usualImage(scenario).Name,
			}
			boots.run(t, onImage, func(t *testing.T) {
				m := machine(image, scenario.Boots, config)
				if scenario.Empty {
					m.Files["spec.ign"] = string(config)
					m.Ignition = []byte(emptyConfig)
				}
				if scenario.Provision != "" {
					m.Ignition = []byte(m.Files[strings.Replace(scenario.Provision, "IMAGE", image.Name, 1)])
				}
				if strings.Contains(m.Check, harness.SnapshotFile) {
					m.Files[harness.SnapshotFile] = snapshotOf(t, treeOf(t, image))
				}
				if strings.Contains(m.Check, harness.ContainerFile) {
					m.Files[harness.ContainerFile] = containerImage(t)
				}
				mustPass(t, m)
			})
		}
		for file, controls := range controlsByFile(scenario) {
			config := renderControl(t, scenario, controls)
			ofControl := matrixBoot{name: scenario.Name + "/" + file, digest: digestOf(scenario, config)}
			boots.run(t, ofControl, func(t *testing.T) {
				outcome := boot(t, machine(scenario.Images[0], scenario.ControlBoots, config))
				for _, control := range controls {
					if !slices.ContainsFunc(outcome.Failures, control.Failure.MatchString) {
						t.Errorf("no failed assertion matches /%s/:\n%s", control.Failure, withoutPasses(outcome.Log))
					}
				}
			})
		}
	}
}
