//go:build boot && linux

package harness_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/dev/harness"
	"github.com/fcos-prep/fcos-prep/internal/dev/vmcase"
	"github.com/fcos-prep/fcos-prep/internal/model/distro"
	"github.com/fcos-prep/fcos-prep/internal/vm/verdict"
	"github.com/fcos-prep/fcos-prep/pkg/diag"
)

// These tests run the test command as a user does, on the stand-in disks. No virtual machine gets a network.

// isShortRun reports whether only the few cases of every CI run are wanted.
func isShortRun() bool { return matrixMode(os.Getenv("FCOS_PREP_MATRIX")) == bootChanged }

// runUnlessShort leaves a test out of a short run. It is not skipped, as a skip fails CI.
func runUnlessShort(t *testing.T, name string, test func(*testing.T)) {
	if !isShortRun() {
		t.Run(name, test)
	}
}

func standInDisk(t *testing.T, name string) string {
	t.Helper()
	disk, err := harness.BuildDisk(name)
	if err != nil {
		t.Fatal(err)
	}
	return disk
}

// fcosPrep returns a command whose temporary files go to a directory that must be empty at the end of the test.
// A test may ask for only one command with --image, as it then holds a core until its end.
func fcosPrep(t *testing.T, directory string, arguments ...string) *exec.Cmd {
	t.Helper()
	temporary := t.TempDir()
	t.Cleanup(func() {
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("files are left behind: %v", left)
		}
	})
	if startsVM := slices.Contains(arguments, "--image"); startsVM {
		t.Cleanup(waitForCore())
		// As in the other boot tests, KVM is used only on request.
		if os.Getenv("FCOS_PREP_ACCEL") != "kvm" {
			arguments = append(arguments, "--emulate")
		}
	}
	cmd := exec.Command(filepath.Join(programs, "fcos-prep"), arguments...)
	cmd.Dir = directory
	cmd.Env = append(os.Environ(), "TMPDIR="+temporary)
	return cmd
}

func mustExit(t *testing.T, cmd *exec.Cmd, status int) (stdout, stderr string) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd.Stdout = &out
	cmd.Stderr = &errOut
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s: %v, want the exit status %d\n%s%s", cmd, err, status, &errOut, &out)
	}
	return out.String(), errOut.String()
}

func TestCommandOnCases(t *testing.T) {
	t.Parallel()
	for _, c := range vmcase.All(t) {
		if c.Disk == vmcase.DiskMadeByHand || (!c.InCI && isShortRun()) {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			directory := c.WriteFiles(t)
			// The faults are those that no check at the desk finds.
			mustExit(t, fcosPrep(t, directory, "--check", "--strict", vmcase.Spec), 0)
			arguments := append([]string{
				"test", "--image", standInDisk(t, c.Disk), "--report", "json", "--logs", "logs", vmcase.Spec,
			}, c.Flags...)
			stdout, stderr := mustExit(t, fcosPrep(t, directory, arguments...), c.Status)
			var outcome struct {
				Findings []diag.Finding
				Boots    []json.RawMessage
			}
			if err := json.Unmarshal([]byte(stdout), &outcome); err != nil {
				t.Fatalf("%v\n%s%s", err, stderr, stdout)
			}
			c.CheckFindings(t, outcome.Findings)
			c.CheckShowsNoSecret(t, stdout+stderr)
			if os.Getenv("UPDATE") != "" {
				record(t, c, filepath.Join(directory, "logs", fmt.Sprintf("evidence-%d.json", len(outcome.Boots))))
			}
		})
	}
}

func record(t *testing.T, c vmcase.Case, evidenceFile string) {
	t.Helper()
	var evidence verdict.Evidence
	text, err := os.ReadFile(evidenceFile)
	if err := errors.Join(err, json.Unmarshal(text, &evidence)); err != nil {
		t.Fatal(err)
	}
	c.Record(t, evidence)
}

