package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/audit/report"
	"postern/internal/atomicfile"
	"postern/internal/cli"
	"postern/internal/termtext"
)

func newLogReport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [LOG | DIR]",
		Short: "Write one HTML page about the logs",
		Long: `Write one self-contained HTML page: the verification result, a timeline, calls by
tool, refusals and hosts reached. Filters narrow the tables; verification always
covers all the logs. --json prints the figures, and writes a page only with --out.`,
		Example: "  postern log report\n  postern log report --since 7d --out week.html",
		Args:    cobra.MaximumNArgs(1),
	}
	flags, filter := addScopeFlags(cmd), addFilterFlags(cmd)
	out := cmd.Flags().StringP("out", "o", "postern-report.html", "write the page to `FILE`, or to stdout with -")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		scope, err := flags.scope(cmd.Context(), args)
		if err != nil {
			return err
		}
		verification, err := audit.Verify(scope)
		if err != nil {
			return err
		}
		summary := report.NewSummary()
		if err := report.Read(verification.Files(), scope.Trust, *filter, summary); err != nil {
			return err
		}
		page := report.Page(summary, verification, scope.Trust.Keys, time.Now())
		if *out == "-" && !*asJSON {
			_, err := cmd.OutOrStdout().Write(page)
			return err
		}
		if !*asJSON || cmd.Flags().Changed("out") && *out != "-" {
			if err := writeOutput(*out, page, append(verification.Files(), flags.trust.keyFiles()...)); err != nil {
				return err
			}
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), struct {
				Status   audit.Status                `json:"status"`
				Checks   map[string]audit.Conclusion `json:"checks"`
				Sessions int                         `json:"sessions"`
				Total    report.Tally                `json:"total"`
				Tools    []*report.Group             `json:"tools"`
				Refusals []*report.Group             `json:"refusals"`
				Hosts    []*report.Group             `json:"hosts"`
			}{verification.Status, verification.Checks, summary.Sessions, summary.Total, summary.Tools(), summary.Refusals(), summary.Hosts()})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(fmt.Sprintf("wrote %s: %s, %s", *out, termtext.Plural(summary.Sessions, "session"), verification.Status)))
		return err
	}
	return cmd
}

// writeOutput saves a result, but never over one of the files that it was made from.
func writeOutput(path string, data []byte, inputs []string) error {
	if existing, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return cli.Usagef("--out %s would overwrite what is being read", path)
			}
		}
	}
	return atomicfile.Replace(path, data, 0o600)
}
