package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"postern/broker/launch"
	"postern/broker/register"
	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/policy/scan"
)

// picker asks the person at the terminal what a server may do.
type picker struct {
	ctx context.Context
	in  *bufio.Reader
}

// newPicker returns nil if nobody is there to ask.
func newPicker(cmd *cobra.Command) *picker {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return &picker{cmd.Context(), bufio.NewReader(os.Stdin)}
}

var errNoInput = &cli.ExitError{Code: 1, Err: errors.New("stopped; nothing more was changed")}

// confirm asks a question whose default answer is yes.
func (p *picker) confirm(question string) (bool, error) {
	for {
		fmt.Fprintf(os.Stderr, "%s [Y/n] ", termtext.Line(question))
		line, err := p.in.ReadString('\n')
		switch answer := strings.ToLower(strings.TrimSpace(line)); {
		case err != nil, answer == "q":
			return false, errNoInput
		case answer == "", answer == "y", answer == "yes":
			return true, nil
		case answer == "n", answer == "no", answer == "skip":
			return false, nil
		}
	}
}

// tick lets the person change a list.
func (p *picker) tick(list register.Checklist, heading string) error {
	fmt.Fprintln(os.Stderr, heading)
	err := list.Run(p.in, os.Stderr)
	if err != nil && !errors.Is(err, register.ErrSkipped) {
		return errNoInput
	}
	return err
}

// pick starts the server as serve would, and returns flags with what the person ticks.
func (p *picker) pick(entry register.Entry, flags register.Flags) (register.Flags, error) {
	fmt.Fprintln(os.Stderr, termtext.Line(fmt.Sprintf("Asking %s (%s) for its tools…", entry.Label(), entry.Target())))
	entry.ServeArgs = flags
	e, err := entry.Expand(os.LookupEnv)
	if err != nil {
		cli.Notef("%v; trying without", err)
	}
	var paths register.Checklist
	if !flags.Has("allow-read", "allow-write") {
		paths = register.ProposePaths(e)
	}
	tools, err := p.surveyWith(e, paths)
	if err != nil {
		return nil, err
	}
	list := append(register.ProposeTools(tools, scan.Vet), paths...)
	list.TickAs(flags)
	if err := p.tick(list, "Tools that call themselves read-only are ticked at first. What is not ticked stays closed."); err != nil {
		return nil, err
	}
	if !list.Flags().Has(register.ToolFlags...) {
		fmt.Fprintln(os.Stderr, "No tool is ticked, so the client sees only those that the policy allows. Register it again to pick some.")
	}
	if e.URL == "" && !flags.Has("allow-host") && flags.Last("isolate") != "off" {
		fmt.Fprintln(os.Stderr, "It reaches no host but those that you grant. If it needs one, 'postern status' will show which, and how to grant it.")
	}
	return append(flags.Without(register.ToolFlags...), entry.Portable(list.Flags())...), nil
}

// surveyWith offers the paths early to a server that cannot start with those
// that are ticked, as when it opens a database.
func (p *picker) surveyWith(e register.Entry, paths register.Checklist) ([][]byte, error) {
	for {
		tried := paths.Flags()
		tools, failure := p.survey(e, tried)
		if failure == nil || len(paths) == 0 || errors.Is(failure, errNoInput) {
			return tools, failure
		}
		if err := p.tick(paths, "It did not start. If it needs one of these paths, tick it to try again."); err != nil {
			return nil, err
		}
		if slices.Equal(paths.Flags(), tried) {
			return nil, failure
		}
	}
}

func (p *picker) survey(e register.Entry, grants register.Flags) ([][]byte, error) {
	e.ServeArgs = append(e.ServeArgs, grants...)
	config, err := entryConfig(e)
	if err != nil {
		return nil, err
	}
	ctx, stop := cli.UntilSignal(p.ctx)
	defer stop()
	_, catalog, err := launch.Survey(ctx, config)
	switch {
	case ctx.Err() != nil:
		return nil, errNoInput
	case err != nil:
		return nil, fmt.Errorf("%w\nTo register it without starting it, name its tools with --allow-tool", err)
	}
	return catalog.Tools, nil
}
