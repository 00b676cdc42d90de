package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

func verifyFolder(dir string, keys ...*Key) *Report {
	return must(Verify(Scope{Path: dir, Trust: trusting(keys...), AllowOpen: true}))
}

func TestAnyRemovedLogShows(t *testing.T) {
	key := testKey(1)
	for victim := range 3 {
		dir := t.TempDir()
		logs := []string{sealedLog(t, dir, key, "a", "x"), sealedLog(t, dir, key, "b"), sealedLog(t, dir, key, "a")}
		if r := verifyFolder(dir, key); r.Status != Verified {
			t.Fatal(r.Summary())
		}
		// Another good log under its name is no better than none.
		check(t, os.WriteFile(logs[victim], must(os.ReadFile(logs[(victim+1)%3])), 0o600))
		for range 2 {
			r := verifyFolder(dir, key)
			if r.Status != Failed || len(r.Removed) != 1 || r.Removed[0].ID+Extension != filepath.Base(logs[victim]) || r.Checks[CheckChain].Result != Holds {
				t.Fatalf("without log %d: %+v", victim, r)
			}
			os.Remove(logs[victim])
		}
		if ids := must(Forget(dir, Keyring{key})); len(ids) != 1 {
			t.Fatal(ids)
		}
		if r := verifyFolder(dir, key); r.Status != Verified || !strings.Contains(r.Checks[CheckSessions].Detail, "log forget") {
			t.Fatalf("after forgetting: %+v", r.Checks)
		}
	}
}

func TestACopyUnderAnotherNameIsMentioned(t *testing.T) {
	dir, key := t.TempDir(), testKey(1)
	check(t, os.WriteFile(filepath.Join(dir, "copy.jsonl"), must(os.ReadFile(sealedLog(t, dir, key, "a", "x"))), 0o600))
	if r := verifyFolder(dir, key); r.Status != Verified || !strings.Contains(r.Checks[CheckSessions].Detail, "1 duplicate") {
		t.Errorf("%+v", r.Checks)
	}
}

func TestOnlyAFileIsAPointer(t *testing.T) {
	path := save(t, vector())
	check(t, os.Mkdir(filepath.Join(filepath.Dir(path), latestName), 0o700))
	if _, pointers, err := walk(filepath.Dir(path)); err != nil || pointers != nil {
		t.Error(pointers, err)
	}
}

func TestLogsStayInOrderWhenTheClockIsSetBack(t *testing.T) {
	dir, key := t.TempDir(), testKey(1)
	// In a bubble it is the year 2000.
	logs := []string{sealedLog(t, dir, key, "b")}
	synctest.Test(t, func(t *testing.T) {
		logs = append(logs, sealedLog(t, dir, key, "b", "echo"), sealedLog(t, dir, key, "a"))
	})
	r := verifyFolder(dir, key)
	if r.Status != Verified || !slices.Equal(r.Files(), logs) || r.Logs[1].Session.Time.Year() != 2000 || must(Recent(dir))["b"].File != logs[1] {
		t.Errorf("%s: %v, want %v", r.Summary(), r.Files(), logs)
	}
}

func TestNothingNeverPasses(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, save(t, nil), filepath.Dir(save(t, nil))} {
		if r := verifyFolder(path, testKey(1)); r.Status == Verified {
			t.Errorf("%s: %s", path, r.Summary())
		}
	}
}

func TestOnlyTheOwnerMayPassAnOpenSession(t *testing.T) {
	dir, key := t.TempDir(), testKey(1)
	log := must(Create(dir, key, Header{}))
	call(t, log, "echo")
	if r := verifyFolder(dir, key); r.Status != Verified || r.Logs[0].State != Open {
		t.Errorf("owner: %s", r.Summary())
	}
	if r := must(Verify(Scope{Path: dir, Trust: trusting(key)})); r.Status != Incomplete {
		t.Errorf("other: %s", r.Summary())
	}
	check(t, log.Close())
	if r := verifyFolder(dir, key); r.Status != Incomplete || r.Logs[0].State != Interrupted {
		t.Errorf("interrupted: %s", r.Summary())
	}
}

func TestTipCatchesTruncation(t *testing.T) {
	tip := must(ParseHash(vectorTip))
	for want, text := range map[Status][]byte{Verified: vector(), Failed: bytes.Join(linesOf(vector())[:7], nil)} {
		if r := must(Verify(Scope{Path: save(t, text), Trust: trusting(testKey(1)), Tip: &tip})); r.Status != want {
			t.Errorf("got %s, want %s: %s", r.Status, want, r.Summary())
		}
	}
}

func TestFiftySessionsAtOnceInANewHomeFormOneChain(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	keyPath, dir := filepath.Join(home, "key"), filepath.Join(home, "receipts")
	var sessions sync.WaitGroup
	for range 50 {
		sessions.Go(func() { sealedLog(t, dir, must(LoadOrCreateKey(keyPath)), "server", "echo") })
	}
	sessions.Wait()
	r := verifyFolder(dir, must(LoadKey(keyPath)))
	predecessors := map[string]bool{}
	for _, log := range r.Logs {
		predecessors[log.Session.After.ID] = true
	}
	if r.Status != Verified || len(r.Logs) != 50 || len(predecessors) != 50 {
		t.Fatalf("%s; %d predecessors", r.Summary(), len(predecessors))
	}
}

func TestRecent(t *testing.T) {
	dir, key := t.TempDir(), testKey(1)
	sealedLog(t, dir, key, "a/b")
	other, last := sealedLog(t, dir, key, "A-b"), sealedLog(t, dir, key, "a/b", "echo")
	running := must(Create(dir, key, Header{Server: "c"}))
	defer running.Close()
	got := must(Recent(dir))
	if len(got) != 3 || got["a/b"].File != last || got["a/b"].Lines != 4 || got["A-b"].File != other || got["A-b"].State != Sealed || got["c"].State != Open {
		t.Fatalf("%+v", got)
	}
	if got := must(Recent(filepath.Join(dir, "none"))); len(got) != 0 {
		t.Fatal(got)
	}
}
