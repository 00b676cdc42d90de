package sandbox

import (
	"context"
	"os"
	"slices"
	"time"

	"postern/audit"
	"postern/broker/denials"
	"postern/internal/state"
	"postern/isolate"
	"postern/isolate/egress"
)

// Options are what the user chooses about a sandbox.
type Options struct {
	Grants     Grants
	Limits     isolate.Limits
	Publish    []uint16
	FetchHosts []string
	Refresh    bool
}

// Stdio are the standard files of a command. The caller keeps its copies.
type Stdio struct{ Stdin, Stdout, Stderr *os.File }

// Config is all that [Command.Start] needs.
type Config struct {
	Options
	State  state.Dir
	Name   string   // chooses the private home
	Tenant string   // if set, the home and the package are this tenant's own
	Hide   []string // Postern's files outside State
	// Adhoc marks a command that is no server: hints name flags, and 'postern status' is not told.
	Adhoc bool

	Stdio
	Meanwhile func() // as in [isolate.Spec]

	// Both may be called concurrently, from Start until Close.
	Note   func(string)
	Record func(audit.Event)
}

// owner names the home and the package. No server's name has a line break.
func (c Config) owner() string {
	if c.Tenant == "" {
		return c.Name
	}
	return c.Tenant + "\n" + c.Name
}

// Box is a running command.
type Box struct {
	*isolate.Process
	Package string // what npx or uvx resolved to
	Grants  Grants // with absolute paths

	gate    *egress.Gate
	denials *denials.Tracker
}

// Start fetches the command if it must, and runs it. ctx bounds only the fetch.
func (c *Command) Start(ctx context.Context, config Config) (*Box, error) {
	box := &Box{denials: denials.Track(config.State, config.Name, config.Note)}
	if config.Adhoc {
		box.denials = denials.Track(config.State, "", config.Note)
	}
	var err error
	if box.Grants, err = config.Grants.from(c.from); err != nil {
		return nil, err
	}
	hosts, err := egress.ParseGrants(config.Grants.Hosts)
	if err != nil {
		return nil, err
	}
	spec := isolate.Spec{
		Dir: c.dir, Env: c.Environ(config.Grants),
		Home: config.State.Home(config.owner()), Read: box.Grants.Read, Write: box.Grants.Write,
		Hide: append([]string{string(config.State)}, config.Hide...), Mode: c.mode, Limits: config.Limits,
		Stdin: config.Stdin, Stdout: config.Stdout, Stderr: config.Stderr, Meanwhile: config.Meanwhile,
		Notice: func(notice isolate.Notice) {
			config.Record(audit.Event{Kind: notice.Kind, Path: notice.Path, Detail: notice.Detail})
			config.Note(notice.Detail)
		},
	}
	ready, err := c.prepare(ctx, config, spec)
	if err != nil {
		return nil, err
	}
	spec.Program, box.Package = ready.Program, ready.Package
	_, authorities := egress.Trust(c.env)
	spec.Program.Show = slices.Concat(spec.Program.Show, authorities)

	gate := egress.Config{
		Hosts: hosts, Publish: config.Publish, Env: c.env, Refused: box.denials.Refused,
		Record: func(event egress.Event) {
			if config.Record(auditEvent("", event)); event.Kind == egress.Failed {
				box.denials.Unreachable(event)
			}
		},
	}
	if !sandboxed(c.mode) {
		gate.Publish = nil // The command's ports are the host's already.
	}
	if box.gate, err = egress.New(gate); err != nil {
		return nil, err
	}
	spec.Network = box.gate
	if box.Process, err = isolate.Start(spec); err != nil {
		box.gate.Close()
		return nil, err
	}
	box.gate.Publish(box.Socket)
	box.denials.Granted(box.Grants.Settle)
	c.advise(box, config.Note)
	return box, nil
}

// Explain returns the line to add to a failed call that began at since, or "".
func (b *Box) Explain(since time.Time) string {
	b.gate.Sync()
	return b.denials.Explain(since)
}

// Close records the last connections. Call it after Wait, and before the log is sealed.
func (b *Box) Close() {
	b.gate.Close()
	b.denials.Save()
}
