package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
	"github.com/fcos-prep/fcos-prep/internal/syntax/systemd"
)

const ownBinary = binaryDirectory + "/" + binaryPrefix + "own"

// world is a node with its sshd, its systemd and its apply, in memory and on the clock of synctest.
type world struct {
	sync.Mutex
	files  map[string]string
	booted time.Time
	lock   chan struct{}
	// guard is the process of the guard's unit, if that runs. processes are all that were started in this boot.
	guard     *process
	processes []*process
	// bootTakes is how long multi-user.target takes. isEmergency says that it never comes.
	bootTakes   time.Duration
	isEmergency bool

	// config is what the node has, and lastConfirmed what an undo goes back to. The run is open while they differ.
	config, lastConfirmed string
	// undoFailures is how many attempts to undo fail.
	undoFailures int
	undoneAt     time.Time
	// refuses makes an operation fail.
	refuses  func(host.Operation) bool
	commands []string
	calls    []Call
	links    []*link
}

// inWorld runs a test on a node whose config is "old".
func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			files: map[string]string{ownBinary: "binary"}, booted: time.Now().Add(-time.Hour),
			lock: make(chan struct{}, 1), config: "old", lastConfirmed: "old",
			refuses: func(host.Operation) bool { return false },
		}
		test(t, w)
		w.powerOff()
		time.Sleep(time.Hour)
	})
}

func locked[T any](w *world, look func() T) T {
	w.Lock()
	defer w.Unlock()
	return look()
}

func (w *world) with(change func()) { locked(w, func() any { change(); return nil }) }

func (w *world) has() string { return locked(w, func() string { return w.config }) }

func (w *world) hasRun(part string) bool {
	return locked(w, func() bool { return strings.Contains(strings.Join(w.commands, "\n"), part) })
}

func (w *world) names() []string {
	return locked(w, func() []string { return slices.Sorted(maps.Keys(w.files)) })
}

func (w *world) powerOff() {
	w.with(func() {
		for _, p := range w.processes {
			p.kill()
		}
		for _, l := range w.links {
			l.cut()
		}
		w.guard = nil
		delete(w.files, countdownFile)
		delete(w.files, readyFile)
	})
}

func (w *world) reboot() {
	w.powerOff()
	time.Sleep(10 * time.Second)
	w.with(func() {
		w.booted = time.Now()
		if w.files[guardLinks()[0]] == guardUnit.File() && w.files[guardBinary] != "" {
			w.startGuard()
		}
	})
}

func (w *world) startGuard() {
	guard := w.newProcess()
	w.guard = guard
	go func() {
		_ = guard.agent().Watch(func(host.Step) {})
		w.with(func() {
			if w.guard == guard {
				w.guard = nil
			}
		})
	}()
}

// process is the node as one process sees it. Once it is killed, its next operation ends its goroutine.
type process struct {
	host.Node
	w      *world
	killed context.Context
	kill   func()
}

func (w *world) newProcess() *process {
	p := &process{w: w}
	p.killed, p.kill = context.WithCancel(context.Background())
	w.processes = append(w.processes, p)
	return p
}

func (p *process) sleep(length time.Duration) {
	select {
	case <-time.After(length):
	case <-p.killed.Done():
	}
	if p.killed.Err() != nil {
		runtime.Goexit()
	}
}

func (p *process) agent() Agent {
	w := p.w
	return Agent{Node: p, Version: "v1", Binary: ownBinary, Runs: Runs{
		Unconfirmed: func(host.Observer) string {
			return locked(w, func() string { return strings.TrimPrefix(w.config, w.lastConfirmed) })
		},
		Confirm: func(_ host.Node, id string) error {
			w.with(func() { w.lastConfirmed = id })
			return nil
		},
		Undo: func(_ host.Node, log func(host.Step)) error {
			log(host.Step{Verb: host.Writes, Subject: "/etc/" + w.has()})
			p.sleep(time.Second)
			return locked(w, func() error {
				if w.undoFailures--; w.undoFailures >= 0 {
					return errors.New("the disk is busy")
				}
				w.config = w.lastConfirmed
				w.undoneAt = time.Now()
				return nil
			})
		},
		NeedsReboot: func(place string) bool { return place == "/etc/network" },
	}}
}

// work is apply. Its details are the new config, whose words say what goes wrong.
func (p *process) work(task Task) (any, error) {
	var config string
	if err := json.Unmarshal(task.Details, &config); err != nil {
		return nil, err
	}
	unlock, _ := task.Node.Lock(func() {})
	defer unlock()
	if config == p.w.has() {
		return "unchanged", nil
	}
	if task.Guard != nil {
		if err := task.Guard(); err != nil {
			return nil, err
		}
	}
	p.w.with(func() { p.w.config = config })
	for _, text := range []string{"first", "second", "third"} {
		task.Log(host.Step{Text: text})
		p.sleep(40 * time.Second)
	}
	if config == "failing" {
		p.w.with(func() { p.w.config = p.w.lastConfirmed })
	}
	if strings.HasPrefix(config, "failing") {
		return nil, errors.New("a service is down")
	}
	return "changed", nil
}

func (p *process) Lock(func()) (func(), error) {
	select {
	case p.w.lock <- struct{}{}:
	case <-p.killed.Done():
		runtime.Goexit()
	}
	return func() { <-p.w.lock }, nil
}

func (p *process) ReadFile(name string) (string, error) {
	p.w.Lock()
	defer p.w.Unlock()
	if name == "/proc/uptime" {
		return fmt.Sprintf("%.2f 0.00\n", time.Since(p.w.booted).Seconds()), nil
	}
	if text, exists := p.w.files[name]; exists {
		return text, nil
	}
	return "", fs.ErrNotExist
}

