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
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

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
	Gate    *gate.Gate
	Lock    *lock.Guard
	Secrets *secrets.Scanner
	Log     *audit.Log
	Notify  func(text string) // tells the user; the text is not terminal-safe
	Stray   func(line []byte) // takes the server's lines that are not protocol

	// HungUp, if set, is closed once the client has closed its end. That shows
	// even while a server that does not read keeps the last input from being read.
	HungUp <-chan struct{}

	Grace    time.Duration      // for the next answer, once the client has finished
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

type session struct {
	Config
	client, server side
	ctx            context.Context     // ends with the session
	settled        chan struct{}       // poked after each turn while draining
	backlog        *semaphore.Weighted // bytes of the writes that wait for the server
	workers        sync.WaitGroup      // asks and listings
	progress       atomic.Int64        // counts the client's reads and the server's answers
	lost           atomic.Int64        // answers that the server still owed at the end

	mu         sync.Mutex // guards the rest and both sides' calls; never held while writing to a peer
	catalog    catalog
	asks       asks
	policyHash string
	noted      map[string]bool
	used       allowance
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
		backlog: semaphore.NewWeighted(maxBacklog),
		noted:   map[string]bool{},
	}
	s.client.open("client", out, &s.server)
	s.server.open("server", server, &s.client)
	s.policyHash = config.Gate.Look().Policy.Hash()
	s.catalog.room.L = &s.mu
	var end context.CancelFunc
	s.ctx, end = context.WithCancel(context.Background())
	defer end()

	clientDone := spawn(func() { s.pump(&s.client, in) })
	serverDone := spawn(func() { s.pump(&s.server, server) })
	select {
	case <-clientDone:
		s.drain(ctx, clientDone, serverDone)
	case <-s.HungUp:
		s.drain(ctx, clientDone, serverDone)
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
	t.endAll(reason)
	end()
	await(ctx, spawn(func() { t.flush(); s.workers.Wait() }))
	s.linger(ctx, clientDone)
	if lost := s.lost.Load(); failure == nil && lost > 0 && ctx.Err() == nil && !s.client.isBroken() {
		return fmt.Errorf("the server left %d of the client's requests unanswered", lost)
	}
	return failure
}

// A goroutine that only ever waits in system calls looks to the runtime like one
// that never stops. After 10 ms it is preempted, and the runtime's monitor then
// wakes every 20 µs, which costs each call several interruptions.
const yieldEvery = 5 * time.Millisecond

// pump carries one side's frames until it has no more.
func (s *session) pump(from *side, source io.Reader) {
	reader := wire.NewReader(source)
	t := turn{session: s, readsServer: from == &s.server}
	for yielded := time.Now(); ; {
		from.awaitingInput.Store(true)
		lines, err := reader.Read()
		from.awaitingInput.Store(false)
		if err != nil {
			if !errors.Is(err, io.EOF) && s.ctx.Err() == nil {
				s.Notify(fmt.Sprintf("cannot read from the %s: %v", from.name, err))
			}
			return
		}
		if from == &s.client {
			s.progress.Add(1)
		}
		for _, line := range lines {
			t.line(from, line)
		}
		t.flush()
		if time.Since(yielded) > yieldEvery {
			runtime.Gosched()
			yielded = time.Now()
		}
	}
}

func spawn(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}
