//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"postern/audit"
	"postern/internal/testkit"
)

const (
	testIssuer   = "https://issuer.example"
	testAudience = "https://gateway.example/mcp"
	testPolicy   = `{"scopes": {"all": ["*/*"], "echo": ["one/echo"]}}`
)

// provider is an identity provider on loopback.
type provider struct {
	t   *testing.T
	url string

	mu  sync.Mutex
	key jose.JSONWebKey
}

func newProvider(t *testing.T) *provider {
	p := &provider{t: t}
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	p.rotate("first", jose.EdDSA, key)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{p.key.Public()}})
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) rotate(id string, algorithm jose.SignatureAlgorithm, key crypto.Signer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key = jose.JSONWebKey{Key: key, KeyID: id, Algorithm: string(algorithm)}
}

type claims struct {
	jwt.Claims
	Scope string `json:"scope"`
}

// token has the jti "SUBJECT-SCOPE".
func (p *provider) token(subject, scope string, edits ...func(*claims)) string {
	c := claims{jwt.Claims{
		Issuer: testIssuer, Audience: jwt.Audience{testAudience}, Subject: subject, ID: subject + "-" + scope,
		Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}, scope}
	for _, edit := range edits {
		edit(&c)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(p.key.Algorithm), Key: p.key}, nil)
	must(p.t, err)
	token, err := jwt.Signed(signer).Claims(c).Serialize()
	must(p.t, err)
	return token
}

// site is a gateway's machine: an unprivileged account, its files and its provider.
type site struct {
	*provider
	t       *testing.T
	home    string
	cmd     *exec.Cmd
	stopped chan struct{}
	url     string
	opening string // what the gateway said until it listened
}

func newSite(t *testing.T, policy string, servers map[string][]string) *site {
	testkit.Binary(t, "cmd/postern-gateway")
	s := &site{provider: newProvider(t), t: t, home: testkit.TempDir(t)}
	type entry struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	entries := map[string]entry{}
	for name, argv := range servers {
		entries[name] = entry{argv[0], argv[1:]}
	}
	config, err := json.Marshal(map[string]map[string]entry{"mcpServers": entries})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(s.home, "servers.json"), config, 0o644))
	must(t, os.WriteFile(filepath.Join(s.home, "policy.json"), []byte(policy), 0o644))
	return s
}

// twoServers runs a gateway for the servers "one" and "two".
func twoServers(t *testing.T, policy string, flags ...string) *site {
	server := testkit.Binary(t, "hack/testserver")
	return newSite(t, policy, map[string][]string{"one": {server}, "two": {server, "-page", "2"}}).start(flags...)
}

func (s *site) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	s.t.Cleanup(cancel)
	cmd := testkit.Unprivileged(exec.CommandContext(ctx, testkit.Binary(s.t, "cmd/postern"), args...))
	cmd.Dir, cmd.Env = s.home, []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// run returns the output of a postern command, which must exit with status.
func (s *site) run(status int, args ...string) string {
	s.t.Helper()
	cmd := s.command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("%v: %v, want status %d\n%s", args, cmd.ProcessState, status, out)
	}
	return string(out)
}

func (s *site) start(flags ...string) *site {
	return s.startWith(append(flags, "--issuer", testIssuer, "--jwks-url", s.provider.url, "--audience", testAudience)...)
}

func (s *site) startWith(flags ...string) *site {
	s.t.Helper()
	cmd := s.command(append([]string{"gateway", "--bind", "127.0.0.1:0", "--policy", "policy.json", "--config", "servers.json"}, flags...)...)
	pipe, err := cmd.StderrPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	var stderr bytes.Buffer
	lines := bufio.NewReader(io.TeeReader(pipe, &stderr))
	for found := false; !found; {
		line, err := lines.ReadString('\n')
		if err != nil {
			s.t.Fatalf("the gateway did not start:\n%s", &stderr)
		}
		_, s.url, found = strings.Cut(strings.TrimSpace(line), "listening on ")
	}
	stopped := make(chan struct{})
	s.cmd, s.stopped, s.opening = cmd, stopped, stderr.String()
	go func() {
		defer close(stopped)
		_, _ = io.Copy(io.Discard, lines)
		_ = cmd.Wait()
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if <-stopped; s.t.Failed() {
			s.t.Logf("the gateway's stderr:\n%s", &stderr)
		}
	})
	return s
}

func (s *site) stop(signal syscall.Signal) {
	must(s.t, s.cmd.Process.Signal(signal))
	<-s.stopped
}

// logs returns the text of all logs whose path holds part.
func (s *site) logs(part string) string {
	paths, err := audit.List(filepath.Join(s.home, ".postern", "receipts"))
	must(s.t, err)
	var all []byte
	for _, path := range paths {
		if data, _ := os.ReadFile(path); strings.Contains(path, part) {
			all = append(all, data...)
		}
	}
	return string(all)
}

// answer is an HTTP response.
type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (a answer) is(status int, parts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("status %d, want %d: %s", a.status, status, a.body)
	}
	contains(a.t, a.body, parts...)
	return a
}

func (s *site) get(path string) answer {
	return (&client{site: s}).send(http.MethodGet, strings.TrimSuffix(s.url, "/mcp")+path, "")
}

// client holds a token and, unless it is stateless, a session.
type client struct {
	site           *site
	token, session string
}

// connect opens a session.
func (s *site) connect(token string) *client {
	s.t.Helper()
	c := &client{site: s, token: token}
	c.session = c.post(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`).
		is(200, `"protocolVersion":"2025-03-26"`).header.Get("Mcp-Session-Id")
	return c
}

// send takes headers as pairs of name and value; an empty value removes one.
func (c *client) send(method, url, body string, headers ...string) answer {
	request, _ := http.NewRequest(method, url, strings.NewReader(body))
	headers = append([]string{"Content-Type", "application/json", "Authorization", "Bearer " + c.token, "Mcp-Session-Id", c.session}, headers...)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{t: c.site.t, body: err.Error()}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return answer{c.site.t, response.StatusCode, response.Header, string(data)}
}

func (c *client) post(body string, headers ...string) answer {
	return c.send(http.MethodPost, c.site.url, body, headers...)
}

func (c *client) request(method, params string, headers ...string) answer {
	return c.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":"mine","method":%q,"params":%s}`, method, params), headers...)
}

func (c *client) call(tool, arguments string) answer {
	return c.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// stateless takes members of params, each followed by a comma.
func (c *client) stateless(method, members string, headers ...string) answer {
	meta := `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	return c.request(method, "{"+members+meta+"}", append([]string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method}, headers...)...)
}

// eventually waits for a state that another process brings about.
func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Fatalf("want %s in:\n%.3000s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
