//go:build unix

package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// hook sends one event of a session, and returns the answer.
func (n *newcomer) hook(agent, session, event, command string) string {
	cmd := n.start(n.postern, "hook", agent)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(
		`{"hook_event_name":%q,"session_id":%q,"cwd":%q,"tool_name":"Bash","tool_input":{"command":%q}}`, event, session, n.home, command))
	out, err := cmd.CombinedOutput()
	if err != nil {
		n.t.Errorf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestParallelHooksShareOneLog(t *testing.T) {
	const calls = 24
	n := arrive(t)
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() {
			if said := n.hook("claude", "../one", "PreToolUse", fmt.Sprint("echo ", i)); said != "" {
				t.Errorf("an everyday call got %s", said)
			}
		})
	}
	group.Wait()
	if verdict := n.verdict(); !strings.HasPrefix(verdict, "INCOMPLETE") {
		t.Errorf("before the end: %s", verdict)
	}
	n.hook("claude", "../one", "SessionEnd", "")
	if verdict := n.verdict(); !strings.HasPrefix(verdict, "VERIFIED") {
		t.Errorf("after the end: %s", verdict)
	}
	first := n.logs()[0]
	if text, _ := os.ReadFile(first); strings.Count(string(text), `"tool":"Bash"`) != calls || strings.Contains(string(text), "echo") {
		t.Errorf("want %d calls and none of their arguments:\n%s", calls, text)
	}

	n.hook("claude", "../one", "PreToolUse", "ls")
	logs := n.logs()
	if len(logs) != 2 {
		t.Fatalf("a resumed session left the logs %q", logs)
	}
	if logs[0] != first {
		logs[1] = logs[0]
	}
	if text, _ := os.ReadFile(logs[1]); !strings.Contains(string(text), `"continues":`) {
		t.Errorf("the resumed session does not link back:\n%s", text)
	}
}

func TestApprovalLetsOneHookCallThrough(t *testing.T) {
	n := arrive(t)
	push := func(command string) string { return n.hook("codex", "s", "PreToolUse", command) }
	id := regexp.MustCompile(`postern approve (\w+)`).FindStringSubmatch(push("git push -f"))
	if id == nil {
		t.Fatal("the refusal names no approval")
	}
	if said := push(id[0]); !strings.Contains(said, "guard.command") || strings.Contains(said, "allow it once") {
		t.Errorf("the agent's own approval got %q", said)
	}
	t.Log(n.says("approve", id[1]))
	if push("git push -f origin") == "" {
		t.Error("another call used the approval")
	}
	if said := push("git push -f"); said != "" {
		t.Errorf("the approved call got %s", said)
	}
	if push("git push -f") == "" {
		t.Error("the approval held twice")
	}
}

func TestHaltStopsHookCalls(t *testing.T) {
	n := arrive(t)
	n.says("halt")
	if said := n.hook("claude", "s", "PreToolUse", "ls"); !strings.Contains(said, `"deny"`) {
		t.Errorf("got %q", said)
	}
}
