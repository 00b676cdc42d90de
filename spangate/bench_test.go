package spangate

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"go/build"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// These are for profiles. hack/bench gives the figures, beside their floors.

func goSource(b *testing.B) Options {
	return Options{Index: filepath.Join(b.TempDir(), "index"), Root: filepath.Join(build.Default.GOROOT, "src")}
}

func BenchmarkBuild(b *testing.B) {
	for b.Loop() {
		must(Build(goSource(b)))
	}
}

func BenchmarkArm(b *testing.B) {
	options := goSource(b)
	must(Build(options))
	for b.Loop() {
		must(Arm(Config{Options: options})).Close()
	}
}

func BenchmarkCheck(b *testing.B) {
	options := goSource(b)
	must(Build(options))
	tripwire := must(Arm(Config{Options: options}))
	defer tripwire.Close()
	harmless := func(pattern string) (all []byte) {
		for _, name := range must(filepath.Glob(pattern)) {
			if text := must(os.ReadFile(name)); !trips(b, tripwire, string(text)) {
				all = append(all, text...)
			}
		}
		return all
	}
	code := harmless("../*/*.go")
	media := make([]byte, 1<<20)
	must(rand.NewChaCha8([32]byte{}).Read(media))
	var rows, records []byte
	for i, word := range bytes.Fields(code)[:20_000] {
		rows = fmt.Appendf(rows, `{"id":%d,"name":%s,"state":"open"},`, i, quote(string(word)))
		records = fmt.Appendf(records, `{"id":%d,"name":"item %x","state":"open"},`, i, media[4*i:4*i+4])
	}
	for name, message := range map[string][]byte{
		"small":   call(`"text":"What is the weather like in Lisbon?"`),
		"code":    call(`"text":` + quote(string(code))),
		"prose":   call(`"text":` + quote(string(harmless("../docs/*.md")))),
		"media":   call(`"data":"` + base64.StdEncoding.EncodeToString(media) + `"`),
		"base64":  call(`"data":"` + base64.StdEncoding.EncodeToString(code) + `"`),
		"records": call(`"rows":[` + string(records) + `{}]`),
		"rows":    call(`"rows":[` + string(rows) + `{}]`),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(message)))
			for b.Loop() {
				if leak, err := tripwire.Check(message); leak != nil || err != nil {
					b.Fatal(leak, err)
				}
			}
		})
	}
}
