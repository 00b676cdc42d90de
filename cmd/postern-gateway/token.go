package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"postern/broker/gateway/auth"
	"postern/broker/gateway/settings"
	"postern/internal/cli"
	"postern/internal/state"
)

func newToken() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token (--init | --subject NAME --scope SCOPE…)",
		Short: "Mint a short-lived token from the local issuer",
		Long: `Token is for one machine with no identity provider. --init sets up an issuer in the
state folder, once. A gateway accepts its tokens only with --local-issuer.`,
		Example: "  postern gateway token --init\n  postern gateway token --subject build-agent --scope files:read --ttl 15m",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	create := flags.Bool("init", false, "set up the local issuer")
	subject := flags.String("subject", "", "`NAME` of the holder, who is a tenant of their own")
	scopes := flags.StringArray("scope", nil, "a `SCOPE` from the policy")
	audience := flags.String("audience", cmp.Or(os.Getenv(settings.Variable("audience")), localAudience), "the gateway's `AUD`")
	lifetime := flags.Duration("ttl", time.Hour, "the token lasts for `TIME`, at most 24h")
	asJSON := cli.JSONFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("init", "subject")
	cmd.MarkFlagsOneRequired("init", "subject")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*create && (*subject == "" || *lifetime < time.Second || *lifetime > auth.MaxLifetime) {
			return cli.Usagef("a token needs a --subject, and a --ttl from 1s to 24h")
		}
		dir, err := state.Open()
		if err != nil {
			return err
		}
		if *create {
			if err = auth.CreateLocalIssuer(dir); err == nil {
				cli.Notef("the local issuer is set up; start the gateway with --local-issuer")
			}
			return err
		}
		issuer, err := auth.LoadLocalIssuer(dir)
		if err != nil {
			return err
		}
		token, err := issuer.Mint(*subject, *audience, *scopes, *lifetime)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return cli.PrintJSON(cmd.OutOrStdout(), token)
		}
		cli.Notef("valid until %s; revoke it with 'postern gateway revoke %s'", token.Expires.Format(time.DateTime), token.ID)
		_, err = fmt.Fprintln(cmd.OutOrStdout(), token.Token)
		return err
	}
	return cmd
}
