package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/audit/witness"
	"postern/internal/cli"
	"postern/internal/state"
)

func newWitness() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "witness",
		Short: "Co-sign logs from another account or machine",
		Long: `A witness has its own key and folder. It co-signs logs as they grow, and refuses
one that shrank or forked. 'verify --witness-key' then catches truncation, deletion
and rewriting even by someone who holds the signing key. Calls never wait for it.

Either the witness reads the logs itself (watch), or it listens (serve) and the
machine that writes the logs sends them (send).`,
		Example: `  postern witness serve --pubkey SIGNER        # as the witness; prints its key
  postern witness send --to http://127.0.0.1:8788
  postern verify --witness-key WITNESS --witness http://127.0.0.1:8788`,
		GroupID: groupEvidence,
	}
	cmd.AddCommand(newWitnessKey(), newWitnessServe(), newWitnessSend(), newWitnessWatch())
	return cmd
}

func addWitnessDirFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("dir", "", "the witness's own `DIR`, for its key and checkpoints (default: in the state folder)")
}

func witnessDir(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	dir, err := state.Open()
	return dir.Path("witness"), err
}

// openWitness starts the witness for the signers that the flags name.
func openWitness(given string, trust *trustFlags) (*witness.Witness, []audit.PublicKey, error) {
	signers, err := trust.keys()
	if err != nil {
		return nil, nil, err
	}
	dir, err := witnessDir(given)
	if err != nil {
		return nil, nil, err
	}
	w, err := witness.Open(dir, signers)
	if err != nil {
		return nil, nil, err
	}
	cli.Notef("witness key %s", w.PublicKey())
	if len(trust.pubkeys) == 0 {
		cli.Notef("this witness can read the signing key, so it proves little; run it under another account, with --pubkey")
	}
	return w, signers, nil
}

func newWitnessKey() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "key",
		Short:   "Print the witness's public key, creating it on first use",
		Example: "  postern witness key",
		Args:    cobra.NoArgs,
	}
	given, asJSON := addWitnessDirFlag(cmd), cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := witnessDir(*given)
		if err != nil {
			return err
		}
		key, err := witness.Key(dir)
		if err != nil {
			return err
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), map[string]audit.PublicKey{"public_key": key.PublicKey()})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), key.PublicKey())
		return err
	}
	return cmd
}
