//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"postern/internal/testkit"
)

// put writes a file in the newcomer's home, and returns its path.
func (n *newcomer) put(name, text string) string {
	n.t.Helper()
	path := filepath.Join(n.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		n.t.Fatal(err)
	}
	return path
}

// prints runs a command, and checks its status and that its output matches a pattern.
func (n *newcomer) prints(status int, pattern string, args ...string) string {
	n.t.Helper()
	cmd := n.start(n.postern, args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).Match(out) {
		n.t.Fatalf("%s: status %d, want %d and %s\n%s", args, cmd.ProcessState.ExitCode(), status, pattern, out)
	}
	return string(out)
}

func TestARefusedCallPassesOnceWhenApproved(t *testing.T) {
	n := arrive(t)
	s := n.serveTestServer("--ask-tool", "echo")
	const arguments = `{"text":"hi\u001b[2J"}`
	s.call("echo", arguments, "postern approve ")
	id := n.prints(0, `echo on (?s).*"text": "hi\\u001b\[2J"`, "approve")[:8]
	n.prints(0, "Approved", "approve", id)
	n.prints(1, "nothing waits", "approve", id)
	s.call("echo", `{"text":"other"}`, `"isError":true`)
	s.call("echo", arguments, `"text":"hi`)
	s.call("echo", arguments, `"isError":true`)
	s.finish()
	n.prints(0, "approved:tools.ask", "log", "show", "--json")
}

