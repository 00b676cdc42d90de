package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/internal/cli"
)

func newLogForget() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget [DIR]",
		Short: "Record that you removed logs on purpose",
		Long: `Each log names the one before it, so 'verify' fails after you delete some. This
signs a note that the missing ones were removed on purpose. It deletes nothing,
and it cannot excuse a log that a witness has seen.`,
		Example: "  rm ~/.postern/receipts/2026*.jsonl && postern log forget",
		Args:    cobra.MaximumNArgs(1),
	}
	logs, key := addLogFlags(cmd), addKeyFlag(cmd)
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, _, err := logs.path(args)
		if err != nil {
			return err
		}
		ring, err := key.ring()
		if err != nil {
			return err
		}
		ids, err := audit.Forget(dir, ring)
		if err != nil {
			return err
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), map[string][]string{"forgotten": ids})
		}
		for _, id := range ids {
			fmt.Fprintln(cmd.OutOrStdout(), "recorded the removal of", id)
		}
		if len(ids) == 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "nothing to record: no log is missing")
		}
		return nil
	}
	return cmd
}
