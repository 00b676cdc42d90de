package main

import (
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"postern/broker/launch"
	"postern/broker/register"
	"postern/broker/remote"
	"postern/broker/remote/endpoint"
	"postern/internal/cli"
)

// remoteFlags name a server on HTTP.
type remoteFlags struct {
	url, urlVariable       string
	headers, headerSources []string
	transport              string
	timeout                time.Duration
}

func (f *remoteFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "use the remote server at `URL` instead of a command")
	flags.StringVar(&f.urlVariable, "url-env", "", "take the URL from the environment variable `NAME`, if it holds a key")
	flags.StringArrayVar(&f.headers, "header", nil, "send the header `'K: V'`; ${NAME} in it comes from the environment")
	flags.StringArrayVar(&f.headerSources, "header-env", nil, "send a header from the environment, as `K=NAME` or 'K=Bearer NAME'")
	flags.StringVar(&f.transport, "transport", remote.Auto, "`KIND` of HTTP: http (Streamable), sse, or auto to try both")
	flags.DurationVar(&f.timeout, "remote-timeout", remote.DefaultTimeout, "fail a call when the remote server has been silent for `TIME`")
	flags.StringArray(register.RestoreFlag, nil, "a note for unregister")
	flags.Lookup(register.RestoreFlag).Hidden = true
}

func (f *remoteFlags) given() bool { return f.url != "" || f.urlVariable != "" }

// check returns a usage error for a setting that cannot mean anything.
func (f *remoteFlags) check() error {
	switch {
	case !slices.Contains([]string{remote.Auto, remote.Streamable, remote.SSE}, f.transport):
		return cli.Usagef("--transport %s is not a transport; use http, sse or auto", f.transport)
	case f.timeout <= 0:
		return cli.Usagef("--remote-timeout takes a time such as 90s or 10m")
	case f.url != "" && f.urlVariable != "":
		return cli.Usagef("give --url or --url-env, not both")
	case !f.given() && len(f.headers)+len(f.headerSources) > 0:
		return cli.Usagef("--header needs --url")
	}
	return nil
}

// apply fills in the remote server, if there is one, from the flags and the environment.
func (f *remoteFlags) apply(config *launch.Config) error {
	config.URL, config.Transport, config.RemoteTimeout = f.url, f.transport, f.timeout
	if err := f.check(); err != nil || !f.given() {
		return err
	}
	if f.urlVariable != "" {
		if config.URL = os.Getenv(f.urlVariable); config.URL == "" {
			return cli.Usagef("--url-env names %s, which is not set", f.urlVariable)
		}
	}
	for _, header := range f.headers {
		header, err := remote.ExpandHeader(header, os.LookupEnv)
		if err != nil {
			return cli.Usagef("%w", err)
		}
		config.Headers = append(config.Headers, header)
	}
	for _, source := range f.headerSources {
		header, scheme, variable := remote.SplitSource(source)
		switch value := os.Getenv(variable); {
		case variable == "":
			return cli.Usagef("--header-env takes a header and a variable, as in X-Key=MY_KEY")
		case value == "":
			cli.Notef("the header %s is left out: its variable is not set", header)
		default:
			config.Headers = append(config.Headers, header+": "+scheme+value)
		}
	}
	if _, err := endpoint.Parse(config.URL); err != nil {
		return cli.Usagef("%w", err)
	}
	if err := remote.CheckHeaders(config.Headers); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}