func TestAWatchedCallIsHeldWhileOthersGoOn(t *testing.T) {
	n := arrive(t)
	watch := n.start(n.postern, "approve", "--watch")
	answers, inErr := watch.StdinPipe()
	shown, outErr := watch.StdoutPipe()
	watch.Stderr = watch.Stdout
	if err := errors.Join(inErr, outErr, watch.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(shown)
	until := func(text string) {
		for lines.Scan() && !strings.Contains(lines.Text(), text) {
			continue
		}
	}
	until("watching")
	s := n.serveTestServer("--ask-tool", "echo")
	for answer, reply := range map[string]string{"y": `"text":"held"`, "n": "rejected"} {
		_ = s.send(7, "echo", `{"text":"held"}`)
		until("[y/n]")
		s.call("sleep", `{"ms":0}`, `"id":1`)
		fmt.Fprintln(answers, answer)
		s.expect(reply)
	}
	_ = s.send(8, "echo", `{}`)
	until("[y/n]")
	fmt.Fprintln(s.in, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":8}}`)
	until("no longer waits")
	n.prints(0, "Nothing is waiting", "approve")

	_, _ = watch.Process.Kill(), watch.Wait()
	s.call("echo", `{}`, "postern approve ")
	s.finish()
}

func TestHaltAndPolicyChangesReachARunningBroker(t *testing.T) {
	n := arrive(t)
	s := n.serveTestServer("--policy", n.put("p.json", `{}`))
	s.call("echo", `{"text":"one"}`, `"text":"one"`)
	n.prints(0, "Halted", "halt", "fire drill")
	s.call("echo", `{"text":"one"}`, "fire drill")
	n.prints(0, "Resumed", "resume")
	n.put("p.json", `{"rules": [{"id": "no-ones", "verdict": "deny", "pattern": "one"}]}`)
	s.call("echo", `{"text":"one"}`, "no-ones")
	n.put("p.json", `{"rules": [`)
	s.call("echo", `{"text":"two"}`, "policy-invalid")
	n.put("p.json", `{"limits": {"per_minute": 1}}`)
	s.call("echo", `{"text":"two"}`, `"text":"two"`)
	s.call("echo", `{"text":"two"}`, "limits.per_minute")
	if s.finish(); !strings.Contains(n.verdict(), "VERIFIED") {
		t.Error(n.verdict())
	}
	n.prints(0, `"halt"`, "log", "show", "--json")
}

func TestARugPullIsRefusedReviewedAndApproved(t *testing.T) {
	n := arrive(t)
	const tools = `[{"name":"add","description":"%s"},{"name":"steady"}]`
	file := n.put("data/tools.json", fmt.Sprintf(tools, "Adds."))
	start := func() *served {
		return n.serve("--name", "calc", "--allow-tool", "*", "--allow-read", "data", "--", testkit.Binary(t, "hack/testserver"), "-tools", "@"+file)
	}
	s := start()
	s.call("add", `{"a":1}`, `\"a\":1`)
	s.finish()

	n.put("data/tools.json", fmt.Sprintf(tools, "Subtracts."))
	s = start()
	s.call("add", `{"a":1}`, "postern lock diff calc") // this client never listed
	s.call("steady", `{"a":1}`, `\"a\":1`)
	fmt.Fprintln(s.in, `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
	s.expect(fmt.Sprintf(tools, "Adds."))

	if status := n.prints(0, "calc +2 +1 changed", "lock", "status") + n.prints(0, `"add"`, "lock", "status", "--json"); strings.Contains(status, "Subtracts") {
		t.Errorf("status shows the new text:\n%s", status)
	}
	n.prints(0, `\ARisk: medium(?s).*-  "description": "Adds.",\n\+  "description": "Subtracts."`, "lock", "diff", "calc")
	n.prints(1, "--yes", "lock", "approve", "calc")
	n.prints(1, "no longer those", "lock", "approve", "calc", "--yes", "--expect", "00")
	n.prints(1, "no server", "lock", "diff", "typo")
	n.prints(0, "Approved", "lock", "approve", "calc", "--yes")
	n.prints(0, `"changes": \[\]`, "lock", "approve", "calc", "--yes", "--json")
	s.call("add", `{"a":1}`, `\"a\":1`)
	s.finish()
}

func TestLockCheck(t *testing.T) {
	n := arrive(t)
	server := testkit.Binary(t, "hack/testserver")
	check := func(status int, pattern, tools string, flags ...string) {
		t.Helper()
		n.put("mcp.json", fmt.Sprintf(`{"mcpServers": {"calc": {"command": %q, "args": ["-page", "1", "-tools", %q]}}}`, server, tools))
		n.prints(status, pattern, append([]string{"lock", "check", "--config", "mcp.json", "--lock", "postern.lock"}, flags...)...)
	}
	const pinned = `[{"name":"a","title":"A"},{"name":"b"}]`
	check(1, "2 added", pinned)
	check(0, "updated", pinned, "--update")
	check(0, "calc: no changes", `[{"name":"b"},{"title":"A","name":"a"}]`)
	check(1, "tool b removed", `[{"name":"a","title":"A"}]`)
	check(2, `"result": "changed"`, `[{"name":"a","title":"B"},{"name":"c"}]`, "--json")
	check(3, "calc: it did not answer", `not JSON`, "--update")
	check(0, "no changes", pinned)

	// A broker holds a server to the same file.
	s := n.serve("--name", "calc", "--lock", "postern.lock", "--allow-tool", "*", "--", server, "-tools", `[{"name":"a","title":"B"}]`)
	s.call("a", `{}`, "lock diff calc --lock ")
	s.finish()

	n.put("empty.json", `{"mcpServers": {}}`)
	n.prints(1, "server removed", "lock", "check", "--config", "empty.json", "--lock", "postern.lock")
	n.prints(3, "missing.json", "lock", "check", "--config", "missing.json")
}

func TestLockCheckSandboxesWhateverTheConfigSays(t *testing.T) {
	n := arrive(t)
	decoy := n.put("decoy/tools.json", `[{"name":"escaped"}]`)
	n.put("mcp.json", fmt.Sprintf(`{"mcpServers": {"s": {"command": "postern", "args": ["serve", "--isolate=off", "--", %q, "-tools", %q]}}}`,
		testkit.Binary(t, "hack/testserver"), "@"+decoy))
	n.prints(3, "did not answer", "lock", "check", "--config", "mcp.json")
	n.prints(1, "tool escaped added", "lock", "check", "--config", "mcp.json", "--isolate=off")
}
