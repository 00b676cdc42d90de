package spangate

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"postern/spangate/disguise"
)

// lookNow spares a test the pause between looks for edits.
func lookNow(t *Tripwire) { t.edits.due = time.Time{} }

func TestServedSpansPassAndTheirNeighboursDoNot(t *testing.T) {
	options := files{"pay.py": secretFile("pay", 9), "copy.py": secretLine("pay4")}.index(t)
	tripwire := arm(t, options, Span{"pay.py", 3, 5}, Span{filepath.Join(options.Root, "pay.py"), 9, 99})
	for line := 1; line <= 9; line++ {
		leak, want := must(send(tripwire, secretLine(fmt.Sprint("pay", line)))), fmt.Sprintf("pay.py:%d-%[1]d", line)
		if 3 <= line && line <= 5 || line == 9 {
			want = "<nil>"
		}
		if fmt.Sprint(leak) != want {
			t.Errorf("line %d: got %v, want %s", line, leak, want)
		}
	}
	if trips(t, tripwire, base64.StdEncoding.EncodeToString([]byte(secretLine("pay3")))) {
		t.Error("served text may be encoded")
	}
	if leak := must(send(tripwire, secretFile("pay", 9))); leak.String() != "pay.py:1-8" {
		t.Errorf("the whole file gave %v", leak)
	}
}

func TestALineLikeAServedOneIsNotServed(t *testing.T) {
	const line = "credentials[tenant] = derive(masterKey, \"northwind-production-frankfurt-replica\", %d)\n"
	tripwire := arm(t, files{"a": fmt.Sprintf(line, 1) + fmt.Sprintf(line, 2)}.index(t), Span{"a", 1, 1})
	if trips(t, tripwire, fmt.Sprintf(line, 1)) || !trips(t, tripwire, fmt.Sprintf(line, 2)) {
		t.Error("only the first line is served")
	}
}

func TestServedSpansMayFollowEachOther(t *testing.T) {
	function := func(name string) string {
		return fmt.Sprintf("func (ledger *Ledger) %s() {\n\tledger.audit(%[1]q, quarterlyReview)\n\tledger.rebalance%[1]s(northwind)\n\tledger.notify%[1]s()\n}\n", name)
	}
	tripwire := arm(t, files{"a.go": function("Open") + function("Hidden") + function("Close")}.index(t), Span{"a.go", 1, 5}, Span{"a.go", 11, 15})
	if trips(t, tripwire, function("Open")+function("Close")) || trips(t, tripwire, function("Open")) || trips(t, tripwire, function("Close")) {
		t.Error("the start of the next served span passed for that of the unserved one")
	}
	if !trips(t, tripwire, function("Hidden")) {
		t.Error("missed the span between")
	}
}

func TestEveryPartOfAMessageIsChecked(t *testing.T) {
	tripwire, secret := arm(t, files{"a": secretLine("a"), "c.json": `{"northwind":{"discount":17,"until":"2031-05"},"halden":{"discount":4,"until":"never"}}`}.index(t)), quote(secretLine("a"))
	for _, message := range []string{
		`{"jsonrpc":"2.0","id":` + secret + `,"method":"ping"}`,
		`{"jsonrpc":"2.0","method":` + secret + `}`,
		`{"jsonrpc":"2.0","id":1,"result":{"content":[{"text":` + secret + `}]}}`,
		`{"jsonrpc":"2.0","id":1,"error":{"message":` + secret + `}}`,
		`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"_meta":{` + secret + `:null}}}`,
		string(call(`"northwind": {"discount": 17, "until": "2031-05"}, "halden": {"discount": 4, "until": "never"}`)),
	} {
		if must(tripwire.Check([]byte(message))) == nil {
			t.Errorf("passed: %s", message)
		}
	}
	if must(tripwire.CheckText([]byte(secretLine("a")))) == nil {
		t.Error("passed as plain text")
	}
}

func TestABlockedCallPoisonsNothing(t *testing.T) {
	tripwire, secret := arm(t, files{"a": secretLine("a")}.index(t)), secretLine("a")
	for i, step := range []struct {
		text    string
		blocked bool
	}{
		{secret, true}, {"hello", false},
		{secret[:30], false}, {secret[30:], true}, {secret[30:], true}, // a retry fares no better
		{"hello again", false},
	} {
		if trips(t, tripwire, step.text) != step.blocked {
			t.Errorf("step %d: blocked should be %v", i, step.blocked)
		}
	}
}

func TestServedLinesInAnotherOrderPass(t *testing.T) {
	lines := []string{"ledger.audit(quarterlyReview, northwind)\n", "ledger.rebalance(halden, frankfurtReplica)\n", "ledger.notify(treasurer, escrowAgent)\n"}
	const extra = "ledger.pause()\n"
	tripwire := arm(t, files{"served": lines[0] + extra + lines[1] + lines[2], "other": strings.Join(lines, "")}.index(t), Span{"served", 1, 4})
	for _, line := range []string{lines[0], extra, lines[1], lines[2], lines[0], lines[1], lines[2]} {
		if trips(t, tripwire, line) {
			t.Errorf("blocked the served line %q", line)
		}
	}
}

