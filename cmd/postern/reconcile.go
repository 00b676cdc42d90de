package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/audit/reconcile"
	"postern/internal/cli"
	"postern/internal/termtext"
)

func newReconcile() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reconcile --statement FILE [LOG | DIR]",
		Short: "Compare recorded spending with a card statement",
		Long: `Compare the calls that policy marks as spending with a card statement in CSV, as
the bank exports it. Each line comes out as one of:

  matched  an allowed call has the same amount, currency and payee, within the window
  ghost    charged, and never authorized
  unpaid   authorized, and not charged
  refund   money came in

The exit status is 0 if there is no ghost, and 1 otherwise.`,
		Example: "  postern reconcile --statement january.csv\n  postern reconcile --statement card.csv --date-order dmy --alias 'Amazon=AMZN Mktp' --out result.csv",
		GroupID: groupEvidence,
		Args:    cobra.MaximumNArgs(1),
	}
	logs, trust, statement := addLogFlags(cmd), addTrustFlags(cmd), addStatementFlags(cmd)
	var rules reconcile.Rules
	var since, until time.Time
	window := cmd.Flags().Uint16("window", 7, "a charge may be dated up to `DAYS` after its call")
	cmd.Flags().BoolVar(&rules.IgnorePayee, "ignore-payee", false, "match by amount, currency and date alone")
	cmd.Flags().Func("alias", "how the statement names a payee, as `PAYEE=NAME`; repeatable", func(text string) error {
		payee, name, _ := strings.Cut(text, "=")
		if payee == "" || name == "" {
			return errors.New("want PAYEE=NAME")
		}
		rules.Aliases = append(rules.Aliases, reconcile.Alias{Payee: payee, OnStatement: name})
		return nil
	})
	addPeriodFlags(cmd, &since, &until)
	out := cmd.Flags().StringP("out", "o", "", "also write the result as CSV to `FILE`, or only to stdout with -")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if statement.file == "" {
			return cli.Usagef("name the bank's CSV file with --statement")
		}
		debug.SetGCPercent(30) // A long statement is all in memory at once.
		files, err := logs.files(args)
		if err != nil {
			return err
		}
		keys, err := trust.keys()
		if err != nil && (len(files) > 0 || !errors.Is(err, errNoKey)) {
			return err
		}
		payments, err := reconcile.Payments(files, audit.Trust{Keys: keys})
		if err != nil {
			return err
		} else if len(payments) == 0 {
			cli.Notef(`the logs record no spending; a policy's "spend" names the tools that pay`)
		}
		payments = slices.DeleteFunc(payments, func(p reconcile.Payment) bool {
			return p.Time.Before(since) || !until.IsZero() && !p.Time.Before(until)
		})
		read, err := statement.read(payments)
		if err != nil {
			return err
		}
		rules.Window = int(*window)
		result := reconciled{Lines: reconcile.Match(read.Entries, payments, rules), Skipped: read.Skipped}
		result.Totals = reconcile.Totals(result.Lines)
		err = result.write(cmd.OutOrStdout(), *out, *asJSON, slices.Concat(files, trust.keyFiles(), []string{statement.file}))
		return cmp.Or(err, cli.Exit(min(result.Totals[reconcile.Ghost].Count, 1)))
	}
	return cmd
}

type reconciled struct {
	Totals  map[reconcile.Status]*reconcile.Total `json:"totals"`
	Lines   []reconcile.Line                      `json:"lines"`
	Skipped []int                                 `json:"skipped_lines,omitempty"`
}

func (r reconciled) write(stdout io.Writer, csvFile string, asJSON bool, inputs []string) error {
	if csvFile != "" {
		table, err := reconcile.CSV(r.Lines)
		if err != nil {
			return err
		}
		if csvFile == "-" {
			_, err = stdout.Write(table)
			return err
		}
		if err := writeOutput(csvFile, table, inputs); err != nil {
			return err
		}
	}
	if asJSON {
		return cli.PrintJSON(stdout, r)
	}
	if len(r.Skipped) > 0 {
		cli.Notef("passed over %s without a payment, the first at line %d", termtext.Plural(len(r.Skipped), "row"), r.Skipped[0])
	}
	buffered := bufio.NewWriter(stdout)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	cell := func(text string) string { return strings.ReplaceAll(termtext.Clip(text, 200), "\t", " ") }
	fmt.Fprintln(table, "STATUS\tDATE\tAMOUNT\tPAYEE\tCALL")
	for i, line := range r.Lines {
		const alignedTogether = 10_000 // The table holds its lines until it knows their widths.
		if (i+1)%alignedTogether == 0 {
			table.Flush() // buffered keeps the error.
		}
		facts, call := line.Facts(), line.Note
		if p := line.Payment; p != nil {
			call = fmt.Sprintf("%s/%s, %s%s", p.Server, p.Tool, p.Time.Local().Format(time.DateTime), prefixed("; ", line.Note))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", line.Status, facts.Date, cell(facts.Amount.String()+prefixed(" ", facts.Currency)), cell(facts.Payee), cell(cmp.Or(call, "-")))
	}
	var sums []string
	for _, status := range reconcile.Statuses() {
		total := r.Totals[status]
		var amounts []string
		for _, currency := range slices.Sorted(maps.Keys(total.Amounts)) {
			amounts = append(amounts, total.Amounts[currency].String()+prefixed(" ", currency))
		}
		if sums = append(sums, fmt.Sprintf("%d %s", total.Count, status)); len(amounts) > 0 {
			sums[len(sums)-1] += " (" + cell(strings.Join(amounts, ", ")) + ")"
		}
	}
	fmt.Fprintf(table, "\n%s\n", strings.Join(sums, ", "))
	return cmp.Or(table.Flush(), buffered.Flush())
}
