package launch

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"postern/audit"
	"postern/broker/sandbox"
	"postern/internal/cli"
	"postern/isolate"
)

// DefaultName returns the name that Start gives a server that has none. It
// starts and fetches nothing, and its error is one that Start would give too,
// such as for a container that cannot run in the sandbox.
func DefaultName(c Config) (string, error) {
	if c.URL != "" {
		return remoteName(c.URL), nil
	}
	if c.Env == nil {
		c.Env = os.Environ()
	}
	command, err := sandbox.Identify(c.Argv, c.Dir, c.Env, c.Mode)
	if err != nil {
		return "", err
	}
	return command.Name, nil
}

// spawn starts a local server in its sandbox.
func (s *Server) spawn(ctx context.Context) error {
	command, config, err := s.describe()
	if err != nil {
		return err
	}
	pipe := framePipe
	if s.config.Service != nil {
		pipe = os.Pipe // waits in Go's poller with the service's sockets, and holds no thread
	}
	child, err := startChild(pipe, func(stdio sandbox.Stdio) (*isolate.Process, error) {
		config.Stdio = stdio
		return s.confine(ctx, command, config)
	}, s.output)
	if err == nil {
		s.upstream = child
	}
	return err
}

// describe names the server and describes its sandbox.
func (s *Server) describe() (*sandbox.Command, sandbox.Config, error) {
	c := s.config
	command, err := sandbox.Identify(c.Argv, c.Dir, c.Env, c.Mode)
	if err != nil {
		return nil, sandbox.Config{}, err
	}
	name := cmp.Or(c.Name, command.Name)
	c.Grants = c.Grants.With(sandbox.Grants(s.currentPolicy().Server(name)))
	s.named(name, command.Environ(c.Grants))
	return command, sandbox.Config{
		Options: c.Options, State: s.state, Name: name, Tenant: c.Tenant, Note: notify, Record: s.backlog.Record,
		Meanwhile: func() { s.ready.Do(s.getReady) },
		Hide:      slices.Concat(c.Hide, s.policy.Files(), []string{c.Key, audit.RetiredKeys(c.Key), c.Receipts, s.locks.Path()}),
	}, nil
}

func (s *Server) confine(ctx context.Context, command *sandbox.Command, config sandbox.Config) (*isolate.Process, error) {
	box, err := command.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	s.box, s.header.Grants, s.header.Package = box, audit.Grants(box.Grants), box.Package
	s.announce(box.Process)
	return box.Process, nil
}

// explain returns the line to add to a failed call, or "".
func (s *Server) explain(callStarted time.Time) string {
	if s.box == nil {
		return ""
	}
	return s.box.Explain(callStarted)
}

// announce puts the tier into the header, and says so if it is not the full one.
func (s *Server) announce(process *isolate.Process) {
	s.header.Tier, s.header.Missing = process.Tier, process.Missing
	if process.Tier == isolate.None {
		cli.Notef("%s runs with no sandbox, and with all your privileges", s.Name)
	}
	if process.Fallback != "" {
		notify(process.Fallback)
	}
	if len(process.Missing) > 0 {
		cli.Notef("not in force: %s", strings.Join(process.Missing, "; "))
	}
}
