package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"postern/broker/crosscheck/report"
	"postern/internal/cli"
)

func newCrosscheck() *cobra.Command {
	cmd := helperCommand("crosscheck", groupAgent, "Have a second provider check a model's claim", report.Unavailable.ExitCode())
	cmd.Example = `  git diff --cached | postern crosscheck verify --from openai:MODEL --to anthropic:MODEL --claim "This closes the race"`
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A script that asked for JSON gets it even when the helper is missing.
		if _, err := cli.FindHelper("crosscheck"); err != nil && slices.Contains(args, "--json") {
			_ = cli.PrintJSON(os.Stdout, report.Failed("", report.Failf(report.Unavailable, "%v", err)))
		}
		return run(cmd, args)
	}
	return cmd
}
