package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"postern/broker/gateway/auth"
	"postern/broker/gateway/service"
	"postern/internal/cli"
)

func newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [flags]",
		Short: "Set the gateway up as a systemd service under its own account",
		Long: `Install creates the account ` + service.Name + ` and a unit that runs the gateway with the
flags given here. It refuses a program, policy or config that anyone but root could modify.`,
		Example: "  sudo postern gateway install --local-issuer --policy /etc/postern/policy.json --config /etc/postern/servers.json",
		Args:    cobra.NoArgs,
	}
	flags := addGatewayFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the unit and change nothing")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		self, err := os.Executable()
		if err == nil {
			self, err = service.Protected(self)
		}
		if err == nil {
			err = flags.check()
		}
		if err != nil {
			return err
		}
		args, err := flags.serviceArgs()
		if err != nil {
			return err
		}
		unit, err := service.Unit(append([]string{self}, args...))
		if err == nil && !*dryRun {
			err = install(unit, flags.localIssuer)
		}
		switch {
		case err != nil:
		case *asJSON:
			err = cli.PrintJSON(cmd.OutOrStdout(), struct {
				File    string `json:"file"`
				Unit    string `json:"unit"`
				Written bool   `json:"written"`
			}{service.UnitFile, unit, !*dryRun})
		case *dryRun:
			_, err = fmt.Fprint(cmd.OutOrStdout(), unit)
		}
		return err
	}
	return cmd
}

func install(unit string, localIssuer bool) error {
	const asService = "sudo -u " + service.Name + " POSTERN_HOME=" + service.Home + " postern"
	if err := service.Install(unit); err != nil {
		return err
	}
	if _, err := auth.LoadLocalIssuer(service.Home); localIssuer && err != nil {
		cli.Notef("installed %s. It needs its issuer before it can start:\n%s gateway token --init\nsudo systemctl restart %s", service.UnitFile, asService, service.Name)
		return nil
	}
	if err := service.Start(); err != nil {
		return err
	}
	cli.Notef("installed %s, and the gateway listens\nRun its other commands as: %s …", service.UnitFile, asService)
	return nil
}

// serviceArgs gives back the flags that were set, with the real paths of files.
func (f *gatewayFlags) serviceArgs() (args []string, err error) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if slices.Contains([]string{"policy", "config", "tls-cert", "tls-key"}, flag.Name) {
			path, unsafe := service.Protected(values[0])
			values[0], err = path, errors.Join(err, unsafe)
		}
		for _, value := range values {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args, err
}
