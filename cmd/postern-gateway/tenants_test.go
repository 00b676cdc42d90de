//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"postern/internal/state"
	"postern/internal/testkit"
	"postern/policy/approval"
)

func TestScopesSayWhatATokenMayListAndCall(t *testing.T) {
	s := twoServers(t, testPolicy)
	narrow, none := s.connect(s.token("ann", "echo")), s.connect(s.token("ann", "unheard-of"))
	for _, tool := range []string{"two__echo", "one__crash", "echo", "three__echo", "one__", "one__two__echo"} {
		narrow.call(tool, `{}`).is(200, `"code":-32602`)
	}
	none.call("one__echo", `{}`).is(200, `"code":-32602`, "scopes")
	none.request("tools/list", `{}`).is(200, `"tools":[]`)
	narrow.request("resources/read", `{"uri":"file:///a"}`).is(200, `"code":-32601`)
	if denials := strings.Count(s.logs("ann"), `"deny"`); denials != 8 {
		t.Errorf("%d refusals are recorded", denials)
	}
	s.get("/metrics").is(200, "postern_gateway_server_starts_total 0", "postern_gateway_refusals_total 8", "!ann")

	narrow.request("tools/list", `{}`).is(200, `"one__echo"`, "!one__sleep", "!two__")
	narrow.call("one__echo", `{"text":"hi"}`).is(200, `"id":"mine"`, `"hi"`)
	s.connect(s.token("ann", "all")).request("tools/list", `{}`).is(200, `"one__sleep"`, `"two__crash"`)
}

