package spangate

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/jsonscan"
	_ "postern/internal/testkit" // seeds rapid
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// secretLine returns a line of 60 non-space characters that no other seed gives.
func secretLine(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("rate%x = margin%x(ledger%x, tier%x) * 7", sum[:4], sum[4:8], sum[8:12], sum[12:17])
}

// secretFile returns n such lines.
func secretFile(seed string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, secretLine(fmt.Sprint(seed, i+1)))
	}
	return text.String()
}

type files map[string]string

func (f files) write(t testing.TB, root string) {
	t.Helper()
	for name, text := range f {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// index writes the files to a new folder and indexes it.
func (f files) index(t testing.TB) Options {
	t.Helper()
	options := Options{Index: filepath.Join(t.TempDir(), "index"), Root: t.TempDir()}
	f.write(t, options.Root)
	must(Build(options))
	return options
}

func arm(t testing.TB, options Options, served ...Span) *Tripwire {
	t.Helper()
	tripwire := must(Arm(Config{Options: options, Spans: served}))
	t.Cleanup(func() { tripwire.Close() })
	return tripwire
}

func call(arguments string) []byte {
	return []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"send","arguments":{` + arguments + `}}}`)
}

func quote(text string) string { return string(jsonscan.AppendQuote(nil, text)) }

func send(tripwire *Tripwire, text string) (*Leak, error) {
	return tripwire.Check(call(`"text":` + quote(text)))
}

func trips(t testing.TB, tripwire *Tripwire, text string) bool {
	t.Helper()
	return must(send(tripwire, text)) != nil
}

func testKey(seed byte) (ed25519.PrivateKey, Key) {
	private := ed25519.NewKeyFromSeed(append(make([]byte, ed25519.SeedSize-1), seed))
	return private, Key(private.Public().(ed25519.PublicKey))
}
