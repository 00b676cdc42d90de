//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"postern/internal/testkit"
)

func TestCrashedServerRestartsWithBackOff(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	c.call("one__crash", `{}`).is(200, `"error"`)
	c.call("one__echo", `{"text":"back"}`).is(200, `"back"`)
	eventually(t, "the back-off", func() bool { return strings.Contains(c.call("one__crash", `{}`).body, "keeps failing") })
	c.call("two__echo", `{}`).is(200, `"result"`)
}

func TestServersAreBoundedAndIdleOnesStop(t *testing.T) {
	s := twoServers(t, testPolicy, "--max-servers", "1", "--idle", "1s")
	ann, bob := s.connect(s.token("ann", "all")), s.connect(s.token("bob", "all"))
	ann.request("tools/list", `{}`).is(200, "one__echo", "two__echo")
	bob.call("one__echo", `{}`).is(200, `"result"`)
	eventually(t, "the idle stop", func() bool { return strings.Contains(s.get("/metrics").body, "postern_gateway_servers 0") })

	go ann.call("one__sleep", `{"ms":600000}`)
	eventually(t, "the call", func() bool { return strings.Contains(s.logs(""), `"sleep"`) })
	bob.call("one__echo", `{}`).is(200, "as many servers as it may")
	s.get("/metrics").is(200, "postern_gateway_server_crashes_total 0")
}

func TestBelowTheDiskFloorNothingRuns(t *testing.T) {
	s := twoServers(t, testPolicy, "--min-free", "100000T")
	(&client{site: s, token: s.token("ann", "all")}).stateless("tools/list", "").is(507)
	s.get("/healthz").is(503, "disk full")
	s.get("/metrics").is(200, "postern_gateway_server_starts_total 0")
}

func TestShutdownAnswersCallsAndSealsAndTheGapIsRecorded(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	c.call("three__echo", `{}`)
	open := make(chan answer)
	go func() { open <- c.call("one__sleep", `{"ms":1000}`) }()
	eventually(t, "the call", func() bool { return strings.Contains(s.logs(""), `"sleep"`) })
	s.stop(syscall.SIGTERM)
	(<-open).is(200, "slept")
	if logs := s.logs(""); !s.cmd.ProcessState.Success() || strings.Count(logs, `"type":"seal"`) != 3 || strings.Contains(logs, `"gap"`) {
		t.Fatalf("%v\n%s", s.cmd.ProcessState, logs)
	}
	s.start().stop(syscall.SIGTERM)
	contains(t, s.run(0, "verify"), "VERIFIED", "heartbeat", "gap")
}

func TestMonitorHaltsOnSilence(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	contains(t, s.run(0, "gateway", "monitor"), "alive")
	s.run(0, "gateway", "monitor", "--url", s.url)
	s.get("/healthz").is(200, `"ok"`)

	s.run(1, "gateway", "monitor", "--url", s.url, "--max-age", "-1s")
	c.call("one__echo", `{}`).is(200, "!isError")

	// Another site's heartbeat is edited, since this one's would be written over.
	idle := twoServers(t, testPolicy)
	idle.stop(syscall.SIGTERM)
	path := filepath.Join(idle.home, ".postern", "gateway", "heartbeat.json")
	for _, offset := range []time.Duration{-time.Minute, time.Hour} {
		must(t, os.WriteFile(path, fmt.Appendf(nil, `{"version":1,"time":%q}`, time.Now().Add(offset).Format(time.RFC3339)), 0o600))
		contains(t, idle.run(1, "gateway", "monitor"), "SILENT")
	}
	must(t, os.Remove(path))
	contains(t, idle.run(1, "gateway", "monitor", "--json"), `"halted": true`)
	c = idle.start().connect(idle.token("ann", "all"))
	c.call("one__echo", `{}`).is(200, "isError", "halt")
	idle.get("/healthz").is(503, "halted")
	idle.run(0, "resume")
	c.call("one__echo", `{}`).is(200, "!isError")
}

func TestEveryCallThatTheServerSawSurvivesAKill(t *testing.T) {
	traces := testkit.TempDir(t)
	trace := filepath.Join(traces, "trace")
	s := newSite(t, fmt.Sprintf(`{"scopes": {"all": ["*/*"]}, "servers": {"one": {"allow_write": [%q]}}}`, traces),
		map[string][]string{"one": {testkit.Binary(t, "hack/testserver"), "-trace", trace}}).start()
	var load sync.WaitGroup
	for range 32 {
		c := s.connect(s.token("ann", "all"))
		load.Go(func() {
			for calls := 0; calls < 10_000 && c.call("one__echo", `{}`).status == 200; {
				calls++
			}
		})
	}
	saw := func() int { seen, _ := os.ReadFile(trace); return bytes.Count(seen, []byte("tools/call")) }
	eventually(t, "the load", func() bool { return saw() > 500 })
	s.stop(syscall.SIGKILL)
	load.Wait()
	log := s.logs("ann")
	if signed := strings.Count(log[:strings.LastIndex(log, `"sig"`)], "tools/call"); saw() > signed {
		t.Errorf("the server saw %d calls, and %d are signed", saw(), signed)
	}
	contains(t, s.run(1, "verify"), "INCOMPLETE", "!FAILED")
}

func TestInstallRefusesABinaryThatTheUserCouldModify(t *testing.T) {
	s := newSite(t, testPolicy, nil)
	out := s.run(1, "gateway", "install", "--dry-run", "--local-issuer", "--policy", "policy.json", "--config", "servers.json")
	contains(t, out, "could modify", "postern-gateway", "![Service]")
}
