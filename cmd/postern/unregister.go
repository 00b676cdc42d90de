package main

import (
	"slices"

	"github.com/spf13/cobra"

	"postern/internal/cli"
)

func newUnregister() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unregister --config FILE [--server NAME]",
		Short:   "Take Postern out of a client's config",
		Long:    "Unregister gives an entry its original bytes back, and keeps what you have\nchanged since. Without --server it restores every brokered entry in the file.",
		Example: "  postern unregister --config ~/.cursor/mcp.json --server github",
		GroupID: groupStart,
		Args:    cobra.NoArgs,
	}
	var target configFlags
	target.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, indexes, err := target.open()
		if err != nil {
			return err
		}
		indexes = slices.DeleteFunc(indexes, func(i int) bool { return !config.Entries[i].Brokered })
		text, err := config.Unwrap(indexes)
		if err != nil {
			return err
		}
		var changes []entryChange
		for _, i := range indexes {
			e := config.Entries[i]
			changes = append(changes, entryChange{Name: e.Label()})
			if warning := e.UnwrapWarning(); warning != "" {
				cli.Notef("warning: %s: %s", e.Label(), warning)
			}
		}
		return target.finish(cmd.OutOrStdout(), config, text, "restored", changes)
	}
	return cmd
}
