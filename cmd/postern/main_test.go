package main

import (
	"testing"

	"github.com/spf13/cobra"

	"postern/internal/cli/clitest"
)

func TestCommandsAgree(t *testing.T) {
	build := func() *cobra.Command { return newRoot(commands) }
	clitest.Check(t, build, "postern serve", "postern run", "postern hook", "postern witness serve")
	for _, c := range commands {
		if name := c.build().Name(); name != c.name {
			t.Errorf("%s is listed as %s", name, c.name)
		}
	}
}
