package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

// Agent is the node's side.
type Agent struct {
	Node host.Node
	Runs Runs
	// Version is this program's, and Binary its path.
	Version, Binary string
}

// Runs is what the guard needs of package apply.
type Runs struct {
	// Unconfirmed returns the id of the run that awaits a confirmation, or "". It takes no lock.
	Unconfirmed func(host.Observer) string
	Confirm     func(node host.Node, id string) error
	// Undo undoes that run.
	Undo func(node host.Node, log func(host.Step)) error
	// NeedsReboot reports whether a path is read only at boot.
	NeedsReboot func(place string) bool
}

// Task is a job, as the node gets it.
type Task struct {
	Details json.RawMessage
	// Node is the one to work on. Its lock is held until the guard has learnt how the run has ended.
	Node host.Node
	// Log never blocks.
	Log func(host.Step)
	// Guard is to be called with the lock held, before the first change. It is nil if no guard is wanted.
	Guard func() error
}

// Work does a task. Its report goes to the client as JSON.
type Work func(Task) (report any, err error)

// Serve answers one request. An error means that there was none, or that a confirmation should be tried again.
func (a Agent) Serve(input io.Reader, output io.Writer, work Work) error {
	out := newOutbox(output)
	defer out.close()
	var request Request
	if err := json.NewDecoder(input).Decode(&request); err != nil {
		return fmt.Errorf("cannot read the request: %w", err)
	}
	switch {
	case request.Version != a.Version:
		out.post(saysReply, Reply{Error: fmt.Sprintf("--guest-binary is fcos-prep %s, but this is %s: "+
			"name one of the same release", a.Version, request.Version)})
	case request.Job == nil:
		answer, err := a.newGuard().confirm(request.Ticket)
		if err != nil {
			return err
		}
		out.post(saysStatus, answer)
	default:
		a.removeOtherBinaries()
		reply := a.do(request, work, func(step host.Step) { out.post(saysStep, step) })
		reply.Steps = nil // the client has had them
		out.post(saysReply, reply)
	}
	return nil
}

func (a Agent) do(request Request, work Work, log func(host.Step)) (reply Reply) {
	g := a.newGuard()
	defer g.node.release()
	task := Task{Details: request.Job, Node: g.node, Log: func(step host.Step) {
		reply.Steps = append(reply.Steps, step)
		log(step)
	}}
	if request.Ticket != "" {
		task.Guard = func() error { return g.arm(request.Ticket) }
	}
	report, err := work(task)
	if err == nil {
		reply.Report, err = json.Marshal(report)
	}
	if err == nil && request.Ticket != "" {
		reply.IsProvisional, err = g.startCountdown(request, reply)
	}
	if err != nil {
		reply.Error = g.afterFailure(err).Error()
	}
	return reply
}

// removeOtherBinaries removes other builds, and what killed transfers have left. The guard has a name of its own for
// its binary. A failure costs only space.
func (a Agent) removeOtherBinaries() {
	for _, name := range a.Node.List(binaryDirectory) {
		process, isPartial := strings.CutPrefix(name, partialPrefix)
		isAbandoned := isPartial && !host.Exists(a.Node, "/proc/"+process)
		isOtherBuild := strings.HasPrefix(name, binaryPrefix) && name != path.Base(a.Binary)
		if isAbandoned || isOtherBuild {
			_ = a.Node.Do(host.Remove{Path: binaryDirectory + "/" + name})
		}
	}
}

// lockedNode is a node whose lock, once taken, is held until release. So the guard's files and apply's run change
// together, and nobody sees one without the other.
type lockedNode struct {
	host.Node
	unlock func()
}

func (n *lockedNode) Lock(waiting func()) (func(), error) {
	if !n.isLocked() {
		unlock, err := n.Node.Lock(waiting)
		if err != nil {
			return nil, err
		}
		n.unlock = unlock
	}
	return func() {}, nil
}

func (n *lockedNode) isLocked() bool { return n.unlock != nil }

func (n *lockedNode) acquire() error {
	_, err := n.Lock(func() {})
	return err
}

func (n *lockedNode) release() {
	if n.isLocked() {
		n.unlock()
		n.unlock = nil
	}
}
