package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/audit/witness"
	"postern/internal/cli"
	"postern/internal/termtext"
)

func newWitnessSend() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "send --to URL [DIR]",
		Short:   "Send your logs to a witness as they grow",
		Long:    "Send your logs to a witness as they grow. If the witness is down this keeps\ntrying, and catches up when it is back.",
		Example: "  postern witness send --to https://witness.example:8788\n  postern witness send --to http://127.0.0.1:8788 --once",
		Args:    cobra.MaximumNArgs(1),
	}
	flags, trust := addFollowFlags(cmd), addTrustFlags(cmd)
	to := cmd.Flags().String("to", "", "the witness's `URL`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := witness.NewClient(*to, nil)
		if err != nil {
			return cli.Usagef("--to: %w", err)
		}
		signers, err := trust.keys()
		if err != nil {
			return err
		}
		return flags.follow(cmd, args, client, signers)
	}
	return cmd
}

func newWitnessWatch() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "watch DIR --pubkey HEX",
		Short:   "Be a witness for a folder of logs that you can read",
		Example: "  postern witness watch /mnt/agent/receipts --pubkey HEX",
		Args:    cobra.MaximumNArgs(1),
	}
	flags, dir, trust := addFollowFlags(cmd), addWitnessDirFlag(cmd), addTrustFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, signers, err := openWitness(*dir, trust)
		if err != nil {
			return err
		}
		defer w.Close()
		return flags.follow(cmd, args, w, signers)
	}
	return cmd
}

type followFlags struct {
	logs     logFlags
	once     bool
	interval time.Duration
	asJSON   *bool
}

func addFollowFlags(cmd *cobra.Command) *followFlags {
	f := &followFlags{asJSON: cli.JSONFlag(cmd)}
	cmd.Flags().Func("receipts", "the logs are in `DIR` (default: your own)", f.logs.add)
	cmd.Flags().BoolVar(&f.once, "once", false, "catch up and exit, with status 1 if a log is refused")
	cmd.Flags().DurationVar(&f.interval, "interval", 2*time.Second, "look for new lines after each `TIME`, such as 30s")
	return f
}

func (f *followFlags) follow(cmd *cobra.Command, args []string, cosigner witness.Cosigner, signers []audit.PublicKey) error {
	dir, _, err := f.logs.path(args)
	if err != nil {
		return err
	}
	if f.interval <= 0 {
		return cli.Usagef("--interval must be more than zero")
	}
	ctx, stop := cli.UntilSignal(cmd.Context())
	defer stop()
	follower := witness.Follower{Dir: dir, Signers: signers, Witness: cosigner}
	for failing := false; ; {
		round, err := follower.Sync(ctx)
		if printErr := f.print(cmd, round); printErr != nil || f.once {
			return cmp.Or(err, printErr, cli.Exit(min(len(round.Refused), 1)))
		}
		if err != nil && !failing && ctx.Err() == nil {
			cli.Notef("%v; trying again every %s", err, f.interval)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(f.interval):
		}
	}
}

func (f *followFlags) print(cmd *cobra.Command, round witness.Round) error {
	for _, refusal := range round.Refused {
		cli.Notef("%v", refusal)
	}
	quiet := len(round.Cosigned)+len(round.Refused) == 0
	if *f.asJSON && (f.once || !quiet) {
		return cli.PrintJSON(cmd.OutOrStdout(), round)
	}
	for _, c := range round.Cosigned {
		if _, err := fmt.Fprintf(cmd.OutOrStdout(), "co-signed %s through line %d\n", termtext.Line(c.ID), c.Lines); err != nil {
			return err
		}
	}
	return nil
}
