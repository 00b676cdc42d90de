package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"postern/internal/cli"
)

func newVersion() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  postern version --json", Args: cobra.NoArgs}
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{cli.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), report)
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "postern", report.Version, report.Go, report.Platform)
		return err
	}
	return cmd
}