func TestCommandPassesTheExamples(t *testing.T) {
	t.Parallel()
	passes := func(arguments ...string) func(*testing.T) {
		return func(t *testing.T) {
			t.Parallel()
			arguments = append([]string{"test", "--image", standInDisk(t, "fcos")}, arguments...)
			stdout, _ := mustExit(t, fcosPrep(t, "../../../examples", arguments...), 0)
			if !strings.Contains(stdout, "passed: 2 boots") {
				t.Errorf("the report is\n%s", stdout)
			}
		}
	}
	for _, name := range []string{"node", "kops-mounter", "nomad-client", "rocm-labeller"} {
		runUnlessShort(t, name, passes(name+".yaml"))
	}
	// passesAsOneSpec joins all the specs of a guide.
	passesAsOneSpec := func(guide string) func(*testing.T) {
		return func(t *testing.T) { passes(saveSpecs(t, "../../../docs/guides/"+guide)...)(t) }
	}
	runUnlessShort(t, "the first guide", passesAsOneSpec("first-node.md"))
	runUnlessShort(t, "the guide to data disks", passesAsOneSpec("data-disk.md"))

	secrets := filepath.Join(t.TempDir(), "secrets.yaml")
	if err := os.WriteFile(secrets, []byte("join_token: not-a-real-token\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	runUnlessShort(t, "a node of the fleet",
		passes("--inventory", "fleet/nodes.yaml", "--node", "web-01", "--var-file", secrets))
}

// saveSpecs writes each block of YAML in a page to a file, and returns their paths.
// A block that starts with a comment such as "# disk.yaml" gets that name, by which another block may include it.
func saveSpecs(t *testing.T, page string) []string {
	t.Helper()
	blocks, err := harness.YAMLBlocks(page)
	if err != nil {
		t.Fatal(err)
	}
	directory := t.TempDir()
	var paths []string
	for i, block := range blocks {
		firstLine, _, _ := strings.Cut(block, "\n")
		name, isNamed := strings.CutPrefix(firstLine, "# ")
		if !isNamed {
			name = fmt.Sprintf("block-%d.yaml", i+1)
		}
		path := filepath.Join(directory, name)
		if err := os.WriteFile(path, []byte(block), 0o644); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

func TestCommandBeyondTheCases(t *testing.T) {
	t.Parallel()
	runUnlessShort(t, "the shell opens in emergency mode", testShell)
	runUnlessShort(t, "a snapshot of the image can be rendered for", testSnapshotOfImage)
	runUnlessShort(t, "a config for another system is no test", testOtherSystem)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run("nothing is left after "+signal.String(), func(t *testing.T) { testNothingIsLeft(t, signal) })
	}
	t.Run("a time-out leaves the question open", func(t *testing.T) {
		cmd := fcosPrep(t, "../../../examples", "test", "--image", standInDisk(t, "fcos"), "--timeout", "2s",
			"node.yaml")
		if _, stderr := mustExit(t, cmd, 1); !strings.Contains(stderr, "--timeout") {
			t.Errorf("the message is\n%s", stderr)
		}
	})
}

func TestCommandRefusesAtOnce(t *testing.T) {
	const remote = "storage: {files: [{path: /etc/a, contents: {source: 'https://files.invalid/a'}}]}"
	const tang = "boot_device: {luks: {tang: [{url: 'http://tang.invalid', thumbprint: x}]}}"
	for name, c := range map[string]struct {
		spec, environment string
		flags             []string
		want              []string
	}{
		"a fetch":  {spec: remote, want: []string{"<stdin>:1:", "[test-needs-network]", "--network"}},
		"Tang":     {spec: tang, want: []string{"<stdin>:1:", "[test-unsupported]"}},
		"no QEMU":  {spec: "{}", environment: "PATH=/nowhere", want: []string{"cannot find QEMU", "qemu-system-x86"}},
		"a script": {spec: "{}", flags: []string{"--run", "missing.sh"}, want: []string{"cannot read the script"}},
		"a binary": {spec: "{}", flags: []string{"--guest-binary", "/etc/hosts"}, want: []string{"for linux-amd64"}},
	} {
		t.Run(name, func(t *testing.T) {
			arguments := append([]string{"test", "--image", standInDisk(t, "fcos"), "-"}, c.flags...)
			cmd := fcosPrep(t, t.TempDir(), arguments...)
			cmd.Stdin = strings.NewReader(c.spec)
			cmd.Env = append(cmd.Env, strings.Fields(c.environment)...)
			_, stderr := mustExit(t, cmd, 1)
			for _, want := range c.want {
				if !strings.Contains(stderr, want) || strings.Contains(stderr, "booting") {
					t.Errorf("it boots, or the message lacks %q:\n%s", want, stderr)
				}
			}
		})
	}
}

func testShell(t *testing.T) {
	t.Parallel()
	for _, c := range vmcase.All(t) {
		if c.Name != "emergency" {
			continue
		}
		cmd := fcosPrep(t, c.WriteFiles(t), "test", "--image", standInDisk(t, "fcos"), "--shell", vmcase.Spec)
		cmd.Stdin = strings.NewReader("echo \"$(id -un) is in $(systemctl is-system-running)\"\n")
		if stdout, _ := mustExit(t, cmd, 3); !strings.Contains(stdout, "root is in maintenance") {
			t.Errorf("the shell has written\n%s", stdout)
		}
		return
	}
	t.Fatal("there is no case emergency")
}

func testSnapshotOfImage(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	stdout, _ := mustExit(t, fcosPrep(t, directory, "snapshot", "--image", standInDisk(t, "fcos")), 0)
	system, err := distro.Parse([]byte(stdout))
	if err != nil || system.Accounts.Users.Line("nobody") == "" || strings.Contains(stdout, "fcos-prep-test") {
		t.Fatalf("the snapshot has no user nobody, or has the agent's unit (%v):\n%s", err, stdout)
	}
	file := filepath.Join(directory, "image.json")
	if err := os.WriteFile(file, []byte(stdout), 0o644); err != nil {
		t.Fatal(err)
	}
	mustExit(t, fcosPrep(t, "../../../examples", "--check", "--snapshot", file, "kops-mounter.yaml"), 0)
}

func testOtherSystem(t *testing.T) {
	t.Parallel()
	cmd := fcosPrep(t, "../../../examples", "test", "--image", standInDisk(t, "flatcar"), "-")
	cmd.Stdin = strings.NewReader("{}")
	_, stderr := mustExit(t, cmd, 1)
	if !strings.Contains(stderr, "the config is for Fedora CoreOS, but the image is") {
		t.Errorf("the message is\n%s", stderr)
	}
}

func testNothingIsLeft(t *testing.T, signal syscall.Signal) {
	cmd := fcosPrep(t, "../../../examples", "test", "--image", standInDisk(t, "fcos"), "node.yaml")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var qemu string
	awaitThat(t, "QEMU runs the guest", func() bool {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cmd.Process.Pid))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for pid := range strings.FieldsSeq(string(children)) {
				if line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); bytes.Contains(line, []byte("fw_cfg")) {
					qemu = pid
				}
			}
		}
		return qemu != ""
	})
	time.Sleep(2 * time.Second)
	if err := cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err == nil {
		t.Error("the exit status is 0")
	}
	awaitThat(t, "QEMU has ended", func() bool {
		// A process that has ended has no command line, also before it is reaped.
		line, _ := os.ReadFile("/proc/" + qemu + "/cmdline")
		return len(line) == 0
	})
}

func awaitThat(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}
