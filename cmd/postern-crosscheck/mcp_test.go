//go:build unix

package main

import (
	"bufio"
	"fmt"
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

func TestMCPRefusesAnEndlessRequest(t *testing.T) {
	u := newUser(t)
	u.stdin = strings.Repeat(" ", 8<<20)
	cmd := u.command(mcpArgs(u)...)
	var stderr strings.Builder
	if cmd.Stderr = &stderr; cmd.Run() == nil || !strings.Contains(stderr.String(), "raise --max-bytes") {
		t.Errorf("got %q", &stderr)
	}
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

func toolCall(tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + "}}\n"
}

func TestMCPKeepsBothAuthorsFromChecking(t *testing.T) {
	u := newUser(t)
	args := append([]string{"mcp", "--from", "anthropic"}, u.checker("unclear", "")...)
	for _, name := range []string{"claude", "gpt"} {
		args = append(args, "--to", "command:"+name, "--command", u.checker("refuted", "")[3])
	}
	for arguments, status := range map[string]string{
		`"from":"openai"`: "unclear", `"from":"human"`: "refuted",
		`"from":"openai","to":"command:gpt"`: "invalid-input", `"from":"human","to":"command:claude"`: "invalid-input",
	} {
		cmd := u.command(args...)
		cmd.Stdin = nil
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		u.must(cmd.Start())
		fmt.Fprint(in, toolCall("verify", `{"claim":"c","evidence":"e",`+arguments+`}`))
		line, _ := bufio.NewReader(out).ReadString('\n')
		in.Close()
		if u.must(cmd.Wait()); !strings.Contains(line, `"mode":"verify","status":"`+status) {
			t.Errorf("%s: got %s", arguments, line)
		}
	}
	for _, from := range []string{"nobody", "command:unclear"} {
		if u.command(append([]string{"mcp", "--from", from}, u.checker("unclear", "")...)...).Run() == nil {
			t.Errorf("it started for %s, whom it cannot check", from)
		}
	}
}

func TestMCPEndsItsCheckersWhenTheClientIsGone(t *testing.T) {
	u := newUser(t)
	to, started := u.slowChecker("sleep 60 & wait")
	cmd := u.command(append([]string{"mcp"}, to...)...)
	cmd.Stdin = nil
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	u.must(cmd.Start())
	fmt.Fprint(in, toolCall("ask", `{"question":"q"}`))
	ended := started()
	out.Close()
	fmt.Fprintln(in, "a line that gets an error back")
	_ = cmd.Wait()
	if ended(); !cmd.ProcessState.Exited() {
		t.Errorf("it ended by %v", cmd.ProcessState)
	}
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