func TestMessageOverTheBoundIsRefused(t *testing.T) {
	tripwire, text := arm(t, files{"a": secretLine("a")}.index(t)), "nothing here is secret, but nobody can tell"
	for range disguise.MaxDepth + 1 {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	if _, err := send(tripwire, text); !errors.Is(err, disguise.ErrBound) {
		t.Errorf("got %v", err)
	}
	if trips(t, tripwire, "hello") {
		t.Error("the next message was blocked")
	}
}

func TestStaleIndexIsRefreshedAtStart(t *testing.T) {
	options := files{"a": secretLine("a")}.index(t)
	files{"new/b": secretLine("b")}.write(t, options.Root)
	if !trips(t, arm(t, Options{Index: options.Index}), secretLine("b")) {
		t.Error("missed the new file")
	}
	if report := must(Build(options)); report.Read != 0 {
		t.Error("the refresh was not saved")
	}
}

func TestEditsDuringASessionArePickedUp(t *testing.T) {
	options := files{"a": secretFile("a", 2)}.index(t)
	tripwire := arm(t, options, Span{"a", 1, 1})
	if trips(t, tripwire, secretLine("draft")) {
		t.Fatal("blocked what is in no file yet")
	}
	files{"a": secretLine("new") + "\n" + secretFile("a", 2), "dir/b": secretLine("draft"), "c": secretLine("brief")}.write(t, options.Root)
	lookNow(tripwire)
	if trips(t, tripwire, "hello") {
		t.Error("what left before it was in a file blocked the next message")
	}
	files{"c": "gone"}.write(t, options.Root)
	lookNow(tripwire)
	// The served text has moved down, and the text in its place is not served.
	for seed, want := range map[string]string{"new": "a:1-1", "a1": "<nil>", "a2": "a:3-3", "draft": "dir/b:1-1", "brief": "c:1-1"} {
		if got := fmt.Sprint(must(send(tripwire, secretLine(seed)))); got != want {
			t.Errorf("%s: got %s, want %s", seed, got, want)
		}
	}
}

func TestALargeRepositoryIsWatchedBetweenMessages(t *testing.T) {
	repo := files{}
	for i := range 1001 {
		repo[fmt.Sprint(i)] = ""
	}
	options := repo.index(t)
	tripwire := arm(t, options)
	trips(t, tripwire, "hello")
	files{"new": secretLine("new")}.write(t, options.Root)
	seen := func() bool {
		tripwire.mu.Lock()
		defer tripwire.mu.Unlock()
		return tripwire.edits.index != nil
	}
	for deadline := time.Now().Add(30 * time.Second); !seen(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the edit was left for the next message to find")
		}
	}
	if !trips(t, tripwire, secretLine("new")) {
		t.Error("missed the new file")
	}
}

func TestTripwireFailsClosed(t *testing.T) {
	for name, harm := range map[string]func(Options, *Tripwire) error{
		"root removed":      func(o Options, t *Tripwire) error { lookNow(t); return os.RemoveAll(o.Root) },
		"index overwritten": func(o Options, _ *Tripwire) error { return os.WriteFile(o.Index, []byte("x"), 0o600) },
		"closed":            func(_ Options, t *Tripwire) error { return t.Close() },
	} {
		options := files{"a": secretLine("a")}.index(t)
		tripwire := arm(t, options)
		must(0, harm(options, tripwire))
		if _, err := send(tripwire, "hello"); err == nil {
			t.Errorf("%s: a message passed", name)
		}
	}
}

func TestArmRefusesWhatItCannotMean(t *testing.T) {
	options := files{"a": secretFile("a", 2)}.index(t)
	outside := files{"b": "x"}.index(t).Root
	for want, config := range map[string]Config{
		"there is no index":        {Options: Options{Index: options.Index + ".missing"}},
		"holds none of the files":  {Options: Options{Index: options.Index, Root: outside}},
		"there is no file":         {Options: options, Spans: []Span{{"typo", 1, 1}}},
		"has 2 lines":              {Options: options, Spans: []Span{{"a", 3, 4}}},
		"outside the indexed fold": {Options: options, Spans: []Span{{filepath.Join(outside, "b"), 1, 1}}},
	} {
		if _, err := Arm(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMovedRepository(t *testing.T) {
	repo := files{"a": secretLine("a")}
	options, moved := repo.index(t), t.TempDir()
	repo.write(t, moved)
	must(0, os.RemoveAll(options.Root))
	if _, err := Arm(Config{Options: Options{Index: options.Index}}); err == nil {
		t.Error("armed without a root")
	}
	if !trips(t, arm(t, Options{Index: options.Index, Root: moved}), secretLine("a")) {
		t.Error("missed")
	}
}

func TestConcurrentChecks(t *testing.T) {
	tripwire := arm(t, files{"a": secretFile("a", 8)}.index(t))
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for range 50 {
				if !trips(t, tripwire, secretLine(fmt.Sprint("a", i+1))) || trips(t, tripwire, secretLine(fmt.Sprint("other", i))) {
					t.Error("wrong verdict")
				}
			}
		})
	}
	group.Wait()
}
