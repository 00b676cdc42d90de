//go:build manpages

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// The release builds a copy of the program with this tag to write its man pages.
func init() { commands = append(commands, command{"manpages", newManpages}) }

func newManpages() *cobra.Command {
	return &cobra.Command{
		Use: "manpages DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			root := newRoot(commands)
			root.DisableAutoGenTag = true
			return doc.GenManTree(root, &doc.GenManHeader{Source: "Postern", Manual: "Postern manual"}, args[0])
		},
	}
}
