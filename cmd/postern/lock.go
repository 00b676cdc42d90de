package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/policy/lock"
)

func newLock() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Review and approve changes to pinned tools",
		Long: "On first use a server's tool definitions and instructions are pinned. A tool that\n" +
			"changes afterwards is refused until you approve it.",
		Example: "  postern lock status\n  postern lock diff github\n  postern lock approve github",
		GroupID: groupPolicy,
	}
	cmd.PersistentFlags().String("lock", "", "the lock `FILE` (default: postern.lock in the state folder)")
	cmd.AddCommand(newLockStatus(), newLockDiff(), newLockApprove(), newLockForget(), newLockCheck(), newLockFiles())
	return cmd
}

func lockStore(cmd *cobra.Command) (lock.Store, error) {
	dir, err := state.Locate()
	if err != nil {
		return lock.Store{}, err
	}
	return lock.At(dir, cmd.Flag("lock").Value.String())
}

func lockReview(cmd *cobra.Command, server string) (lock.Store, lock.Review, error) {
	store, err := lockStore(cmd)
	if err != nil {
		return store, lock.Review{}, err
	}
	review, err := store.Review(server)
	if errors.Is(err, lock.ErrUnknownServer) {
		err = fmt.Errorf("%s has no server %q; 'postern lock status' lists the names", store.Path(), server)
	}
	return store, review, err
}

func newLockStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List the pinned servers and what waits for approval", Example: "  postern lock status", Args: cobra.NoArgs}
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		store, err := lockStore(cmd)
		if err != nil {
			return err
		}
		reviews, err := store.Status()
		if err != nil {
			return err
		}
		if *asJSON {
			// An agent may run this command, and must not read unapproved text by it.
			for i := range reviews {
				reviews[i] = reviews[i].Summary()
			}
			return cli.PrintJSON(cmd.OutOrStdout(), map[string][]lock.Review{"servers": reviews})
		}
		if len(reviews) == 0 {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "No server is pinned yet. Each is pinned when it is first used.")
			return err
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "SERVER\tTOOLS\tSTATE")
		for _, r := range reviews {
			status := "pinned"
			if len(r.Changes) > 0 {
				status = fmt.Sprintf("%s, %s risk; see: %s", r.Count(), r.Risk, termtext.Line(store.Command("diff", r.Server)))
			}
			fmt.Fprintf(table, "%s\t%d\t%s\n", termtext.Line(r.Server), r.Pinned, status)
		}
		return table.Flush()
	}
	return cmd
}

func newLockDiff() *cobra.Command {
	cmd := &cobra.Command{Use: "diff NAME", Short: "Show how a server differs from its pins", Example: "  postern lock diff github", Args: cobra.ExactArgs(1)}
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, review, err := lockReview(cmd, args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return printReviewJSON(cmd.OutOrStdout(), review)
		}
		if printReview(cmd.OutOrStdout(), review); len(review.Changes) > 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "\nTo accept exactly this: %s --expect %s\n", termtext.Line(store.Command("approve", review.Server)), review.Digest())
		}
		return nil
	}
	return cmd
}

func printReviewJSON(out io.Writer, r lock.Review) error {
	return cli.PrintJSON(out, struct {
		lock.Review
		Digest string `json:"digest"`
	}{r, r.Digest()})
}

// printReview keeps a server's text from commanding a terminal or a CI runner.
func printReview(out io.Writer, r lock.Review) {
	say := func(text string) { fmt.Fprint(out, termtext.Inert(text)) }
	name := termtext.Line(cmp.Or(r.Server, "files"))
	if len(r.Changes) == 0 {
		say(fmt.Sprintf("%s: no changes (%d pinned)\n", name, r.Pinned))
		return
	}
	say(fmt.Sprintf("Risk: %s. %s\n%s: %s\n", r.Risk, termtext.Line(r.Reason), name, r.Count()))
	for _, c := range r.Changes {
		say(fmt.Sprintf("\n%s (%s risk: %s)\n%s", c.Title(), c.Risk, termtext.Line(c.Reason), c.Diff()))
	}
}

func newLockApprove() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "approve NAME",
		Short:   "Show a server's changes and pin them",
		Example: "  postern lock approve github\n  postern lock approve github --yes --tool search_code",
		Args:    cobra.ExactArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask; needed without a terminal")
	expect := cmd.Flags().String("expect", "", "accept only the changes with this `DIGEST`, as 'lock diff' printed it")
	tools := cmd.Flags().StringArray("tool", nil, "accept only the change to this `TOOL`")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *asJSON && !*yes {
			return cli.Usagef("--json cannot ask, so it needs --yes")
		}
		store, review, err := lockReview(cmd, args[0])
		if err != nil {
			return err
		}
		if *expect != "" && *expect != review.Digest() {
			return fmt.Errorf("the changes are no longer those that you saw; nothing was approved. Run: %s", store.Command("diff", review.Server))
		}
		if *tools != nil {
			if review, err = review.Only(*tools); err != nil {
				return err
			}
		}
		out := cmd.OutOrStdout()
		if *asJSON {
			if err := store.Approve(review); err != nil {
				return err
			}
			return printReviewJSON(out, review)
		}
		if printReview(out, review); len(review.Changes) == 0 {
			return nil
		}
		if !*yes {
			if !term.IsTerminal(int(os.Stdin.Fd())) {
				return errors.New("nothing was approved: there is no terminal to ask on; add --yes to accept the changes above")
			}
			fmt.Fprintf(out, "\nPin these changes (%s risk)? [y/N] ", review.Risk)
			if line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n'); !saysYes(line) {
				return errors.New("nothing was approved")
			}
		}
		if err := store.Approve(review); err != nil {
			return err
		}
		_, err = fmt.Fprintln(out, "\nApproved. Running brokers accept it from their next call on.")
		return err
	}
	return cmd
}

func newLockForget() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "forget NAME",
		Short:   "Drop a server's pins, so that its next start is a first use",
		Example: "  postern lock forget old-server",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, review, err := lockReview(cmd, args[0])
		if err != nil {
			return err
		}
		if err := store.Forget(review.Server); err != nil {
			return err
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), map[string]string{"forgotten": review.Server})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Dropped the pins of %s.\n", termtext.Line(review.Server))
		return err
	}
	return cmd
}
