package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"postern/broker/launch"
	"postern/broker/sandbox"
	"postern/internal/cli"
	"postern/isolate"
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run [flags] -- COMMAND…",
		GroupID: groupServers,
		Short:   "Run any command in the sandbox",
		Long: `Run puts a command in the sandbox that serve uses, records its connections, and
exits with its status. The status is 127 if there is no such command, and 125 if
it could not be started. With --name it has that server's home and saved grants.`,
		Example: `  postern run --allow-write . --allow-host example.com -- curl -O https://example.com/data.csv
  postern run --name github -- sh`,
		Args: cobra.MinimumNArgs(1),
	}
	var flags serverFlags
	flags.addLocal(cmd)
	cmd.RunE = func(cmd *cobra.Command, argv []string) error {
		config, err := flags.localConfig(argv)
		if err != nil {
			return err
		}
		ctx, stop := cli.UntilSignal(cmd.Context())
		defer stop()
		// The command has a session of its own, so the terminal's signals reach it only this way.
		signals := make(chan os.Signal, 4)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
		err = launch.Run(ctx, config, sandbox.Stdio{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}, signals)
		_, lookup := exec.LookPath(argv[0])
		exit, ran := errors.AsType[*isolate.ExitError](err)
		switch {
		case err == nil:
			return nil
		case ran:
			return cli.Exit(exit.Code)
		case errors.Is(err, exec.ErrNotFound), errors.Is(lookup, os.ErrNotExist):
			return &cli.ExitError{Code: 127, Err: err}
		}
		return &cli.ExitError{Code: 125, Err: err}
	}
	return cmd
}
