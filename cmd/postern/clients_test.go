//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"postern/internal/testkit"
)

// everything returns the node_modules that hold the reference server and the
// TypeScript SDK, and the arguments of a serve command for that server.
func everything(t *testing.T) (modules string, args []string) {
	modules = testkit.NPM(t, "@modelcontextprotocol/server-everything@2026.8.31", "@modelcontextprotocol/sdk@1.32.3")
	return modules, []string{
		"serve", "--isolate", "--allow-tool", "echo", "--allow-tool", "trigger-*", "--",
		"node", filepath.Join(modules, "@modelcontextprotocol/server-everything/dist/index.js"),
	}
}

func TestEverythingServerFromTheTypeScriptSDK(t *testing.T) {
	modules, args := everything(t)
	n := arrive(t)
	script, err := os.ReadFile("testdata/sdk_client.cjs")
	if err != nil {
		t.Fatal(err)
	}
	cmd := n.start("node", append([]string{"-e", string(script), "--", n.postern}, args...)...)
	cmd.Env = append(cmd.Env, "NODE_PATH="+modules)
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "all checks passed") {
		t.Fatalf("%v\n%s", err, out)
	}
	if verdict := n.verdict(); !strings.HasPrefix(verdict, "VERIFIED") {
		t.Error(verdict)
	}
}

func TestEverythingServerFromMCPGo(t *testing.T) {
	_, args := everything(t)
	n := arrive(t)
	c, err := client.NewStdioMCPClientWithOptions(n.postern, nil, args,
		transport.WithCommandFunc(func(_ context.Context, program string, _, args []string) (*exec.Cmd, error) {
			return n.start(program, args...), nil
		}))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Initialize(t.Context(), mcp.InitializeRequest{}); err != nil {
		t.Fatal(err)
	}
	call := func(tool string) (*mcp.CallToolResult, error) {
		return c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: map[string]string{"message": "hi"}}})
	}
	if result, err := call("echo"); err != nil || mcp.GetTextFromContent(result.Content[0]) != "Echo: hi" {
		t.Errorf("echo gave %+v, %v", result, err)
	}
	if _, err := call("get-env"); err == nil || !strings.Contains(err.Error(), "--allow-tool") {
		t.Errorf("get-env gave %v", err)
	}
	if err := c.Close(); err != nil {
		t.Error(err)
	}
	if verdict := n.verdict(); !strings.HasPrefix(verdict, "VERIFIED") {
		t.Error(verdict)
	}
}
