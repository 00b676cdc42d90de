//go:build unix

package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/testkit"
)

// scripted runs a gateway whose servers are shell scripts, with the test server as $0.
func scripted(t *testing.T, scripts map[string]string) *site {
	servers := map[string][]string{}
	for name, script := range scripts {
		servers[name] = []string{"sh", "-c", script, testkit.Binary(t, "hack/testserver")}
	}
	return newSite(t, testPolicy, servers).start("--isolate=off")
}

const startsWhenTold = `for i in $(seq 2400); do [ -e go ] && exec "$0" -trace trace; sleep 0.05; done`

func (s *site) tellToStart() { must(s.t, os.WriteFile(filepath.Join(s.home, "go"), nil, 0o644)) }

func TestCallCancelledWhileItsServerStartsIsNotMade(t *testing.T) {
	s := scripted(t, map[string]string{"one": startsWhenTold})
	c := s.connect(s.token("ann", "all"))
	open := make(chan answer)
	go func() { open <- c.call("one__echo", `{"text":"withdrawn"}`) }()
	eventually(t, "the start", func() bool { return strings.Contains(s.get("/metrics").body, "postern_gateway_servers 1") })
	c.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"mine"}}`).is(202)
	s.tellToStart()
	(<-open).is(200, "!result")
	c.call("one__echo", `{"text":"wanted"}`).is(200, "wanted")
	seen, _ := os.ReadFile(filepath.Join(s.home, "trace"))
	contains(t, string(seen), "wanted", "!withdrawn")
}

func TestServerThatIsSlowToStartDoesNotHoldUpTheListing(t *testing.T) {
	t.Parallel() // it waits for 20 s
	s := scripted(t, map[string]string{"one": `exec "$0"`, "slow": startsWhenTold})
	c := s.connect(s.token("ann", "all"))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url, nil)
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Mcp-Session-Id": {c.session}}
	push, err := http.DefaultClient.Do(request)
	must(t, err)
	defer push.Body.Close()

	c.request("tools/list", `{}`).is(200, "one__echo", "!slow__")
	s.tellToStart()
	for events := bufio.NewScanner(push.Body); !strings.Contains(events.Text(), "tools/list_changed"); {
		if !events.Scan() {
			t.Fatal("the late server was not announced")
		}
	}
	c.request("tools/list", `{}`).is(200, "one__echo", "slow__echo")
}

func TestStatelessClientGetsAServerThatExitsOnDiscover(t *testing.T) {
	s := scripted(t, map[string]string{"one": `read -r first; case $first in *initialize*) { echo "$first"; cat; } | "$0";; *) exit 1;; esac`})
	c := &client{site: s, token: s.token("ann", "all")}
	c.stateless("tools/call", `"name":"one__echo","arguments":{"text":"hi"},`, "Mcp-Name", "one__echo").is(200, `"hi"`)
}

func TestServerThatDoesNotListTools(t *testing.T) {
	answers := func(code int) *client {
		script := fmt.Sprintf(`"$0" | while read -r line; do echo "$line" | sed 's/"result":{"tools".*/"error":{"code":%d,"message":"no"}}/'; done`, code)
		s := scripted(t, map[string]string{"one": script})
		return &client{site: s, token: s.token("ann", "all")}
	}
	answers(-32601).stateless("tools/list", "").is(200, `"tools":[]`)

	failing, call := answers(-32603), `"name":"one__echo","arguments":{"text":"hi"},`
	failing.stateless("tools/list", "").is(200, `"error"`)
	failing.stateless("tools/call", call, "Mcp-Name", "one__echo").is(200, `"hi"`)
	failing.stateless("tools/call", call, "Mcp-Name", "one__echo", "Mcp-Param-Text", "other").is(200, "cannot be checked")
}

func TestBurstOfEventsArrivesWhole(t *testing.T) {
	s := newSite(t, testPolicy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver")}}).start("--no-prefix")
	burst := strings.Repeat("\n"+`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"line"}}`, 2000)
	a := s.connect(s.token("ann", "all")).call("stdout", fmt.Sprintf(`{"text":%q}`, burst[1:]))
	if got := strings.Count(a.body, `"data":"line"`); got != 2000 {
		t.Errorf("%d of 2000 events arrived", got)
	}
}

func TestProgressUnderAQuotedNumberFindsItsCall(t *testing.T) {
	s := scripted(t, map[string]string{"one": `exec "$0"`})
	// The link's first request is initialize, so the call is its second.
	progress := `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"2","progress":1}}`
	params := fmt.Sprintf(`{"name":"one__stdout","arguments":{"text":%q},"_meta":{"progressToken":"ours"}}`, progress)
	s.connect(s.token("ann", "all")).request("tools/call", params).is(200, `"progressToken":"ours"`)
}

func TestBrokeredEntryKeepsItsAsks(t *testing.T) {
	entry := []string{"postern", "serve", "--allow-tool", "*", "--ask-tool", "echo", "--", testkit.Binary(t, "hack/testserver")}
	s := newSite(t, `{"scopes": {"all": ["*/*"]}, "on_ask": "deny"}`, map[string][]string{"one": entry}).start()
	c := s.connect(s.token("ann", "all"))
	c.call("one__echo", `{}`).is(200, "isError", "approval")
	c.call("one__sleep", `{}`).is(200, "slept")
}
