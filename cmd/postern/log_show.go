package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/audit/report"
	"postern/internal/cli"
	"postern/internal/termtext"
)

func newLogShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [LOG | DIR]",
		Short: "List sessions and their calls",
		Long: `List sessions, oldest first, with their calls and connections. Logs are verified
as they are read: a ! in the first column marks whatever no signature vouches for.
Filters combine, and each can be repeated to allow more values.`,
		Example: "  postern log show --last 1\n  postern log show --verdict deny --since 24h\n  postern log show --server github --tool 'create_*' --follow",
		Args:    cobra.MaximumNArgs(1),
	}
	logs, trust, filter := addLogFlags(cmd), addTrustFlags(cmd), addFilterFlags(cmd)
	cmd.Flags().BoolVar(&filter.SessionsOnly, "sessions", false, "list the sessions without their calls")
	last := cmd.Flags().Uint("last", 0, "read only the last `N` logs")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep showing what running and new sessions do; --json then prints JSON Lines")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, err := logs.files(args)
		if err != nil {
			return err
		}
		var older []string
		if *last > 0 && *last < uint(len(files)) {
			older, files = files[:uint(len(files))-*last], files[uint(len(files))-*last:]
		}
		keys, err := trust.keys()
		if err != nil && !errors.Is(err, errNoKey) {
			return err
		} else if err != nil && len(files) > 0 {
			cli.Notef("nothing here is verified: give the signer's public key as --pubkey")
		}
		show := func(sink report.Sink) error { return report.Read(files, audit.Trust{Keys: keys}, *filter, sink) }
		if *follow {
			show = func(sink report.Sink) error { return followLogs(cmd, args, logs, older, trust, *filter, sink) }
		}
		if *asJSON {
			sink := report.NewJSON(cmd.OutOrStdout(), *follow)
			return cmp.Or(show(sink), sink.Close())
		}
		sink := report.NewText(cmd.OutOrStdout())
		switch err := show(sink); {
		case err != nil || sink.Rows > 0 || *follow:
			return err
		case len(files) == 0:
			cli.Notef("there are no logs yet; each session of 'postern serve' or of a hook writes one")
		default:
			cli.Notef("nothing matches in %s", termtext.Plural(len(files), "log"))
		}
		return nil
	}
	return cmd
}

// followLogs shows all but the older logs until the user stops it.
func followLogs(cmd *cobra.Command, args []string, logs *logFlags, older []string, trust *trustFlags, filter report.Filter, sink report.Sink) error {
	ctx, stop := cli.UntilSignal(cmd.Context())
	defer stop()
	slices.Sort(older)
	list := func() ([]string, error) {
		files, err := logs.files(args)
		return slices.DeleteFunc(files, func(file string) bool {
			_, found := slices.BinarySearch(older, file)
			return found
		}), err
	}
	return report.Follow(ctx, list, func() audit.Trust {
		keys, _ := trust.keys() // With none, every row is marked.
		return audit.Trust{Keys: keys}
	}, filter, sink)
}
