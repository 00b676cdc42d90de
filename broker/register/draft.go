package register

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"postern/internal/environ"
	"postern/internal/state"
	"postern/internal/userpath"
)

// Select returns the indexes of the entries with the given names, or of all if
// there is none. Claude Code may have one name in several scopes; a scope of
// "user", or a project's folder, keeps only that one.
func (c *Config) Select(names []string, scope string) ([]int, error) {
	project, _ := userpath.Expand(scope, "") // empty without a scope
	var indexes []int
	missing := slices.Clone(names)
	for i, e := range c.Entries {
		inScope := scope == "" || scope == "user" && !e.Local || e.Local && filepath.Clean(e.Project) == project
		if inScope && (len(names) == 0 || slices.Contains(names, e.Name)) {
			indexes, missing = append(indexes, i), slices.DeleteFunc(missing, func(name string) bool { return name == e.Name })
		}
	}
	switch {
	case len(c.Entries) == 0:
		return nil, fmt.Errorf("%s names no MCP server under mcpServers, servers, context_servers, mcp or mcp_servers", c.File.Path)
	case len(missing) > 0:
		var labels []string
		for _, e := range c.Entries[:min(len(c.Entries), 50)] {
			labels = append(labels, e.Label())
		}
		return nil, fmt.Errorf("%s has no server %q; it has %s", c.File.Path, missing[0], strings.Join(labels, ", "))
	case indexes == nil:
		return nil, fmt.Errorf("%s has no server in the scope %s", c.File.Path, scope)
	}
	return indexes, nil
}

// A Draft gathers the entries to broker in one config.
type Draft struct {
	config    *Config
	others    []Entry
	names     Names
	wrappings map[int]Wrapping
	warn      func(string)
	self      func() (string, error)
}

// Draft starts a change. It tells warn what the user should know of it.
func (c *Config) Draft(dir state.Dir, warn func(string)) *Draft {
	others := knownEntries(dir, c.File.Path)
	return &Draft{c, others, NamesOf(slices.Concat(others, c.Entries)), map[int]Wrapping{}, warn, sync.OnceValues(Self)}
}

// Flags returns what an entry's flags would be: those it has, unless reset,
// changed by those given, with a name and with its variables passed on.
func (d *Draft) Flags(index int, given Flags, reset bool) Flags {
	e := d.config.Entries[index]
	flags := e.ServeArgs.Without(targetFlags...)
	if reset {
		flags = nil
	}
	flags = flags.Override(given)
	// A brokered entry keeps even a derived name: its home and its pins go by that.
	name := cmp.Or(flags.Last("name"), e.ServerName())
	if name == "" && !e.Brokered {
		if name = d.names.Claim(e); name != e.Name {
			d.warn(fmt.Sprintf("%s goes by %s in the policy and the log, so that it shares nothing with another server", e.Label(), name))
		}
	}
	if name != "" {
		flags = flags.With("name", name)
	}
	if e.URL != "" {
		sandbox := append([]string{"isolate"}, GrantFlags...)
		if flags.Has(sandbox...) {
			d.warn(e.Label() + " is remote, and no sandbox holds it; grants and --isolate are left out")
		}
		return flags.Without(sandbox...)
	}
	names, err := e.EnvNames()
	if err != nil {
		d.warn(fmt.Sprintf("%s: %v; name its variables with --pass-env", e.Label(), err))
	}
	return flags.Without("transport").With("pass-env", slices.DeleteFunc(names, isPosternsOwn)...)
}

func isPosternsOwn(variable string) bool { return variable == "" || variable == "POSTERN_HOME" }

// movesHome reports whether the client would start Postern with another home folder.
func (e Entry) movesHome() bool {
	variable := "HOME"
	if runtime.GOOS == "windows" {
		variable = "USERPROFILE"
	}
	e, _ = e.Expand(os.LookupEnv)
	home := environ.Get(e.Env, variable)
	return home != "" && !sameFile(home, os.Getenv(variable))
}

// mayLogIn reports whether the client may have used OAuth for an unbrokered entry.
func (e Entry) mayLogIn() bool {
	settings := cmp.Or(e.shape.entry.Get("oauth"), e.shape.entry.Get("auth"))
	return e.URL != "" && settings.String() != "false" && (len(e.Headers)+len(e.HeaderEnv) == 0 || settings.Members() != nil)
}

// Add brokers an entry with the given flags, and returns them in the order written.
func (d *Draft) Add(index int, flags Flags) (Flags, error) {
	e := d.config.Entries[index]
	if e.movesHome() {
		return nil, errors.New("its variables set another home folder, where Postern would find neither your policy nor a halt; remove that one, since the sandbox gives each server a home of its own")
	}
	command, portable, err := d.command(e)
	if err != nil {
		return nil, err
	}
	if d.config.Project != "" && !portable && len(d.wrappings) == 0 {
		d.warn(fmt.Sprintf("postern is not on the entry's PATH, so it is named as %s, which a teammate may not have", command))
	}
	if own := e.ownPaths(flags); e.isShared() && len(own) > 0 {
		d.warn(fmt.Sprintf("%s is shared, and %s will not start for a teammate who has no %s; 'postern allow' saves a grant for you alone", filepath.Base(e.Path), e.Name, own[0]))
	}
	if !e.Brokered && e.mayLogIn() {
		d.warn(fmt.Sprintf("if you had logged in to %s in the client, do so again with: postern login %s", e.Name, Flags{e.Name}))
	}
	d.wrappings[index] = Wrapping{command, flags.sorted()}
	return d.wrappings[index].Flags, nil
}

// Text returns the config with the changes made, and warns of the ways that are
// left to reach the same servers without Postern.
func (d *Draft) Text() ([]byte, error) {
	text, err := d.config.Wrap(d.wrappings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.config.File.Path, err)
	}
	var brokered, rest []Entry
	for i, e := range d.config.Entries {
		if _, added := d.wrappings[i]; added {
			brokered = append(brokered, e)
		} else {
			rest = append(rest, e)
		}
	}
	for _, e := range Bypasses(brokered, slices.Concat(rest, d.others)) {
		d.warn(fmt.Sprintf("warning: %s in %s is a second, unbrokered entry for the same server; register or remove it too", e.Label(), e.Path))
	}
	return text, nil
}
