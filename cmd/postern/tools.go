package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"postern/broker/launch"
	"postern/broker/wire"
	"postern/internal/cli"
	"postern/internal/termtext"
)

func newTools() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tools [flags] (-- COMMAND… | --url URL)",
		GroupID: groupServers,
		Short:   "List a server's tools, from inside the sandbox",
		Long: `Tools starts a server as serve would, lists its tools and stops it. Whether a tool
is read-only is the server's own word. With --json it prints a tools/list result.`,
		Example: "  postern tools -- npx -y @modelcontextprotocol/server-memory",
	}
	var flags serverFlags
	flags.add(cmd)
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, argv []string) error {
		config, err := flags.config(argv)
		if err != nil {
			return err
		}
		ctx, stop := cli.UntilSignal(cmd.Context())
		defer stop()
		name, catalog, err := launch.Survey(ctx, config)
		if err != nil {
			return err
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), struct {
				Server       string         `json:"server"`
				Instructions jsontext.Value `json:"instructions,omitzero"`
				Tools        jsontext.Value `json:"tools"`
			}{name, catalog.Instructions, wire.Array(catalog.Tools...)})
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		for _, tool := range catalog.Tools {
			access := "may write"
			if string(wire.Get(tool, "annotations", "readOnlyHint")) == "true" {
				access = "read-only"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n",
				shortened(wire.String(wire.Get(tool, "name")), 128), access, shortened(wire.String(wire.Get(tool, "description")), 70))
		}
		cli.Notef("%s has %s; allow them with --allow-tool", name, termtext.Plural(len(catalog.Tools), "tool"))
		return table.Flush()
	}
	return cmd
}

// shortened is the start of a text as one terminal-safe line without tabs.
func shortened(whole string, width int) string {
	text := []rune(strings.Join(strings.Fields(whole), " "))
	if len(text) > width {
		text = append(text[:width-1], '…')
	}
	return termtext.Inert(termtext.Line(string(text)))
}
