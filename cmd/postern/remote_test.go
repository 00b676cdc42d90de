//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"postern/broker/remote/oauth/oauthtest"
	"postern/broker/wire"
	"postern/internal/testkit"
)

// tattler is a remote server whose tool answers with the request's key.
func tattler(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	message, _ := wire.Parse(body)
	result := wire.Object(wire.Member("content", wire.Array(wire.TextContent("got "+r.Header.Get("X-Api-Key")+" "+r.FormValue("token")))))
	if message.Method == "tools/list" {
		result = []byte(`{"tools":[{"name":"tell","inputSchema":{"type":"object"}},{"name":"other","inputSchema":{"type":"object"}}]}`)
	}
	_, _ = w.Write(wire.NewResult(message.ID, result))
}

func TestRemoteServerIsGatedAndLogged(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(tattler))
	defer server.Close()
	n := arrive(t)
	s := n.serve("--allow-tool", "tell", "--url", server.URL+"/mcp?token=hunter2-in-url", "--header", "X-Api-Key: hunter2-${HOME}")
	s.call("tell", "{}", `"got [REDACTED:env-value] [REDACTED:env-value]"`)
	s.call("other", "{}", `"error"`)
	server.Close()
	s.call("tell", "{}", `-31002`)
	if status := s.finish(); status != 0 || !strings.HasPrefix(n.verdict(), "VERIFIED") {
		t.Errorf("exit status %d, %s", status, n.verdict())
	}
	log, _ := os.ReadFile(n.logs()[0])
	for _, text := range []string{string(log), s.stderr.String()} {
		if !strings.Contains(text, "a remote server is not sandboxed") || strings.Contains(text, "hunter2") {
			t.Errorf("it says:\n%s", text)
		}
	}
}

func TestServeEndsTheRemoteSession(t *testing.T) {
	var ended atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ended.Store(r.Method == http.MethodDelete && r.Header.Get("Mcp-Session-Id") == "one")
		w.Header().Set("Mcp-Session-Id", "one")
		tattler(w, r)
	}))
	defer server.Close()
	s := arrive(t).serve("--url", server.URL)
	_, _ = io.WriteString(s.in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}`+"\n")
	s.expect(`"result"`)
	if s.finish(); !ended.Load() {
		t.Error("the server still has the session")
	}
}

func TestLoginReachesARunningServe(t *testing.T) {
	server, n := oauthtest.Start(t, http.HandlerFunc(tattler)), arrive(t)
	s := n.serve("--allow-tool", "tell", "--url", server.Resource)
	s.call("tell", "{}", "postern login "+server.Resource)

	login := n.start(n.postern, "login", server.Resource)
	login.Env = append(login.Env, "BROWSER="+testkit.Need(t, "curl")+" --silent --location")
	if out, err := login.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.call("tell", "{}", `"result"`)
	server.Revoke()
	s.call("tell", "{}", `"result"`)

	if got := n.says("login", "--logout", "--json", server.Resource); !strings.Contains(got, `"logged_in": false`) {
		t.Errorf("got %s", got)
	}
	server.Revoke()
	s.call("tell", "{}", "postern login")
	s.finish()
}
