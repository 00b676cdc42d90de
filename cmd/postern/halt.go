package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"postern/internal/cli"
	"postern/internal/state"
	"postern/policy/gate"
)

func newHalt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "halt [REASON]",
		Short: "Refuse every call, in every running Postern, until resume",
		Long: "From now on every broker, hook and gateway that uses this state folder refuses\n" +
			"calls and records the refusals. Sessions stay open. A restart does not end the halt.",
		Example: "  postern halt 'checking the last deploy'",
		GroupID: groupPolicy,
	}
	reason := cmd.Flags().String("reason", "", "a `NOTE` that every refusal carries")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := state.Open()
		if err != nil {
			return err
		}
		if err := gate.Halt(dir, strings.TrimSpace(*reason+" "+strings.Join(args, " "))); err != nil {
			return err
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), map[string]bool{"halted": true})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "Halted. Every call is refused until 'postern resume'.")
		return err
	}
	return cmd
}

// noteHalt keeps a verdict that leaves the halt out from misleading.
func noteHalt(home state.Dir) {
	if _, halted := gate.Halted(home); halted {
		cli.Notef("calls are halted, so this one is refused until 'postern resume'")
	}
}

func newResume() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "End a halt", Example: "  postern resume", GroupID: groupPolicy, Args: cobra.NoArgs}
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := state.Locate()
		if err != nil {
			return err
		}
		wasHalted, err := gate.Resume(dir)
		switch {
		case err != nil:
		case *asJSON:
			err = cli.PrintJSON(cmd.OutOrStdout(), map[string]bool{"halted": false, "was_halted": wasHalted})
		case wasHalted:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Resumed.")
		default:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Nothing was halted.")
		}
		return err
	}
	return cmd
}
