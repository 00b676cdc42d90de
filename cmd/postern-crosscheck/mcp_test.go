//go:build unix

package main

import (
	"bufio"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

func exerciseTools(t *testing.T, u *user, c *client.Client) {
	u.must(c.Start(t.Context()))
	defer c.Close()
	_, err := c.Initialize(t.Context(), mcp.InitializeRequest{})
	u.must(err)
	listed, err := c.ListTools(t.Context(), mcp.ListToolsRequest{})
	if u.must(err); len(listed.Tools) != 2 {
		t.Errorf("got %v", listed.Tools)
	}
	type object = map[string]any
	for _, call := range []struct {
		tool, status string
		arguments    object
	}{
		{"verify", "refuted", object{"claim": "c", "evidence": evidence, "from": "anthropic"}},
		{"verify", "confirmed", object{"claim": "c", "evidence": evidence, "from": "anthropic", "to": []string{"command:confirmed"}}},
		{"ask", "answered", object{"question": "q", "to": "command:confirmed"}},
		{"verify", "invalid-input", object{"claim": "c", "evidence": evidence}},
		{"verify", "invalid-input", object{"claim": "c", "evidence": evidence, "from": "anthropic", "to": "claude"}},
		{"ask", "invalid-input", object{"question": "q", "to": "command:other"}},
		{"ask", "invalid-input", object{"question": "q", "to": "command:confirmed", "command": "/bin/true"}},
	} {
		result, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: call.tool, Arguments: call.arguments}})
		u.must(err)
		if got, _ := result.StructuredContent.(object); got["status"] != call.status || result.IsError != (call.status == "invalid-input") {
			t.Errorf("%v: got %+v", call.arguments, result)
		}
	}
}

func mcpArgs(u *user) []string {
	return append(append([]string{"mcp", "--to", "claude"}, u.checker("confirmed", "")...), u.checker("refuted", "")...)
}

func TestMCPOnStdio(t *testing.T) {
	u := newUser(t)
	cmd := u.command(mcpArgs(u)...)
	cmd.Stdin = nil
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	u.must(cmd.Start())
	exerciseTools(t, u, client.NewClient(transport.NewIO(out, in, nil)))
	u.must(cmd.Wait())
}

func TestMCPOnHTTPNeedsLoopbackAndTheToken(t *testing.T) {
	const token = "a token for this test"
	u := newUser(t, tokenVariable+"="+token)
	if out, err := u.command(append(mcpArgs(u), "--http", ":0")...).CombinedOutput(); err == nil || !strings.Contains(string(out), "not a loopback") {
		t.Errorf("on all interfaces: %s", out)
	}
	cmd := u.command(append(mcpArgs(u), "--http", "localhost:0")...)
	notes, _ := cmd.StderrPipe()
	u.must(cmd.Start())
	defer cmd.Process.Kill() //nolint:errcheck // it has ended unless the test failed
	line, _ := bufio.NewReader(notes).ReadString('\n')
	address := strings.TrimSpace(strings.TrimPrefix(line, "postern: listening on "))
	for want, header := range map[int]http.Header{
		http.StatusUnauthorized: {"Authorization": {"Bearer another"}},
		http.StatusForbidden:    {"Authorization": {"Bearer " + token}, "Origin": {"https://page.example"}},
	} {
		request, _ := http.NewRequest(http.MethodPost, address, strings.NewReader("{}"))
		request.Header = header
		response, err := http.DefaultClient.Do(request)
		u.must(err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("got %d, want %d", response.StatusCode, want)
		}
	}
	c, err := client.NewStreamableHttpClient(address, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + token}))
	u.must(err)
	exerciseTools(t, u, c)
	u.must(cmd.Process.Signal(os.Interrupt))
	u.must(cmd.Wait())
}
