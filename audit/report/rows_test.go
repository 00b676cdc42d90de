package report

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"postern/audit"
	"postern/audit/internal/logtest"
	_ "postern/internal/testkit" // seeds rapid
)

// briefs is a Sink that keeps a few words of each row.
type briefs struct {
	rows    []string
	flushed func()
}

func (b *briefs) Row(r *Row) error {
	mark := map[bool]string{false: "!"}[r.Verified]
	if r.Type == RowSession {
		b.rows = append(b.rows, mark+"["+r.Server)
	} else {
		b.rows = append(b.rows, mark+join(":", r.Name(), r.Outcome, string(r.State)))
	}
	return nil
}

func (b *briefs) Flush() error {
	if b.flushed != nil {
		b.flushed()
	}
	return nil
}

func read(t *testing.T, home *logtest.Home, filter Filter, sink Sink) {
	logtest.Check(t, Read(logtest.Must(audit.List(home.Dir)), home.Trust(), filter, sink))
}

func shown(t *testing.T, home *logtest.Home, filter Filter) string {
	var sink briefs
	read(t, home, filter, &sink)
	return strings.Join(sink.rows, " ")
}

func twoSessions(t *testing.T) (home *logtest.Home, first string) {
	home = logtest.NewHome(t)
	s := home.Start("files")
	slow := s.Record(audit.Decision{Tool: "search", Verdict: audit.Allow})
	s.Call("read")
	s.Record(audit.Decision{Tool: "delete", Verdict: audit.Deny, Rule: "default"})
	s.Answer(slow, audit.StatusToolError, time.Second)
	first = s.End()
	s = home.Start("web")
	s.Call("fetch")
	logtest.Check(t, s.Event(audit.Event{Kind: "connection", Host: "example.com", Port: 443, Verdict: audit.Allow, Sent: 10}))
	s.End()
	return home, first
}

func TestFilters(t *testing.T) {
	home, _ := twoSessions(t)
	const files, web = "[files search:tool-error read:ok delete sealed", "[web fetch:ok connection example.com:443 sealed"
	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{}, files + " " + web},
		{Filter{Server: []string{"w*"}}, web},
		{Filter{Session: []string{"*-files-*"}}, files},
		{Filter{Tool: []string{"read", "f*"}}, "[files read:ok sealed [web fetch:ok sealed"},
		{Filter{Verdict: []string{audit.Deny}}, "[files delete sealed"},
		{Filter{Rule: []string{"default"}, Server: []string{"web"}}, ""},
		{Filter{Outcome: []string{audit.StatusToolError}}, "[files search:tool-error sealed"},
		{Filter{Slower: time.Second}, "[files search:tool-error sealed"},
		{Filter{Faster: time.Second, Method: []string{"tools/*"}}, "[files read:ok sealed [web fetch:ok sealed"},
		{Filter{Since: time.Now()}, ""},
		{Filter{Until: time.Now().Add(-time.Hour)}, ""},
		{Filter{Unverified: true}, ""},
		{Filter{SessionsOnly: true}, "[files sealed [web sealed"},
		{Filter{SessionsOnly: true, Tool: []string{"fetch"}}, "[web sealed"},
	} {
		if got := shown(t, home, c.filter); got != c.want {
			t.Errorf("%+v:\n got %s\nwant %s", c.filter, got, c.want)
		}
	}
}

func TestWhatIsNotVerifiedIsMarked(t *testing.T) {
	home, first := twoSessions(t)
	logtest.Edit(t, first, `"delete"`, `"list"`)
	// The search began before the changed line, and its outcome lies after it.
	if got, want := shown(t, home, Filter{Server: []string{"files"}}), "[files !search:tool-error read:ok !list !damaged"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := shown(t, home, Filter{Tool: []string{"delete"}}), "[files !damaged"; got != want {
		t.Errorf("a filter hid the damage: %s", got)
	}
	home.Key = audit.NewKey([32]byte{2})
	if got := shown(t, home, Filter{}); strings.Count(got, "!") != 9 {
		t.Errorf("with another key: %s", got)
	}
}

func TestACallThatOutlastsTheWindowIsShownOnce(t *testing.T) {
	home := logtest.NewHome(t)
	s := home.Start("s")
	slow := s.Record(audit.Decision{Tool: "slow", Verdict: audit.Allow})
	s.Record(audit.Decision{Tool: "never", Verdict: audit.Allow})
	for range 2 * window / 400 {
		logtest.Must(s.Decide(audit.Decision{Tool: "x", Rule: strings.Repeat("r", 256), Verdict: audit.Deny}))
	}
	s.Answer(slow, audit.StatusOK, time.Hour)
	if got := strings.ReplaceAll(shown(t, home, Filter{}), " x", ""); got != "[s slow:ok never:pending !open" {
		t.Fatal(got)
	}
}

