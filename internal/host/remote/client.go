package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

// Client is the workstation's way to one node.
type Client struct {
	Dial    Dial
	Address string
	// Version is this program's. Binary is the same version for the node, which Probe does not need.
	Version string
	Binary  *Binary
	// Progress is told what is going on, in a few words. Any goroutine may call it.
	Progress func(text string)
}

// Probed is what a node is.
type Probed struct {
	// Architecture is as uname -m gives it.
	Architecture string
	// OSRelease is the text of os-release(5).
	OSRelease string
}

// Probe logs in, becomes root and asks what the node is. It changes nothing.
func (c *Client) Probe(ctx context.Context) (probed Probed, err error) {
	s, err := c.open(ctx, Call{Command: probeScript()}, loginLimit)
	if err != nil {
		return probed, err
	}
	defer s.close()
	var kernel string
	for {
		switch said, err := s.next(silenceLimit); {
		case err != nil:
			return probed, fmt.Errorf("cannot identify the node's system: %s", s.explain(err))
		case said.kind == saysMachine:
			kernel, probed.Architecture, _ = strings.Cut(said.text, " ")
		case said.kind == saysRelease:
			probed.OSRelease += said.text + "\n"
		case kernel != "Linux":
			return probed, fmt.Errorf("the node runs %s, and not Linux", kernel)
		default:
			return probed, nil
		}
	}
}

// open runs the script of a call as root.
func (c *Client) open(ctx context.Context, call Call, limit time.Duration) (*session, error) {
	call.Address = c.Address
	call.Command = asRoot(call.Command)
	connection, err := c.Dial(ctx, call)
	if err != nil {
		return nil, err
	}
	s := newSession(ctx, connection)
	if err := s.awaitRoot(limit, c.Progress); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// ask starts the agent for a command, and sends it a request.
func (c *Client) ask(ctx context.Context, call Call, limit time.Duration, request Request) (*session, error) {
	request.Version = c.Version
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	call.Command = loaderScript(binaryDirectory, c.Binary, call.Command)
	s, err := c.open(ctx, call, limit)
	if err != nil {
		return nil, err
	}
	said, err := s.next(loaderLimit)
	if said.kind == saysSend {
		c.Progress(fmt.Sprintf("sending fcos-prep (%d MiB)", len(c.Binary.Contents)>>20))
		s.send(c.Binary.Contents)
		_, err = s.next(loaderLimit)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start fcos-prep from %s: %s", binaryDirectory, s.explain(err))
	}
	s.send(append(encoded, '\n'))
	return s, nil
}

// Job is some work for a node.
type Job struct {
	// Command is the command of fcos-prep that runs there, and Details is what its [Work] gets.
	Command string
	Details json.RawMessage
	// ConfirmWithin asks for the guard. It counts from the end of the run.
	ConfirmWithin time.Duration
	// Log gets each step as it happens.
	Log func(host.Step)
}

// Run has the node do a job, and returns the report of its Work.
//
// With a guard, it succeeds only if the run has changed nothing, or a new connection has confirmed it. A run goes on
// if its connection is lost, and its last steps and its report then come with the confirmation.
func (c *Client) Run(ctx context.Context, job Job) (report json.RawMessage, err error) {
	request := Request{Job: job.Details, ConfirmWithin: job.ConfirmWithin}
	if job.ConfirmWithin > 0 {
		request.Ticket = rand.Text()
	}
	s, err := c.ask(ctx, Call{Command: job.Command}, loginLimit, request)
	if err != nil {
		return nil, err
	}
	defer s.close()
	logged := 0
	reply := new(Reply)
	err = s.follow(saysReply, reply, func(step host.Step) {
		logged++
		job.Log(step)
	})
	switch {
	case err != nil && request.Ticket == "":
		return nil, fmt.Errorf("the run is cut off: %s", s.explain(err))
	case err != nil:
		c.Progress("the run is cut off: " + s.explain(err))
		reply = nil
	case reply.Error != "":
		return nil, errors.New(reply.Error)
	case !reply.IsProvisional:
		return reply.Report, nil
	}
	s.close()
	saved, err := c.confirm(ctx, request)
	if err != nil {
		return nil, err
	}
	if reply != nil {
		return reply.Report, nil
	}
	if saved == nil {
		return nil, errors.New("the run is confirmed, but its report is lost: run verify")
	}
	for _, step := range saved.Steps[min(logged, len(saved.Steps)):] {
		job.Log(step)
	}
	return saved.Report, nil
}

// follow logs the agent's steps, up to its answer of some kind, which it decodes.
func (s *session) follow(last kind, answer any, log func(host.Step)) error {
	for {
		said, err := s.next(silenceLimit)
		if err != nil {
			return err
		}
		if isLast, err := said.handle(last, answer, log); isLast || err != nil {
			return err
		}
	}
}

// handle decodes a message of the last kind into answer, and logs a step. It passes over any other message.
func (m message) handle(last kind, answer any, log func(host.Step)) (isLast bool, err error) {
	if m.kind == last {
		return true, json.Unmarshal([]byte(m.text), answer)
	}
	if m.kind == saysStep {
		var step host.Step
		if err = json.Unmarshal([]byte(m.text), &step); err == nil {
			log(step)
		}
	}
	return false, err
}

// ReadReply decodes the whole output of an agent that was started by other means than ssh.
func ReadReply(output []byte, log func(host.Step)) (reply Reply, err error) {
	for line := range strings.Lines(string(output)) {
		if said, isMessage := parseMessage(line); isMessage {
			if isLast, err := said.handle(saysReply, &reply, log); isLast || err != nil {
				return reply, err
			}
		}
	}
	return reply, errors.New("it has ended without a reply")
}
