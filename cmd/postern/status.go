package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"postern/broker/register"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/isolate"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each server on this machine, and how it is guarded",
		Long:    "Status shows each server in your clients' configs: whether it is brokered, its\nsandbox, tools and grants, its last session, and what it was recently denied.",
		Example: "  postern status\n  postern status --config .mcp.json --json",
		GroupID: groupStart,
		Args:    cobra.NoArgs,
	}
	configs := cmd.Flags().StringArray("config", nil, "show only the servers in `FILE`")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := state.Locate()
		if err != nil {
			return err
		}
		report := takeInventory(dir, *configs)
		if *asJSON {
			err = cli.PrintJSON(cmd.OutOrStdout(), report)
		} else {
			printReport(cmd.OutOrStdout(), report)
		}
		if err == nil && len(*configs) > 0 && len(report.Problems) > 0 {
			return cli.Exit(1)
		}
		return err
	}
	return cmd
}

// takeInventory covers the whole machine unless it is given configs.
func takeInventory(dir state.Dir, configs []string) register.Report {
	inventory := register.Inventory{State: dir, DefaultName: defaultName, HostTier: sync.OnceValue(hostTier)}
	if len(configs) > 0 {
		return inventory.Report(configs, false)
	}
	configs, err := register.Known(dir)
	report := inventory.Report(configs, true)
	if err != nil {
		report.Problems = append(report.Problems, err.Error())
	}
	return report
}

func hostTier() string {
	diagnosis, err := isolate.Diagnose(isolate.Assume{})
	if err != nil {
		return ""
	}
	return diagnosis.Tier
}

func printReport(out io.Writer, report register.Report) {
	heading, exposed := "", 0
	for _, s := range report.Servers {
		next := "Not in any config found"
		if s.Config != "" {
			next = fmt.Sprintf("%s: %s", s.Client, s.Config)
		}
		if next != heading {
			heading = next
			fmt.Fprintln(out, termtext.Line(heading))
		}
		printStatus(out, s)
		if !s.Brokered && s.Problem == "" {
			exposed++
		}
	}
	for _, problem := range report.Problems {
		cli.Notef("%s", problem)
	}
	switch {
	case len(report.Servers) == 0 && len(report.Problems) == 0:
		fmt.Fprintln(out, "No MCP server was found. For a config in an unusual place, use --config FILE.")
	case exposed > 0:
		fmt.Fprintf(out, "\n%s not brokered. Run 'postern init' in a terminal, or 'postern register'.\n", termtext.Plural(exposed, "server"))
	}
}

func printStatus(out io.Writer, s register.Status) {
	row := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			fmt.Fprintf(out, "    %-13s %s\n", label, termtext.Line(text))
		}
	}
	summary := "not brokered"
	if s.Brokered {
		summary = "brokered"
	}
	if s.Disabled {
		summary += ", disabled"
	}
	fmt.Fprintf(out, "  %s: %s\n", termtext.Line(s.Name), summary)
	row("scope", s.Scope)
	row("server", s.Target)
	row("problem", s.Problem)
	if !s.Brokered || s.Problem != "" {
		return
	}
	if s.Server != s.Name {
		row("goes by", s.Server)
	}
	if s.Remote {
		s.Tier += " (a remote server is not sandboxed)"
	}
	row("tier", cmp.Or(s.Tier, "unknown; see 'postern doctor'"))
	if s.Config != "" {
		row("tools", cmp.Or(strings.Join(s.Tools, ", "), "only those in the policy"))
	}
	row("asks first", s.AskTools...)
	row("reads", s.Grants.Read...)
	row("writes", s.Grants.Write...)
	row("hosts", s.Grants.Hosts...)
	row("variables", s.Grants.Env...)
	if last := s.LastSession; last != nil {
		row("last session", last.Started.Local().Format(time.DateTime), string(last.State), last.Log)
	} else {
		row("last session", "none yet")
	}
	for _, denial := range s.Denials {
		row("denied", denial.String(), termtext.Plural(denial.Count, "time"), "last at "+denial.Last.Local().Format(time.DateTime))
	}
	row("to grant", s.Remedy)
}
