package main

import (
	"testing"

	"postern/internal/cli/clitest"
)

func TestCommandsAgree(t *testing.T) {
	clitest.Check(t, newRoot, "postern crosscheck", "postern crosscheck mcp")
}
