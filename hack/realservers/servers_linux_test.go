package realservers

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"postern/internal/testindex"
	"postern/internal/testkit"
	"postern/isolate/egress"
)

const (
	reference = "npx -y @modelcontextprotocol/server-%s@2026.8.31"
	browser   = "npx -y @playwright/mcp@0.0.88"
)

// user is unprivileged, and has an empty home and this machine's way to the registry.
type user struct {
	*testing.T
	home string
	env  []string
}

func newUser(t *testing.T) *user {
	t.Parallel()
	registry, err := exec.Command(testkit.Need(t, "npm"), "config", "get", "registry").Output()
	if err != nil {
		t.Fatal(err)
	}
	u := &user{T: t, home: testkit.TempDir(t)}
	trust, _ := egress.Trust(os.Environ())
	u.env = slices.Concat(trust, egress.ProxyVariables(os.Environ()), []string{
		"HOME=" + u.home, "PATH=" + os.Getenv("PATH"), "npm_config_registry=" + strings.TrimSpace(string(registry)),
	})
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// session is an independent MCP client of one 'postern serve'.
type session struct {
	*user
	*client.Client
	ctx context.Context
}

func (u *user) serve(grants, command string) session {
	u.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	u.Cleanup(cancel)
	args := strings.Fields("serve --isolate=required --allow-tool * " + grants + " -- " + command)
	c, err := client.NewStdioMCPClientWithOptions(testkit.Binary(u, "cmd/postern"), nil, args,
		transport.WithCommandFunc(func(_ context.Context, program string, _, args []string) (*exec.Cmd, error) {
			cmd := testkit.Unprivileged(exec.CommandContext(ctx, program, args...))
			cmd.Dir, cmd.Env = u.home, u.env
			return cmd, nil
		}))
	u.must(err)
	stderr, _ := client.GetStderr(c)
	said := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(stderr)
		said <- text
	}()
	u.Cleanup(func() {
		c.Close()
		u.Logf("%s", <-said)
	})
	_, err = c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: "2025-06-18", ClientInfo: mcp.Implementation{Name: "test"}}})
	u.must(err)
	return session{u, c, ctx}
}

// call checks that the result has the text want, and returns all its text.
func (s session) call(tool, arguments, want string) string {
	s.Helper()
	result, err := s.CallTool(s.ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: jsontext.Value(arguments)}})
	s.must(err)
	var text string
	for _, content := range result.Content {
		text += mcp.GetTextFromContent(content) + "\n"
	}
	if !strings.Contains(text, want) {
		s.Fatalf("%s %s gave %s, want %q", tool, arguments, text, want)
	}
	return text
}

func TestFilesystem(t *testing.T) {
	u := newUser(t)
	notes := testkit.TempDir(t)
	u.must(os.WriteFile(filepath.Join(u.home, "diary"), []byte("private"), 0o644))
	// The server is told that it may use all of /. The sandbox knows better.
	s := u.serve("--allow-write "+notes, fmt.Sprintf(reference, "filesystem")+" "+notes+" /")
	s.call("write_file", fmt.Sprintf(`{"path": %q, "content": "hello"}`, notes+"/a"), "Successfully")
	s.call("read_text_file", fmt.Sprintf(`{"path": %q}`, u.home+"/diary"), "ENOENT")
	if text, err := os.ReadFile(notes + "/a"); string(text) != "hello" {
		t.Errorf("the host has %q, %v", text, err)
	}
}

func TestMemoryOutlastsRestartAndRefresh(t *testing.T) {
	u, command := newUser(t), fmt.Sprintf(reference, "memory")
	s := u.serve("", command)
	s.call("create_entities", `{"entities": [{"name": "Postern", "entityType": "gate", "observations": ["small"]}]}`, "Postern")
	s.Close()
	for _, flags := range []string{"", "--refresh"} {
		s = u.serve(flags, command)
		s.call("read_graph", `{}`, "small")
		s.Close()
	}
}

func TestSequentialThinking(t *testing.T) {
	s := newUser(t).serve("", fmt.Sprintf(reference, "sequential-thinking"))
	s.call("sequentialthinking", `{"thought": "a", "nextThoughtNeeded": false, "thoughtNumber": 1, "totalThoughts": 1}`, "thoughtHistoryLength")
}

func TestEverything(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "PASSED=yes", "WITHHELD=yes")
	s := u.serve("--pass-env PASSED", fmt.Sprintf(reference, "everything"))
	s.call("echo", `{"message": "hello"}`, "hello")
	if env := s.call("get-env", `{}`, "PASSED"); strings.Contains(env, "WITHHELD") || strings.Contains(env, "npm_config") {
		t.Errorf("the server has %s", env)
	}
	s.call("gzip-file-as-resource", `{"name": "a.gz", "data": "https://files.example.test/a"}`, "--allow-host files.example.test")
}

func TestPythonThroughUVX(t *testing.T) {
	u, index := newUser(t), testindex.Start(t, "")
	testkit.Need(t, "uvx")
	index.Wheel("clock-server", "1.0", `
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "clock", "version": "1"}},
        "tools/list": {"tools": [{"name": "zone", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": sys.argv[1]}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)`)
	u.env = append(u.env, "UV_DEFAULT_INDEX="+index.URL+"/simple")
	for range 2 {
		u.serve("", "uvx clock-server --zone=Europe/Oslo").call("zone", `{}`, "Oslo")
		index.Close() // The second start needs no network.
	}
}

func TestPlaywrightDrivesChromium(t *testing.T) {
	u, chromium := newUser(t), testkit.Need(t, "chromium")
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<title>Local page</title><button onclick="document.title = 'Clicked'">Go</button>`)
	})
	granted, other := httptest.NewServer(page), httptest.NewServer(page)
	defer granted.Close()
	defer other.Close()
	grant := func(server *httptest.Server) string {
		return "--allow-host " + strings.Replace(server.URL, "http://127.0.0.1", "localhost", 1)
	}
	s := u.serve(grant(granted), browser+" --headless --no-sandbox --executable-path "+chromium)
	s.call("browser_navigate", fmt.Sprintf(`{"url": %q}`, granted.URL), "Local page")
	s.call("browser_click", `{"element": "Go", "target": "button"}`, "Clicked")
	s.call("browser_take_screenshot", `{"type": "png"}`, ".png")
	s.call("browser_navigate", fmt.Sprintf(`{"url": %q}`, other.URL), grant(other))
}
