package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"postern/broker/launch"
	"postern/broker/register"
	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/internal/userpath"
	"postern/isolate"
	"postern/policy/lock"
)

func newLockCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check --config FILE",
		Short: "Compare the servers of a config with the lock, for CI",
		Long: "Starts each server in its sandbox, or asks the remote one, and lists its tools. It calls none.\n" +
			"Exit status: 0 same, 1 added or removed, 2 changed, 3 a server did not answer or\n" +
			"the check could not be made. On GitHub Actions it writes annotations and a step summary.",
		Example: "  postern lock check --config .mcp.json --lock postern.lock --update\n" +
			"  postern lock check --config .mcp.json --lock postern.lock",
		Args: cobra.NoArgs,
	}
	config := cmd.Flags().String("config", "", "the client's config `FILE`")
	_ = cmd.MarkFlagRequired("config")
	var mode isolate.Mode
	cmd.Flags().Var(&mode, "isolate", "the sandbox's `MODE`: on, required or off; what the config says of this is ignored")
	cmd.Flags().Lookup("isolate").NoOptDefVal = "on"
	runLockCheck(cmd, config, lock.Store.Approve, func(store lock.Store) ([]lock.Review, error) {
		ctx, stop := cli.UntilSignal(cmd.Context())
		defer stop()
		return reviewConfig(ctx, store, *config, mode)
	})
	return cmd
}

func reviewConfig(ctx context.Context, store lock.Store, path string, mode isolate.Mode) ([]lock.Review, error) {
	entries, err := register.Load(path)
	if err != nil {
		return nil, err
	}
	if _, err := store.Missing(nil); err != nil { // before any server is started for nothing
		return nil, err
	}
	if len(entries) == 0 {
		cli.Notef("%s names no servers", path)
	}
	var names []string
	entries = slices.DeleteFunc(entries, func(e register.Entry) bool {
		if e.Disabled { // not started, and not missing either
			names = append(names, e.Name, e.ServerName())
		}
		return e.Disabled
	})
	reviews := make([]lock.Review, len(entries))
	var group errgroup.Group
	group.SetLimit(4)
	for i, e := range entries {
		group.Go(func() error {
			reviews[i] = reviewEntry(ctx, store, e, mode)
			return nil
		})
	}
	_ = group.Wait() // each review carries its own problem
	for i, r := range reviews {
		if slices.ContainsFunc(reviews[:i], func(other lock.Review) bool { return other.Server == r.Server && other.Digest() != r.Digest() }) {
			reviews[i] = lock.Review{Server: r.Server, Problem: "two different servers have this name; give one of them another"}
		}
		names = append(names, r.Server)
	}
	if lock.Judge(reviews) == lock.NoAnswer { // its name may be unknown, and then it would seem removed
		return reviews, nil
	}
	missing, err := store.Missing(names)
	return append(reviews, missing...), err
}

func reviewEntry(ctx context.Context, store lock.Store, e register.Entry, mode isolate.Mode) lock.Review {
	config, err := checkedConfig(e)
	if err != nil {
		return lock.Review{Server: cmp.Or(e.ServerName(), e.Name), Problem: "it cannot be started: " + err.Error()}
	}
	config.Mode = mode
	name, catalog, err := launch.Survey(ctx, config)
	if err != nil {
		return lock.Review{Server: cmp.Or(name, config.Name, e.Name), Problem: "it did not answer: " + err.Error()}
	}
	review, err := store.Compare(name, catalog.Instructions, catalog.Tools)
	if err != nil {
		return lock.Review{Server: name, Problem: err.Error()}
	}
	return review
}

