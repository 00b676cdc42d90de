package main

import (
	"github.com/spf13/cobra"

	"postern/internal/cli"
)

// helperCommand is a command whose work, flags and help are those of the
// program postern-NAME. missing is the exit status if that cannot be started.
func helperCommand(name, group, short string, missing int) *cobra.Command {
	return &cobra.Command{
		Use: name, GroupID: group, Short: short,
		Long:               short + ".\nSee 'postern " + name + " --help'.",
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			status, err := runHelper(name, args)
			if err != nil {
				return &cli.ExitError{Code: missing, Err: err}
			}
			return cli.Exit(status)
		},
	}
}

// runHelper hands this process's streams and signals to postern-NAME, and
// returns its exit status. Where it can, it becomes that program.
func runHelper(name string, args []string) (status int, err error) {
	path, err := cli.FindHelper(name)
	if err != nil {
		return 0, err
	}
	return become(path, args)
}
