package gateway

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"postern/broker/launch"
	"postern/broker/register"
	"postern/broker/sandbox"
	"postern/internal/cli"
	"postern/internal/environ"
)

// separator stands between a server's name and a tool's.
const separator = "__"

// LoadServers reads the enabled entries of a client's config, and fills in the
// rest of each from base. An entry that is already brokered keeps its grants
// and its asks.
func LoadServers(path string, base launch.Config) ([]launch.Config, error) {
	entries, err := register.Load(path)
	if err != nil {
		return nil, err
	}
	var servers []launch.Config
	for _, entry := range entries {
		if entry.Disabled {
			continue
		}
		if entry.Problem != "" {
			err = errors.New(entry.Problem)
		} else {
			entry, err = entry.Expand(os.LookupEnv)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: server %q: %w", path, entry.Name, err)
		}
		server, flags := base, entry.ServeArgs
		server.Name, server.Argv, server.Dir = entry.Name, entry.Argv, entry.Dir
		server.URL, server.Headers, server.Transport = entry.URL, entry.Headers, entry.Transport
		server.Env, server.Hide = environ.Set(os.Environ(), entry.Env...), append(slices.Clip(base.Hide), entry.Path)
		server.Grants = sandbox.Grants{
			Read: flags.All("allow-read"), Write: flags.All("allow-write"), Hosts: flags.All("allow-host"), Env: flags.All("pass-env"),
		}
		server.Flags.AskTools = flags.All("ask-tool")
		for _, flag := range []string{"allow-tool", "policy", "index", "lock", "isolate", "max-processes", "max-open-files", "max-memory", "max-tmp"} {
			if flags.Last(flag) != "" {
				cli.Notef("%s: server %q: the gateway does not apply the entry's --%s", path, entry.Name, flag)
			}
		}
		for _, variable := range entry.Env {
			name, _, _ := strings.Cut(variable, "=")
			server.Grants.Env = append(server.Grants.Env, name)
		}
		if _, err := launch.DefaultName(server); err != nil { // finds a missing program now, not at the first call
			return nil, fmt.Errorf("%s: server %q: %w", path, entry.Name, err)
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// checkNames makes sure that each offered tool has one reading.
func checkNames(servers []launch.Config, noPrefix bool) error {
	switch {
	case len(servers) == 0:
		return errors.New("the config names no server")
	case noPrefix && len(servers) > 1:
		return fmt.Errorf("--no-prefix needs a config with one server, and this has %d", len(servers))
	}
	seen := map[string]bool{}
	for _, server := range servers {
		if name := server.Name; seen[name] || !noPrefix && strings.Contains(name+"_", separator) {
			return fmt.Errorf("rename the server %q: a name must be unique, without %q and not end in \"_\"", name, separator)
		}
		seen[server.Name] = true
	}
	return nil
}