func TestFollowShowsRunningAndNewSessions(t *testing.T) {
	home := logtest.NewHome(t)
	s := home.Start("a")
	seq := s.Record(audit.Decision{Tool: "slow", Verdict: audit.Allow})
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	// Each step is taken once the row before it has been shown.
	steps := map[string]func(){
		"slow:pending": func() { s.Answer(seq, audit.StatusOK, time.Second) },
		"slow:ok":      func() { s.End() },
		"sealed":       func() { s = home.Start("b"); s.Call("echo") },
		"echo:ok":      func() { logtest.Check(t, s.Close()) },
		"!interrupted": stop,
	}
	var sink briefs
	sink.flushed = func() {
		last := sink.rows[len(sink.rows)-1]
		if step := steps[last]; step != nil {
			delete(steps, last)
			step()
		}
	}
	logtest.Check(t, Follow(ctx, func() ([]string, error) { return audit.List(home.Dir) }, home.Trust, Filter{}, &sink))
	if got := strings.Join(sink.rows, " "); got != "[a slow:pending slow:ok sealed [b echo:ok !interrupted" {
		t.Fatal(got)
	}
}

const hostile = "\x1b[2J\u202e\n! </td><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"

func hostileSession(t *testing.T, home *logtest.Home) {
	s := home.Start(hostile)
	s.Record(audit.Decision{Tool: hostile, Rule: hostile, Verdict: audit.Deny, Spend: &audit.Spend{Payee: hostile}, Arguments: []byte("[\"\u202e<b>\"]")})
	logtest.Check(t, s.Event(audit.Event{Kind: hostile, Host: hostile, Verdict: hostile, Detail: hostile}))
	logtest.Must(s.Seal(hostile))
}

func TestServerTextStaysTextInATerminal(t *testing.T) {
	home := logtest.NewHome(t)
	hostileSession(t, home)
	var text, array bytes.Buffer
	read(t, home, Filter{}, NewText(&text))
	sink := NewJSON(&array, false)
	read(t, home, Filter{}, sink)
	logtest.Check(t, sink.Close())

	if all := text.String() + array.String(); strings.ContainsAny(all, "\x1b\u202e") || strings.Contains(all, "\n!") || strings.Count(text.String(), "\n") != 5 {
		t.Error(all)
	}
	var rows []Row
	if err := json.Unmarshal(array.Bytes(), &rows); err != nil || rows[1].Tool != hostile {
		t.Errorf("%v: %s", err, &array)
	}
}

func TestGlobIsTheRegularExpression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, text := rapid.StringMatching(`[ab/*?]{0,6}`).Draw(t, "pattern"), rapid.StringMatching(`[ab/]{0,8}`).Draw(t, "text")
		if glob(pattern, text) != regexp.MustCompile("^"+strings.NewReplacer("*", ".*", "?", ".").Replace(pattern)+"$").MatchString(text) {
			t.Fatal("they differ")
		}
	})
}

func TestSummaryStaysSmallAndCountsAll(t *testing.T) {
	s, start := NewSummary(), time.Unix(1_800_000_000, 0)
	logtest.Check(t, s.Row(&Row{Type: RowSession}))
	const calls = 20_000
	for i := range calls {
		logtest.Check(t, s.Row(&Row{Type: RowCall, Time: start.Add(time.Duration(i) * time.Second), Method: fmt.Sprint(i), Verdict: audit.Allow}))
	}
	var plotted, listed Tally
	bars := s.timeline(10)
	for _, bar := range bars {
		plotted.add(&bar)
	}
	for _, group := range s.Tools() {
		listed.add(&group.Tally)
	}
	uneven := slices.ContainsFunc(bars, func(bar Tally) bool { return bar.Allowed < 1980 })
	if plotted.Allowed != calls || listed.Allowed != calls || uneven || len(s.tools) > maxGroups+1 || len(s.buckets) > maxBuckets || s.Latest()[maxLatest-1].Method != "19999" {
		t.Fatalf("%d plotted, %d listed, bars %+v", plotted.Allowed, listed.Allowed, bars)
	}
}

func TestHostsCountEachConnectionOnce(t *testing.T) {
	home := logtest.NewHome(t)
	s := home.Start("web")
	for _, e := range []audit.Event{
		{Kind: "connection-open", Verdict: audit.Allow}, {Kind: "connection", Verdict: audit.Allow, Sent: 5},
		{Kind: "connection", Verdict: audit.Allow, Count: 10, Sent: 7}, {Kind: "connection-failed", Verdict: audit.Allow},
		{Kind: "connection", Verdict: audit.Deny, Count: 3},
	} {
		e.Host = "example.com"
		logtest.Check(t, s.Event(e))
	}
	s.End()
	summary := NewSummary()
	read(t, home, Filter{}, summary)
	if got := summary.Hosts()[0]; got.Allowed != 11 || got.Failed != 1 || got.Refused != 3 || got.Sent != 12 {
		t.Fatalf("%+v", got)
	}
}
