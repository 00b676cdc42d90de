// Postern-crosscheck is 'postern crosscheck'. It is a program of its own so that
// the providers' SDKs stay out of every server start and hook call.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"postern/broker/crosscheck"
	"postern/broker/crosscheck/report"
	"postern/internal/cli"
)

func main() { os.Exit(run()) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "crosscheck",
		Short: "Have a second provider check a model's claim",
		Long: `Crosscheck sends a claim or a question, with evidence, to a model of another provider.
Secrets are redacted first, and each check leaves a signed record.

Checkers (--to): anthropic:MODEL, openai:MODEL, compatible:MODEL with --base-url,
claude[:MODEL], codex[:MODEL], cursor[:MODEL], and command:NAME with --command.

Exit status:
   0  confirmed, or answered       3  provider, program or credentials unavailable
  10  refuted                      4  timeout or cancelled
  11  unclear                      5  transport or process failure
   2  invalid input or author      6  invalid, cut-off or refused answer

"Confirmed" means that a second provider found nothing against the claim, not that it is true.`,
		Example:           `  git diff --cached | postern crosscheck verify --from openai:MODEL --to anthropic:MODEL --claim "This closes the race"`,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "postern crosscheck"},
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceErrors:     true, SilenceUsage: true,
		// Status 0 would read as "confirmed".
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.PrintErr(cmd.UsageString())
			return errors.New("choose verify, ask or mcp")
		},
	}
	root.AddCommand(newCheck(crosscheck.Verify), newCheck(crosscheck.Ask), newMCP())
	return root
}

func run() int {
	debug.SetGCPercent(400) // a usual check then ends before the first collection
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	// Dying of a closed stdout would leave checkers running and the log unsealed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	cmd, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*cli.ExitError](err); ok && exit.Err == nil {
		return exit.Code
	}
	failure, ok := errors.AsType[*report.Failure](err)
	if !ok {
		failure = report.Failf(report.InvalidInput, "%v", err)
	}
	cli.Notef("%v", failure)
	// A command line that could not be parsed has set no flag.
	if slices.Contains(os.Args, "--json") || slices.Contains(os.Args, "--json=true") {
		_ = cli.PrintJSON(os.Stdout, report.Failed(cmd.Name(), failure))
	}
	return failure.Kind.ExitCode()
}
