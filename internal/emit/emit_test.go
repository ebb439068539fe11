package emit_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/dev/generated"
	"github.com/fcos-prep/fcos-prep/internal/dev/golden"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/pipeline"
	"github.com/fcos-prep/fcos-prep/internal/plan"
)

// TestGeneratedFiles has the forms that no boot scenario's golden file has. UPDATE=1 rewrites the part after "=>".
func TestGeneratedFiles(t *testing.T) {
	golden.Cases(t, "testdata/*.txtar", func(t *testing.T, input string) string {
		source := load.Source{Name: "spec", Reader: strings.NewReader(input)}
		result, err := pipeline.Run([]load.Source{source}, pipeline.Options{OnNode: true})
		if err != nil {
			t.Fatal(err)
		}
		archive := generated.Archive([]string{result.Target.Name}, []*pipeline.Result{result})
		return "=> " + strings.ReplaceAll(archive, "\n-- ", "\n=> ")
	})
}

func TestTextThatCannotBeQuotedIsAnError(t *testing.T) {
	for name, mount := range map[string]plan.Mount{
		"in a setting": {Source: "/a", Mountpoint: "/b\n"},
		"in a command": {Source: "/a", Mountpoint: "/b", Steps: []plan.Step{{Path: "/c\n", Create: true}}},
		"in a list":    {Source: "/a\n", Mountpoint: "/b", SourceMustExist: true},
	} {
		if _, err := emit.Config(&plan.Plan{System: distro.FCOS(), Mounts: []*plan.Mount{&mount}}, ""); err == nil {
			t.Errorf("a line break is written %s", name)
		}
	}
}

// The file that ends in .ign is what the first release made of the spec beside it. Never regenerate it.
func TestEarlierIsWhatTheFirstReleaseGenerated(t *testing.T) {
	run := func(extension string) *pipeline.Result {
		result, err := pipeline.Run([]load.Source{{Name: "testdata/released/openshift-worker" + extension}},
			pipeline.Options{SkipBootChecks: true})
		if err != nil || result.Failed {
			t.Fatalf("%v %v", err, result)
		}
		return result
	}
	texts := func(config *ignition.Config) map[string]string {
		byName := map[string]string{}
		for _, entry := range config.Entries {
			byName[entry.Path] = entry.Contents.Data
		}
		for _, unit := range config.Units {
			byName[unit.Name.File()] = unit.Contents.Data
		}
		return byName
	}
	earlier, err := emit.Earlier(run(".yaml").Plan)
	released := texts(run(".ign").Config)
	// That release let later mounts into a read-only one, which is not accepted.
	const readOnly = "/etc/systemd/system/var-mnt-models.mount"
	released[readOnly] = strings.Replace(released[readOnly], ",rslave,", ",rprivate,", 1)
	if diff := cmp.Diff(released, texts(earlier)); err != nil || diff != "" {
		t.Errorf("%v (-released +earlier)\n%s", err, diff)
	}
}
