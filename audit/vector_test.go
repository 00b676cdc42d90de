package audit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"postern/internal/testkit"
)

// The frozen log is signed by testKey(1). If a test in this file fails, the
// format has changed, and needs a new Version.
const (
	vectorPath = "testdata/v1.jsonl"
	vectorKey  = "cecc1507dc1ddd7295951c290888f095adb9044d1b73d696e6df065d683bd4fc"
	vectorTip  = "31e92c37504b9270d73136fd38e3d049d5c44605990a283d1dd83c975da284a1"
)

func vector() []byte { return must(os.ReadFile(vectorPath)) }

func TestWriterReproducesTheFrozenLog(t *testing.T) {
	key, now := testKey(1), time.Date(2027, 1, 2, 9, 30, 0, 0, time.UTC)
	session := Session{
		Time: now, ID: "20270102T093000.000000Z-shop-8d9001-0a1b2c3d", Key: key.PublicKey(),
		After: Link{"20270101T170000.000000Z-shop-8d9001-4e5f6a7b", Hash{0xab}},
		Header: Header{
			Kind: "serve", Server: "shop", Tier: "landlock", Missing: []string{"namespaces"}, Policy: "5d41402a",
			Grants: Grants{Read: []string{"/srv/catalog"}, Hosts: []string{"api.example.com:443"}, Env: []string{"SHOP_TOKEN"}},
		},
	}
	header, tip := draft(nil).session(&session).chain(0, Hash{}, key)
	path := save(t, header)
	w := newWriter(must(openLocked(path, 0)), key, session.ID, Position{1, int64(len(header)), tip})
	w.timerSet = true // Only commits decide which lines are signed.
	w.now = func() time.Time { now = now.Add(1500 * time.Microsecond); return now }
	log := &Log{session: session, current: w}

	search := must(log.Decide(Decision{Origin: "client", Method: "tools/call", Tool: "search", Verdict: Allow, Rule: "allow-tool", Content: []byte(`{"q":"tea"}`)}))
	must(log.Decide(Decision{Origin: "client", Method: "tools/call", Tool: "wipe \"all\"\n", Verdict: Deny, Rule: "default", Content: []byte(`{}`)}))
	check(t, log.Commit())
	check(t, log.Event(Event{Kind: "connection", Host: "api.example.com", Port: 443, Verdict: Allow, Sent: 812, Received: 4096}))
	check(t, log.Outcome(Outcome{Of: search, Status: StatusOK, Duration: 2 * time.Millisecond, Content: []byte(`{"content":[]}`), Redacted: []string{"jwt"}}))
	must(log.Decide(Decision{Origin: "client", Method: "notifications/initialized", Verdict: Allow, NoReply: true}))
	must(log.Decide(Decision{
		Origin: "client", Method: "tools/call", Tool: "buy", Verdict: Allow, Rule: "approved", Content: []byte(`{"price": 12.50}`),
		Arguments: []byte(`{"price": 12.50}`), Spend: &Spend{"12.50", "EUR", "Café Thé"},
	}))
	check(t, log.Commit())
	check(t, log.Event(Event{Kind: EventHeartbeat}))
	check(t, log.Event(Event{Kind: EventGap, Duration: 42 * time.Second}))
	tip = must(log.Seal("client closed"))

	if got := must(os.ReadFile(path)); !bytes.Equal(got, vector()) || tip.String() != vectorTip {
		t.Fatalf("tip %s of:\n%s", tip, got)
	}
}

func TestFrozenLogVerifies(t *testing.T) {
	r := must(VerifyFile(vectorPath, Trust{Keys: []PublicKey{must(ParsePublicKey(vectorKey))}}))
	want := Counts{Allowed: 3, Refused: 1, Outcomes: 2, Events: 3, Heartbeats: 1, Gaps: 1, GapMicros: 42e6}
	if r.Status != Verified || r.Counts != want || r.Vouched.Tip.String() != vectorTip || r.Session.Grants.Env[0] != "SHOP_TOKEN" {
		t.Fatalf("%+v", r)
	}
}

// The script follows docs/log-format.md, and shares no code with this package.
func TestAnotherLanguageVerifiesTheFrozenLog(t *testing.T) {
	proof := must(Disclose(vectorPath, Keyring{testKey(1)}, 0, []byte(`{"q":"tea"}`)))
	run := func(path string) string {
		out, _ := exec.Command(testkit.Need(t, "node"), "testdata/verify.mjs", path, vectorKey, string(must(json.Marshal(proof)))).CombinedOutput()
		return string(out)
	}
	if got := run(vectorPath); got != "tip "+vectorTip+", line 2 disclosed\n" {
		t.Fatal(got)
	}
	if got := run(save(t, bytes.Replace(vector(), []byte("client closed"), []byte("client cl0sed"), 1))); !strings.Contains(got, "bad signature") {
		t.Fatal(got)
	}
}

func TestFrozenDisclosureAndPointer(t *testing.T) {
	if got := must(Disclose(vectorPath, Keyring{testKey(1)}, 0, []byte(`{"q":"tea"}`))).Key.String(); got != "8245c57fc19a41f852df932c1749d14993d0ed3ed108a7f12bb58855e5dd501a" {
		t.Errorf("record key %s", got)
	}
	file := must(openLocked(filepath.Join(t.TempDir(), latestName), os.O_CREATE))
	defer file.Close()
	check(t, writePointer(file, Link{"2027-a", Hash{1}}))
	if got := string(must(os.ReadFile(file.Name()))); got != "postern-link 1 2027-a 01"+strings.Repeat("0", 62)+"\n" {
		t.Errorf("pointer %q", got)
	}
}

func TestUnknownVersionsAreRefused(t *testing.T) {
	lines := linesOf(vector())
	lines[0] = bytes.Replace(lines[0], []byte(`"version":1`), []byte(`"version":2`), 1)
	if r := verifyText(rechain(lines, testKey(1)), trusting(testKey(1))); r.Status != Failed || !strings.Contains(r.Fault.Reason, "version 2") {
		t.Errorf("log: %+v", r.Fault)
	}
	if _, err := ParseDisclosure([]byte(`{"type":"postern-disclosure","version":2}`)); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("disclosure: %v", err)
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, latestName), []byte("postern-link 2 x\n"), 0o600))
	if _, err := Create(dir, testKey(1), Header{}); err == nil || !strings.Contains(err.Error(), `version "2"`) {
		t.Errorf("pointer: %v", err)
	}
}

func TestMacIsHMAC(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := Hash(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "key"))
		message := rapid.SliceOfN(rapid.Byte(), 0, 32).Draw(t, "message")
		standard := hmac.New(sha256.New, key[:])
		standard.Write(message)
		if mac(key, message) != Hash(standard.Sum(nil)) {
			t.Fatal("differs from crypto/hmac")
		}
	})
}
