//go:build linux

// Bench measures fcos-prep beside stock Butane, as whole processes and in one
// run, and exits with 1 if a ratio misses its bound. Run it from the repository's root,
// with the names of some parts or with none.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fcos-prep/fcos-prep/pkg/render"
)

const nodes = 1000

var parts = []struct {
	name    string
	measure func() error
}{
	{"same", likeForLike}, {"spec", oneNode}, {"fleet", fleet}, {"specs", manyNodes}, {"growth", growth},
	{"joins", joins}, {"limits", limits},
}

func main() {
	log.SetFlags(0)
	work, err := os.MkdirTemp("", "fcos-prep-bench")
	if err == nil {
		err = errors.Join(measureAll(work), os.RemoveAll(work))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func measureAll(work string) error {
	for name, source := range map[string]string{"fcos-prep": "./cmd/fcos-prep",
		"butane": "github.com/coreos/butane/internal"} {
		build := exec.Command("go", "build", "-o", filepath.Join(work, "built", name), source)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", name, err, output)
		}
	}
	// Both are copied, as an install does. Linux starts a file that the linker has just written up to 15% slower.
	if err := errors.Join(os.CopyFS(work, os.DirFS(filepath.Join(work, "built"))),
		os.CopyFS(work, os.DirFS("examples")), os.Chdir(work)); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s; medians of interleaved runs\n", runtime.NumCPU(), runtime.Version())
	var missed error
	for _, part := range parts {
		if len(os.Args) == 1 || slices.Contains(os.Args, part.name) {
			missed = errors.Join(missed, part.measure())
		}
	}
	return missed
}

// likeForLike gives both programs one plain Butane file, of which they make the same bytes.
func likeForLike() (missed error) {
	const small = head + `passwd: {users: [{name: core, ssh_authorized_keys: [ssh-ed25519 AAAA]}]}
storage: {files: [{path: /etc/hostname, contents: {inline: a}}]}
systemd:
  units:
    - name: a.service
      enabled: true
      contents: "[Service]\nExecStart=/usr/bin/podman run --rm localhost/a\n[Install]\nWantedBy=multi-user.target\n"
`
	if err := errors.Join(writePreview("node.yaml", "node.bu"), os.WriteFile("empty.bu", []byte(head), 0o644),
		os.WriteFile("small.bu", []byte(small), 0o644)); err != nil {
		return err
	}
	for _, file := range []string{"empty.bu", "small.bu", "node.bu"} {
		if err := new(measurement).run([]string{
			"sh", "-c", `./fcos-prep --compress -o same.ign $0 && ./butane $0 | cmp - same.ign`, file,
		}); err != nil {
			return err
		}
		ours, theirs, err := race(1000, []string{"./fcos-prep", "--compress", file}, []string{"./butane", file})
		if err != nil {
			return err
		}
		ratio := ours.ratioTo(theirs)
		missed = errors.Join(missed,
			verdict(ratio <= 1.25, "%s: %v against Butane's %v: %.2f times its time (at most 1.25)",
				file, ours, theirs, ratio))
	}
	return missed
}

func oneNode() error {
	if err := writePreview("node.yaml", "node.bu"); err != nil {
		return err
	}
	ours, theirs, err := race(1000, []string{"./fcos-prep", "node.yaml"}, []string{"./butane", "node.bu"})
	if err != nil {
		return err
	}
	ratio := ours.ratioTo(theirs)
	return verdict(ratio <= 0.8, "one node: %v against Butane's %v: %.2f times its time (at most 0.8)",
		ours, theirs, ratio)
}

func manyNodes() error {
	node, err := os.ReadFile("node.yaml")
	if err != nil {
		return err
	}
	for i := range nodes {
		name := fmt.Sprintf("n%04d", i)
		own := fmt.Sprintf("vars: {home: /home/%s}\nstorage: {files: [{path: /etc/hostname, contents: {inline: "+
			"%[1]s}}]}\n", name)
		if err := errors.Join(os.WriteFile(name+".yaml", append(slices.Clone(node), own...), 0o644),
			writePreview(name+".yaml", name+".bu")); err != nil {
			return err
		}
	}
	// Each run writes into a new directory, so that no output is found unchanged.
	ours, theirs, err := race(5,
		[]string{"sh", "-c", `./fcos-prep build --out "$(mktemp -d -p .)" n[0-9]*.yaml`},
		butaneOnEach("n[0-9]*.bu"))
	if err != nil {
		return err
	}
	ratio := theirs.ratioTo(ours)
	return verdict(ratio >= 3, "%d nodes: %v against %v for Butane under xargs: %.1f times faster (at least 3)",
		nodes, ours, theirs, ratio)
}

// writeInventory gives each node the example, and its name as its host name and in a unit.
func writeInventory(file string, count int) error {
	var inventory strings.Builder
	inventory.WriteString("specs: [node.yaml, own.yaml]\nnodes:\n")
	for i := range count {
		fmt.Fprintf(&inventory, "  m%04d: {vars: {rack: %d}}\n", i, i%40)
	}
	const own = `expand: true
storage: {files: [{path: /etc/hostname, contents: {inline: "${node}"}}]}
systemd:
  units: [{name: docker.service, dropins: [{name: rack.conf, contents: "[Service]\nEnvironment=RACK=${rack}"}]}]
`
	return errors.Join(os.WriteFile(file, []byte(inventory.String()), 0o644),
		os.WriteFile("own.yaml", []byte(own), 0o644))
}

// butaneOnEach renders the previews that match, into a new directory.
func butaneOnEach(pattern string) []string {
	return []string{
		"sh", "-c", fmt.Sprintf(`ls %s | xargs -P %d -I{} ./butane -o "$(mktemp -d -p .)/{}.ign" {}`, pattern,
			runtime.NumCPU()),
	}
}

func fleet() error {
	if err := errors.Join(writeInventory("fleet.yaml", nodes),
		writeInventory("many-nodes.yaml", 10*nodes)); err != nil {
		return err
	}
	for i := range nodes {
		name := fmt.Sprintf("m%04d", i)
		if err := new(measurement).run([]string{
			"./fcos-prep", "--inventory", "fleet.yaml", "--node", name, "--format", "butane", "-o", name + ".bu",
		}); err != nil {
			return err
		}
	}
	build := func(file string) []string {
		return []string{"sh", "-c", `./fcos-prep build --out "$(mktemp -d -p .)" --inventory ` + file}
	}
	ours, theirs, err := race(5, build("fleet.yaml"), butaneOnEach("m[0-9]*.bu"))
	var large measurement
	if err = errors.Join(err, large.run(build("many-nodes.yaml"))); err != nil {
		return err
	}
	ratio := theirs.ratioTo(ours)
	return verdict(ratio >= 6 && large.peakMiB < 512,
		"an inventory of %d: %v against %v for Butane under xargs: %.1f times faster (at least 6); %d take %v, in %d "+
			"MiB (under 512)",
		nodes, ours, theirs, ratio, 10*nodes, large, large.peakMiB)
}

func writePreview(spec, name string) error {
	result, err := render.Render([]render.Source{{Name: spec}}, render.Options{})
	if err != nil {
		return err
	}
	preview, err := result.Butane()
	return errors.Join(err, os.WriteFile(name, preview, 0o644))
}

func verdict(holds bool, format string, args ...any) error {
	line := fmt.Sprintf(format, args...)
	if fmt.Println(line); !holds {
		return errors.New("missed: " + line)
	}
	return nil
}

type measurement struct {
	times   []time.Duration
	peakMiB int64
}

func (m measurement) median() time.Duration {
	return slices.Sorted(slices.Values(m.times))[len(m.times)/2]
}

// ratioTo compares round by round, as a shared machine's speed drifts from one second to the next.
func (m measurement) ratioTo(other measurement) float64 {
	ratios := make([]float64, len(m.times))
	for i := range ratios {
		ratios[i] = float64(m.times[i]) / float64(other.times[i])
	}
	return slices.Sorted(slices.Values(ratios))[len(ratios)/2]
}

func (m measurement) String() string { return fmt.Sprintf("%.1f ms", m.median().Seconds()*1000) }

// race runs two commands in turn, so that a busy machine slows both.
func race(rounds int, first, second []string) (a, b measurement, err error) {
	for range rounds {
		if err := errors.Join(a.run(first), b.run(second)); err != nil {
			return a, b, err
		}
	}
	return a, b, nil
}

func (m *measurement) run(command []string) error {
	cmd := exec.Command(command[0], command[1:]...)
	// A child's peak starts at its parent's, which has held whole inputs.
	if len(m.times) == 0 {
		debug.FreeOSMemory()
		if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
			return err
		}
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	m.times = append(m.times, time.Since(start))
	m.peakMiB = max(m.peakMiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
	return nil
}
