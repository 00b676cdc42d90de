package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/internal/cli"
	"postern/internal/termtext"
)

func newVerify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [--file LOG_OR_RECEIPT | DIR]",
		Short: "Check logs or a receipt, offline",
		Long: `Check logs or a receipt, offline. The first word of the output is the verdict:

  VERIFIED    all is there, as it was signed (exit 0)
  INCOMPLETE  nothing is changed, but the end may be missing (exit 1)
  FAILED      something is changed, removed, or not signed by a trusted key (exit 1)

With no file or folder it checks your own logs, where a running session does not
fail the check. A key found in a log is never trusted.`,
		Example: "  postern verify\n  postern verify --file SESSION.jsonl --pubkey HEX\n  postern verify logs/ --pubkey HEX --witness-key HEX --witness https://witness.example",
		GroupID: groupEvidence,
		Args:    cobra.MaximumNArgs(1),
	}
	flags := addScopeFlags(cmd)
	tip := cmd.Flags().String("tip", "", "require a log to end in `HASH`, as printed when it was sealed")
	disclosure := cmd.Flags().String("disclosure", "", "also check the proof in `FILE`, from 'log disclose'")
	addReceiptFlags(cmd)
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		want, err := audit.ParseHash(*tip)
		if err != nil && cmd.Flags().Changed("tip") {
			return cli.Usagef("--tip: %w", err)
		}
		scope, err := flags.scope(cmd.Context(), args)
		if err != nil {
			return cannotVerify(cmd, err, *asJSON)
		}
		if *tip != "" {
			scope.Tip = &want
		}
		if mayBeReceipt(scope.Path) && *disclosure == "" && scope.Trust.Anchors == nil {
			if handled, err := verifyReceipt(cmd, scope.Path, scope.Trust.Keys, *tip, *asJSON); handled {
				return err
			}
		}
		if cmd.Flags().Changed("root") {
			return cli.Usagef("--root is for receipts, and %s is none", scope.Path)
		}
		found := verdict{}
		if found.Report, err = audit.Verify(scope); err == nil && *disclosure != "" && found.Status != audit.Failed {
			found.Disclosed, err = checkDisclosure(*disclosure, found.Report, scope.Trust)
		}
		if err != nil {
			return cannotVerify(cmd, err, *asJSON)
		}
		found.Summary = found.Report.Summary()
		if *asJSON {
			err = cli.PrintJSON(cmd.OutOrStdout(), found)
		} else {
			err = found.print(cmd.OutOrStdout())
		}
		if err == nil && found.Status != audit.Verified {
			return cli.Exit(1)
		}
		return err
	}
	return cmd
}

// cannotVerify gives a verdict also when the check could not be made, since
// scripts read the first word.
func cannotVerify(cmd *cobra.Command, cause error, asJSON bool) (err error) {
	if _, ok := errors.AsType[*cli.ExitError](cause); ok {
		return cause
	}
	if asJSON {
		err = cli.PrintJSON(cmd.OutOrStdout(), struct {
			Status  audit.Status `json:"status"`
			Summary string       `json:"summary"`
		}{audit.Failed, cause.Error()})
	} else {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", audit.Failed, termtext.Line(cause.Error()))
	}
	return &cli.ExitError{Code: 1, Err: err}
}

// mayBeReceipt reports whether path is a file that does not start like a log.
func mayBeReceipt(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := bufio.NewReader(file).Peek(64)
	return !audit.LooksLikeLog(start)
}

type verdict struct {
	*audit.Report `json:",inline"`
	Summary       string           `json:"summary"`
	Disclosed     *audit.Disclosed `json:"disclosed,omitzero"`
}

func (v verdict) print(to io.Writer) error {
	out := bufio.NewWriter(to)
	row := func(name, format string, args ...any) {
		fmt.Fprintf(out, "  %-11s%s\n", name, termtext.Line(fmt.Sprintf(format, args...)))
	}
	fmt.Fprintf(out, "%s: %s\n", v.Status, termtext.Line(v.Summary))
	if v.Folder {
		row("folder", "%s", v.Path)
	} else if log := v.Logs[0]; log.Vouched.Lines > 0 {
		s := log.Session
		row("session", "%s, begun %s%s", cmp.Or(s.Server, s.Kind), s.Time.Local().Format(time.DateTime), prefixed(", sandbox ", s.Tier))
		if log.Fault == nil {
			row("tip", "%s", log.Vouched.Tip)
		}
	}
	if c := v.Counts; v.Fault == nil {
		row("decisions", "%d allowed, %d refused, %d asked", c.Allowed, c.Refused, c.Asked)
		if c.Heartbeats+c.Gaps > 0 {
			row("heartbeat", "%s; %s, %s in all", termtext.Plural(c.Heartbeats, "beat"), termtext.Plural(c.Gaps, "gap"), (time.Duration(c.GapMicros) * time.Microsecond).Round(time.Millisecond))
		}
		if c.Unrecorded > 0 {
			row("disk full", "%s found no room; such calls were refused", termtext.Plural(c.Unrecorded, "record"))
		}
	}
	for _, name := range audit.CheckNames() {
		if check, ok := v.Checks[name]; ok && (v.Folder || v.Fault == nil && name != audit.CheckSessions) {
			row(name, "%s: %s", check.Result, check.Detail)
		}
	}
	if d := v.Disclosed; d != nil {
		what := "arguments"
		if d.Outcome != nil {
			what = "result"
		}
		row("disclosed", "the %s of record %d, %s %s (%s): %s", what, d.Decision.Seq, d.Decision.Method, d.Decision.Tool, d.Decision.Verdict, termtext.Clip(d.Content, 2000))
	}
	v.printExceptions(out)
	return out.Flush()
}

// printExceptions names each log that is not simply sealed, and what can be done.
func (v verdict) printExceptions(out io.Writer) {
	for _, log := range v.Logs {
		if v.Folder && (log.State != audit.Sealed || log.Seal.Late) {
			fmt.Fprintln(out, termtext.Line(log.File+": "+log.Summary()))
		}
	}
	forgettable := false
	for _, removal := range v.Removed {
		if !removal.Forgotten {
			fmt.Fprintln(out, termtext.Line(removal.ID+audit.Extension+": removed; "+removal.Evidence))
			forgettable = forgettable || !removal.Witnessed
		}
	}
	if forgettable {
		fmt.Fprintln(out, "If you removed them yourself, record that with 'postern log forget'. If you were given only some logs, check each with --file.")
	}
	if slices.ContainsFunc(v.Logs, func(log *audit.Result) bool { return log.State == audit.Interrupted && log.Lines > 0 }) {
		fmt.Fprintln(out, "The key's holder can close an interrupted log with 'postern log seal'.")
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
