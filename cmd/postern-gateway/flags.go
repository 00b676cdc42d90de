package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"postern/broker"
	"postern/broker/gateway"
	"postern/broker/gateway/auth"
	"postern/broker/gateway/settings"
	"postern/broker/launch"
	"postern/broker/remote/endpoint"
	"postern/internal/cli"
	"postern/internal/state"
)

// localAudience is the audience of the local issuer's tokens, unless one is given.
const localAudience = "postern-gateway"

// gatewayFlags describe a gateway, to run now or to install.
type gatewayFlags struct {
	set                       *pflag.FlagSet
	issuer, jwksURL, audience string
	localIssuer               bool
	servers, bind             string
	tlsCert, tlsKey           string
	behindProxy               bool
	minFree                   cli.ByteSize
	server                    launch.Config
	given                     gateway.Config
}

func addGatewayFlags(cmd *cobra.Command) *gatewayFlags {
	flags := pflag.NewFlagSet("gateway", pflag.ContinueOnError)
	f := &gatewayFlags{set: flags, minFree: 256 << 20}
	flags.StringVar(&f.issuer, "issuer", "", "accept tokens whose iss is `URL`")
	flags.StringVar(&f.jwksURL, "jwks-url", "", "`URL` of the issuer's keys: HTTPS, or HTTP on loopback")
	flags.StringVar(&f.audience, "audience", "", "accept tokens whose aud has `AUD`, usually the gateway's own URL")
	flags.BoolVar(&f.localIssuer, settings.LocalIssuer, false, "accept the tokens of 'gateway token' instead of an identity provider's")
	flags.StringVar(&f.given.Policy, "policy", "", "policy `FILE`, whose scopes say what a token may use")
	flags.StringVar(&f.servers, "config", "", "mcpServers `FILE` that names the servers")
	flags.StringVar(&f.bind, "bind", "127.0.0.1:8787", "listen on `ADDR`")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "serve TLS with the certificate chain in `FILE`")
	flags.StringVar(&f.tlsKey, "tls-key", "", "`FILE` with that certificate's key")
	flags.BoolVar(&f.behindProxy, "behind-proxy", false, "a proxy in front provides TLS")
	flags.StringArrayVar(&f.given.Origins, "allow-origin", nil, "let web pages from `ORIGIN` call")
	flags.BoolVar(&f.given.NoPrefix, "no-prefix", false, "offer the only server as it is: its own tool names, resources and prompts")
	flags.BoolVar(&f.given.AllowSampling, "allow-sampling", false, "let servers put prompts to a client's model")
	flags.VarPF(&f.server.Mode, "isolate", "", "`MODE` on uses the best sandbox this host has, required only the full one, off none").NoOptDefVal = "on"
	flags.IntVar(&f.given.MaxServers, "max-servers", 64, "run at most `N` servers at once")
	flags.DurationVar(&f.given.Idle, "idle", 10*time.Minute, "stop a server that was not used for `TIME`")
	flags.Var(&f.minFree, "min-free", "answer 507 when the logs' disk has less than `SIZE` free")
	flags.DurationVar(&f.given.Grace, "grace", broker.DefaultGrace, "at shutdown, give calls in flight `TIME` to finish")
	flags.SortFlags, cmd.Flags().SortFlags = false, false
	cmd.Flags().AddFlagSet(flags)
	return f
}

// check takes from the environment what the command line leaves out, and
// returns a usage error unless the gateway may listen.
func (f *gatewayFlags) check() (err error) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if value := os.Getenv(settings.Variable(flag.Name)); value != "" && !flag.Changed {
			err = errors.Join(err, f.set.Set(flag.Name, value))
		}
	})
	missing := settings.Missing(func(flag string) string { return f.set.Lookup(flag).Value.String() }, f.localIssuer)
	_, _, bindErr := net.SplitHostPort(f.bind)
	switch {
	case err != nil:
		return cli.Usagef("in the environment: %w", err)
	case missing != nil:
		return cli.Usagef("the gateway does not listen until these are set: %s", strings.Join(missing, ", "))
	case f.localIssuer && f.issuer+f.jwksURL != "":
		return cli.Usagef("give --local-issuer, or --issuer and --jwks-url, not both")
	case bindErr != nil:
		return cli.Usagef("--bind takes HOST:PORT")
	case (f.tlsCert == "") != (f.tlsKey == ""):
		return cli.Usagef("--tls-cert and --tls-key go together")
	case !f.onLoopback() && f.tlsCert == "" && !f.behindProxy:
		return cli.Usagef("tokens would cross the network in the clear on %s; give --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS", f.bind)
	case f.given.MaxServers < 1, f.given.Idle < 100*time.Millisecond:
		return cli.Usagef("--max-servers must be at least 1, and --idle at least 100ms")
	}
	if _, err := endpoint.Parse(f.jwksURL); err != nil && !f.localIssuer {
		return cli.Usagef("--jwks-url: %w", err)
	}
	for i, text := range f.given.Origins {
		if f.given.Origins[i], err = asOrigin(text); err != nil {
			return cli.Usagef("--allow-origin: %w", err)
		}
	}
	return nil
}

// asOrigin spells an address as a browser does in its Origin header.
func asOrigin(text string) (string, error) {
	if text == "null" { // of a local file or a sandboxed frame
		return text, nil
	}
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || u.Scheme == "" || u.Host == "" || strings.ContainsAny(u.Host, "*,") || strings.Trim(u.Path, "/") != "" {
		return "", fmt.Errorf("%q is not one origin, such as https://app.example.com; it has no path and no wildcard", text)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, defaultPort), nil
}

func (f *gatewayFlags) onLoopback() bool { return endpoint.IsLoopback(&url.URL{Host: f.bind}) }

func (f *gatewayFlags) config() (c gateway.Config, err error) {
	c = f.given
	c.LocalOnly, c.MinFree = f.onLoopback() && !f.behindProxy, int64(f.minFree)
	c.Notify = func(text string) { cli.Notef("%s", text) }
	if c.State, err = state.Open(); err != nil {
		return c, err
	}
	c.Verifier = &auth.Verifier{Issuer: f.issuer, Audience: cmp.Or(f.audience, localAudience), State: c.State}
	if f.localIssuer {
		issuer, err := auth.LoadLocalIssuer(c.State)
		if err != nil {
			return c, err
		}
		c.Verifier.Issuer, c.Verifier.Keys = issuer.Name, issuer.Keys()
	} else if c.Verifier.Keys, err = auth.RemoteKeys(f.jwksURL); err != nil {
		return c, err
	}
	if f.tlsKey != "" {
		f.server.Hide = make([]string, 1)
		if f.server.Hide[0], err = filepath.Abs(f.tlsKey); err != nil {
			return c, err
		}
	}
	c.Servers, err = gateway.LoadServers(f.servers, f.server)
	return c, err
}