func TestAScopeWithoutAServerListsWhatItCanCall(t *testing.T) {
	const policy = `{"scopes": {"bare": ["ech*"]}}`
	s := twoServers(t, policy)
	c := s.connect(s.token("ann", "bare"))
	c.request("tools/list", `{}`).is(200, `"one__echo"`, `"two__echo"`, "!sleep")
	c.call("echo", `{}`).is(200, `no tool \"echo\"`)

	s = newSite(t, policy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver")}}).start("--no-prefix")
	c = s.connect(s.token("ann", "bare"))
	c.request("tools/list", `{}`).is(200, `"echo"`, "!sleep")
	c.request("resources/read", `{"uri":"file:///a"}`).is(200, "gateway.method")
}

func TestCallersWithTheSameIDsGetTheirOwnReplies(t *testing.T) {
	s := twoServers(t, testPolicy)
	var callers sync.WaitGroup
	for i := range 16 {
		c := s.connect(s.token("ann", "all"))
		callers.Go(func() {
			for j := range 20 {
				text := fmt.Sprintf(`"%d.%d"`, i, j)
				if a := c.call("one__echo", `{"text":`+text+`}`); !strings.Contains(a.body, text) {
					t.Errorf("sent %s, got %s", text, a.body)
				}
			}
		})
	}
	callers.Wait()
	s.get("/metrics").is(200, "postern_gateway_server_starts_total 1")
	if size := len(s.logs("ann")) / 320; size >= 1000 {
		t.Errorf("a call takes %d bytes of log", size)
	}
}

func TestTenantsShareNothing(t *testing.T) {
	s := twoServers(t, `{"scopes": {"all": ["*/*"]}, "limits": {"per_day": 2}}`)
	ann, bob := s.connect(s.token("ann", "all")), s.connect(s.token("bob", "all"))
	ann.call("one__echo", `{}`).is(200, "!isError")
	bob.call("one__echo", `{}`).is(200, "!isError")
	s.get("/metrics").is(200, "postern_gateway_servers 2")

	homes, _ := filepath.Glob(filepath.Join(s.home, ".postern", "homes", "*"))
	if len(homes) != 2 {
		t.Fatalf("private homes: %q", homes)
	}
	ann.call("one__sleep", `{}`).is(200, "slept")
	ann.call("one__echo", `{}`).is(200, "isError", "limit")

	thief := &client{site: s, token: bob.token, session: ann.session}
	thief.call("one__echo", `{}`).is(403, "gateway.tenant")
	thief.send(http.MethodDelete, s.url, "").is(403)
	ann.request("ping", `{}`).is(200)
	contains(t, s.logs("bob"), "gateway.tenant", `!"sleep"`)
	contains(t, s.logs("ann"), "!gateway.tenant", `"sleep"`)

	s.stop(syscall.SIGTERM)
	s.start()
	s.connect(ann.token).call("one__echo", `{}`).is(200, "isError", "limit")
	s.connect(bob.token).call("one__echo", `{}`).is(200, "!isError")
}

func TestTokenNeverGoesUpstream(t *testing.T) {
	traces := testkit.TempDir(t)
	trace := filepath.Join(traces, "trace")
	s := newSite(t, fmt.Sprintf(`{"scopes": {"all": ["*/*"]}, "servers": {"one": {"allow_write": [%q]}}}`, traces),
		map[string][]string{"one": {testkit.Binary(t, "hack/testserver"), "-trace", trace}}).start()
	c := s.connect(s.token("ann", "all"))
	c.call("one__echo", `{ "n": 12345678901234567890123, "cut": "\ud83d" }`).is(200)
	seen, err := os.ReadFile(trace)
	must(t, err)
	contains(t, string(seen), `"name":"echo","arguments":{ "n": 12345678901234567890123, "cut": "\ud83d" }`, "!"+c.token, "!"+c.session)
}

func TestAskWaitsForTheOperatorAndNeverTheHolder(t *testing.T) {
	s := twoServers(t, `{"scopes": {"all": ["*/*"]}, "tools": {"ask": ["echo"]}}`)
	c := &client{site: s, token: s.token("ann", "all")}
	c.session = c.request("initialize", `{"capabilities":{"elicitation":{}}}`).header.Get("Mcp-Session-Id")
	held := make(chan answer)
	go func() { held <- c.call("one__echo", `{"text":"approved words"}`) }()

	var id string
	eventually(t, "the ask", func() bool {
		if found := regexp.MustCompile(`"id": "(\w+)"`).FindStringSubmatch(s.run(0, "approve", "--json")); found != nil {
			id = found[1]
		}
		return id != ""
	})
	c.call("one__sleep", `{}`).is(200, "slept")
	s.run(0, "approve", id, "--yes")
	(<-held).is(200, "approved words", "!elicitation")
}

// Where the tests run as root, this watcher is an administrator's.
func TestAskWaitsWhenAnotherAccountWatchedFirst(t *testing.T) {
	s := twoServers(t, `{"scopes": {"all": ["*/*"]}, "tools": {"ask": ["echo"]}, "approval_timeout": 0.1}`)
	stop, err := approval.Open(state.Dir(filepath.Join(s.home, ".postern"))).Watch()
	must(t, err)
	defer stop()
	s.connect(s.token("ann", "all")).call("one__echo", `{}`).is(200, "timeout:tools.ask")
}

func TestOnlyAScopeForTheWholeServerGetsMoreThanTools(t *testing.T) {
	policy := `{"scopes": {"whole": ["one/*"], "short": ["one/??"], "most": ["one/[!d]*"]}}`
	s := newSite(t, policy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver")}}).start("--no-prefix")
	for scope, want := range map[string]string{"whole": `"result"`, "short": "gateway.method", "most": "gateway.method"} {
		s.connect(s.token("ann", scope)).request("resources/read", `{"uri":"file:///a"}`).is(200, want)
	}
}

func TestWhatOneSessionCanMakeItHoldIsBounded(t *testing.T) {
	s := newSite(t, testPolicy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver")}}).start("--no-prefix", "--isolate=off")
	c := s.connect(s.token("ann", "all"))
	uri := func(name string) string { return `{"uri":"file:///` + strings.Repeat(name, 200<<10) + `"}` }
	c.request("resources/subscribe", uri("a")).is(200, `"result"`)
	c.request("resources/subscribe", uri("b")).is(200, "too many subscriptions")
	c.request("resources/unsubscribe", uri("a")).is(200, `"result"`)
	c.request("resources/subscribe", uri("b")).is(200, `"result"`)

	must(t, os.WriteFile(filepath.Join(s.home, "large"), []byte(strings.Repeat("word ", 400_000)), 0o644))
	var batch []string
	for id := range 60 {
		batch = append(batch, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"read","arguments":{"path":"large"}}}`, id))
	}
	c.post("["+strings.Join(batch, ",")+"]").is(200, `"id":0,"result"`, `"id":59,"error"`)
}

func TestASetUpThatCannotBeMeantIsNotedAtTheStart(t *testing.T) {
	server := []string{testkit.Binary(t, "hack/testserver")}
	s := newSite(t, `{"scopes": {"all": ["one/*", "tow/*", "my notes/*"]},
		"tools": {"deny": ["one__crash"]}}`, map[string][]string{"one": server, "two": server, "my notes": server}).start()
	contains(t, s.opening, "line 2: a policy names a tool as one/TOOL", "no token can use two", "!no token can use one", `"my notes__TOOL"`)
	contains(t, twoServers(t, testPolicy).opening, "!TOOL", "!no token")
}
