package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"postern/broker/launch"
	"postern/internal/cli"
	"postern/internal/resident"
)

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve [flags] (-- COMMAND… | --url URL)",
		GroupID: groupServers,
		Short:   "Run an MCP server behind the gate",
		Long: `Serve stands in for an MCP server on stdio. It starts the real one in a sandbox,
lets through only the tools you name, and records every call in a signed log.`,
		Example: `  postern serve --allow-tool echo -- npx -y @modelcontextprotocol/server-everything
  postern serve --allow-tool 'read_*' --allow-read ~/notes -- node server.js ~/notes
  postern serve --allow-tool '*' --url https://example.com/mcp`,
	}
	flags := addServeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, argv []string) error {
		config, err := flags.config(argv)
		if err != nil {
			return err
		}
		if config.Tripwire, err = flags.tripwire.Arm(); err != nil {
			return err
		}
		if config.Tripwire != nil {
			defer config.Tripwire.Close()
			index, err := filepath.Abs(flags.tripwire.Index)
			if err != nil {
				return err
			}
			config.Hide = append(config.Hide, index)
		}
		ctx, stop := cli.UntilSignal(cmd.Context())
		defer stop()
		return serve(ctx, config)
	}
	return cmd
}

func serve(ctx context.Context, config launch.Config) error {
	if config.URL != "" {
		pollStdin()
	}
	server, err := launch.Start(ctx, config)
	if err != nil {
		return err
	}
	resident.TrimSoon()
	err = server.Broker(ctx, os.Stdin, os.Stdout)
	reason := "ended"
	switch {
	case ctx.Err() != nil:
		reason = "signal"
	case err != nil:
		reason = "server failed"
	}
	return errors.Join(err, server.Close(reason))
}
