package audit

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func records(t testing.TB, path string, key *Key) (all []Record) {
	t.Helper()
	must(ReadFile(path, trusting(key), func(_ *Result, block Block) error {
		for line := range block.Lines() {
			all = append(all, must(line.Record()))
		}
		return nil
	}))
	return all
}

func TestCommitPutsTheDecisionOnDiskSigned(t *testing.T) {
	key := testKey(1)
	log := must(Create(t.TempDir(), key, Header{Kind: "serve"}))
	log.current.timerSet = true
	for range 5 {
		must(log.Decide(Decision{Tool: "echo", Verdict: Allow}))
	}
	check(t, log.Commit())
	text := must(os.ReadFile(log.Path()))
	r := must(VerifyFile(log.Path(), trusting(key)))
	if r.Vouched.Lines != 6 || r.State != Open || r.Status != Incomplete || bytes.Count(text, []byte(sigOpen)) != 2 {
		t.Fatalf("%s\n%s", r.Summary(), text)
	}
	must(log.Seal("done"))
	if all := records(t, log.Path(), key); len(all) != 12 || all[6].Status != StatusLost || all[10].Of != 6 {
		t.Fatalf("open calls were not recorded as lost: %+v", all)
	}
	if _, err := log.Decide(Decision{Verdict: Deny}); !errors.Is(err, ErrClosed) {
		t.Fatal(err)
	}
}

func TestAnOutcomeIsWrittenAndSignedWithoutACommit(t *testing.T) {
	log := must(Create(t.TempDir(), testKey(1), Header{}))
	defer log.Close()
	call(t, log, "echo")
	for must(VerifyFile(log.Path(), trusting(testKey(1)))).Vouched.Lines < 3 {
		time.Sleep(lateWrite)
	}
	if err := log.Outcome(Outcome{Of: 2, Status: StatusOK}); !errors.Is(err, ErrNotAwaited) {
		t.Fatalf("a second outcome: %v", err)
	}
}

func TestContentIsOnlyAKeyedHash(t *testing.T) {
	dir, key := t.TempDir(), testKey(1)
	digests := map[Hash]bool{}
	for range 2 {
		log := must(Create(dir, key, Header{}))
		for range 2 {
			check(t, log.Outcome(Outcome{Of: must(log.Decide(Decision{Verdict: Allow, Content: []byte("hunter")})), Content: []byte("hunter")}))
		}
		must(log.Seal("done"))
		if text := string(must(os.ReadFile(log.Path()))); strings.Contains(text, "hunter") || strings.Contains(text, contentSum([]byte("hunter")).String()) {
			t.Fatal(text)
		}
		for _, record := range records(t, log.Path(), key)[1:5] {
			digests[record.Digest] = true
		}
	}
	if len(digests) != 8 {
		t.Fatalf("equal content shows: %d distinct digests in 8 records", len(digests))
	}
}

func TestNoTextBreaksOutOfItsMember(t *testing.T) {
	key, dir := testKey(1), t.TempDir()
	hostile := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"\"}\n", `","verdict":"allow`, "\xff\xfe", strings.Repeat("é", 1<<20), strings.Repeat("\x00", 1<<20), `,"noreply":true`,
		`{"a":` + "\n" + `"\ud83d"}`, `{"prev":1,"prev":2}`,
	}))
	rapid.Check(t, func(rt *rapid.T) {
		text := hostile.Draw(rt, "text")
		log := must(Create(dir, key, Header{Server: text, Tenant: text, Grants: Grants{Read: []string{text}}}))
		seq := must(log.Decide(Decision{Method: text, Tool: text, Verdict: Allow, Rule: text, Arguments: []byte(text), Spend: &Spend{text, text, text}}))
		check(t, log.Outcome(Outcome{Of: seq, Status: text, Redacted: []string{text}}))
		check(t, log.Event(Event{Kind: "x" + text, Host: text, Detail: text}))
		must(log.Seal(text))
		r, all := must(VerifyFile(log.Path(), trusting(key))), records(t, log.Path(), key)
		want := strings.ToValidUTF8(text, "\ufffd")
		if r.Status != Verified || len(all) != 5 || len(text) <= maxName && want == text && all[1].Tool != text {
			rt.Fatalf("%s: %+v", r.Summary(), all)
		}
	})
}

