package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"postern/internal/state"
	_ "postern/internal/testkit" // seeds the property tests
	"postern/policy"
)

// site is a state folder with a policy. Each of its gates stands for a process.
type site struct {
	testing.TB
	state   state.Dir
	project string
}

func newSite(t testing.TB, settings string) site {
	s := site{t, state.Dir(t.TempDir()), t.TempDir()}
	s.set(settings)
	return s
}

func (s site) set(settings string) {
	s.must(os.WriteFile(s.state.Policy(), []byte(`{"tools": {"allow": "read", "ask": "write", "deny": "wipe"}, `+settings+`}`), 0o600))
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) gate(tenant string) *Gate {
	live, _ := policy.Open(policy.Sources{State: s.state, ProjectDir: s.project}) // the gate reports a fault
	return New(Config{State: s.state, Policy: live, Tenant: tenant})
}

func (s site) want(d policy.Decision, verdict policy.Verdict, rule string) {
	s.Helper()
	if d.Verdict != verdict || d.Rule != rule {
		s.Errorf("got %s, %s; want %s by %s", d.Verdict, d.Message(), verdict, rule)
	}
}

func call(tool, arguments string) policy.Action {
	return policy.Action{Server: "srv", Method: policy.ToolCall, Tool: tool, Arguments: []byte(arguments)}
}

func ask(ctx context.Context, g *Gate, a policy.Action, asker Asker) policy.Decision {
	if d := g.Judge(a); d.Verdict != policy.Ask {
		return d
	}
	return g.Ask(ctx, a, g.Judge(a), asker)
}

func TestAnyCallClearsExpiredAsksFromDisk(t *testing.T) {
	s := newSite(t, "")
	expired := s.state.Path("approvals", "0a0a0a0a.1.held.ask")
	s.must(os.MkdirAll(filepath.Dir(expired), 0o700))
	s.must(os.WriteFile(expired, nil, 0o600))
	s.want(s.gate("").Judge(call("read", "{}")), policy.Allow, "tools.allow")
	if _, err := os.Stat(expired); err == nil {
		t.Error("the expired ask is still there")
	}
}

// refusedID makes a call that nobody watches, and returns the id in its refusal.
func (s site) refusedID(g *Gate, a policy.Action) string {
	s.Helper()
	d := ask(s.Context(), g, a, Asker{})
	match := regexp.MustCompile(`postern approve ([0-9a-f]+)`).FindStringSubmatch(d.Remedy)
	if d.Verdict != policy.Deny || match == nil {
		s.Fatalf("no refusal with an id: %+v", d)
	}
	return match[1]
}

func TestAnApprovalCoversExactlyThoseBytesOnce(t *testing.T) {
	s := newSite(t, "")
	g, a := s.gate("t"), call("write", `{"a":1}`)
	id := s.refusedID(g, a)
	if again := s.refusedID(g, a); again != id {
		t.Errorf("the same call has the ids %s and %s", id, again)
	}
	s.must(g.queue.Answer(id, true))

	otherServer, otherDir := a, a
	otherServer.Server, otherDir.Dir = "other", "/other"
	for _, other := range []policy.Action{call("write", `{"a":2}`), call("write", `{"a": 1}`), otherServer, otherDir} {
		s.want(g.Judge(other), policy.Ask, "tools.ask")
	}
	s.want(s.gate("other tenant").Judge(a), policy.Ask, "tools.ask")

	if n := race(16, func() bool { return s.gate("t").Judge(a).Verdict == policy.Allow }); n != 1 {
		t.Errorf("%d retries passed", n)
	}
	s.must(g.queue.Answer(s.refusedID(g, a), false))
	s.want(g.Judge(a), policy.Ask, "tools.ask")
}

func race(n int, try func() bool) int {
	var passed atomic.Int32
	var racers sync.WaitGroup
	for range n {
		racers.Go(func() {
			if try() {
				passed.Add(1)
			}
		})
	}
	racers.Wait()
	return int(passed.Load())
}

