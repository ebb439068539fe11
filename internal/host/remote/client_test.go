package remote

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

func dialing(connection Connection) Dial {
	return func(context.Context, Call) (Connection, error) { return connection, nil }
}

func TestEachObstacleHasItsError(t *testing.T) {
	asRoot := lines(saysLoggedIn, saysRoot)
	onDarwin := asRoot + message{saysMachine, "Darwin arm64"}.line() + lines(saysProbed)
	for want, connection := range map[string]*link{
		"cannot log in with ssh: a; Connection refused":    scripted("", "a", "Connection refused"),
		"cannot log in with ssh: the connection has ended": scripted("This account is not available.\n"),
		"the node has no sudo":                             scripted(lines(saysLoggedIn, saysNoSudo)),
		"sudo without a password (sudo: no)":               scripted(lines(saysLoggedIn), "sudo: no"),
		"cannot identify the node's system: killed":        scripted(asRoot, "killed"),
		"the node runs Darwin, and not Linux":              scripted(onDarwin),
	} {
		_, err := clientFor(dialing(connection)).Probe(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	withoutLineEnd := asRoot + lines(saysAlive) + marker + ` reply {"Report": 1}`
	for want, connection := range map[string]*link{
		"cannot start fcos-prep from /var/lib/fcos-prep/bin: full": scripted(asRoot+lines(saysSend), "full"),
		"the run is cut off: killed":                               scripted(withoutLineEnd, "killed"),
	} {
		if _, err := clientFor(dialing(connection)).Run(t.Context(), Job{}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASilentLoginEndsAndShowsWhatSSHAsksFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, end := io.Pipe()
		connection := &link{Reader: silent, complaints: []string{"touch it"}, cut: func() { _ = end.Close() }}
		client := clientFor(dialing(connection))
		shown := make(chan string, 1)
		client.Progress = func(text string) { shown <- text }
		const want = "cannot log in with ssh: there is no answer for 3m0s"
		if _, err := client.Probe(t.Context()); err == nil || err.Error() != want || <-shown != "ssh: touch it" {
			t.Errorf("the error is %v", err)
		}
	})
}

func TestASlowTransferIsNoSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clientIn, nodeOut := io.Pipe()
		nodeIn, clientOut := io.Pipe()
		client := clientFor(dialing(&link{Reader: clientIn, Writer: clientOut, cut: func() { _ = nodeOut.Close() }}))
		client.Binary = newBinary(make([]byte, 1<<20))
		go func() {
			_, _ = io.WriteString(nodeOut, lines(saysLoggedIn, saysRoot, saysSend))
			for range 32 {
				time.Sleep(time.Minute)
				_, _ = io.CopyN(io.Discard, nodeIn, 32<<10)
			}
			agent := Agent{Node: (&world{}).newProcess(), Version: "v1"}
			_ = agent.Serve(nodeIn, nodeOut, func(Task) (any, error) { return 7, nil })
			_ = nodeIn.Close()
		}()
		if report, err := client.Run(t.Context(), Job{Details: []byte("{}")}); err != nil || string(report) != "7" {
			t.Errorf("got %s (%v)", report, err)
		}
	})
}

func TestAReplyIsReadFromAWholeOutput(t *testing.T) {
	var steps string
	log := func(step host.Step) { steps += step.Text }
	output := "noise\n" + message{saysStep, `{"text": "a"}`}.line() + lines(saysAlive)
	if _, err := ReadReply([]byte(output), log); err == nil {
		t.Error("a missing reply goes unnoticed")
	}
	reply, err := ReadReply([]byte(output+message{saysReply, `{"Error": "b"}`}.line()), log)
	if err != nil || reply.Error != "b" || steps != "aa" {
		t.Errorf("got %+v and %q (%v)", reply, steps, err)
	}
}

func TestAddresses(t *testing.T) {
	for _, address := range []string{"a", "core@a.example", "ann@corp@a", "::1", "ssh://core@a:2222", "a-b"} {
		if err := CheckAddress(address); err != nil {
			t.Errorf("%q: %v", address, err)
		}
	}
	for _, address := range []string{"", "core@", "@a", "-oProxyCommand=a", "-l@a", "core@-a", "a -p 22", "a\x00"} {
		if CheckAddress(address) == nil {
			t.Errorf("%q is taken", address)
		}
	}
}

