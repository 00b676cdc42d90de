package approval

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern/internal/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newQueue(t *testing.T) Queue {
	q := Open(state.Dir(t.TempDir()))
	must(t, os.MkdirAll(q.dir, 0o700))
	return q
}

func TestFrozenFormat(t *testing.T) {
	const record = `{"version":1,"asked":"2027-01-02T03:04:05Z","call":{"server":"s","tool":"t","arguments":"eyJhIjoxfQ==","rule":"r","reason":"why"}}`
	q := newQueue(t)
	path := filepath.Join(q.dir, "0a1b2c3d.9999999999999.33f4a3cc54e105f3b2057b72f6d4ac1627969977271a94c81030d73c718f8143.ask")
	must(t, os.WriteFile(path, []byte(strings.Replace(record, ":1,", ":2,", 1)), 0o600))
	if _, err := q.Pending(); err == nil || !strings.Contains(err.Error(), "newer Postern") {
		t.Errorf("a later version gives %v", err)
	}
	must(t, os.WriteFile(path, []byte(record), 0o600))
	r, err := q.Get("0a1b2c3d")
	must(t, err)
	must(t, q.Answer(r.ID, true))
	if r.Title() != "t on s" || !q.Redeem(Call{Server: "s", Tool: "t", Arguments: []byte(`{"a":1}`)}) {
		t.Errorf("misread: %+v", r)
	}
}

func TestExpiredRequestsAndApprovalsAreRemoved(t *testing.T) {
	q, call := newQueue(t), Call{Tool: "t"}
	for _, state := range []string{asked, approved} {
		must(t, q.add(entry{state, time.Now().Add(-time.Second), call.digest(), state}, call, nil))
	}
	if q.Redeem(call) || !errors.Is(q.Answer(asked, true), ErrGone) {
		t.Error("an expired request still counts")
	}
	if left, _ := os.ReadDir(q.dir); len(left) > 0 {
		t.Errorf("left on disk: %v", left)
	}
}

func TestADeadProcessNeitherWaitsNorWatches(t *testing.T) {
	q := newQueue(t)
	held, err := q.Hold(Call{Tool: "t"}, time.Now().Add(time.Hour))
	must(t, err)
	stop, err := q.Watch()
	must(t, err)
	if pending, _ := q.Pending(); len(pending) != 1 || !pending[0].Held || !q.Watched() {
		t.Fatalf("pending %+v, watched %v", pending, q.Watched())
	}
	held.release()
	stop()
	for _, leftBehind := range []string{q.holderPath(held.ID()), filepath.Join(q.dir, "x"+watcherSuffix)} {
		must(t, os.WriteFile(leftBehind, nil, 0o600))
	}
	if !errors.Is(q.Answer(held.ID(), true), ErrGone) || q.Watched() {
		t.Error("files that nobody locks count as a live process")
	}
}

func TestTheQueueIsBounded(t *testing.T) {
	q := newQueue(t)
	for i := range maxRequests {
		must(t, os.WriteFile(q.path(entry{fmt.Sprint(i), time.Now().Add(time.Minute + time.Duration(i)*time.Second), "x", asked}), nil, 0o600))
	}
	id, err := q.Defer(Call{Tool: "t"})
	must(t, err)
	if ids, _ := q.IDs(); len(ids) != maxRequests || ids[0] != "1" || ids[maxRequests-1] != id {
		t.Errorf("ids: %v", ids)
	}
	if _, err := q.Defer(Call{Arguments: make([]byte, MaxArguments+1)}); err == nil {
		t.Error("a call of any size is stored")
	}
}

func TestArgumentsAreShownWholeAndSafely(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"c":"\u0072m\u001b[A\r\u200b","n":12345678901234567890.10}`: "{\n  \"c\": \"rm\\u001b[A\\r\\u200b\",\n  \"n\": 12345678901234567890.10\n}",
		``: "{}",
	} {
		if got := (Call{Arguments: []byte(arguments)}).ShowArguments(); got != want {
			t.Errorf("%s is shown as %s", arguments, got)
		}
	}
	deep := strings.Repeat("[", 500) + strings.Repeat("0,", 50_000) + "0" + strings.Repeat("]", 500)
	if shown := (Call{Arguments: []byte(deep)}).ShowArguments(); shown != deep {
		t.Errorf("%d bytes of arguments are shown as %d", len(deep), len(shown))
	}
}

func TestLargeCallsCannotFillTheDisk(t *testing.T) {
	q, arguments := newQueue(t), make([]byte, MaxArguments)
	var last string
	for i := range 3 {
		id, err := q.Defer(Call{Tool: fmt.Sprint(i), Arguments: arguments})
		must(t, err)
		last = id
	}
	if ids, _ := q.IDs(); len(ids) != 2 || ids[1] != last {
		t.Errorf("%v wait, want the last two", ids)
	}
}