func TestHowAHeldCallEnds(t *testing.T) {
	for rule, meanwhile := range map[string]func(s site, g *Gate, id string, cancel func()){
		"approved:tools.ask":  func(s site, g *Gate, id string, _ func()) { s.must(g.queue.Answer(id, true)) },
		"rejected:tools.ask":  func(s site, g *Gate, id string, _ func()) { s.must(g.queue.Answer(id, false)) },
		"timeout:tools.ask":   func(site, *Gate, string, func()) {},
		"halt":                func(s site, _ *Gate, _ string, _ func()) { s.must(Halt(s.state, "")) },
		"cancelled:tools.ask": func(s site, g *Gate, id string, cancel func()) { s.must(g.queue.Answer(id, true)); cancel() },
		"late": func(s site, g *Gate, id string, _ func()) {
			s.set(`"rules": {"id": "late", "verdict": "deny", "tool": "write"}`)
			s.must(g.queue.Answer(id, true))
		},
	} {
		s := newSite(t, "")
		if strings.HasPrefix(rule, "timeout") {
			s.set(`"approval_timeout": 0.05`)
		}
		g := s.gate("")
		stop, err := g.queue.Watch()
		s.must(err)
		ctx, cancel := context.WithCancel(t.Context())
		d := ask(ctx, g, call("write", `{}`), Asker{Held: func(id string) {
			s.want(g.Judge(call("read", `{}`)), policy.Allow, "tools.allow")
			meanwhile(s, g, id, cancel)
		}})
		cancel()
		stop()
		if d.Rule != rule || (d.Verdict == policy.Allow) != strings.HasPrefix(rule, "approved") {
			t.Errorf("want %s: %+v", rule, d)
		}
		if left, _ := os.ReadDir(s.state.Path("approvals")); len(left) > 0 {
			t.Errorf("%s left %v", rule, left)
		}
	}
}

func TestElicitation(t *testing.T) {
	s := newSite(t, "")
	g, a := s.gate(""), call("write", `{"path":"\u002fetc\u001b[2J\u202e"}`)
	answering := func(allow bool, err error) Asker {
		return Asker{Elicit: func(_ context.Context, question string) (bool, error) {
			if !strings.Contains(question, `"/etc\u001b[2J\u202e"`) || !strings.Contains(question, "write on srv") {
				t.Errorf("the question is %q", question)
			}
			return allow, err
		}}
	}
	s.want(ask(t.Context(), g, a, answering(true, nil)), policy.Allow, "approved:tools.ask")
	s.want(ask(t.Context(), g, a, answering(false, nil)), policy.Deny, "rejected:tools.ask")
	s.want(ask(t.Context(), g, a, answering(true, errors.New("not shown"))), policy.Deny, "tools.ask")
	tooLong := call("write", `{"a":"`+strings.Repeat("x", 1<<20)+`"}`)
	s.want(ask(t.Context(), g, tooLong, answering(true, nil)), policy.Deny, "tools.ask")
}

func TestHaltStopsAllButUpkeep(t *testing.T) {
	s := newSite(t, "")
	running := s.gate("")
	approved := call("write", `{}`)
	s.must(running.queue.Answer(s.refusedID(running, approved), true))
	s.must(Halt(s.state, "A drill."))
	if reason := running.Judge(approved).Reason; !strings.HasSuffix(reason, ": A drill.") {
		t.Errorf("the reason is %q", reason)
	}
	for _, g := range []*Gate{running, s.gate("started later")} {
		for _, a := range []policy.Action{call("read", `{}`), approved, {Method: "resources/read"}, {Origin: policy.Hook, Tool: "Bash"}} {
			s.want(g.Judge(a), policy.Deny, "halt")
		}
		s.want(g.Judge(policy.Action{Method: "initialize"}), policy.Allow, "protocol")
	}
	_, err := Resume(s.state)
	s.must(err)
	s.want(running.Judge(approved), policy.Allow, "approved:tools.ask")
}

func TestABrokenPolicyLoosensNothing(t *testing.T) {
	s := newSite(t, `"fail_mode": "allow"`)
	running := s.gate("")
	s.must(os.WriteFile(filepath.Join(s.project, "postern.policy.json"), []byte(`{"oops": 1}`), 0o600))
	for _, g := range []*Gate{running, s.gate("")} {
		s.want(g.Judge(call("read", `{}`)), policy.Deny, "policy-invalid")
		s.want(g.Judge(policy.Action{Origin: policy.Hook, Tool: "read"}), policy.Allow, "policy-invalid")
		s.want(g.Judge(policy.Action{Origin: policy.Hook, Tool: "wipe"}), policy.Deny, "tools.deny")
	}
	s.must(os.Remove(filepath.Join(s.project, "postern.policy.json")))
	s.want(running.Judge(call("read", `{}`)), policy.Allow, "tools.allow")
	s.set(`"on_ask": "allow", "oops": 1`)
	s.want(s.gate("").Judge(policy.Action{Origin: policy.Hook, Tool: "read"}), policy.Ask, "policy-invalid")
}

func TestLimitsHoldAcrossProcessesForEachTenant(t *testing.T) {
	s := newSite(t, `"limits": {"per_day": 10}`)
	s.want(s.gate("a").Judge(call("wipe", `{}`)), policy.Deny, "tools.deny")
	for _, tenant := range []string{"a", "b"} {
		if n := race(40, func() bool { return s.gate(tenant).Judge(call("read", `{}`)).Verdict == policy.Allow }); n != 10 {
			t.Errorf("%d calls of %s passed", n, tenant)
		}
	}
	s.want(s.gate("a").Judge(call("write", `{}`)), policy.Deny, "limits.per_day")
	s.want(s.gate("a").Judge(policy.Action{Method: "tools/list"}), policy.Allow, "protocol")
}

