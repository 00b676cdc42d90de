package main

import "github.com/spf13/cobra"

func newLog() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "Read the logs, and look after them",
		Example: "  postern log show --verdict deny\n  postern log report --out report.html",
		GroupID: groupEvidence,
	}
	cmd.AddCommand(newLogShow(), newLogReport(), newLogSeal(), newLogForget(), newLogDisclose())
	return cmd
}
