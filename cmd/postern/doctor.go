package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/packaging/apparmor"
)

// checkup is one line of the doctor's report.
type checkup struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"` // for a note or a failure, with what to do
}

const (
	checkupOK     = "ok"
	checkupNote   = "note" // serve works, with less
	checkupFailed = "failed"
)

// doctorChecks holds every check.
var doctorChecks = []func() []checkup{checkSandbox, checkState, checkOptionalParts, checkGateway}

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: groupStart,
		Short:   "Try the sandbox on this machine, and say what to fix",
		Long: `Doctor starts a real sandbox and tries each layer on decoys of its own. It exits
0 when serve would work; a weaker sandbox or a missing optional part is a note.`,
		Example: `  postern doctor
  postern doctor --apparmor | sudo tee /etc/apparmor.d/postern`,
		Args: cobra.NoArgs,
	}
	asJSON := cli.JSONFlag(cmd)
	profile := cmd.Flags().Bool("apparmor", false, "print the AppArmor profile that allows this program the full sandbox")
	cmd.MarkFlagsMutuallyExclusive("json", "apparmor")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *profile {
			return printAppArmorProfile(cmd.OutOrStdout())
		}
		var report struct {
			OK     bool      `json:"ok"`
			Checks []checkup `json:"checks"`
		}
		for _, check := range doctorChecks {
			report.Checks = append(report.Checks, check()...)
		}
		report.OK = !slices.ContainsFunc(report.Checks, func(c checkup) bool { return c.Status == checkupFailed })
		if !*asJSON {
			printCheckups(cmd.OutOrStdout(), report.Checks, report.OK)
		} else if err := cli.PrintJSON(cmd.OutOrStdout(), report); err != nil {
			return err
		}
		if !report.OK {
			return cli.Exit(1)
		}
		return nil
	}
	return cmd
}

func printCheckups(w io.Writer, checks []checkup, ok bool) {
	for _, c := range checks {
		fmt.Fprintf(w, "%-6s  %-10s  %s\n", c.Status, c.Check, termtext.Line(c.Detail))
	}
	if ok {
		fmt.Fprintln(w, "\n'postern serve' will work here.")
	} else {
		fmt.Fprintln(w, "\nFix what failed before you use 'postern serve'.")
	}
}

func printAppArmorProfile(w io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if self, err = filepath.EvalSymlinks(self); err != nil {
		return err
	}
	profile, err := apparmor.Profile(self)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, profile)
	return err
}
