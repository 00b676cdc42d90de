package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/policy/approval"
)

func newApprove() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve [ID…]",
		Short: "List the calls that wait for you, and allow or reject them",
		Long: "Without an ID, lists what waits, with the real arguments. With one, shows that call\n" +
			"and allows it: exactly those bytes, once. While --watch runs, calls are held until\n" +
			"you answer instead of being refused.",
		Example: "  postern approve\n  postern approve 3f9a1c02\n  postern approve --reject 3f9a1c02\n  postern approve --watch",
		GroupID: groupPolicy,
	}
	var reject, watch bool
	cmd.Flags().BoolVar(&reject, "reject", false, "reject the call instead")
	cmd.Flags().BoolVar(&reject, "deny", false, "the same as --reject")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "stay open, and ask about each call as it arrives")
	cmd.Flags().BoolP("yes", "y", false, "")
	_ = cmd.Flags().MarkHidden("yes") // an ID is the answer already; accepted as 'lock approve' takes it
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if watch && (reject || len(ids) > 0) || reject && len(ids) == 0 {
			return cli.Usagef("give an ID to allow, --reject with an ID, or --watch alone")
		}
		dir, err := state.Open()
		if err != nil {
			return err
		}
		queue, out := approval.Open(dir), cmd.OutOrStdout()
		switch {
		case watch:
			return watchApprovals(cmd, queue, *asJSON)
		case len(ids) > 0:
			return answerApprovals(out, queue, ids, !reject, *asJSON)
		}
		return listApprovals(out, queue, *asJSON)
	}
	return cmd
}

// approvalReport is a request in --json output.
type approvalReport struct {
	ID        string         `json:"id"`
	Tenant    string         `json:"tenant,omitempty"`
	Server    string         `json:"server"`
	Method    string         `json:"method,omitempty"`
	Tool      string         `json:"tool"`
	Dir       string         `json:"dir,omitempty"`
	Arguments jsontext.Value `json:"arguments"`
	Rule      string         `json:"rule"`
	Reason    string         `json:"reason"`
	Held      bool           `json:"held"`
	Asked     time.Time      `json:"asked"`
	Expires   time.Time      `json:"expires"`
	Answer    string         `json:"answer,omitempty"`
}

func reportApproval(r approval.Request) approvalReport {
	return approvalReport{r.ID, r.Tenant, r.Server, r.Method, r.Tool, r.Dir, jsontext.Value(r.ShowArguments()), r.Rule, r.Reason, r.Held, r.Asked, r.Expires.UTC(), ""}
}

func printApproval(out io.Writer, r approval.Request) {
	when := "refused for now; can be approved for"
	if r.Held {
		when = "waiting; times out in"
	}
	fmt.Fprintf(out, "%s  %s  (%s %v)\n", r.ID, r.Title(), when, time.Until(r.Expires).Round(time.Second))
	for _, field := range [][2]string{{"why", r.Reason + " (rule " + r.Rule + ")"}, {"tenant", r.Tenant}, {"folder", r.Dir}} {
		if field[1] != "" {
			fmt.Fprintf(out, "  %s: %s\n", field[0], termtext.Clip(field[1], 1024))
		}
	}
	fmt.Fprintf(out, "  arguments (%d bytes): %s\n", len(r.Arguments), strings.ReplaceAll(r.ShowArguments(), "\n", "\n  "))
}

func listApprovals(out io.Writer, queue approval.Queue, asJSON bool) error {
	requests, err := queue.Pending()
	if err != nil {
		return err
	}
	if asJSON {
		var reports []approvalReport
		for _, r := range requests {
			reports = append(reports, reportApproval(r))
		}
		return cli.PrintJSON(out, map[string][]approvalReport{"pending": reports})
	}
	for _, r := range requests {
		printApproval(out, r)
		fmt.Fprintln(out)
	}
	if len(requests) == 0 {
		fmt.Fprintln(out, "Nothing is waiting.")
	} else {
		fmt.Fprintln(out, "Allow one with 'postern approve ID', or reject it with 'postern approve --reject ID'.")
	}
	return nil
}

func answerApprovals(out io.Writer, queue approval.Queue, ids []string, allow, asJSON bool) error {
	var reports []approvalReport
	for _, id := range ids {
		r, err := queue.Get(id)
		if err == nil {
			err = queue.Answer(id, allow)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; 'postern approve' lists what waits", id, err)
		}
		report := reportApproval(r)
		if report.Answer = "rejected"; allow {
			report.Answer = "approved"
		}
		if reports = append(reports, report); !asJSON {
			printApproval(out, r)
			fmt.Fprintln(out, describeAnswer(r, allow))
		}
	}
	if asJSON {
		return cli.PrintJSON(out, map[string][]approvalReport{"answered": reports})
	}
	return nil
}

func describeAnswer(r approval.Request, allow bool) string {
	switch {
	case !allow:
		return "Rejected."
	case r.Held:
		return "Approved. The call goes on."
	}
	return "Approved. Have the agent send the same call again; it passes once."
}
