package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"postern/internal/cli"
	"postern/policy/approval"
)

// approvalWatcher shows each request once, and puts them to the person one at a time.
type approvalWatcher struct {
	queue    approval.Queue
	out      io.Writer
	asJSON   bool
	terminal bool
	shown    []string
	current  *approval.Request // the one that a typed answer is for
	since    time.Time         // when it was shown
}

// readingTime is the least that a question stays up before a terminal can
// answer it. A line typed sooner was meant for the one before.
const readingTime = 300 * time.Millisecond

func watchApprovals(cmd *cobra.Command, queue approval.Queue, asJSON bool) error {
	ctx, cancel := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	stop, err := queue.Watch()
	if err != nil {
		return err
	}
	defer stop()
	cli.Notef("watching for calls that need approval; Ctrl-C ends this")
	w := approvalWatcher{queue: queue, out: cmd.OutOrStdout(), asJSON: asJSON, terminal: term.IsTerminal(int(os.Stdin.Fd()))}
	typed := make(chan string)
	go func() {
		for lines := bufio.NewScanner(cmd.InOrStdin()); lines.Scan(); {
			typed <- lines.Text()
		}
	}()
	for tick := time.Tick(50 * time.Millisecond); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case line := <-typed:
			err = w.answer(line)
		case <-tick:
			err = w.look()
		}
	}
	return err
}

func (w *approvalWatcher) look() error {
	ids, err := w.queue.IDs()
	if err != nil {
		return err
	}
	w.shown = slices.DeleteFunc(w.shown, func(id string) bool { return !slices.Contains(ids, id) })
	if w.current != nil && !slices.Contains(ids, w.current.ID) {
		fmt.Fprintf(w.out, "\n%s no longer waits.\n\n", w.current.ID)
		w.current = nil
	}
	for _, id := range ids {
		// A terminal shows one at a time, so that the answer is for the call on the screen.
		show, ask := !slices.Contains(w.shown, id), w.current == nil && !w.asJSON
		if !ask && (!show || w.terminal && !w.asJSON) {
			continue
		}
		r, err := w.queue.Get(id)
		if errors.Is(err, approval.ErrGone) {
			continue
		}
		if err == nil && show {
			err = w.show(r)
		}
		if err != nil {
			return err
		}
		if ask {
			w.current, w.since = &r, time.Now()
			w.prompt()
		}
	}
	return nil
}

func (w *approvalWatcher) show(r approval.Request) error {
	if w.shown = append(w.shown, r.ID); w.asJSON {
		return cli.PrintJSON(w.out, reportApproval(r))
	}
	printApproval(w.out, r)
	return nil
}

func (w *approvalWatcher) prompt() {
	fmt.Fprintf(w.out, "Allow %s (%s, %d bytes) once? [y/n] ", w.current.ID, w.current.Title(), len(w.current.Arguments))
	if !w.terminal {
		fmt.Fprintln(w.out)
	}
}

func (w *approvalWatcher) answer(line string) error {
	if w.current == nil {
		return nil
	}
	allow := saysYes(line)
	if word := strings.ToLower(strings.TrimSpace(line)); !allow && word != "n" && word != "no" || w.terminal && time.Since(w.since) < readingTime {
		w.prompt()
		return nil
	}
	r := *w.current
	w.current = nil
	switch err := w.queue.Answer(r.ID, allow); {
	case errors.Is(err, approval.ErrGone):
		fmt.Fprintf(w.out, "%s no longer waits.\n\n", r.ID)
	case err != nil:
		return err
	default:
		fmt.Fprintf(w.out, "%s\n\n", describeAnswer(r, allow))
	}
	return nil
}

func saysYes(line string) bool {
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line)))
}