func TestConcurrentCallsAcrossRollOvers(t *testing.T) {
	dir, key := t.TempDir(), testKey(1)
	log := must(Create(dir, key, Header{Kind: "gateway", Tenant: "t"}))
	log.RollOver(32 << 10)
	slow := must(log.Decide(Decision{Tool: "slow", Verdict: Allow}))
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			for range 40 {
				call(t, log, "echo")
			}
		})
	}
	callers.Wait()
	check(t, log.Outcome(Outcome{Of: slow, Status: StatusOK}))
	must(log.Seal("done"))

	report := must(Verify(Scope{Path: dir, Trust: trusting(key)}))
	if report.Status != Verified || report.Counts.Outcomes != 641 || len(report.Logs) < 5 {
		t.Fatalf("%s: %+v in %d files", report.Summary(), report.Counts, len(report.Logs))
	}
	var size int64
	for i, file := range report.Logs {
		if size += file.Size; i > 0 && file.Session.Continues != report.Logs[i-1].Session.ID {
			t.Errorf("file %d continues %q", i, file.Session.Continues)
		}
		if bytes.Contains(must(os.ReadFile(file.File)), []byte(StatusLost)) {
			t.Errorf("file %d lost a call", i)
		}
	}
	if size/641 >= 1000 {
		t.Errorf("%d bytes a call", size/641)
	}
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	log := must(Create(t.TempDir(), testKey(1), Header{}))
	defer log.Close()
	content := []byte(`{"text":"hi"}`)
	allocations := testing.AllocsPerRun(200, func() {
		seq := must(log.Decide(Decision{Origin: "client", Method: "tools/call", Tool: "echo", Verdict: Allow, Content: content}))
		check(t, log.Outcome(Outcome{Of: seq, Status: StatusOK, Content: content}))
	})
	if allocations > 0 {
		t.Fatalf("%v allocations a call", allocations)
	}
}

func TestAFailedWriteIsKeptAndRefusesLaterCalls(t *testing.T) {
	key := testKey(1)
	log := must(Create(t.TempDir(), key, Header{}))
	call(t, log, "before")
	w := log.current
	swap := func(file *os.File) (old *os.File) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.waitIdle()
		old, w.file = w.file, file
		return old
	}
	writable := swap(must(os.Open(log.Path())))
	seq := must(log.Decide(Decision{Tool: "refused", Verdict: Allow}))
	if log.Commit() == nil {
		t.Fatal("committed to a file that cannot be written")
	}
	check(t, log.Outcome(Outcome{Of: seq, Status: StatusUnsent}))
	if _, err := log.Decide(Decision{Verdict: Allow}); err == nil {
		t.Fatal("took a decision that cannot be written")
	}
	swap(writable).Close()
	call(t, log, "after")
	must(log.Seal("done"))
	if r := must(VerifyFile(log.Path(), trusting(key))); r.Status != Verified || r.Counts.Outcomes != 3 || r.Counts.Unrecorded != 1 {
		t.Fatalf("%s: %+v", r.Summary(), r.Counts)
	}
}

func TestAJumpingClockDoesNotMatter(t *testing.T) {
	log := must(Create(t.TempDir(), testKey(1), Header{}))
	for _, year := range []int{2040, 1970, 2027} {
		log.current.mu.Lock()
		log.current.now = func() time.Time { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) }
		log.current.mu.Unlock()
		call(t, log, "echo")
	}
	must(log.Seal("done"))
	if r := must(VerifyFile(log.Path(), trusting(testKey(1)))); r.Status != Verified {
		t.Fatal(r.Summary())
	}
}
