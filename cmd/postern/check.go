package main

import (
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"postern/broker/hook"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/policy"
	"postern/policy/shell"
)

const quotingAdvice = "give one command, in quotes: postern check 'git push --force'"

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check 'SHELL COMMAND'",
		Short:   "Judge a shell command without running it",
		Long:    "Judge a shell command as the hook would, in this folder. Nothing is run.\nThe exit status is 0 for allow, 1 for ask and 2 for deny.",
		GroupID: groupAgent,
		Example: "  postern check 'git push --force'\n  postern check --rules",
	}
	asJSON := cli.JSONFlag(cmd)
	listRules := cmd.Flags().Bool("rules", false, "list the built-in rules")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return cli.Usagef("%w; %s", err, quotingAdvice) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *listRules && len(args) == 0 {
			return printShellRules(cmd.OutOrStdout(), *asJSON)
		}
		if len(args) != 1 || *listRules {
			return cli.Usagef(quotingAdvice)
		}
		home, err := state.Locate()
		if err != nil {
			return err
		}
		dir, err := os.Getwd()
		if err != nil {
			return err
		}
		report := hook.Check(args[0], dir, home)
		noteHalt(home)
		if *asJSON {
			err = cli.PrintJSON(cmd.OutOrStdout(), report)
		} else {
			printCheck(cmd.OutOrStdout(), report)
		}
		if err != nil {
			cli.Notef("%v", err)
		}
		return cli.Exit(int(report.Verdict))
	}
	return cmd
}

func printCheck(w io.Writer, report hook.Report) {
	fmt.Fprintln(w, report.Verdict)
	if report.Verdict == policy.Allow {
		return
	}
	fmt.Fprintf(w, "  %s: %s\n", termtext.Line(report.Rule), termtext.Line(report.Reason))
	for _, finding := range report.Findings {
		if finding.Rule != report.Rule {
			fmt.Fprintf(w, "  %s: %s\n", finding.Rule, termtext.Line(finding.Reason))
		}
	}
	if report.Remedy != "" {
		fmt.Fprintf(w, "  %s\n", termtext.Line(report.Remedy))
	}
}

func printShellRules(w io.Writer, asJSON bool) error {
	if asJSON {
		return cli.PrintJSON(w, struct {
			Rules []*shell.Rule `json:"rules"`
		}{shell.Rules()})
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, rule := range shell.Rules() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", rule.ID, rule.Verdict, rule.Reason)
	}
	return table.Flush()
}
