package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/audit"
	"postern/internal/state"
	"postern/internal/testkit"
	"postern/isolate"
)

// shell runs a script in the sandbox, and returns its output and what was recorded.
func shell(t *testing.T, config Config, env []string, script string) (string, []audit.Event) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	command, err := Identify([]string{"sh", "-c", script}, t.TempDir(), append(env, "PATH="+os.Getenv("PATH")), isolate.Auto)
	must(err)
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(err)
	defer output.Close()
	var backlog Backlog
	config.Name, config.Stdout, config.Record, config.Note = "server", output, backlog.Record, func(string) {}
	box, err := command.Start(t.Context(), config)
	must(err)
	must(box.Wait())
	box.Close()
	var events []audit.Event
	backlog.Attach(func(event audit.Event) { events = append(events, event) })
	text, err := os.ReadFile(output.Name())
	must(err)
	return strings.TrimSpace(string(text)), events
}

func TestEachTenantHasAHomeOfItsOwn(t *testing.T) {
	dir := state.Dir(t.TempDir())
	for _, turn := range [][2]string{{"a", "x"}, {"b", "x"}, {"", "x"}, {"a", "xx"}} {
		if got, _ := shell(t, Config{State: dir, Tenant: turn[0]}, nil, "printf x >>~/file; cat ~/file"); got != turn[1] {
			t.Errorf("tenant %q found %q", turn[0], got)
		}
	}
}

func TestPassedProxyVariableDoesNotMisleadTheServer(t *testing.T) {
	testkit.Need(t, "curl")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer site.Close()
	grants := Grants{Hosts: []string{site.Listener.Addr().String()}, Env: []string{"http_proxy"}}
	got, events := shell(t, Config{State: state.Dir(t.TempDir()), Options: Options{Grants: grants}},
		[]string{"http_proxy=http://127.0.0.1:1"}, "curl -s "+site.URL)
	if got != "hello" || !slices.ContainsFunc(events, func(e audit.Event) bool { return e.Verdict == audit.Allow && e.Sent > 0 && e.Received > 0 }) {
		t.Errorf("got %q and %+v", got, events)
	}
}
