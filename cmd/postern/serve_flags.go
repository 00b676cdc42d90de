package main

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"postern/broker"
	"postern/broker/launch"
	"postern/cmd/internal/tripflags"
	"postern/internal/cli"
	"postern/internal/userpath"
)

// serverFlags say which server to start, and in what sandbox.
type serverFlags struct {
	sandbox sandboxFlags
	remote  remoteFlags
	key     *keyFlag
	set     *pflag.FlagSet
	given   launch.Config // the fields that a flag sets as it is
}

func (f *serverFlags) add(cmd *cobra.Command) {
	f.addLocal(cmd)
	f.remote.add(cmd)
}

// addLocal leaves out the flags of a remote server.
func (f *serverFlags) addLocal(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.set = flags
	flags.SetInterspersed(false) // what follows the server's program is its own
	flags.StringVar(&f.given.Name, "name", "", "the server's `NAME` in policy, lock and log (default: from its package, script or URL)")
	f.sandbox.add(cmd)
	f.key = addKeyFlag(cmd)
	flags.StringVar(&f.given.Receipts, "receipts", "", "write the session's log into `DIR` (default: in the state folder)")
	flags.StringVar(&f.given.Policy, "policy", "", "policy `FILE` (default: in the state folder)")
}

// config returns what the flags and the server's command describe, or a usage error.
func (f *serverFlags) config(argv []string) (launch.Config, error) {
	if (len(argv) > 0) == f.remote.given() {
		return launch.Config{}, cli.Usagef("give either the server's command after --, or --url")
	}
	c, err := f.localConfig(argv)
	if err == nil {
		err = f.remote.apply(&c)
	}
	return c, err
}

func (f *serverFlags) localConfig(argv []string) (launch.Config, error) {
	if err := f.expandHome(); err != nil {
		return launch.Config{}, err
	}
	c := f.given
	c.Argv, c.Key = argv, f.key.given
	if len(c.Name) > 200 || strings.ContainsFunc(c.Name, unicode.IsControl) {
		return c, cli.Usagef("--name takes one line of at most 200 bytes")
	}
	if err := f.sandbox.apply(&c); err != nil {
		return c, err
	}
	// A word before the -- ends the flags, and is taken for the program.
	if f.set.ArgsLenAtDash() < 0 && slices.Contains(argv, "--") {
		if _, err := launch.DefaultName(c); err != nil {
			return c, cli.Usagef("%w.\nIf that is a flag's second value, repeat the flag, and quote a glob such as '*'", err)
		}
	}
	return c, nil
}

// fileFlags are those of serve's flags that name a file or a folder, and are no grant.
var fileFlags = []string{"key", "receipts", "policy", "lock", "index", "root", "served"}

// expandHome does for the [fileFlags] what a shell would have done.
// A client starts its servers without one.
func (f *serverFlags) expandHome() error {
	for _, name := range fileFlags {
		flag := f.set.Lookup(name)
		if flag == nil || strings.IndexAny(flag.Value.String(), "~$") != 0 {
			continue
		}
		path, err := userpath.Expand(flag.Value.String(), "")
		if err == nil {
			err = flag.Value.Set(path)
		}
		if err != nil {
			return cli.Usagef("--%s: %w", name, err)
		}
	}
	return nil
}

// serveFlags add what is allowed in a session.
type serveFlags struct {
	serverFlags
	tripwire *tripflags.Flags
}

func addServeFlags(cmd *cobra.Command) *serveFlags {
	f, flags := new(serveFlags), cmd.Flags()
	flags.SortFlags = false
	allowed := &f.given.Flags
	flags.StringArrayVar(&allowed.AllowTools, "allow-tool", nil, "allow the tools that `GLOB` names; all others are hidden and refused")
	flags.StringArrayVar(&allowed.AskTools, "ask-tool", nil, "allow the tools that `GLOB` names once a person approves each call")
	flags.BoolVar(&allowed.AllowSampling, "allow-sampling", false, "let the server put prompts to your model")
	flags.StringArrayVar(&allowed.AllowMethods, "allow-method", nil, "allow a `METHOD` that MCP does not define")
	f.add(cmd)
	flags.StringVar(&f.given.Lock, "lock", "", "`FILE` of pinned tool definitions (default: in the state folder)")
	flags.DurationVar(&f.given.Grace, "grace", broker.DefaultGrace, "wait `TIME` for the next answer once the client has closed stdin")
	f.tripwire = tripflags.Add(cmd)
	return f
}

// noteCommas warns of a list in one flag, which would hide its tools without a word.
func (f *serveFlags) noteCommas() {
	for _, glob := range f.given.Flags.Mistyped() {
		cli.Notef("warning: %q is taken for one tool or method; to name several, repeat the flag", glob)
	}
}

func (f *serveFlags) config(argv []string) (launch.Config, error) {
	if err := f.given.Flags.Validate(); err != nil {
		return launch.Config{}, cli.Usagef("%w", err)
	}
	if f.given.Grace < time.Millisecond {
		return launch.Config{}, cli.Usagef("--grace must be at least 1ms")
	}
	return f.serverFlags.config(argv)
}
