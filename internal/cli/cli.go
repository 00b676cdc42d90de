// Package cli settles how every Postern program reports and exits.
//
// Results go to stdout. Everything else goes to stderr, on lines that start
// with "postern: ". An error says what failed and what to do next.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"postern/internal/termtext"
)

// ExitUsage is the status of a wrong command line; it is never a verdict.
const ExitUsage = 64

// ExitError ends the program with Code. Err is printed unless it is nil.
type ExitError struct {
	Code int
	Err  error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// Exit ends the program with a status whose meaning is already printed.
func Exit(code int) error {
	if code == 0 {
		return nil
	}
	return &ExitError{Code: code}
}

// Usagef reports a wrong command line.
func Usagef(format string, args ...any) error {
	return &ExitError{Code: ExitUsage, Err: fmt.Errorf(format, args...)}
}

// Notef tells the user something on stderr. Arguments need no escaping.
func Notef(format string, args ...any) {
	text := termtext.Inert(termtext.Block(fmt.Sprintf(format, args...)))
	fmt.Fprintf(os.Stderr, "postern: %s\n", strings.ReplaceAll(text, "\n", "\n  "))
}

// JSONFlag adds --json to a command that reports.
func JSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

// PrintJSON writes the --json form of a report.
func PrintJSON[T any](w io.Writer, report T) error {
	out, err := json.Marshal(report, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = w.Write(append(termtext.JSON(out), '\n'))
	return err
}

// Run executes a command tree and returns the exit status. Whatever goes wrong
// before a command's RunE starts is a usage error. An error from RunE is
// status 1 unless it is an [ExitError].
func Run(root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	started := false
	watch(root, &started)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*ExitError](err)
	switch {
	case ok && exit.Err == nil:
		return exit.Code
	case !started && !ok, ok && exit.Code == ExitUsage:
		Notef("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return ExitUsage
	case ok:
		Notef("%v", err)
		return exit.Code
	}
	Notef("%v", err)
	return 1
}

// watch has each command set *started when it runs, and makes a command that
// only groups others refuse an unknown one.
func watch(cmd *cobra.Command, started *bool) {
	run := cmd.RunE
	switch {
	case run != nil:
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	case cmd.HasParent():
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, sub := range cmd.Commands() {
		watch(sub, started)
	}
}