// checkedConfig gives an entry that is not brokered what register would: its
// name, its variables, and the paths in its arguments, to read.
func checkedConfig(e register.Entry) (launch.Config, error) {
	if e.Problem != "" {
		return launch.Config{}, errors.New(e.Problem)
	}
	e, unset := e.Expand(os.LookupEnv)
	if unset != nil { // CI seldom has the tokens, and most servers list their tools without
		cli.Notef("%s: %v", e.Name, unset)
	}
	config, err := entryConfig(e)
	if err != nil || e.Brokered {
		return config, err
	}
	if config.Name = e.Name; e.URL == "" {
		config.Grants.Read = e.Paths()
		config.Grants.Env, err = e.EnvNames()
	}
	return config, err
}

func newLockFiles() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "files [DIR]",
		Short: "Compare CLAUDE.md, AGENTS.md, rules, skills and hook settings with the lock",
		Long: "Finds the files in a project that steer an agent, and compares their hashes with the lock.\n" +
			"Exit status: 0 same, 1 added or removed, 2 changed, 3 the check could not be made.",
		Example: "  postern lock files --lock postern.lock --update\n  postern lock files --lock postern.lock",
		Args:    cobra.MaximumNArgs(1),
	}
	runLockCheck(cmd, new(""), lock.Store.ApproveFiles, func(store lock.Store) ([]lock.Review, error) {
		project, err := userpath.Expand(append(cmd.Flags().Args(), ".")[0], "")
		if err != nil {
			return nil, err
		}
		review, err := store.CompareFiles(project)
		return []lock.Review{review}, err
	})
	return cmd
}

// runLockCheck gives a command what check and files share: --update, the
// report and the exit status. annotated is the file that GitHub should point at.
func runLockCheck(cmd *cobra.Command, annotated *string, approve func(lock.Store, lock.Review) error, review func(lock.Store) ([]lock.Review, error)) {
	update := cmd.Flags().Bool("update", false, "pin what is found, and exit 0")
	asJSON := cli.JSONFlag(cmd)
	check := func() (lock.Outcome, error) {
		store, err := lockStore(cmd)
		if err != nil {
			return 0, err
		}
		reviews, err := review(store)
		if err == nil {
			err = printLockCheck(cmd.OutOrStdout(), reviews, *asJSON)
		}
		if err != nil {
			return 0, err
		}
		outcome := lock.Judge(reviews)
		if !*update {
			if outcome == lock.AddedOrRemoved || outcome == lock.Different {
				cli.Notef("to accept this, run the command again with --update")
			}
			return outcome, reportToGitHub(cmd, reviews, *annotated, *asJSON)
		}
		for _, r := range reviews {
			if r.Problem != "" { // its pins stay as they are
				continue
			}
			if err := approve(store, r); err != nil {
				return 0, err
			}
		}
		if cli.Notef("updated %s", store.Path()); outcome != lock.NoAnswer {
			outcome = lock.Same
		}
		return outcome, nil
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		outcome, err := check()
		if err != nil {
			return &cli.ExitError{Code: int(lock.NoAnswer), Err: err}
		}
		return cli.Exit(int(outcome))
	}
}

func printLockCheck(out io.Writer, reviews []lock.Review, asJSON bool) error {
	if asJSON {
		return cli.PrintJSON(out, struct {
			Result  string        `json:"result"`
			Reviews []lock.Review `json:"reviews"`
		}{lock.Judge(reviews).String(), reviews})
	}
	for i, r := range reviews {
		if i > 0 && len(r.Changes)+len(reviews[i-1].Changes) > 0 {
			fmt.Fprintln(out)
		}
		if r.Problem != "" {
			fmt.Fprintln(out, termtext.Inert(termtext.Line(r.Server+": "+r.Problem)))
		} else {
			printReview(out, r)
		}
	}
	return nil
}

func reportToGitHub(cmd *cobra.Command, reviews []lock.Review, annotated string, asJSON bool) error {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}
	out := cmd.OutOrStdout()
	if asJSON {
		out = cmd.ErrOrStderr() // the runner reads both
	}
	for _, r := range reviews {
		lock.Annotate(out, r, annotated)
	}
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	summary, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	lock.Summarize(summary, reviews)
	return summary.Close()
}
