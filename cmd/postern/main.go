// Postern stands between an AI agent and its tools. It sandboxes MCP servers,
// allows only named tools, and writes a signed log. See the README.
package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"postern/internal/cli"
	"postern/isolate"
)

// Help lists the commands by task.
const (
	groupStart    = "start"
	groupServers  = "servers"
	groupPolicy   = "policy"
	groupCode     = "code"
	groupAgent    = "agent"
	groupEvidence = "evidence"
)

func main() {
	if len(os.Args) > 1 && (os.Args[1] == "serve" || os.Args[1] == "run") && slices.Contains(os.Args, "--") {
		isolate.Preheat() // the kernel makes the namespaces while flags and policy are read
	}
	os.Exit(cli.Run(newRoot()))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:     "postern",
		Short:   "A gate between an AI agent and its tools",
		Long:    "Postern runs MCP servers in a sandbox, allows only the tools you name,\nand writes a signed log that anyone can verify offline.",
		Version: cli.Version(),
	}
	root.AddGroup(
		&cobra.Group{ID: groupStart, Title: "Get started:"},
		&cobra.Group{ID: groupServers, Title: "Run servers:"},
		&cobra.Group{ID: groupPolicy, Title: "Decide what is allowed:"},
		&cobra.Group{ID: groupCode, Title: "Keep private code in:"},
		&cobra.Group{ID: groupAgent, Title: "Guard the agent itself:"},
		&cobra.Group{ID: groupEvidence, Title: "Read and check the evidence:"},
	)
	for _, build := range commands {
		root.AddCommand(build())
	}
	return root
}

// commands holds the constructor of every top-level command. Each file adds its own.
var commands []func() *cobra.Command
