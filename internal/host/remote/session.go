package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// heartbeat is how often a busy agent says that it is alive. After silenceLimit, the connection counts as lost.
	heartbeat    = 2 * time.Second
	silenceLimit = 15 * time.Second
	// loginLimit leaves a person the time to type a passphrase.
	loginLimit = 3 * time.Minute
	// loaderLimit is for hashing the binary on a slow disk, and for the end of a transfer, which waits in buffers.
	loaderLimit = 2 * time.Minute
	// slowLogin is when ssh's messages are shown, as they may ask the user to do something.
	slowLogin = 3 * time.Second
)

// errEnded says that the command's output has ended.
var errEnded = errors.New("the connection has ended")

// session is the client's side of one connection. No method waits for ever.
type session struct {
	ctx        context.Context
	connection Connection
	messages   chan message
	// sending gets a signal whenever the node has taken more input.
	sending chan struct{}
	close   func()
}

func newSession(ctx context.Context, connection Connection) *session {
	closed := make(chan struct{})
	s := &session{ctx: ctx, connection: connection, messages: make(chan message), sending: make(chan struct{}, 1)}
	s.close = sync.OnceFunc(func() {
		close(closed)
		_ = connection.Close() // the messages tell how far the command has come, and its exit status adds nothing
	})
	go s.read(closed)
	return s
}

func (s *session) read(closed <-chan struct{}) {
	defer close(s.messages)
	lines := bufio.NewReader(s.connection)
	for {
		// A line without its end was cut off, and is dropped.
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		if said, isMessage := parseMessage(line); isMessage {
			select {
			case s.messages <- said:
			case <-closed:
				return
			}
		}
	}
}

// next returns the next message. It fails if the node neither speaks nor takes input for as long as the limit.
func (s *session) next(limit time.Duration) (message, error) {
	for {
		select {
		case said, isOpen := <-s.messages:
			if !isOpen {
				return message{}, cmp.Or(context.Cause(s.ctx), errEnded)
			}
			return said, nil
		case <-s.sending:
		case <-time.After(limit):
			return message{}, fmt.Errorf("there is no answer for %v", limit.Round(time.Second))
		case <-s.ctx.Done():
			return message{}, context.Cause(s.ctx)
		}
	}
}

// send writes in the background. A failure shows as the end of the messages, or as silence.
func (s *session) send(data []byte) {
	const pieceSize = 32 << 10
	go func() {
		for piece := range slices.Chunk(data, pieceSize) {
			if _, err := s.connection.Write(piece); err != nil {
				return
			}
			select {
			case s.sending <- struct{}{}:
			default:
			}
		}
	}()
}

// explain closes the session, and returns what is known of a failure: ssh's last lines, if the connection has ended.
func (s *session) explain(err error) string {
	s.close()
	if complaints := s.connection.Complaints(); errors.Is(err, errEnded) && len(complaints) > 0 {
		return strings.Join(complaints, "; ")
	}
	return err.Error()
}

// awaitRoot returns once the script runs as root. Its error says whether ssh or sudo is in the way.
func (s *session) awaitRoot(limit time.Duration, progress func(string)) error {
	showComplaints := time.AfterFunc(slowLogin, func() {
		for _, line := range s.connection.Complaints() {
			progress("ssh: " + line)
		}
	})
	defer showComplaints.Stop()
	isLoggedIn := false
	for {
		switch said, err := s.next(limit); {
		case err != nil && !isLoggedIn:
			return fmt.Errorf("cannot log in with ssh: %s", s.explain(err))
		case err != nil:
			return fmt.Errorf("cannot become root: the user needs sudo without a password (%s)", s.explain(err))
		case said.kind == saysNoSudo:
			return errors.New("cannot become root: the node has no sudo; log in as root")
		case said.kind == saysRoot:
			return nil
		case said.kind == saysLoggedIn:
			isLoggedIn = true
		}
	}
}
