// Package sandbox turns a server's command line and grants into a running
// process. It joins isolate with its gate and its package fetch, and tells the
// log and the user what they did.
package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"

	"postern/audit"
	"postern/internal/environ"
	"postern/internal/state"
	"postern/isolate"
	"postern/isolate/egress"
	"postern/isolate/packages"
)

// Command is a command line, understood.
type Command struct {
	Name string // the default server name

	args    []string // the server's own
	inline  []string // variables that the command line sets
	from    string   // the working folder that it was given
	dir     string   // the one that it runs in
	mode    isolate.Mode
	env     []string
	request *packages.Request // a package to fetch, or else
	program isolate.Program
}

// Identify finds what argv runs, and starts nothing. dir is the working folder,
// by default the caller's, and env is the user's whole environment.
func Identify(argv []string, dir string, env []string, mode isolate.Mode) (*Command, error) {
	if len(argv) == 0 {
		return nil, errors.New("no command to run")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Command{args: argv[1:], from: dir, dir: dir, env: env, mode: mode}
	_, c.inline = packages.Unwrap(argv)
	request, err := packages.Parse(argv, dir)
	confined := sandboxed(mode)
	switch {
	case err != nil && confined:
		return nil, err
	case request == nil:
	case request.Installed != nil && confined:
		argv, c.args, c.dir = request.Installed, request.Args, request.Dir
	case confined:
		c.Name, c.args, c.dir, c.request = request.Name(), request.Args, request.Dir, request
		return c, nil
	case request.Installed == nil:
		c.Name = request.Name() // With no sandbox the launcher does its own work.
	}
	if c.program, err = isolate.Resolve(argv, c.dir, env); err != nil {
		return nil, err
	}
	if c.Name == "" {
		c.Name = c.program.Name
	}
	return c, nil
}

func sandboxed(mode isolate.Mode) bool { return mode != isolate.Off && runtime.GOOS == "linux" }

// Environ returns the environment that the command gets.
func (c *Command) Environ(grants Grants) []string {
	if c.mode == isolate.Off {
		return c.env
	}
	trust, _ := egress.Trust(c.env)
	env, proxy := environ.Set(isolate.Environ(c.env, grants.Env), trust...), egress.ProxyVariables(c.env)
	if !sandboxed(c.mode) {
		return environ.Set(env, proxy...)
	}
	// The gate uses the proxy for it. Told of one, it would look for it in vain.
	return slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(proxy, entry) })
}

// prepare returns the program to start, and the package that it is, if any.
func (c *Command) prepare(ctx context.Context, config Config, spec isolate.Spec) (packages.Ready, error) {
	if c.request == nil {
		return packages.Ready{Program: c.program}, nil
	}
	hosts, err := egress.ParseGrants(config.FetchHosts)
	if err != nil {
		return packages.Ready{}, err
	}
	return c.request.Prepare(ctx, packages.Config{
		Home: spec.Home, Store: config.State.Path("packages", state.FileName(config.owner())),
		Env: c.env, Refresh: config.Refresh, Hosts: hosts, Sandbox: spec, Note: config.Note,
		Record: func(event egress.Event) { config.Record(auditEvent("fetch-", event)) },
		Started: func(tier isolate.Tier) {
			detail := "tier full, with the registry only"
			if tier != isolate.Full {
				detail = "tier " + tier + ", with the network open"
				config.Note("this host has no network namespace, so the fetch runs with files closed but the network open")
			}
			config.Record(audit.Event{Kind: "fetch", Detail: detail})
		},
	})
}
