package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"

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
		flags.noteCommas()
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
		return serve(cmd.Context(), config)
	}
	return cmd
}

func serve(ctx context.Context, config launch.Config) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Both start threads, which takes a millisecond. Until there is a log to
	// seal, a signal may as well end the program.
	config.Meanwhile = func() {
		signalled, _ := cli.UntilSignal(ctx)
		context.AfterFunc(signalled, cancel)
		// Two threads will wait in system calls. With no processor to spare, the runtime
		// takes theirs away at every call, and leaves a remote server's socket unwatched.
		runtime.GOMAXPROCS(max(4, runtime.GOMAXPROCS(0)))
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
