//go:build unix

package main

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"postern/internal/testkit"
)

func everything(t *testing.T, flags ...string) (s *site, modules string) {
	modules = testkit.NPM(t, "@modelcontextprotocol/server-everything@2026.8.31", "@modelcontextprotocol/sdk@1.32.3")
	script := filepath.Join(modules, "@modelcontextprotocol/server-everything/dist/index.js")
	return newSite(t, testPolicy, map[string][]string{"one": {"node", script}}).start(flags...), modules
}

func TestTypeScriptSDKClientWithAToken(t *testing.T) {
	s, modules := everything(t, "--allow-sampling")
	cmd := exec.CommandContext(t.Context(), "node", "testdata/sdk_client.cjs", s.url, s.token("ann", "all"))
	cmd.Env = append(os.Environ(), "NODE_PATH="+modules)
	out, _ := cmd.CombinedOutput()
	contains(t, string(out), "all checks passed")

	// A stateless client gets the same server, which only knows sessions.
	(&client{site: s, token: s.token("ann", "all")}).
		stateless("tools/call", `"name":"one__echo","arguments":{"message":"hi"},`, "Mcp-Name", "one__echo").
		is(200, "Echo: hi", `"resultType":"complete"`)
}

func TestConformanceSuitePassesWhereItDoesDirectly(t *testing.T) {
	s, modules := everything(t, "--no-prefix", "--allow-sampling")
	suite := filepath.Join(testkit.NPM(t, "@modelcontextprotocol/conformance@0.1.16"), "@modelcontextprotocol/conformance/dist/index.js")
	testdata, err := filepath.Abs("testdata")
	must(t, err)
	passing := func(url string) []string {
		cmd := exec.CommandContext(t.Context(), "node", "--require", filepath.Join(testdata, "node20.cjs"), suite, "server", "--suite", "all", "--url", url)
		cmd.Dir = t.TempDir()
		out, _ := cmd.CombinedOutput() // most scenarios need tools that this server lacks
		return regexp.MustCompile(`✓ [\w-]+`).FindAllString(string(out), -1)
	}

	direct := exec.CommandContext(t.Context(), "node", "--require", filepath.Join(testdata, "loopback.cjs"),
		filepath.Join(modules, "@modelcontextprotocol/server-everything/dist/index.js"), "streamableHttp")
	portFile := filepath.Join(t.TempDir(), "port")
	direct.Env = append(os.Environ(), "PORT_FILE="+portFile)
	must(t, direct.Start())
	t.Cleanup(func() { _ = direct.Wait() })
	var port []byte
	eventually(t, "the server", func() bool { port, _ = os.ReadFile(portFile); return len(port) > 0 })
	want := passing("http://127.0.0.1:" + string(port) + "/mcp")

	// The suite cannot send a token, so a proxy adds one.
	target, _ := url.Parse(s.url)
	token := s.token("ann", "all")
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL = target
		r.Out.Header.Set("Authorization", "Bearer "+token)
	}})
	defer proxy.Close()
	got := passing(proxy.URL + "/mcp")
	if missing := slices.DeleteFunc(slices.Clone(want), func(name string) bool { return slices.Contains(got, name) }); len(want) < 10 || len(missing) > 0 {
		t.Errorf("%d scenarios pass directly; through the gateway these do not: %q", len(want), missing)
	}
	if !slices.Contains(got, "✓ dns-rebinding-protection") {
		t.Errorf("only these pass: %q", got)
	}
}
