// Reading the container's CPU quota would cost every start 0.3 ms.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Postern stands between an AI agent and its tools. It sandboxes MCP servers,
// allows only named tools, and writes a signed log. See the README.
package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	_ "postern/cmd/postern/internal/early"
	"postern/internal/cli"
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
	// Every server start and hook call comes through here, so only the command
	// that is asked for is built.
	needed := commands
	if i := slices.IndexFunc(commands, func(c command) bool { return len(os.Args) > 1 && c.name == os.Args[1] }); i >= 0 {
		needed = commands[i : i+1]
	}
	os.Exit(cli.Run(newRoot(needed)))
}

func newRoot(commands []command) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "postern",
		Short: "A gate between an AI agent and its tools",
		Long:  "Postern runs MCP servers in a sandbox, allows only the tools you name,\nand writes a signed log that anyone can verify offline.",
		Example: `  postern demo      # see what it stops
  postern init      # put your servers behind it
  postern status    # see what they may do, and were denied
  postern verify    # check the log`,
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
	for _, c := range commands {
		root.AddCommand(c.build())
	}
	return root
}

type command struct {
	name  string
	build func() *cobra.Command
}

// commands are in the order that help shows.
var commands = []command{
	{"demo", newDemo},
	{"init", newInit},
	{"status", newStatus},
	{"doctor", newDoctor},
	{"serve", newServe},
	{"register", newRegister},
	{"unregister", newUnregister},
	{"tools", newTools},
	{"allow", newAllow},
	{"run", newRun},
	{"login", newLogin},
	{"gateway", newGateway},
	{"policy", newPolicy},
	{"approve", newApprove},
	{"halt", newHalt},
	{"resume", newResume},
	{"lock", newLock},
	{"scan", newScan},
	{"index", newIndex},
	{"select", newSelect},
	{"receipt", newReceipt},
	{"check", newCheck},
	{"hook", newHook},
	{"crosscheck", newCrosscheck},
	{"log", newLog},
	{"verify", newVerify},
	{"keygen", newKeygen},
	{"key", newKey},
	{"witness", newWitness},
	{"scitt", newScitt},
	{"reconcile", newReconcile},
	{"version", newVersion},
}
