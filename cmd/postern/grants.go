package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"postern/broker/sandbox"
	"postern/internal/cli"
	"postern/internal/userpath"
	"postern/isolate/egress"
)

// grantFlags name what a server may reach. A policy can hold the same four.
type grantFlags struct{ read, write, hosts, env []string }

func (f *grantFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.read, "allow-read", nil, "let the server read `DIR`")
	flags.StringArrayVar(&f.write, "allow-write", nil, "let the server read and write `DIR`")
	flags.StringArrayVar(&f.hosts, "allow-host", nil, "let the server reach `HOST[:PORT]`: a name, *.name, '*', an address or a CIDR; port 443 by default")
	flags.StringArrayVar(&f.env, "pass-env", nil, "pass the environment variable `NAME` to the server")
}

func (f *grantFlags) grants() sandbox.Grants {
	return sandbox.Grants{Read: f.read, Write: f.write, Hosts: f.hosts, Env: f.env}
}

// check returns a usage error for a grant that cannot mean anything.
func (f *grantFlags) check() error {
	for _, path := range slices.Concat(f.read, f.write) {
		if _, err := userpath.Expand(path, ""); err != nil {
			return cli.Usagef("--allow-read and --allow-write need a folder: %w", err)
		}
	}
	if _, err := egress.ParseGrants(f.hosts); err != nil {
		return cli.Usagef("--allow-host: %w", err)
	}
	for _, name := range f.env {
		if name == "" || strings.Contains(name, "=") {
			// The text is not repeated: what follows the sign is probably a secret.
			return cli.Usagef("--pass-env takes only a variable's name; set its value in the environment")
		}
		if _, isSet := os.LookupEnv(name); !isSet && (strings.ContainsAny(name, ",*$") || isValueOfAVariable(name)) {
			return cli.Usagef("--pass-env takes one variable's name, with no $ and no pattern; repeat the flag for more")
		}
	}
	return nil
}

// isValueOfAVariable spots "--pass-env $TOKEN", which would put the token into
// the log and the policy as the name of a grant. A word like API_KEY is a name, even
// if another variable holds it.
func isValueOfAVariable(word string) bool {
	const shortestSecret = 12
	if len(word) < shortestSecret || strings.Contains(word, "_") && word == strings.ToUpper(word) {
		return false
	}
	return slices.ContainsFunc(os.Environ(), func(entry string) bool {
		_, value, _ := strings.Cut(entry, "=")
		return value == word
	})
}

// anchored makes relative paths absolute. It leaves those that start at the
// home folder or at a client's placeholder, which are expanded at each start.
func anchored(paths []string) []string {
	out := make([]string, len(paths))
	for i, path := range paths {
		out[i] = path
		portable := path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "$") || strings.HasPrefix(path, "{env:")
		if absolute, err := userpath.Expand(path, ""); err == nil && !portable {
			out[i] = absolute
		}
	}
	return out
}
