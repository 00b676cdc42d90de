package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"postern/broker/gateway"
	"postern/broker/gateway/auth"
	"postern/internal/cli"
	"postern/internal/state"
)

func newRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke JTI",
		Short:   "Refuse a token from now on",
		Long:    "Revoke makes the gateway refuse the token with this jti at once, and cancels its open calls.",
		Example: "  sudo -u postern-gateway POSTERN_HOME=/var/lib/postern-gateway/state postern gateway revoke 7QK2…",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch id, isToken := auth.IDOf(args[0]); {
		case args[0] == "":
			return cli.Usagef("the jti is empty")
		case isToken && id == "":
			return cli.Usagef("this is a token without a jti, which cannot be revoked")
		case isToken:
			return cli.Usagef("nothing was revoked: this is a whole token; give its jti, which is %q", id)
		}
		// Success in the wrong state folder would leave the token working.
		dir, err := state.Locate()
		if err == nil && !gateway.HasRun(dir) {
			err = fmt.Errorf("no gateway uses %s; set POSTERN_HOME to its state folder", dir)
		}
		if err == nil {
			err = auth.Revoke(dir, args[0])
		}
		switch {
		case err != nil:
		case *asJSON:
			err = cli.PrintJSON(cmd.OutOrStdout(), struct {
				Revoked string `json:"revoked"`
			}{args[0]})
		default:
			cli.Notef("revoked %s", args[0])
		}
		return err
	}
	return cmd
}
