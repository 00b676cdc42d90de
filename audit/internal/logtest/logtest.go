// Package logtest writes real logs for the tests of the packages that read them.
package logtest

import (
	"bytes"
	"os"
	"testing"
	"time"

	"postern/audit"
)

// Home is a key and a folder of its logs.
type Home struct {
	t   testing.TB
	Dir string
	Key *audit.Key
}

func NewHome(t testing.TB) *Home { return &Home{t, t.TempDir(), audit.NewKey([32]byte{1})} }

func (h *Home) Keys() []audit.PublicKey { return []audit.PublicKey{h.Key.PublicKey()} }

func (h *Home) Trust() audit.Trust { return audit.Trust{Keys: h.Keys()} }

// Session is a log whose methods fail the test on error.
type Session struct {
	*audit.Log
	t testing.TB
}

func (h *Home) Start(server string) Session {
	log := Must(audit.Create(h.Dir, h.Key, audit.Header{Kind: "serve", Server: server, Tier: "full"}))
	h.t.Cleanup(func() { log.Close() })
	return Session{log, h.t}
}

// Record commits a decision on a tool call.
func (s Session) Record(d audit.Decision) audit.Seq {
	d.Origin, d.Method = "client", "tools/call"
	seq := Must(s.Decide(d))
	Check(s.t, s.Commit())
	return seq
}

// Answer commits an outcome.
func (s Session) Answer(of audit.Seq, status string, took time.Duration) {
	Check(s.t, s.Outcome(audit.Outcome{Of: of, Status: status, Duration: took}))
	Check(s.t, s.Commit())
}

// Call commits an allowed call, and then its outcome.
func (s Session) Call(tool string) {
	s.Answer(s.Record(audit.Decision{Tool: tool, Verdict: audit.Allow, Rule: "allow-tool"}), audit.StatusOK, time.Millisecond)
}

// End seals the log and returns its path.
func (s Session) End() string {
	Must(s.Seal("done"))
	return s.Path()
}

// Edit replaces the first occurrence of some text in a file.
func Edit(t testing.TB, path, old, replacement string) {
	Check(t, os.WriteFile(path, bytes.Replace(Must(os.ReadFile(path)), []byte(old), []byte(replacement), 1), 0o600))
}

// Cut keeps the first lines of a file.
func Cut(t testing.TB, path string, lines int) {
	kept := bytes.SplitAfter(Must(os.ReadFile(path)), []byte("\n"))[:lines]
	Check(t, os.WriteFile(path, bytes.Join(kept, nil), 0o600))
}

func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
