// Package broker runs one client's conversation with one MCP server.
//
// Every frame takes the same path, in either direction: it is parsed strictly,
// decided on, recorded, and only then forwarded, as the bytes that came in.
// One goroutine reads each side and carries its frames the whole way, so a peer
// that stops reading holds up the other and nothing piles up between them.
package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"postern/audit"
	"postern/broker/wire"
	"postern/policy"
	"postern/policy/gate"
	"postern/policy/lock"
	"postern/policy/secrets"
	"postern/spangate"
)

// Config is what a session decides and records with. The caller owns all of
// it, and seals the log after [Run] returns.
type Config struct {
	Server  string // the name in policy, lock and log
	Dir     string // what relative paths in arguments are relative to
	Policy  *policy.Live
	Gate    *gate.Gate
	Lock    *lock.Guard
	Secrets *secrets.Scanner
	Log     *audit.Log
	Notify  func(text string) // tells the user; the text is not terminal-safe
	Stray   func(line []byte) // takes the server's lines that are not protocol

	Grace    time.Duration      // for calls in flight when the client has finished
	Tripwire *spangate.Tripwire // optional
	Service  *Service           // optional
	// Hint, if set, may give a line to add to a call that has failed.
	Hint func(callStarted time.Time) string
}

// Service marks a session whose client only holds a token. That client is
// never asked to approve a call: each ask waits for "postern approve".
type Service struct {
	Scopes []string
	// UnknownToolFails refuses a tool that the server does not list with a
	// failed result, as SDK servers do, instead of a protocol error.
	UnknownToolFails bool
	// Ending is called before any open request is told that the session is over.
	Ending func()
}

func (c *Config) scopes() []string {
	if c.Service == nil {
		return nil
	}
	return c.Service.Scopes
}

// DefaultGrace is the usual value of [Config.Grace].
const DefaultGrace = 10 * time.Second

// lastWords bounds the wait for a peer once the session's fate is settled.
const lastWords = 300 * time.Millisecond

type session struct {
	Config
	client, server side
	ctx            context.Context // ends with the session
	settled        chan struct{}   // poked after each turn while draining
	backlog        chan struct{}   // bounds the writes that wait for the server
	workers        sync.WaitGroup  // asks and listings

	mu         sync.Mutex // guards the rest and both sides' calls; never held while writing to a peer
	catalog    catalog
	asks       asks
	policyHash string
	noted      map[string]bool
	refusals   int  // of the server's own frames
	draining   bool // the client has finished
	ended      *policy.Decision
}

// Run brokers until either side finishes or ctx ends, and stops the server. By
// then every request has its answer and its outcome. The error says how the
// server failed, if it did. A Read of in may still be under way afterwards.
func Run(ctx context.Context, config Config, in io.Reader, out io.Writer, server Upstream) error {
	s := &session{
		Config:  config,
		settled: make(chan struct{}, 1),
		backlog: make(chan struct{}, 256),
		noted:   map[string]bool{},
	}
	s.client.open("client", out, &s.server)
	s.server.open("server", server, &s.client)
	if p, err := config.Policy.Current(); err == nil {
		s.policyHash = p.Hash()
	}
	s.catalog.room.L = &s.mu
	var end context.CancelFunc
	s.ctx, end = context.WithCancel(context.Background())
	defer end()

	clientDone := spawn(func() { s.pump(&s.client, in) })
	serverDone := spawn(func() { s.pump(&s.server, server) })
	select {
	case <-clientDone:
		s.drain(ctx, serverDone)
	case <-serverDone:
	case <-s.server.broken:
	case <-s.client.broken:
	case <-ctx.Done():
	}

	if s.Service != nil {
		s.Service.Ending()
	}
	_ = server.CloseWrite() // Stop reports what matters
	failure := server.Stop()
	await(ctx, serverDone)

	reason := "the session ended before the server answered"
	if failure != nil {
		reason = failure.Error()
	}
	t := turn{session: s}
	lost := t.endAll(reason)
	end()
	await(ctx, spawn(func() { t.flush(); s.workers.Wait() }))
	select { // requests that are already on their way get the same answer
	case <-clientDone:
	case <-ctx.Done():
	case <-time.After(lastWords):
	}
	if failure == nil && lost > 0 && ctx.Err() == nil && !s.client.isBroken() {
		return fmt.Errorf("the server ended with %d of its requests unanswered", lost)
	}
	return failure
}

// pump carries one side's frames until it has no more.
func (s *session) pump(from *side, source io.Reader) {
	reader := wire.NewReader(source)
	t := turn{session: s, readsServer: from == &s.server}
	for {
		lines, err := reader.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) && s.ctx.Err() == nil {
				s.Notify(fmt.Sprintf("cannot read from the %s: %v", from.name, err))
			}
			return
		}
		for _, line := range lines {
			t.line(from, line)
		}
		t.flush()
	}
}

// drain waits for the answers to the client's last requests. The server's
// input stays open meanwhile, since many servers drop their work when it closes.
func (s *session) drain(ctx context.Context, serverDone <-chan struct{}) {
	s.turn(func(t *turn) {
		s.draining = true
		t.failAll(&s.server, clientGone)
	})
	deadline := time.After(s.Grace)
	for s.busy() {
		select {
		case <-s.settled:
			continue
		case <-deadline:
		case <-serverDone:
		case <-s.client.broken:
		case <-ctx.Done():
		}
		return
	}
}

const clientGone = "the client has closed its end"

func (s *session) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client.awaited > 0 || s.catalog.fetching
}

// endAll answers every open request with reason, as it will all later ones,
// and returns how many answers the client was waiting for.
func (t *turn) endAll(reason string) (lost int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = new(Deny(ruleEnded, reason, ""))
	lost = t.client.awaited + len(t.catalog.held)
	t.failAll(&t.client, reason)
	t.failAll(&t.server, reason)
	t.release()
	if unrecorded := t.refusals - maxServerRefusals; unrecorded > 0 {
		t.event(audit.Event{Kind: "overflow", Count: int64(unrecorded), Detail: "more frames of the server were refused"})
	}
	return lost
}

func spawn(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

// await waits as long as a slow client needs, but only briefly once ctx ends.
func await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(lastWords):
		}
	}
}
