// Postern-gateway is what "postern gateway" runs. It is a program of its own so
// that its libraries cost nothing when a server or a hook starts.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"postern/internal/cli"
)

func main() { os.Exit(cli.Run(newRoot())) }

func newRoot() *cobra.Command {
	root := newServe()
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "postern gateway"}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(newToken(), newRevoke(), newMonitor(), newInstall())
	return root
}
