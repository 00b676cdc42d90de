// Package launch puts a server together from its parts: the sandbox or the
// remote connection, the policy, the lock and the log. Every command that
// starts a server does it here, so that all start it the same way.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"postern/audit"
	"postern/broker"
	"postern/broker/sandbox"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/isolate"
	"postern/policy"
	"postern/policy/gate"
	"postern/policy/lock"
	"postern/policy/secrets"
	"postern/spangate"
)

// Config describes a server and how it is guarded. Every field but Argv or URL
// has a default.
type Config struct {
	Kind string // of session, for the log's header
	Name string

	// A local server.
	Argv            []string
	Env             []string // the environment that --pass-env picks from
	Dir             string
	Mode            isolate.Mode
	sandbox.Options          // its grants are added to those in the policy
	Hide            []string // more files that no grant reveals

	// A remote one.
	URL           string
	Headers       []string
	Transport     string
	RemoteTimeout time.Duration

	Key, Receipts, Policy, Lock string // paths; by default in the state folder

	Flags    policy.Flags
	Tripwire *spangate.Tripwire
	Tenant   string
	Service  *broker.Service
	Grace    time.Duration
	Quiet    bool // say nothing when all is well

	// Meanwhile is called once, while the first sandbox is being set up, or else
	// before the log is created.
	Meanwhile func()
}

// The kinds of session that have no client, and so no use for the lock.
const kindRun, kindSurvey = "run", "survey"

// Server is a started server with its open log.
type Server struct {
	Name string
	Log  *audit.Log

	config   Config
	state    state.Dir
	key      func() (*audit.Key, error)
	ready    sync.Once
	policy   *policy.Live
	locks    lock.Store
	guard    *lock.Guard
	header   audit.Header
	upstream broker.Upstream
	secrets  *secrets.Scanner
	output   *broker.Output
	box      *sandbox.Box // nil for a remote server
	backlog  sandbox.Backlog
}

// Start starts a server and its log. The caller must [Server.Close] it.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config}
	start := s.spawn
	if config.URL != "" {
		start = func(context.Context) error { return s.dial() }
	}
	if err := s.open(ctx, start); err != nil {
		if s.upstream != nil {
			_, _ = s.upstream.CloseWrite(), s.upstream.Stop() // err is the cause
		}
		return nil, err
	}
	return s, nil
}

// open calls start between reading the policy and creating the log.
func (s *Server) open(ctx context.Context, start func(context.Context) error) error {
	if err := s.prepare(); err != nil {
		return err
	}
	if err := start(ctx); err != nil {
		// What a fetch did belongs on the record even if no server came of it.
		if s.config.Quiet = true; !s.backlog.Empty() && s.openLog() == nil {
			err = errors.Join(err, s.Close("did not start"))
		}
		return err
	}
	err := s.openLog()
	if err != nil && s.box != nil {
		_, _ = s.box.Kill(), s.box.Wait() // err is the cause
		s.box.Close()
	}
	return err
}

