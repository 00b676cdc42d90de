package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"postern/broker/hook"
	"postern/internal/cli"
)

// exitBlock, with a reason on stderr, makes each of the agents block the call.
const exitBlock = 2

func newHook() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook AGENT",
		Short: "Put an agent's own shell, file and web tools through the policy",
		Long: "Answer one hook event of claude, codex, gemini or cursor, read from standard input.\n" +
			"The agent runs this itself, once 'postern hook install' has told it to.",
		GroupID:   groupAgent,
		Example:   "  postern hook install claude --write",
		Args:      cobra.ArbitraryArgs,
		ValidArgs: agentNames(),
	}
	home := cmd.Flags().String("state", "", "the state `DIR`, in place of $POSTERN_HOME")
	// An agent would take the usual status of a wrong command line for permission.
	cmd.SetFlagErrorFunc(func(failed *cobra.Command, err error) error {
		if failed != cmd {
			return err
		}
		return &cli.ExitError{Code: exitBlock, Err: err}
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := answerHook(cmd, args, *home); err != nil {
			return &cli.ExitError{Code: exitBlock, Err: err}
		}
		return nil
	}
	cmd.AddCommand(newHookInstall(), newHookUninstall())
	return cmd
}

func answerHook(cmd *cobra.Command, args []string, home string) error {
	if len(args) != 1 {
		return errors.New("name one agent, or see 'postern hook install --help'")
	}
	agent, err := hook.Find(args[0])
	if err == nil && home != "" {
		err = os.Setenv("POSTERN_HOME", home)
	}
	if err != nil {
		return err
	}
	answer, err := agent.Answer(cmd.InOrStdin(), func(err error) { cli.Notef("%v", err) })
	if err != nil {
		return fmt.Errorf("the hook has no answer: %w", err)
	}
	_, err = cmd.OutOrStdout().Write(answer)
	return err
}

func agentNames() (names []string) {
	for _, agent := range hook.Agents {
		names = append(names, agent.Name)
	}
	return names
}
