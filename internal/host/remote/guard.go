package remote

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

const (
	// statusFile outlasts a reboot and the guard, for a client that comes back late.
	statusFile = host.DataDirectory + "/remote.json"
	// countdownFile is gone after a reboot, which is how the guard knows of one.
	countdownFile = host.StateDirectory + "/countdown.json"
)

// countdown is the state of an open run in this boot.
type countdown struct {
	// Deadline is an uptime, so that setting the clock does not move it. It is zero until the run has ended well.
	Deadline time.Duration `json:",omitzero"`
	Within   time.Duration `json:",omitzero"`
	Reply    *Reply        `json:",omitzero"`
}

// guard keeps the state of a guarded run. Whatever changes that state holds the node's lock.
type guard struct {
	Agent
	node *lockedNode
	// ticket is set once this process has begun to arm the guard.
	ticket string
}

func (a Agent) newGuard() *guard { return &guard{Agent: a, node: &lockedNode{Node: a.Node}} }

func (g *guard) hasOpenRun() bool { return g.Runs.Unconfirmed(g.node) != "" }

// arm makes sure that the run will be undone, whatever becomes of this process or this boot.
func (g *guard) arm(ticket string) error {
	g.ticket = ticket
	err := g.save(countdownFile, countdown{})
	if err == nil {
		err = g.save(statusFile, status{Ticket: ticket, Fate: open})
	}
	if err == nil {
		err = g.install()
	}
	if err != nil {
		return fmt.Errorf("cannot set up the undo for a lock-out: %w", err)
	}
	return nil
}

// startCountdown is for a run that has ended well. It reports whether there is anything to confirm.
// A run that has changed nothing itself still takes over an earlier one that is open.
func (g *guard) startCountdown(request Request, reply Reply) (isProvisional bool, err error) {
	if !g.node.isLocked() || !g.hasOpenRun() {
		if g.ticket != "" {
			g.finish(status{Ticket: g.ticket, Fate: confirmed})
		}
		return false, nil
	}
	if g.ticket == "" {
		if err := g.arm(request.Ticket); err != nil {
			return false, err
		}
	}
	now, err := host.Uptime(g.node)
	if err != nil {
		return false, err
	}
	within := request.ConfirmWithin
	return true, g.save(countdownFile, countdown{Deadline: now + within, Within: within, Reply: &reply})
}

// afterFailure is for a run that has failed. It returns the error for the client.
func (g *guard) afterFailure(cause error) error {
	switch {
	case g.ticket == "":
		return cause
	case g.hasOpenRun():
		_ = g.save(statusFile, status{Ticket: g.ticket, Fate: undoing, Why: "it failed: " + cause.Error()})
		return fmt.Errorf("%w; the node keeps trying to undo the run", cause)
	}
	g.finish(status{Ticket: g.ticket, Fate: undone, Why: "it failed: " + cause.Error()})
	return cause
}

// confirm ends the run that has the ticket, unless it is too late. It waits for a run that is still going on.
// Asking again gives the same answer.
func (g *guard) confirm(ticket string) (status, error) {
	if err := g.node.acquire(); err != nil {
		return status{}, err
	}
	defer g.node.release()
	current := g.status()
	if current.Ticket != ticket {
		return status{Fate: unknown}, nil
	}
	id := g.Runs.Unconfirmed(g.node)
	if current = g.judge(current, id != ""); current.Fate == undoing {
		// Someone may have stopped the guard.
		return current, g.systemctl("start", "--no-block", string(guardUnit))
	}
	var running countdown
	g.load(countdownFile, &running)
	if current.Fate == open {
		if err := g.Runs.Confirm(g.node, id); err != nil {
			return status{}, fmt.Errorf("cannot confirm the run: %w", err)
		}
		current.Fate = confirmed
	}
	if host.Exists(g.node, guardUnit.File()) {
		g.finish(current)
	}
	current.Reply = running.Reply
	return current, nil
}

// judge returns the status that a stored one has come to.
// Without the lock, the answer is only a guess, as the run may still be going on.
//
// An open run is to be undone after a reboot, after its deadline, or if it has none because apply never finished.
// A run that is no longer open, although the guard has not ended it, was ended by someone else.
func (g *guard) judge(current status, hasOpenRun bool) status {
	isUndoing := current.Fate == undoing
	switch {
	case !hasOpenRun && isUndoing && current.IsUnderWay:
		current.Fate = undone
	case !hasOpenRun && (isUndoing || current.Fate == open):
		current = status{Ticket: current.Ticket, Fate: overtaken}
	case hasOpenRun && !isUndoing:
		current = status{Ticket: current.Ticket, Fate: open}
		if why := g.reasonToUndo(); why != "" {
			current.Fate = undoing
			current.Why = why
		}
	}
	return current
}

func (g *guard) reasonToUndo() string {
	var running countdown
	if !g.load(countdownFile, &running) {
		return "it was rebooted before the confirmation"
	}
	if running.Deadline == 0 {
		return "apply was stopped before its end"
	}
	if now, err := host.Uptime(g.node); err != nil || now > running.Deadline {
		return fmt.Sprintf("no new connection confirmed it within %v", running.Within)
	}
	return ""
}

// finish notes the fate of a run that is over, and removes the guard. If some of that fails, the guard does it again
// at the next boot.
func (g *guard) finish(final status) {
	_ = g.save(statusFile, final)
	g.uninstall()
	_ = g.systemctl("stop", string(guardUnit))
	_ = g.systemctl("daemon-reload")
}

func (g *guard) status() (current status) {
	g.load(statusFile, &current)
	return current
}

// load reports whether a file of the guard's is there and whole.
func (g *guard) load(file string, value any) bool {
	text, err := g.node.ReadFile(file)
	return err == nil && json.Unmarshal([]byte(text), value) == nil
}

func (g *guard) save(file string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return g.put(host.PrivateFile(file, string(text)+"\n"))
}
