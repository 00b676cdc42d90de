package register

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"postern/audit"
	"postern/broker/wire"
	"postern/internal/testkit"
)

const (
	modulesVariable = "POSTERN_TEST_CLIENTS"
	binVariable     = "POSTERN_TEST_BIN"
)

// Real clients list a local and a remote server as connected after register. They
// run with no account and no telemetry, in a network namespace that has only loopback.
func TestRealClients(t *testing.T) {
	if os.Getenv(modulesVariable) == "" {
		rerunOffline(t)
		return
	}
	if err := netlink.LinkSetUp(must(netlink.LinkByName("lo"))); err != nil {
		t.Fatal(err)
	}
	remote := httptest.NewServer(http.HandlerFunc(keyedServer))
	t.Cleanup(remote.Close)
	bin := os.Getenv(binVariable)
	for _, client := range []struct{ name, script, config, text string }{
		{"claude", "@anthropic-ai/claude-code/cli-wrapper.cjs", ".claude.json", `{"mcpServers": {
			"near": {"type": "stdio", "command": %q, "args": []},
			"far": {"type": "http", "url": %q, "headers": {"Authorization": "Bearer ${MY_KEY}"}}}}`},
		{"gemini", "@google/gemini-cli/bundle/gemini.js", ".gemini/settings.json", `{
			"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}, "security": {"folderTrust": {"enabled": false}},
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"mcpServers": {"near": {"command": %q}, "far": {"httpUrl": %q, "headers": {"Authorization": "Bearer ${MY_KEY}"}}}}`},
	} {
		t.Run(client.name, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			run := func(argv ...string) string {
				cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
				cmd.Dir, cmd.Env = home, []string{
					"HOME=" + home, "PATH=" + os.Getenv("PATH"), "MY_KEY=open-sesame", "NO_COLOR=1",
					"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
				}
				out, err := cmd.CombinedOutput()
				if err != nil {
					t.Fatalf("%s: %v\n%s", argv, err, out)
				}
				return string(out)
			}
			config := write(t, filepath.Join(home, client.config), fmt.Appendf(nil, client.text, filepath.Join(bin, "testserver"), remote.URL))
			run(filepath.Join(bin, "postern"), "register", "--config", config, "--all", "--allow-tool", "echo")
			listed := run("node", filepath.Join(os.Getenv(modulesVariable), client.script), "mcp", "list")
			sessions := must(audit.Recent(filepath.Join(home, ".postern", "receipts")))
			for name, tier := range map[string]string{"near": "full", "far": "none"} {
				if !regexp.MustCompile(name+`: .*postern serve .*\bConnected`).MatchString(listed) || sessions[name].Session.Tier != tier {
					t.Errorf("%s has the tier %q, and the client lists\n%s", name, sessions[name].Session.Tier, listed)
				}
			}
		})
	}
}

func rerunOffline(t *testing.T) {
	t.Setenv("npm_config_ignore_scripts", "true")
	modules := testkit.NPM(t, "@anthropic-ai/claude-code@2.1.358", "@google/gemini-cli@0.72.0")
	testkit.Binary(t, "hack/testserver")
	cmd := exec.Command(os.Args[0], "-test.run=^TestRealClients$", "-test.timeout=3m")
	cmd.Env = append(os.Environ(), modulesVariable+"="+modules, binVariable+"="+filepath.Dir(testkit.Binary(t, "cmd/postern")))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		testkit.Missing(t, "cannot make a network namespace: "+err.Error())
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
}

// keyedServer speaks enough MCP to count as connected, to whoever has its key.
func keyedServer(w http.ResponseWriter, r *http.Request) {
	message, _ := wire.Parse(must(io.ReadAll(r.Body)))
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.Header.Get("Authorization") != "Bearer open-sesame":
		w.WriteHeader(http.StatusUnauthorized)
	case message.Method == "initialize":
		fmt.Fprintf(w, "%s", wire.NewResult(message.ID, []byte(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"far","version":"1"}}`)))
	case message.Method == "tools/list":
		fmt.Fprintf(w, "%s", wire.NewResult(message.ID, []byte(`{"tools":[]}`)))
	case message.Method == "ping":
		fmt.Fprintf(w, "%s", wire.NewResult(message.ID, []byte(`{}`)))
	case message.Kind == wire.Request:
		fmt.Fprintf(w, "%s", wire.NewError(message.ID, wire.CodeMethodNotFound, "no such method"))
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}
