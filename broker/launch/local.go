package launch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"postern/audit"
	"postern/internal/cli"
	"postern/internal/userpath"
	"postern/isolate"
	"postern/policy"
)

// spawn starts a local server in its sandbox.
func (s *Server) spawn(_ context.Context) error {
	spec, err := s.spec()
	if err != nil {
		return err
	}
	child, err := startChild(spec, s.output)
	if err != nil {
		return err
	}
	s.upstream = child
	s.announce(child.process)
	return nil
}

// spec names the server and describes its sandbox.
func (s *Server) spec() (isolate.Spec, error) {
	c := s.config
	if len(c.Argv) == 0 {
		return isolate.Spec{}, errors.New("the server has no command")
	}
	program, err := isolate.Resolve(c.Argv, c.Dir, c.Env)
	if err != nil {
		return isolate.Spec{}, err
	}
	name := cmp.Or(c.Name, program.Name)
	grants, err := s.grants(name)
	if err != nil {
		return isolate.Spec{}, err
	}
	env := c.Env
	if c.Mode != isolate.Off {
		env = isolate.Environ(c.Env, grants.Env)
	}
	s.named(name, env)
	s.header.Grants = audit.Grants(grants)
	return isolate.Spec{
		Program: program, Dir: c.Dir, Env: env, Home: s.state.Home(name),
		Read: grants.Read, Write: grants.Write, Mode: c.Mode, Limits: c.Limits,
		Hide: slices.Concat(c.Hide, s.policy.Files(),
			[]string{string(s.state), c.Key, audit.RetiredKeys(c.Key), c.Receipts, s.locks.Path()}),
		Notice: func(notice isolate.Notice) {
			notify(notice.Detail)
			s.record(audit.Event{Kind: notice.Kind, Path: notice.Path, Detail: notice.Detail})
		},
	}, nil
}

// grants joins those of the command line and of the policy.
func (s *Server) grants(name string) (policy.Grants, error) {
	given, saved := s.config.Grants, s.currentPolicy().Server(name)
	all := policy.Grants{
		Read: slices.Concat(given.Read, saved.Read), Write: slices.Concat(given.Write, saved.Write),
		Hosts: slices.Concat(given.Hosts, saved.Hosts), Env: slices.Concat(given.Env, saved.Env),
	}
	for _, paths := range [][]string{all.Read, all.Write} {
		for i, path := range paths {
			var err error
			if paths[i], err = userpath.Expand(path, s.config.Dir); err != nil {
				return policy.Grants{}, err
			}
		}
	}
	return all, nil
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
