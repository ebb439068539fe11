package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

const (
	// patience is how long after the deadline the client waits for a node to undo a run, or to come back from a reboot.
	patience = 3 * time.Minute
	// The pauses between attempts double, because sshd blocks an address whose logins keep failing.
	firstPause   = time.Second
	longestPause = 15 * time.Second
	// shortestLogin is the least time that an attempt gets.
	shortestLogin = 10 * time.Second
)

// confirm logs in again and again, until the node tells the fate of a run or the time for that is up.
// It returns nil only for a confirmed run, and then also the reply that the node has saved, if it still has that.
func (c *Client) confirm(ctx context.Context, run Request) (*Reply, error) {
	deadline := time.Now().Add(run.ConfirmWithin)
	// lockOut is why the first new connection has failed, if one has.
	var lockOut error
	// known is what the node has said last.
	var known status
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		answer, err := c.askStatus(ctx, run, max(time.Until(deadline), shortestLogin))
		switch {
		case ctx.Err() != nil && err != nil:
			return nil, errInterrupted()
		case err != nil && lockOut == nil:
			lockOut = err
			c.Progress(fmt.Sprintf("a new connection fails: %v", err))
			c.Progress(fmt.Sprintf("trying again; without a confirmation within %v, the node undoes the run",
				run.ConfirmWithin))
			c.Progress("if this run has replaced your own key, load the new one now with ssh-add")
		case err != nil: // The user knows already, and the next attempt may succeed.
		case answer.Fate == confirmed:
			c.Progress("a new connection has confirmed the run")
			return answer.Reply, nil
		case answer.Fate != undoing:
			return nil, answer.describe(lockOut)
		default:
			known = answer
		}
		if time.Since(deadline) > patience {
			return nil, known.describe(lockOut)
		}
		wait := pause
		if left := time.Until(deadline); left > 0 && left < pause+firstPause {
			// The next attempt comes just after the undo has begun, and the pauses start again.
			wait = left + firstPause
			pause = firstPause
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, errInterrupted()
		}
	}
}

func errInterrupted() error {
	return errors.New("interrupted: unless the confirmation has reached it, the node undoes the run by itself")
}

// askStatus confirms a run over a connection of its own, if it can still be confirmed.
func (c *Client) askStatus(ctx context.Context, run Request, limit time.Duration) (answer status, err error) {
	call := Call{Command: "apply", IsFresh: true, ConnectWithin: max(run.ConfirmWithin/4, shortestLogin)}
	s, err := c.ask(ctx, call, limit, Request{Ticket: run.Ticket})
	if err != nil {
		return answer, err
	}
	defer s.close()
	if err := s.follow(saysStatus, &answer, func(host.Step) {}); err != nil {
		return answer, errors.New(s.explain(err))
	}
	return answer, nil
}

// describe says what has become of a run that is not confirmed. The zero status is that of a node out of reach.
func (s status) describe(lockOut error) error {
	var text string
	switch s.Fate {
	case undone:
		text = "the node has undone the run, because " + s.Why
	case undoing:
		text = "the node has not finished undoing the run, and keeps trying; the cause is that " + s.Why
	case overtaken:
		text = "the run is not confirmed: another apply or a rollback on the node has ended it"
	case unknown:
		text = "the run is not confirmed: it has changed nothing so far, or another run has taken its place"
	default:
		text = "the run is not confirmed, and the node is out of reach. It undoes the run by itself, " +
			"at its next boot at the latest"
	}
	if s.Failure != "" {
		text += "; the undo has failed: " + s.Failure
	}
	if lockOut != nil {
		return fmt.Errorf("%s. After the run: %w", text, lockOut)
	}
	return errors.New(text)
}
