package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"postern/broker/crosscheck"
	"postern/broker/crosscheck/report"
	"postern/internal/cli"
	"postern/internal/termtext"
)

func newCheck(mode crosscheck.Mode) *cobra.Command {
	cmd, subjectFlag := &cobra.Command{
		Use:     "verify --from AUTHOR --to CHECKER --claim TEXT",
		Short:   "Check a claim against evidence",
		Example: `  git diff --cached | postern crosscheck verify --from openai:MODEL --to anthropic:MODEL --claim "This closes the race"`,
	}, "claim"
	if mode == crosscheck.Ask {
		cmd, subjectFlag = &cobra.Command{
			Use:     "ask --to CHECKER --question TEXT",
			Short:   "Ask a question about evidence",
			Example: `  git diff --cached | postern crosscheck ask --to anthropic:MODEL --question "What is the riskiest change?"`,
		}, "question"
	}
	cmd.Args = cobra.NoArgs
	operator := addOperatorFlags(cmd)
	subject := cmd.Flags().String(subjectFlag, "", "the "+subjectFlag+", as `TEXT`")
	files := cmd.Flags().StringArray("file", nil, "read evidence from `FILE` instead of stdin, or - for stdin too; repeatable")
	asJSON := cli.JSONFlag(cmd)
	_ = cmd.MarkFlagRequired(subjectFlag)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		request := crosscheck.Request{Mode: mode, From: operator.from, Subject: *subject, Evidence: evidenceFrom(*files)}
		if request.To, err = operator.targets(); err != nil {
			return err
		}
		checker, err := operator.open()
		if err != nil {
			return err
		}
		result := checker.Run(cmd.Context(), request)
		if _, err := checker.Log.Seal(string(result.Status)); err != nil {
			cli.Notef("the log is signed but not sealed: %v", err)
		}
		noteTroubles(result)
		if *asJSON {
			err = cli.PrintJSON(cmd.OutOrStdout(), result)
		} else {
			err = printResult(cmd.OutOrStdout(), result)
		}
		if err != nil {
			return report.Failf(report.Transport, "cannot print the result: %v", err)
		}
		return cli.Exit(result.ExitCode)
	}
	return cmd
}

func evidenceFrom(files []string) (inputs []crosscheck.Input) {
	if files == nil && !term.IsTerminal(int(os.Stdin.Fd())) {
		files = []string{"-"}
	}
	for _, name := range files {
		if name == "-" {
			inputs = append(inputs, crosscheck.Stream("stdin", os.Stdin))
		} else {
			inputs = append(inputs, crosscheck.File(name))
		}
	}
	return inputs
}

func noteTroubles(r report.Report) {
	for _, source := range r.Evidence {
		if len(source.Redacted) > 0 {
			cli.Notef("redacted in %s: %s", source.File, strings.Join(source.Redacted, ", "))
		}
		if source.Truncated {
			cli.Notef("%s was cut after %d bytes", source.File, source.Sent)
		}
	}
	for _, check := range r.Checks {
		if check.Error != nil {
			cli.Notef("%v", check.Error)
		}
	}
	if r.Error != nil && r.Checks == nil {
		cli.Notef("%v", r.Error)
	}
}

// printResult starts with the joint verdict, if there is one. All that a model
// wrote is indented, so that it cannot pass for one.
func printResult(w io.Writer, r report.Report) error {
	var out strings.Builder
	indented := func(depth int, text string) {
		for line := range strings.Lines(termtext.Block(strings.TrimSpace(text)) + "\n") {
			out.WriteString(strings.Repeat("  ", depth) + line)
		}
	}
	if r.Verdict != nil {
		out.WriteString(strings.ToUpper(string(r.Status)) + "\n")
	}
	for _, check := range r.Checks {
		if check.Error != nil || r.Error != nil && r.Mode == string(crosscheck.Verify) {
			continue
		}
		fmt.Fprintf(&out, "%s: %s\n", termtext.Line(check.To), check.Status)
		indented(1, check.Summary)
		for _, f := range check.Findings {
			indented(1, "- "+f.Message)
			if f.Patched != nil {
				indented(2, fmt.Sprintf("%s:%d (%s:%d): %s", f.Patched.File, f.Patched.Line, f.File, f.Line, f.Quote))
			} else if f.File != "" {
				indented(2, fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Quote))
			}
		}
	}
	_, err := io.WriteString(w, termtext.Inert(out.String()))
	return err
}
