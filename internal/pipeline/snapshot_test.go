package pipeline

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/input/load"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

const storedSnapshot = "../../testdata/released/snapshot-1.json"

func readStored(t testing.TB) []byte {
	t.Helper()
	stored, err := os.ReadFile(storedSnapshot)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestAStoredSnapshotOpensWhole(t *testing.T) {
	system, err := parseSnapshot(readStored(t))
	if err != nil {
		t.Fatal(err)
	}
	if again, err := system.Marshal(); err != nil || !bytes.Equal(again, readStored(t)) {
		t.Errorf("something of it is lost: %v", err)
	}
}

func TestASnapshotOfTheStockSystemKeepsTheBytesOfWhatItPins(t *testing.T) {
	render := func(snapshot string) []byte {
		return mustRender(t, Options{Snapshot: snapshot}, load.Source{Name: "../../examples/nomad-client.yaml"}).Output
	}
	if without, with := render(""), render(storedSnapshot); !bytes.Equal(without, with) {
		t.Errorf("without the snapshot:\n%s\nwith it:\n%s", without, with)
	}
}

func TestACutOffSnapshotIsNamedSoWhereverItEnds(t *testing.T) {
	stored := readStored(t)
	for end := 1; end < len(stored)-2; end += 997 {
		if _, err := parseSnapshot(stored[:end]); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("after %d bytes: %v", end, err)
		}
	}
}

func FuzzNoSnapshotBreaksARun(f *testing.F) {
	small, err := os.ReadFile("../host/snapshot/testdata/image.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(small)
	f.Add([]byte(`{"format":1,"accounts":{"users":{"lines":["a:x:1:1::/:"]}},` +
		`"units":{"a.mount":null},"tmpfiles":["- /"]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := distro.Parse(data); err != nil {
			return
		}
		file := filepath.Join(t.TempDir(), "image.json")
		if err := os.WriteFile(file, data, 0o644); err != nil {
			t.Fatal(err)
		}
		mustRun(t, Options{Snapshot: file}, load.Source{Name: "../../examples/node.yaml"})
	})
}

func TestOnlyASnapshotShowsThatABareProgramIsMissing(t *testing.T) {
	isMissed := func(program, snapshot string) bool {
		spec := `systemd: {units: [{name: a.service, contents: "[Service]\nExecStart=` + program + `\n"}]}`
		result := mustRun(t, Options{Snapshot: snapshot}, text(spec))
		return slices.ContainsFunc(result.Findings, func(f diag.Finding) bool { return f.Code == "program-missing" })
	}
	if !isMissed("inhouse-agent", storedSnapshot) || isMissed("inhouse-agent", "") || isMissed("bash", storedSnapshot) {
		t.Error("the snapshot's list of programs does not decide")
	}
}
