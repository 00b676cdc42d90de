package audit

import (
	"bytes"
	"os"
	"sync"
	"testing"
)

func hookCall(t testing.TB, dir string, key *Key, session string) string {
	log := must(Append(dir, key, session, Header{Kind: "hook", Server: "claude"}))
	must(log.Decide(Decision{Origin: "hook", Tool: "Bash", Verdict: Allow, NoReply: true, Content: []byte(`{}`)}))
	check(t, log.Commit())
	check(t, log.Close())
	return log.Path()
}

func TestParallelAppendsShareOneOpenLog(t *testing.T) {
	dir, key := t.TempDir(), testKey(1)
	var hooks sync.WaitGroup
	for range 40 {
		hooks.Go(func() { hookCall(t, dir, key, "../one") })
	}
	hooks.Wait()
	r := verifyFolder(dir, key)
	if r.Status != Verified || len(r.Logs) != 1 || r.Logs[0].State != Open || r.Counts.Allowed != 40 {
		t.Fatalf("%s: %+v", r.Summary(), r.Counts)
	}

	must(must(Append(dir, key, "../one", Header{})).Seal("end"))
	hookCall(t, dir, key, "../one")
	r = verifyFolder(dir, key)
	if len(r.Logs) != 2 || r.Logs[0].State != Sealed || r.Logs[1].Session.Continues != r.Logs[0].Session.ID {
		t.Fatalf("a resumed session: %+v", r.Logs)
	}
}

func TestAppendNeverVouchesForAForeignTail(t *testing.T) {
	key := testKey(1)
	forged := func(text []byte, signer *Key) []byte {
		r := verifyText(text, trusting(key))
		line, _ := draft(nil).begin(r.Lines+1, r.Session.Time, TypeDecision).decision(&Decision{Verdict: Deny}).chain(0, r.Tip, signer)
		return append(text, line...)
	}
	for name, c := range map[string]struct {
		edit func([]byte) []byte
		want Status
	}{
		"unsigned":    {func(text []byte) []byte { return forged(text, nil) }, Incomplete},
		"another key": {func(text []byte) []byte { return forged(text, testKey(2)) }, Failed},
		"torn":        {func(text []byte) []byte { return text[:len(text)-9] }, Incomplete},
	} {
		dir := t.TempDir()
		first := hookCall(t, dir, key, "s")
		edited := c.edit(must(os.ReadFile(first)))
		check(t, os.WriteFile(first, edited, 0o600))
		if hookCall(t, dir, key, "s") == first || !bytes.Equal(must(os.ReadFile(first)), edited) {
			t.Errorf("%s: the log was carried on", name)
		}
		if r := verifyFolder(dir, key); r.Status != c.want {
			t.Errorf("%s: %s, %s", name, r.Status, r.Summary())
		}
	}
}
