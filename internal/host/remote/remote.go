// Package remote runs fcos-prep on another machine through the user's ssh, and has that machine undo a change that
// locks the user out.
//
// From the user's workstation, a [Client] runs the loader on the node as root: a few lines of sh. The loader receives
// the binary if the node lacks it, and starts it as the [Agent]. The agent reads one [Request] from standard input,
// and answers in lines:
//
//	fcos-prep-says KIND TEXT
//
// Any other line, such as a login banner, is skipped.
//
// Before a run's first change, the agent installs the guard, a unit that runs [Agent.Watch]. The guard undoes the run
// unless a second request, over a new connection, confirms it in time.
package remote

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/host"
)

// The hidden flags with which the node's copy of fcos-prep is started.
const (
	AgentFlag = "agent"
	GuardFlag = "guard"
)

// marker starts each line that the node means for the client.
const marker = "fcos-prep-says"

// kind is the word after the marker.
type kind string

// The loader's lines.
const (
	saysLoggedIn kind = "logged-in"
	saysNoSudo   kind = "no-sudo"
	saysRoot     kind = "root"
	// saysMachine has the output of uname -sm, and saysRelease one line of os-release.
	saysMachine kind = "machine"
	saysRelease kind = "release"
	saysProbed  kind = "probed"
	// saysSend asks for the binary.
	saysSend kind = "send"
)

// The agent's lines. A step, reply or status is JSON.
const (
	saysAlive  kind = "alive"
	saysStep   kind = "step"
	saysReply  kind = "reply"
	saysStatus kind = "status"
)

type message struct {
	kind kind
	text string
}

func (m message) line() string { return marker + " " + string(m.kind) + " " + m.text + "\n" }

func parseMessage(line string) (parsed message, isMessage bool) {
	rest, isMessage := strings.CutPrefix(strings.TrimRight(line, "\r\n"), marker+" ")
	word, text, _ := strings.Cut(rest, " ")
	return message{kind(word), text}, isMessage
}

// Request is all that the client tells the agent.
type Request struct {
	// Version is the client's. The agent refuses any but its own.
	Version string
	// Job is what the agent's [Work] gets. Without one, the request confirms the run that has the ticket.
	Job json.RawMessage `json:",omitzero"`
	// Ticket is the client's name for a run that needs a confirmation. Without one, there is no guard.
	Ticket        string        `json:",omitzero"`
	ConfirmWithin time.Duration `json:",omitzero"`
}

// Reply is the end of a job.
type Reply struct {
	Steps []host.Step `json:",omitzero"`
	// Report and Error are what the agent's Work has returned.
	Report json.RawMessage `json:",omitzero"`
	Error  string          `json:",omitzero"`
	// IsProvisional says that the node will undo the run unless it is confirmed.
	IsProvisional bool `json:",omitzero"`
}

// fate is what has become of a guarded run.
type fate string

const (
	open      fate = "open"
	confirmed fate = "confirmed"
	// undoing runs can no longer be confirmed.
	undoing fate = "undoing"
	undone  fate = "undone"
	// overtaken runs were ended by an apply or a rollback that someone else has started.
	overtaken fate = "overtaken"
	// unknown is for a ticket that is not the node's latest.
	unknown fate = "unknown"
)

// status is the node's memory of its latest guarded run, and its answer to a confirmation.
type status struct {
	Ticket string
	Fate   fate
	// Why says why the run is undone, and Failure what went wrong in the last attempt to undo it.
	Why     string `json:",omitzero"`
	Failure string `json:",omitzero"`
	// IsUnderWay is set during an attempt, in case the guard is killed between the undo and its note of that.
	IsUnderWay bool `json:",omitzero"`
	// Reply is for a client that has lost its connection during the run. It is never written to the disk.
	Reply *Reply `json:",omitzero"`
}
