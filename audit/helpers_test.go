package audit

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"testing"

	_ "postern/internal/testkit" // seeds rapid
)

func testKey(n byte) *Key { return NewKey([32]byte{n}) }

func trusting(keys ...*Key) Trust { return Trust{Keys: Keyring(keys).PublicKeys()} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// call records one whole allowed call.
func call(t testing.TB, log *Log, tool string) {
	t.Helper()
	seq, err := log.Decide(Decision{Origin: "client", Method: "tools/call", Tool: tool, Verdict: Allow, Content: []byte(`{"tool":"` + tool + `"}`)})
	check(t, err)
	check(t, log.Commit())
	check(t, log.Outcome(Outcome{Of: seq, Status: StatusOK, Content: []byte(`{"from":"` + tool + `"}`)}))
}

// sealedLog writes a whole session, and returns its path.
func sealedLog(t testing.TB, dir string, key *Key, server string, tools ...string) string {
	t.Helper()
	log := must(Create(dir, key, Header{Kind: "serve", Server: server}))
	for _, tool := range tools {
		call(t, log, tool)
	}
	must(log.Seal("done"))
	return log.Path()
}

func verifyText(text []byte, trust Trust) *Result {
	reader := NewReader(bytes.NewReader(text), trust)
	if err := reader.readAll(nil); err != nil {
		panic(err)
	}
	return reader.Result()
}

func linesOf(text []byte) [][]byte { return slices.Collect(bytes.Lines(text)) }

func save(t testing.TB, text []byte) string {
	path := filepath.Join(t.TempDir(), "copy"+Extension)
	check(t, os.WriteFile(path, text, 0o600))
	return path
}

// rechain mends the links between lines, as a forger would. With a key it also
// signs again; without, it keeps the old signatures.
func rechain(lines [][]byte, key *Key) []byte {
	var out draft
	var tip Hash
	for _, line := range lines {
		f, _ := parseFrame(line)
		start := len(out)
		out = append(out, f.unsigned[:len(f.unsigned)-prevSize]...)
		if f.sig == nil || key != nil {
			signer := key
			if f.sig == nil {
				signer = nil
			}
			out, tip = out.chain(start, tip, signer)
			continue
		}
		out = append(out.hex("prev", tip[:]), line[len(f.unsigned):]...)
		tip = sha256.Sum256(out[start:])
	}
	return out
}

func wantFault(t testing.TB, r *Result, check string, line uint64) {
	t.Helper()
	if r.Status != Failed || r.Fault.Line != line || check != "" && r.Fault.Check != check {
		t.Fatalf("got %s (%+v), want a %s fault at line %d", r.Status, r.Fault, check, line)
	}
}
