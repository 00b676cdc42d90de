package secrets

import (
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func BenchmarkRedactJSON(b *testing.B) {
	fromGo := func(name string) string {
		text, err := os.ReadFile(filepath.Join(build.Default.GOROOT, name))
		if err != nil {
			b.Fatal(err)
		}
		return string(text)
	}
	mebibyte := func(text string) string { return strings.Repeat(text, 1<<20/len(text)+1)[:1<<20] }
	scanner := New([]string{"API_KEY=" + generated(1, alnum, 32)})
	for _, input := range []struct{ name, text string }{
		{"small", `{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"Echo: hello, world"}]}}`},
		{"prose", quote(mebibyte(fromGo("src/testdata/Isaac.Newton-Opticks.txt")))},
		{"code", quote(mebibyte(fromGo("src/net/http/h2_bundle.go") + fromGo("src/go/parser/parser.go")))},
		{"html", strings.NewReplacer("<", `\u003c`, ">", `\u003e`).Replace(quote(mebibyte(fromGo("doc/go_spec.html"))))},
		{"base64", quote(generated(2, alnum|plusSlash, 1<<20))},
		{"records", "[" + strings.Repeat(`{"id":1234,"key":"PROJ-1","sortKey":7,"token":"a","url":"https://example.org/a"},`, 1<<20/80) + "0]"},
		{"wide", quote(wide(mebibyte(fromGo("src/go/parser/parser.go"))[:1<<17]))},
		{"only-nuls", quote(mebibyte("ab\x00")[:1<<18])},
		{"only-prefixes", quote(mebibyte("eyJ-sk-ant-tskey-key=" + keyBegin + "PRIVATE KEY-----"))},
		{"only-escapes", `"` + strings.Repeat(`\u0041`, 1<<20/6) + `"`},
	} {
		b.Run(input.name, func(b *testing.B) {
			text := []byte(input.text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				scanner.RedactJSON(text)
			}
		})
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		New([]string{"PATH=/usr/bin:/bin", "API_KEY=abc123def456"})
	}
}