func (p *process) Stat(name string) (host.FileInfo, error) {
	_, err := p.ReadFile(name)
	return host.FileInfo{}, err
}

func (p *process) RealPath(name string) (string, error) {
	if strings.HasPrefix(name, linkDirectory) && !host.Exists(p, name) {
		return "", fs.ErrNotExist
	}
	return name, nil
}

func (p *process) List(directory string) (names []string) {
	for _, name := range p.w.names() {
		if path.Dir(name) == directory {
			names = append(names, path.Base(name))
		}
	}
	return names
}

func (p *process) IsActive(unit systemd.UnitName) bool {
	w := p.w
	return locked(w, func() bool {
		return map[systemd.UnitName]bool{
			"emergency.target": w.isEmergency, "local-fs.target": !w.isEmergency,
			"multi-user.target": !w.isEmergency && time.Since(w.booted) >= w.bootTakes,
		}[unit]
	})
}

func (p *process) Do(operation host.Operation) error {
	if pause, isPause := operation.(host.Pause); isPause {
		p.sleep(pause.For)
	}
	p.sleep(0)
	if put, isPut := operation.(host.Put); isPut && put.Kind == paths.Directory && host.Exists(p, put.Path) {
		return fs.ErrExist
	}
	if remove, isRemove := operation.(host.Remove); isRemove && len(p.List(remove.Path)) > 0 {
		return fs.ErrExist
	}
	w := p.w
	w.Lock()
	defer w.Unlock()
	if w.refuses(operation) {
		return errors.New("no space left on device")
	}
	switch op := operation.(type) {
	case host.Put:
		w.files[op.Path] = op.Target + w.files[op.HardLinkTo]
		for _, piece := range op.Contents {
			w.files[op.Path] += piece.Text
		}
	case host.Remove:
		delete(w.files, op.Path)
	case host.Run:
		w.systemctl(op.Command)
	}
	return nil
}

func (w *world) systemctl(command []string) {
	w.commands = append(w.commands, strings.Join(command, " "))
	if !slices.Contains(command, string(guardUnit)) {
		return
	}
	if command[1] != "start" && w.guard != nil {
		w.guard.kill()
		w.guard = nil
	}
	if command[1] != "stop" && w.guard == nil && w.files[guardUnit.File()] != "" {
		w.startGuard()
	}
}

// link is a connection.
type link struct {
	io.Reader
	io.Writer
	complaints []string
	cut        func()
	// stall has the node's writes wait for ever, and the client hear nothing.
	stall   func()
	process *process
}

func (l *link) Complaints() []string { return l.complaints }

func (l *link) Close() error {
	l.cut()
	return nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// dial is ssh and the loader. A config with the word "lockout" refuses each login.
func (w *world) dial(_ context.Context, call Call) (Connection, error) {
	w.Lock()
	defer w.Unlock()
	w.calls = append(w.calls, call)
	if strings.Contains(w.config, "lockout") {
		return scripted("", "Permission denied (publickey)."), nil
	}
	nodeIn, clientOut := io.Pipe()
	clientIn, nodeOut := io.Pipe()
	stalled, stall := context.WithCancel(context.Background())
	l := &link{Reader: clientIn, Writer: clientOut, stall: stall, process: w.newProcess()}
	l.cut = func() { _, _ = nodeIn.Close(), nodeOut.Close() }
	w.links = append(w.links, l)
	output := writerFunc(func(data []byte) (int, error) {
		if stalled.Err() != nil {
			time.Sleep(30 * time.Minute)
		}
		return nodeOut.Write(data)
	})
	go func() {
		defer l.cut()
		_, _ = io.WriteString(output, "Welcome!\n"+lines(saysLoggedIn, saysRoot))
		_ = l.process.agent().Serve(nodeIn, output, l.process.work)
	}()
	return l, nil
}

func lines(kinds ...kind) (text string) {
	for _, each := range kinds {
		text += message{kind: each}.line()
	}
	return text
}

// scripted is a connection that prints a text and ends.
func scripted(output string, complaints ...string) *link {
	return &link{Reader: strings.NewReader(output), Writer: io.Discard, complaints: complaints, cut: func() {}}
}

func clientFor(dial Dial) *Client {
	binary := newBinary([]byte("binary"))
	return &Client{Dial: dial, Address: "core@a", Version: "v1", Binary: binary, Progress: func(string) {}}
}

// outcome is a run as the client has seen it.
type outcome struct {
	report, steps string
	err           error
}

func (w *world) applyWith(ctx context.Context, client *Client, config string) (seen outcome) {
	report, err := client.Run(ctx, Job{
		Command: "apply", Details: []byte(`"` + config + `"`), ConfirmWithin: time.Minute,
		Log: func(step host.Step) { seen.steps += step.Text + " " },
	})
	seen.report = strings.Trim(string(report), `"`)
	seen.err = err
	return seen
}

func (w *world) apply(config string) outcome {
	return w.applyWith(context.Background(), clientFor(w.dial), config)
}

// abandon runs apply from a client that goes away during the run, and returns just after the run's end.
func (w *world) abandon(config string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	seen := w.applyWith(ctx, clientFor(func(ctx context.Context, call Call) (Connection, error) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return w.dial(ctx, call)
	}), config)
	time.Sleep(runTakes - time.Minute + time.Second)
	return seen
}

const runTakes = 2 * time.Minute

func (w *world) firstLink() *link { return locked(w, func() *link { return w.links[0] }) }
