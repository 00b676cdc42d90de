package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"postern/internal/testkit"
)

// TestRealCLIs runs Claude Code and Codex against a scripted model, in a
// network namespace that has only loopback.
func TestRealCLIs(t *testing.T) {
	const inside = "POSTERN_TEST_CLI_PATH"
	if os.Getenv(inside) == "" {
		modules := testkit.NPM(t, "@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4")
		native, _ := filepath.Glob(filepath.Join(modules, "@anthropic-ai", "claude-code-linux-*")) // there even if npm ran no scripts
		child := exec.Command("/proc/self/exe", "-test.run=^TestRealCLIs$")
		child.Env = append(os.Environ(), inside+"="+strings.Join(append(native, filepath.Join(modules, ".bin"), os.Getenv("PATH")), ":"))
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		if out, err := child.CombinedOutput(); child.ProcessState == nil {
			testkit.Missing(t, "no network namespace: "+err.Error())
		} else if err != nil {
			t.Fatalf("%s", out)
		}
		return
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ to, config, want string }{
		"claude":                  {"claude", "", "scripted-key"},
		"codex":                   {"codex", "[mcp_servers.mine]\ncommand = 'false'\n", "scripted-key"},
		"codex with its provider": {"codex:some-model", "model_provider = 'mine'\n[model_providers.mine]\nname = 'Mine'\nbase_url = 'URL/v1'\nhttp_headers = {X-Team = 'blue'}\n", "X-Team:[blue]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProvider(t, streams(answer("refuted", "p.mu.Lock()")))
			u := newUser(t, "PATH="+os.Getenv(inside), "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
				"ANTHROPIC_BASE_URL="+p.URL, "ANTHROPIC_API_KEY=scripted-key", "OPENAI_BASE_URL="+p.URL+"/v1", "CODEX_API_KEY=scripted-key")
			u.write(".codex/config.toml", strings.Replace(c.config, "URL", p.URL, 1))
			u.stdin += "See @" + u.write("private.txt", "not for the provider") + " for more.\n"
			if r := u.verify(10, "--to", c.to, "--timeout", "60s"); r.Findings[0].Line != 6 || r.Usage.OutputTokens != 7 {
				t.Errorf("got %+v", r)
			}
			sent := strings.Join(p.requests(), "\n")
			if !strings.Contains(sent, "p.mu.Lock()") || !strings.Contains(sent, c.want) {
				t.Errorf("the model did not get the evidence and %s", c.want)
			}
			for _, unwanted := range []string{"not for the provider", `"tools":[{`} {
				if _, rest, found := strings.Cut(sent, unwanted); found {
					t.Errorf("the model got %s%.200s", unwanted, rest)
				}
			}
		})
	}
}

// streams answers as the Messages and Responses APIs do when asked to stream.
func streams(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusUpgradeRequired) // Codex tries a WebSocket first
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		event := func(name, fields string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fields) }
		if strings.HasSuffix(r.URL.Path, "/responses") {
			event("response.created", `,"response":{"id":"r"}`)
			event("response.output_item.done", `,"item":{"type":"message","role":"assistant","id":"m","content":[{"type":"output_text","text":`+quote(text)+`}]}`)
			event("response.completed", `,"response":{"id":"r","usage":{"input_tokens":5,"output_tokens":7,"total_tokens":12}}`)
			return
		}
		event("message_start", `,"message":{"id":"m","type":"message","role":"assistant","model":"m-1","content":[],"usage":{"input_tokens":5,"output_tokens":1}}`)
		event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":`+quote(text)+`}`)
		event("content_block_stop", `,"index":0`)
		event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7}`)
		event("message_stop", "")
	}
}
