package main

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/spangate"
)

func newIndex() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "index --out FILE DIR",
		Short: "Fingerprint a repository, for the tripwire and for select",
		Long: "Fingerprints every text file below DIR and records its symbols. The index holds\n" +
			"no source text. A second run reads only the files that changed.",
		Example: "  postern index --out repo.index .\n  postern index --out repo.index --include vendor .",
		GroupID: groupCode,
		Args:    cobra.ExactArgs(1),
	}
	options := spangate.Options{Symbols: runSymbols}
	cmd.Flags().StringVarP(&options.Index, "out", "o", "", "the index `FILE` to build or refresh")
	cmd.Flags().StringArrayVar(&options.Include, "include", nil, "also index `FOLDER`, a name or a path that is skipped by default; remembered")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Root = args[0]; options.Index == "" || options.Root == "" {
			return cli.Usagef("index needs --out FILE and a folder")
		}
		debug.SetGCPercent(50) // Most of the heap holds no pointers, so collecting is cheap.
		meter := progressMeter{terminal: term.IsTerminal(int(os.Stderr.Fd())), shown: time.Now()}
		options.Progress = meter.show
		report, err := spangate.Build(options)
		meter.clear()
		if err != nil {
			return err
		}
		noteUnparsed(report)
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), report)
		}
		printIndexReport(cmd.OutOrStdout(), report)
		return nil
	}
	return cmd
}

func printIndexReport(w io.Writer, report spangate.Report) {
	fmt.Fprintf(w, "Indexed %s (%s) in %s: %d read, %d unchanged, %d removed.\n", termtext.Plural(report.Files, "file"),
		termtext.Plural(report.Lines, "line"), termtext.Line(report.Root), report.Read, report.Files-report.Read, report.Removed)
	var reasons []string
	paths := map[string][]string{}
	for _, skip := range report.Skipped {
		if paths[skip.Reason] == nil {
			reasons = append(reasons, skip.Reason)
		}
		paths[skip.Reason] = append(paths[skip.Reason], skip.Path)
	}
	for _, reason := range reasons {
		fmt.Fprintf(w, "Not protected (%s): %s\n", reason, somePaths(paths[reason]))
	}
}

func noteUnparsed(report spangate.Report) {
	if len(report.Unparsed) == 0 {
		return
	}
	why := report.HelperMissing
	if why == "" {
		why = "too large to parse, or the parser failed"
	}
	cli.Notef("no symbols for %s: %s\nThe tripwire covers them all the same, and FILE:START-END selects from them.", somePaths(report.Unparsed), why)
}

func somePaths(paths []string) string {
	const most = 4
	text := termtext.Line(strings.Join(paths[:min(len(paths), most)], ", "))
	if len(paths) > most {
		text += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return text
}

// progressMeter rewrites one line on a terminal. Elsewhere it adds a line now and then.
type progressMeter struct {
	terminal, drawn bool
	shown           time.Time
}

func (m *progressMeter) show(done, total int) {
	switch since := time.Since(m.shown); {
	case m.terminal && since > 100*time.Millisecond:
		fmt.Fprintf(os.Stderr, "\rpostern: reading %d of %d files", done, total)
		m.shown, m.drawn = time.Now(), true
	case since > time.Second:
		cli.Notef("reading %d of %d files", done, total)
		m.shown = time.Now()
	}
}

func (m *progressMeter) clear() {
	if m.drawn {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
