package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"postern/internal/atomicfile"
	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/policy/scan"
)

func newScan() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "scan (--config FILE | --discover | --tools FILE)",
		GroupID: groupPolicy,
		Short:   "Look for weak configs and poisoned tools",
		Long: `Scan reads client configs and tool definitions, offline. It starts no server unless
you pass --connect.

It exits 0 when clean, 1 for a medium finding, 2 for a high one, and 3 if there
is no high one and something could not be scanned.`,
		Example: `  postern scan --discover
  postern scan --config .mcp.json --connect --baseline scan-baseline.json
  postern tools --json -- npx -y some-server | postern scan --tools -`,
		Args: cobra.NoArgs,
	}
	var sources scanSources
	flags := cmd.Flags()
	flags.StringArrayVar(&sources.configs, "config", nil, "scan the servers in a client's config `FILE`; repeatable")
	flags.BoolVar(&sources.discover, "discover", false, "scan the configs of all clients, for this user and this folder")
	flags.StringArrayVar(&sources.lists, "tools", nil, "scan the tools/list result in `FILE`, or - for stdin; repeatable")
	flags.BoolVar(&sources.connect, "connect", false, "also start each server in the sandbox, or call it, and scan its tools")
	baseline := flags.String("baseline", "", "leave out the findings in `FILE`, an earlier --json report")
	update := flags.Bool("update-baseline", false, "accept all findings by writing them to the baseline")
	summary := flags.Bool("summary", false, "print only the one-line summary")
	sarif := flags.Bool("sarif", false, "print SARIF 2.1.0")
	asJSON := cli.JSONFlag(cmd)
	cmd.MarkFlagsOneRequired("config", "discover", "tools")
	cmd.MarkFlagsMutuallyExclusive("json", "sarif", "summary")
	cmd.AddCommand(newScanImport())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *baseline == "" && (*update || flags.Changed("baseline")) {
			return cli.Usagef("name the baseline with --baseline FILE")
		}
		report, err := sources.scan(cmd.Context())
		if err == nil && *baseline != "" {
			err = applyBaseline(&report, *baseline, *update)
		}
		if err != nil {
			return err
		}
		switch out := cmd.OutOrStdout(); {
		case *asJSON:
			err = cli.PrintJSON(out, report)
		case *sarif:
			dir, _ := os.Getwd()
			err = cli.PrintJSON(out, report.SARIF(cli.Version(), dir))
		case *summary:
			_, err = fmt.Fprintln(out, scanSummary(report))
		default:
			err = printScan(out, report)
		}
		if err != nil {
			return &cli.ExitError{Code: exitNotScanned, Err: err}
		}
		return cli.Exit(report.ExitCode())
	}
	return cmd
}

const exitNotScanned = 3

func applyBaseline(report *scan.Report, file string, update bool) error {
	text, err := readScanInput(file)
	var accepted scan.Report
	// An update replaces only a baseline, never some other file named by mistake.
	if err == nil && (!update || len(text) > 0) {
		accepted, err = scan.ParseBaseline(text)
	}
	if err != nil && (!update || !os.IsNotExist(err)) {
		return cli.Usagef("baseline %s: %w; --update-baseline writes a new one where there is none", file, err)
	}
	if update {
		var saved strings.Builder
		accepted = report.Baseline(accepted)
		if err := cmp.Or(cli.PrintJSON(&saved, accepted), atomicfile.Replace(file, []byte(saved.String()), 0o644)); err != nil {
			return &cli.ExitError{Code: exitNotScanned, Err: err}
		}
	}
	report.Accept(accepted)
	return nil
}

func printScan(out io.Writer, report scan.Report) error {
	for _, f := range report.Findings {
		fmt.Fprintf(out, "%-6s  %s %s [%s]\n", f.Severity, termtext.Clip(f.Subject(), 160), termtext.Line(f.Message), f.Rule)
		if f.Evidence != "" {
			fmt.Fprintf(out, "        > %s\n", termtext.Line(f.Evidence))
		}
		place := strings.TrimSuffix(fmt.Sprintf("%s:%d", f.File, f.Line), ":0")
		fmt.Fprintf(out, "        %s\n", termtext.Line(strings.TrimSpace(place+" "+f.Field)))
	}
	_, err := fmt.Fprintln(out, scanSummary(report))
	return err
}

func scanSummary(r scan.Report) string {
	line := fmt.Sprintf("%d high, %d medium, %d low in %s and %s", r.Count(scan.High), r.Count(scan.Medium), r.Count(scan.Low),
		termtext.Plural(r.Servers, "server"), termtext.Plural(r.Tools, "tool"))
	if r.Accepted > 0 {
		line += fmt.Sprintf("; %d more in the baseline", r.Accepted)
	}
	return line
}
