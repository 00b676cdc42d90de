package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"runtime"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"postern/broker/gateway"
	"postern/internal/cli"
	"postern/internal/textfile"
)

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve many agents and servers on one authenticated HTTP endpoint",
		Long: `Gateway serves the tools of every server in --config at /mcp, as SERVER__TOOL, to
agents that hold a token. Each tenant gets its own sandboxed servers and logs.
A flag can also be set in the environment, as in POSTERN_GATEWAY_JWKS_URL.`,
		Example: `  postern gateway --issuer https://id.example.com --jwks-url https://id.example.com/keys \
      --audience https://mcp.example.com/mcp --policy policy.json --config servers.json

  postern gateway token --init
  postern gateway --local-issuer --policy policy.json --config servers.json`,
		Args: cobra.NoArgs,
	}
	flags := addGatewayFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := flags.check(); err != nil {
			return err
		}
		config, err := flags.config()
		if err != nil {
			return err
		}
		// The heap is small, and would be collected every few hundred calls. This
		// counts towards it, and is never touched, so it takes no memory.
		defer runtime.KeepAlive(make([]byte, 12<<20))
		ctx, stop := cli.UntilSignal(cmd.Context())
		defer stop()
		listener, scheme, err := flags.listen()
		if err != nil {
			return err
		}
		defer listener.Close()
		g, err := gateway.New(config)
		if err != nil {
			return err
		}
		cli.Notef("public key %s; logs in %s", g.PublicKey(), config.State.Receipts())
		cli.Notef("listening on %s://%s/mcp", scheme, listener.Addr())
		_, _ = daemon.SdNotify(true, daemon.SdNotifyReady) // only a systemd service has anyone to tell
		return g.Serve(ctx, listener)
	}
	return cmd
}

func (f *gatewayFlags) listen() (listener net.Listener, scheme string, err error) {
	if f.tlsCert == "" {
		listener, err = net.Listen("tcp", f.bind)
		return gateway.Limit(listener), "http", err
	}
	certificate, err := loadCertificate(f.tlsCert, f.tlsKey)
	if err != nil {
		return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	listener, err = net.Listen("tcp", f.bind)
	return tls.NewListener(gateway.Limit(listener), &tls.Config{Certificates: []tls.Certificate{certificate}}), "https", err
}

func loadCertificate(chainFile, keyFile string) (tls.Certificate, error) {
	const limit = 1 << 20
	chain, chainErr := textfile.Read(chainFile, limit)
	key, keyErr := textfile.Read(keyFile, limit)
	if err := cmp.Or(chainErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(chain, key)
}
