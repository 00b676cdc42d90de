package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/internal/cli"
	"postern/internal/termtext"
)

func newLogSeal() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "seal [LOG | DIR]",
		Short: "Close the logs of interrupted sessions",
		Long: `Close the logs of sessions that were killed before they could seal them. The seal
says that it is late, and 'verify' mentions it. A log that fails verification, or
is still being written, is left as it is. An agent's hook session has no process
that shows it is alive, so it is sealed only if you name it or pass --hooks.`,
		Example: "  postern log seal\n  postern log seal --file SESSION.jsonl",
		Args:    cobra.MaximumNArgs(1),
	}
	logs, key := addLogFlags(cmd), addKeyFlag(cmd)
	hooks := cmd.Flags().Bool("hooks", false, "also close the open sessions of agent hooks")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, _, err := logs.path(args)
		if err != nil {
			return err
		}
		files, err := logs.files(args)
		if err != nil {
			return err
		}
		ring, err := key.ring()
		if err != nil && len(files) > 0 {
			return err
		}
		type sealedLog struct {
			File string     `json:"file"`
			Tip  audit.Hash `json:"tip"`
		}
		var sealed []sealedLog
		status := 0
		for _, file := range files {
			named := file == target
			glance, err := audit.Peek(file)
			if idleHook := *hooks && glance.Session.Shared != ""; err == nil && !named && !idleHook && glance.State != audit.Interrupted {
				continue
			}
			switch tip, err := audit.SealInterrupted(file, ring); {
			case err == nil:
				sealed = append(sealed, sealedLog{file, tip})
			case errors.Is(err, audit.ErrClosed), errors.Is(err, audit.ErrRunning) && !named:
			default:
				cli.Notef("cannot seal %s: %v", file, err)
				status = 1
			}
		}
		if *asJSON {
			return cmp.Or(cli.PrintJSON(cmd.OutOrStdout(), map[string][]sealedLog{"sealed": sealed}), cli.Exit(status))
		}
		for _, log := range sealed {
			fmt.Fprintf(cmd.OutOrStdout(), "sealed %s, tip %s\n", termtext.Line(log.File), log.Tip)
		}
		if len(sealed) == 0 && status == 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "nothing to seal: no log is interrupted")
		}
		return cli.Exit(status)
	}
	return cmd
}
