package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"postern/broker/denials"
	"postern/broker/sandbox"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/policy"
)

func newAllow() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "allow NAME GRANTS…",
		GroupID: groupServers,
		Short:   "Save grants for a server in your policy",
		Long: `Allow adds grants to those of the server NAME, with no edit of a client's config.
They apply from its next start. 'postern status' shows the names, and what each
server was refused. To take a grant back, delete it from the policy file.`,
		Example: `  postern allow github --allow-host api.github.com --pass-env GITHUB_TOKEN
  postern allow notes --allow-write ~/notes`,
		Args: cobra.ExactArgs(1),
	}
	var flags grantFlags
	flags.add(cmd)
	file := cmd.Flags().String("policy", "", "save them in the policy `FILE` (default: in the state folder)")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server := args[0]
		dir, err := state.Open()
		if err = cmp.Or(flags.check(), err); err != nil {
			return err
		}
		if server == "" || len(flags.read)+len(flags.write)+len(flags.hosts)+len(flags.env) == 0 {
			return nothingToAllow(dir, server)
		}
		grants, err := sandbox.CheckPaths(dir, flags.grants())
		if err != nil {
			return err
		}
		path := cmp.Or(*file, dir.Policy())
		if err := policy.SaveGrants(dir, path, server, policy.Grants(grants)); err != nil {
			return err
		}
		if err := denials.Forget(dir, server, grants.Settle); err != nil {
			cli.Notef("%v", err)
		}
		if _, err := os.Stat(dir.Home(server)); err != nil {
			cli.Notef("no server called %s has run in a sandbox yet; 'postern status' shows the names", server)
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), struct {
				Server string        `json:"server"`
				Policy string        `json:"policy"`
				Grants policy.Grants `json:"grants"`
			}{server, path, policy.Grants(grants)})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), termtext.Line(fmt.Sprintf("Saved in %s. Restart %s to apply the grants.", path, server)))
		return err
	}
	return cmd
}

// nothingToAllow grants nothing unasked: the server chose what it was refused.
func nothingToAllow(dir state.Dir, server string) error {
	const usage = "name a server and at least one of --allow-read, --allow-write, --allow-host and --pass-env"
	if recent, _ := denials.Recent(dir, server); len(recent) > 0 {
		return cli.Usagef("%s.\nThis would allow all that it was refused lately: %s", usage, denials.AllowCommand(server, recent))
	}
	return cli.Usagef("%s", usage)
}
