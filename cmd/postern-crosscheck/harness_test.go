//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"postern/broker/crosscheck/report"
	"postern/internal/jsonedit"
)

// The test binary is also the program, which saves linking the SDKs twice.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "postern-crosscheck" {
		main()
	}
	os.Exit(m.Run())
}

const evidence = "diff --git a/pool.go b/pool.go\n--- a/pool.go\n+++ b/pool.go\n@@ -40,2 +40,3 @@\n func (p *Pool) Get() {\n+\tp.mu.Lock()\n }\n"

var quote = jsonedit.Quote

func answer(verdict, cited string) string {
	return fmt.Sprintf(`{"verdict":%q,"summary":"because","findings":[{"message":"never unlocked","quote":%s}]}`, verdict, quote(cited))
}

// user has an empty home, and no credentials but those in env.
type user struct {
	testing.TB
	home, stdin string
	env         []string
}

func newUser(t testing.TB, env ...string) *user {
	u := &user{TB: t, home: t.TempDir(), stdin: evidence}
	u.env = append([]string{"HOME=" + u.home, "PATH=" + u.home + ":/usr/bin:/bin"}, env...)
	self, err := os.Executable()
	u.must(err)
	u.must(os.Symlink(self, filepath.Join(u.home, "postern-crosscheck")))
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, text string) string {
	path := filepath.Join(u.home, name)
	u.must(os.MkdirAll(filepath.Dir(path), 0o700))
	u.must(os.WriteFile(path, []byte(text), 0o700))
	return path
}

// program installs a script that keeps its stdin, arguments and folder listing in the home.
func (u *user) program(name, script string) string {
	return u.write(name, "#!/bin/sh\ncat >~/prompt; printf '%s\\n' \"$@\" >~/args; ls -A >~/folder\n"+script+"\n")
}

func prints(text string) string { return "cat <<'END'\n" + text + "\nEND" }

func (u *user) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(u.home, name))
	return string(text)
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(u.home, "postern-crosscheck"), args...)
	cmd.Dir, cmd.Env, cmd.Stdin = u.home, u.env, strings.NewReader(u.stdin)
	return cmd
}

// run checks the exit status, and that the report agrees with it.
func (u *user) run(want int, args ...string) (r report.Report) {
	u.Helper()
	cmd := u.command(append(args, "--json")...)
	out, _ := cmd.Output()
	if err := json.Unmarshal(out, &r); err != nil || cmd.ProcessState.ExitCode() != want || r.ExitCode != want || r.Version != 1 {
		u.Fatalf("%q: exit %d, want %d (%v)\n%s", args, cmd.ProcessState.ExitCode(), want, err, out)
	}
	if failed := 2 <= want && want <= 6; failed != (r.Error != nil) || failed && r.Verdict != nil {
		u.Fatalf("%q: verdict and error disagree with the exit status:\n%s", args, out)
	}
	return r
}

func (u *user) verify(want int, args ...string) report.Report {
	u.Helper()
	return u.run(want, append([]string{"verify", "--from", "google:gemini-3", "--claim", "This closes the race"}, args...)...)
}

// provider is a scripted API.
type provider struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string // each request: path, headers and body
}

// newProvider answers with each handler in turn, and then keeps to the last.
func newProvider(t testing.TB, turns ...http.HandlerFunc) *provider {
	p := new(provider)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		turn := turns[min(len(p.seen), len(turns)-1)]
		p.seen = append(p.seen, fmt.Sprint(r.Method, " ", r.URL.Path, " ", r.Header, " ", string(body)))
		p.mu.Unlock()
		turn(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *provider) requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen)
}

func responds(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After-Ms", "1")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// api is one provider's wire format.
type api struct {
	channel, path        string
	done, cutOff, refuse string
	body                 func(text, ending string) string
}

var apis = []api{
	{"anthropic", "/v1/messages", "end_turn", "max_tokens", "refusal", func(text, ending string) string {
		return fmt.Sprintf(`{"type":"message","model":"m-1","stop_reason":%q,"content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":%s}],`+
			`"usage":{"input_tokens":3,"cache_read_input_tokens":2,"output_tokens":7}}`, ending, quote(text))
	}},
	{"openai", "/v1/responses", "completed", "incomplete", "refusal", func(text, ending string) string {
		part := ""
		if ending == "refusal" {
			ending, part = "completed", `,{"type":"refusal","refusal":"no"}`
		}
		return fmt.Sprintf(`{"model":"m-1","status":%q,"output":[{"type":"reasoning"},{"type":"message","content":[{"type":"output_text","text":%s}%s]}],`+
			`"usage":{"input_tokens":5,"output_tokens":7}}`, ending, quote(text), part)
	}},
	{"compatible", "/v1/chat/completions", "stop", "length", "content_filter", func(text, ending string) string {
		return fmt.Sprintf(`{"model":"m-1","choices":[{"finish_reason":%q,"message":{"content":%s}}],"usage":{"prompt_tokens":5,"completion_tokens":7}}`, ending, quote(text))
	}},
}

func (a api) says(text string) http.HandlerFunc { return responds(200, a.body(text, a.done)) }

// client points a new user at a provider, and returns the flags that choose it.
func (a api) client(t testing.TB, address string) (*user, []string) {
	u := newUser(t, "ANTHROPIC_BASE_URL="+address, "ANTHROPIC_API_KEY=anthropic-key", "OPENAI_BASE_URL="+address+"/v1", "OPENAI_API_KEY=openai-key",
		"POSTERN_COMPATIBLE_API_KEY=compatible-key")
	if a.channel == "compatible" {
		return u, []string{"--to", "compatible:m", "--base-url", address + "/v1"}
	}
	return u, []string{"--to", a.channel + ":m"}
}
