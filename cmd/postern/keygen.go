package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/internal/cli"
)

func newKeygen() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "keygen",
		Short:   "Create a signing key and print its public half",
		Long:    "Create a signing key and print its public half. An existing key is never\noverwritten; --rotate retires it, and its logs still verify.",
		Example: "  postern keygen\n  postern keygen --rotate",
		GroupID: groupEvidence,
		Args:    cobra.NoArgs,
	}
	keyFile := addKeyFlag(cmd)
	rotate := cmd.Flags().Bool("rotate", false, "retire the existing key and sign with a new one from now on")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := keyFile.path()
		if err != nil {
			return err
		}
		var old, key *audit.Key
		if *rotate {
			old, key, err = audit.RotateKey(path)
		} else {
			key, err = audit.GenerateKey(path)
		}
		switch {
		case errors.Is(err, fs.ErrExist):
			return fmt.Errorf("%s already exists and was left as it is; 'postern key' prints its public half, and --rotate replaces it", path)
		case *rotate && errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("there is no key to rotate at %s; leave out --rotate to create one", path)
		case err != nil:
			return err
		case old != nil:
			cli.Notef("retired %s; others need it as a second --pubkey to verify your earlier logs", old.PublicKey())
		}
		return printKey(cmd, path, false, *asJSON, key)
	}
	return cmd
}
