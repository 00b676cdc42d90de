package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"postern/broker/gateway/settings"
)

func newGateway() *cobra.Command {
	cmd := helperCommand("gateway", groupServers, "Serve many agents and servers on one authenticated HTTP endpoint", 1)
	cmd.Example = "  postern gateway --local-issuer --policy policy.json --config servers.json"
	return cmd
}

func checkGateway() []checkup {
	value := func(flag string) string { return os.Getenv(settings.Variable(flag)) }
	if missing := settings.Missing(value, value(settings.LocalIssuer) != ""); missing != nil {
		return []checkup{{"gateway", checkupNote, "to listen, it needs " + strings.Join(missing, ", ")}}
	}
	return []checkup{{"gateway", checkupOK, "the environment has all that it needs to listen"}}
}
