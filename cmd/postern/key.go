package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/internal/cli"
	"postern/internal/state"
)

func newKey() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "key",
		Short:   "Print the public key that verifies your logs",
		Example: "  postern key\n  postern key --all",
		GroupID: groupEvidence,
		Args:    cobra.NoArgs,
	}
	keyFile := addKeyFlag(cmd)
	all := cmd.Flags().Bool("all", false, "also print the retired keys, one a line")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := keyFile.path()
		if err != nil {
			return err
		}
		if keyFile.given == "" { // A file that the user named and that is missing is a typo.
			if _, err := audit.LoadOrCreateKey(path); err != nil {
				return err
			}
		}
		ring, err := keyFile.ring()
		if err != nil {
			return err
		}
		return printKey(cmd, path, *all, *asJSON, ring...)
	}
	return cmd
}

// printKey prints the first of a ring's keys, or all.
func printKey(cmd *cobra.Command, path string, all, asJSON bool, ring ...*audit.Key) error {
	public := audit.Keyring(ring).PublicKeys()
	if asJSON {
		return cli.PrintJSON(cmd.OutOrStdout(), struct {
			PublicKey audit.PublicKey   `json:"public_key"`
			File      string            `json:"file"`
			Retired   []audit.PublicKey `json:"retired,omitempty"`
		}{public[0], path, public[1:]})
	}
	if !all {
		public = public[:1]
	}
	for _, key := range public {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), key); err != nil {
			return err
		}
	}
	return nil
}

// keyFlag is --key.
type keyFlag struct{ given string }

func addKeyFlag(cmd *cobra.Command) *keyFlag {
	f := new(keyFlag)
	cmd.Flags().StringVar(&f.given, "key", "", "signing key `FILE` (default: in the state folder)")
	return f
}

func (f *keyFlag) path() (string, error) {
	if f.given != "" {
		return f.given, nil
	}
	dir, err := state.Locate()
	return dir.Key(), err
}

// ring loads the key with its retired ones. It creates nothing.
func (f *keyFlag) ring() (audit.Keyring, error) {
	path, err := f.path()
	if err != nil {
		return nil, err
	}
	ring, err := audit.LoadKeyring(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; name another with --key, or create one with 'postern keygen'", err)
	}
	return ring, err
}