func TestUnreadableCountersRefuse(t *testing.T) {
	s := newSite(t, `"limits": {"per_minute": 100}`)
	g := s.gate("")
	s.want(g.Judge(call("read", `{}`)), policy.Allow, "tools.allow")
	good, err := os.ReadFile(g.counters.path())
	s.must(err)
	flipped := []byte(string(good))
	flipped[len(tallyMagic)+11] ^= 1
	for _, damaged := range []string{"", string(good[:100]), string(good) + "x", string(flipped), strings.Replace(string(good), "limits 1", "limits 2", 1)} {
		s.must(os.WriteFile(g.counters.path(), []byte(damaged), 0o600))
		s.want(g.Judge(call("read", `{}`)), policy.Deny, "limits")
	}
}

func TestNoMinuteHoldsMoreThanTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w window
		var passed []time.Duration
		var now time.Duration
		for _, millis := range rapid.SliceOfN(rapid.IntRange(0, 40_000), 0, 60).Draw(t, "gaps") {
			now += time.Duration(millis) * time.Millisecond
			w.advance(int64(now / time.Second))
			third := time.Hour // how long ago the third call before this one was
			if len(passed) >= 3 {
				third = now - passed[len(passed)-3]
			}
			switch room := w.slotsUntilBelow(3) == 0; {
			case room && third < time.Minute, !room && third > 61*time.Second:
				t.Fatalf("room is %v at %v after %v", room, now, passed)
			case room:
				w.calls[0]++
				passed = append(passed, now)
			}
		}
	})
}

func TestSettingTheClockBackNeitherFreesNorJams(t *testing.T) {
	c, start := &counters{state: state.Dir(t.TempDir())}, time.Unix(1_800_000_000, 0)
	for _, step := range []struct {
		at   time.Duration
		want policy.Verdict
	}{{0, policy.Allow}, {-time.Hour, policy.Deny}, {-58 * time.Minute, policy.Allow}} {
		if d, err := c.count(policy.Limits{PerMinute: 1, PerDay: 9}, 1, func() time.Time { return start.Add(step.at) }); err != nil || d.Verdict != step.want {
			t.Errorf("at %v: %+v, %v", step.at, d, err)
		}
	}
}

func TestFrozenCounters(t *testing.T) {
	frozen := tally{{newest: 1_800_000_000, calls: [slots]uint32{1, 2}}, {newest: 1_250_000, calls: [slots]uint32{60: 3}}}
	if sum := fmt.Sprintf("%x", sha256.Sum256(frozen.encode(nil))); sum != "30bbad4b267fb1b059833fa16cd77de0ddd714eb1b7e6f5ed02243d3791ee29b" {
		t.Errorf("the format changed: %s", sum)
	}
}

func BenchmarkGate(b *testing.B) {
	var rules []string
	for i := range 1000 {
		rules = append(rules, fmt.Sprintf([]string{
			`{"id": "r%d", "verdict": "deny", "pattern": "(?i)project-%[1]d\\s+secret"}`,
			`{"id": "r%d", "verdict": "deny", "tool": "tool_%[1]d_*", "argument": "path", "inside": "/srv/%[1]d"}`,
			`{"id": "r%d", "verdict": "ask", "tool": "read", "argument": "path", "inside": "/srv/%[1]d"}`,
			`{"id": "r%d", "verdict": "ask", "tool": "srv/tool_%[1]d"}`,
		}[i%4], i))
	}
	a := call("read", `{"path":"/home/u/project/notes.txt","reason":"look at what the notes say"}`)
	templates := policy.Templates()
	strict := templates[len(templates)-1].Text
	for name, settings := range map[string]string{
		"plain":      "",
		"limits":     `"limits": {"per_day": 2000000000}`,
		"strict":     strict[strings.Index(strict, `"rules"`):strings.Index(strict, `"limits"`)],
		"1000 rules": `"rules": [` + strings.Join(rules, ",\n") + `]`,
	} {
		s := newSite(b, settings)
		s.must(os.Chtimes(s.state.Policy(), time.Unix(1, 1), time.Unix(1, 1)))
		g := s.gate("")
		s.want(g.Judge(a), policy.Allow, "tools.allow")
		b.Run(name+"/judge", func(b *testing.B) {
			for b.Loop() {
				g.Judge(a)
			}
		})
		b.Run(name+"/open and judge", func(b *testing.B) {
			for b.Loop() {
				s.gate("").Judge(a)
			}
		})
	}
}
