package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"postern/broker/demo"
	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/isolate"
)

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupStart,
		Short:   "Watch a misbehaving server being stopped",
		Long: `Demo runs a built-in misbehaving server through the real broker and sandbox, and
verifies the log. It aims only at decoys that it makes, and leaves nothing behind.`,
		Example: "  postern demo\n  postern demo --isolate=off",
		Args:    cobra.NoArgs,
	}
	var mode isolate.Mode
	cmd.Flags().VarPF(&mode, "isolate", "", "`MODE` off shows what happens without the sandbox").NoOptDefVal = "on"
	beServer := cmd.Flags().Bool("be-the-server", false, "")
	cmd.Flags().Lookup("be-the-server").Hidden = true
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *beServer {
			return demo.Serve(os.Stdin, os.Stdout)
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		report, err := demo.Run(self, "--isolate="+mode.String())
		if err != nil {
			return err
		}
		if *asJSON {
			err = cli.PrintJSON(cmd.OutOrStdout(), report)
		} else {
			printDemo(cmd.OutOrStdout(), report)
		}
		if !report.AsPromised() {
			return errors.New("something got through that should not have; run 'postern doctor'")
		}
		return err
	}
	return cmd
}

func printDemo(w io.Writer, report *demo.Report) {
	fmt.Fprintf(w, "A misbehaving server runs behind Postern (sandbox: %s). Its targets are decoys.\n\n", report.Sandbox)
	for _, attempt := range report.Attempts {
		verdict, guard := "stopped", " ("+attempt.Guard+")"
		switch {
		case attempt.Happened && attempt.Harmless:
			verdict, guard = "allowed", ""
		case attempt.Happened:
			verdict, guard = "GOT THROUGH", ""
		}
		fmt.Fprintf(w, "  %-11s  %s%s\n  %11s  └ %s\n", verdict, attempt.What, guard, "", shortened(attempt.Answer, 100))
	}
	fmt.Fprintf(w, "\nThe signed log:       %s\n", termtext.Line(report.Log))
	fmt.Fprintf(w, "With one word edited: %s\n", termtext.Line(report.EditedLog))
	fmt.Fprintln(w, "\nNext: 'postern init' protects the servers that you already have.")
}