func TestOnlyAConfirmationAvoidsSharedConnections(t *testing.T) {
	for want, call := range map[string]Call{
		"-T -o RemoteCommand=none -- a b": {Address: "a", Command: "b"},
		"-T -o RemoteCommand=none -o ControlPath=none -o ControlMaster=no -o ConnectTimeout=15 -- a b": {
			Address: "a", Command: "b", IsFresh: true, ConnectWithin: 15 * time.Second,
		},
	} {
		if got := strings.Join(sshArguments(call), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryLoginShellReadsTheCommandAlike(t *testing.T) {
	for _, script := range []string{probeScript(), loaderScript(binaryDirectory, newBinary(nil), "apply")} {
		if command := asRoot(script); strings.ContainsAny(command, "\\!\n") || strings.Count(command, "'") != 4 {
			t.Errorf("csh or fish would change %s", command)
		}
	}
}

// withPrograms puts scripts into PATH. Its ssh runs the command on this machine, as a user who is not root.
func withPrograms(t *testing.T, sudo string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the scripts are for Linux")
	}
	directory := t.TempDir()
	scripts := map[string]string{
		"ssh": `for command; do :; done; printf 'a banner'; exec sh -c "$command"`, "id": "echo 1000", "sudo": sudo,
	}
	for name, script := range scripts {
		if script != "" {
			if err := os.WriteFile(filepath.Join(directory, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, name := range strings.Fields("sh uname sed mkdir head sha256sum chmod mv rm rmdir") {
		program, err := exec.LookPath(name)
		if err := errors.Join(err, os.Symlink(program, filepath.Join(directory, name))); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", directory)
}

const willingSudo = `[ "$1" = -n ] && shift && exec "$@"`

func TestTheProbeInARealShell(t *testing.T) {
	for sudo, want := range map[string]string{"": "has no sudo", "echo no >&2; exit 1": "without a password (no)"} {
		t.Run(want, func(t *testing.T) {
			withPrograms(t, sudo)
			if _, err := clientFor(SSH).Probe(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error is %v", err)
			}
		})
	}
	withPrograms(t, willingSudo)
	release, _ := os.ReadFile("/etc/os-release")
	probed, err := clientFor(SSH).Probe(t.Context())
	if err != nil || probed.OSRelease != string(release) {
		t.Errorf("got %+v (%v)", probed, err)
	}
	if binary, err := BinaryFor(probed.Architecture, "", "the node"); err != nil || len(binary.Contents) == 0 {
		t.Errorf("this program does not suit this machine: %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := clientFor(SSH).Probe(t.Context()); err == nil || !strings.Contains(err.Error(), "cannot find ssh") {
		t.Errorf("the error is %v", err)
	}
}

func TestTheLoaderInARealShell(t *testing.T) {
	withPrograms(t, willingSudo)
	directory := filepath.Join(t.TempDir(), "data", "bin")
	program := "#!/bin/sh\necho started \"$@\"; head\n"
	binary := newBinary([]byte(program))
	file := filepath.Join(directory, binaryPrefix+binary.hash())
	load := func(input string) string {
		cmd := exec.Command("ssh", asRoot(loaderScript(directory, binary, "verify")))
		cmd.Stdin = strings.NewReader(input)
		output, _ := cmd.Output()
		_, said, _ := strings.Cut(string(output), string(saysRoot)+"\n")
		return said
	}
	const asks, starts = marker + " send\n", "started verify --agent\nrequest"
	for _, damaged := range []string{program[:10], strings.ToUpper(program)} {
		if got := load(damaged); got != asks {
			t.Errorf("with a damaged binary, it says %q", got)
		}
		if _, err := os.Stat(filepath.Dir(directory)); err == nil {
			t.Error("a failed transfer leaves a directory")
		}
	}
	if got := load(program + "request"); got != asks+starts {
		t.Errorf("at first, it says %q", got)
	}
	for _, name := range []string{file, directory, filepath.Dir(directory)} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is %v (%v)", name, info, err)
		}
	}
	if got := load("request"); got != starts {
		t.Errorf("then it says %q", got)
	}
	if err := os.WriteFile(file, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if got := load(program + "request"); got != asks+starts {
		t.Errorf("after damage, it says %q", got)
	}
}

func TestABinaryMustSuitTheNode(t *testing.T) {
	self, _ := os.Executable()
	for want, c := range map[string]struct{ architecture, file string }{
		`the node has the architecture "mips"`: {"mips", ""},
		"linux-s390x with --guest-binary":      {"s390x", ""},
		"is not a program for linux-ppc64le":   {"ppc64le", self},
		"is not a program for linux-arm64":     {"aarch64", "client_test.go"},
		"cannot read the binary":               {"x86_64", "missing"},
	} {
		if _, err := BinaryFor(c.architecture, c.file, "the node"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyTheLastLinesOfSSHAreKept(t *testing.T) {
	var kept lastLines
	_, _ = kept.Write([]byte(strings.Repeat("banner\n", 5000) + "a\r\n\nb\nc"))
	if got := strings.Join(kept.lines(), ""); got != "abc" || len(kept.kept) > 8<<10 {
		t.Errorf("got %s of %d bytes", got, len(kept.kept))
	}
}
