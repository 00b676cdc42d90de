package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"postern/audit/witness"
	"postern/internal/cli"
	"postern/internal/loopback"
)

func newWitnessServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve --pubkey HEX",
		Short:   "Be a witness for logs that are sent over HTTP",
		Example: "  postern witness serve --pubkey HEX\n  postern witness serve --pubkey HEX --bind :8788 --tls-cert cert.pem --tls-key key.pem",
		Args:    cobra.NoArgs,
	}
	dir, trust := addWitnessDirFlag(cmd), addTrustFlags(cmd)
	bind := cmd.Flags().String("bind", "127.0.0.1:8788", "listen on `ADDR`; any but loopback needs TLS")
	cert := cmd.Flags().String("tls-cert", "", "the certificate chain, a PEM `FILE`")
	certKey := cmd.Flags().String("tls-key", "", "the certificate's key, a PEM `FILE`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		host, _, err := net.SplitHostPort(*bind)
		if err != nil {
			return cli.Usagef("--bind: %w", err)
		}
		if !loopback.Is(host) && *cert == "" {
			return cli.Usagef("--bind %s would take logs over a network in the clear; add --tls-cert and --tls-key, or keep to loopback behind a tunnel or proxy", *bind)
		}
		w, _, err := openWitness(*dir, trust)
		if err != nil {
			return err
		}
		defer w.Close()
		listener, err := net.Listen("tcp", *bind)
		if err != nil {
			return err
		}
		const mostConnections = 32 // Each may hold some MiB of a log.
		listener = netutil.LimitListener(listener, mostConnections)
		server := &http.Server{
			Handler:           w.Handler(func(refusal *witness.Refusal) { cli.Notef("%v", refusal) }),
			ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 10 * time.Second,
			ReadTimeout: witness.Timeout, WriteTimeout: witness.Timeout,
		}
		ctx, stop := cli.UntilSignal(cmd.Context())
		defer stop()
		context.AfterFunc(ctx, func() { server.Close() })
		if *cert != "" {
			cli.Notef("listening on https://%s", listener.Addr())
			err = server.ServeTLS(listener, *cert, *certKey)
		} else {
			cli.Notef("listening on http://%s", listener.Addr())
			err = server.Serve(listener)
		}
		if errors.Is(err, http.ErrServerClosed) {
			return nil
		}
		return err
	}
	return cmd
}