// prepare fills in the defaults and reads the policy.
func (s *Server) prepare() (err error) {
	c := &s.config
	if s.state, err = state.Open(); err != nil {
		return err
	}
	c.Kind = cmp.Or(c.Kind, "serve")
	c.Key, c.Receipts = cmp.Or(c.Key, s.state.Key()), cmp.Or(c.Receipts, s.state.Receipts())
	for _, path := range []*string{&c.Key, &c.Receipts, &c.Dir} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	if c.Env == nil {
		c.Env = os.Environ()
	}

	s.key = sync.OnceValues(func() (*audit.Key, error) { return audit.LoadOrCreateKey(c.Key) })
	// Only what exists can be hidden, so both do before the server starts.
	if _, missing := os.Stat(c.Key); missing != nil {
		if _, err := s.key(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.Receipts, 0o700); err != nil {
		return fmt.Errorf("cannot create the folder of logs: %w; name another with --receipts", err)
	}
	if s.locks, err = lock.At(s.state, c.Lock); err != nil {
		return err
	}
	s.policy, err = policy.Open(policy.Sources{State: s.state, File: c.Policy, ProjectDir: c.Dir, Flags: c.Flags, Warn: notify})
	return err
}

// getReady does what the server need not wait for. The first use of the key or
// the lock reports an error.
func (s *Server) getReady() {
	if s.config.Meanwhile != nil {
		s.config.Meanwhile()
	}
	_, _ = s.key()
	if s.config.Kind != kindRun && s.config.Kind != kindSurvey {
		go s.guard.Load() //nolint:errcheck // it may be large
	}
}

// currentPolicy never fails: prepare has read a valid one.
func (s *Server) currentPolicy() *policy.Policy {
	p, _ := s.policy.Current()
	return p
}

// named is called once the server's name and the secrets given to it are known.
func (s *Server) named(fallback string, env []string) {
	s.Name, s.secrets = cmp.Or(s.config.Name, fallback), secrets.New(env)
	s.guard = s.locks.Guard(s.Name, lock.Options{
		OnNew: func() policy.OnNew { return s.currentPolicy().OnNew },
		Warn:  notify,
	})
	redactor := s.secrets
	if !s.currentPolicy().RedactOutput {
		redactor = nil
	}
	s.output = broker.NewOutput(os.Stderr, s.Name, redactor)
}

func (s *Server) openLog() error {
	s.ready.Do(s.getReady)
	key, err := s.key()
	if err != nil {
		return err
	}
	h := &s.header
	h.Kind, h.Server, h.Tenant, h.Policy = s.config.Kind, s.Name, s.config.Tenant, s.currentPolicy().Hash()
	if s.config.Tripwire != nil {
		h.Served = s.config.Tripwire.Root()
	}
	if s.Log, err = audit.Create(s.config.Receipts, key, *h); err != nil {
		return err
	}
	s.backlog.Attach(func(event audit.Event) {
		_ = s.Log.Event(event) // the log counts what it has no room for
	})
	if !s.config.Quiet {
		cli.Notef("%s: sandbox %s; public key %s; log %s", s.Name, h.Tier, key.PublicKey(), s.Log.Path())
	}
	return nil
}

// Broker runs one client's session with the server, which is stopped afterwards.
func (s *Server) Broker(ctx context.Context, in io.Reader, out io.Writer) error {
	if local, ok := s.upstream.(*child); ok {
		local.hurry = ctx.Done()
	}
	err := broker.Run(ctx, broker.Config{
		Server: s.Name, Dir: s.config.Dir,
		Gate: gate.New(gate.Config{State: s.state, Policy: s.policy, Tenant: s.config.Tenant}),
		Lock: s.guard, Secrets: s.secrets, Tripwire: s.config.Tripwire, Log: s.Log,
		Notify: notify, Stray: s.output.Stray, Hint: s.explain, Service: s.config.Service,
		Grace: cmp.Or(s.config.Grace, broker.DefaultGrace), HungUp: hungUp(in),
	}, in, out, s.upstream)
	return errors.Join(err, s.guard.Close())
}

// Close seals the log. The reason must hold no secret.
func (s *Server) Close(reason string) error {
	if remote, ok := s.upstream.(io.Closer); ok {
		defer remote.Close() // its farewell may be slow, and a client may not wait for it
	}
	if s.box != nil {
		s.box.Close()
	}
	tip, err := s.Log.Seal(reason)
	if err != nil {
		return fmt.Errorf("cannot seal the log: %w", err)
	}
	if !s.config.Quiet {
		said := make(chan struct{})
		go func() { // a stderr that nobody reads must not keep Postern alive
			defer close(said)
			cli.Notef("%s: log sealed; tip %s", s.Name, tip)
		}()
		endsInTime(nil, said)
	}
	return nil
}

// Survey starts a server as serve would, lists its tools and stops it. It also
// returns the server's name.
func Survey(ctx context.Context, config Config) (name string, catalog broker.Catalog, err error) {
	config.Kind, config.Quiet = kindSurvey, true
	config.Publish = nil // The server may be running already, and have them.
	s, err := Start(ctx, config)
	if err != nil {
		return "", catalog, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("a minute passed with no answer; check that it speaks MCP, and has the arguments and grants that it needs"))
	defer cancel()
	catalog, err = broker.Survey(ctx, s.upstream, s.output.Stray)
	if s.currentPolicy().RedactOutput { // as a session would, so that both give the lock the same text
		catalog.Instructions, _ = s.secrets.RedactJSON(catalog.Instructions)
		for i, tool := range catalog.Tools {
			catalog.Tools[i], _ = s.secrets.RedactJSON(tool)
		}
	}
	return s.Name, catalog, errors.Join(err, s.Close("listed"))
}

func notify(text string) { cli.Notef("%s", text) }
