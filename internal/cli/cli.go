// Package cli settles how every Postern program reports and exits.
//
// Results go to stdout. Everything else goes to stderr, on lines that start
// with "postern: ". An error says what failed and what to do next.
package cli

import (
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
