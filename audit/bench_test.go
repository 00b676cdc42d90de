package audit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"
)

func BenchmarkCall(b *testing.B) {
	key := testKey(1)
	b.Run("floor", func(b *testing.B) {
		file := must(os.Create(filepath.Join(b.TempDir(), "floor")))
		defer file.Close()
		line := make([]byte, 200)
		for b.Loop() {
			copy(line, ed25519.Sign(key.private, line))
			must(file.Write(line))
			check(b, syncData(file))
		}
	})
	b.Run("log", func(b *testing.B) {
		log := must(Create(b.TempDir(), key, Header{}))
		defer log.Close()
		for b.Loop() {
			call(b, log, "echo")
		}
	})
}

// BenchmarkVerify reads a log in which every second line is signed.
func BenchmarkVerify(b *testing.B) {
	log := must(Create(b.TempDir(), testKey(1), Header{}))
	for range 10_000 {
		seq := must(log.Decide(Decision{Origin: "client", Method: "tools/call", Tool: "echo", Verdict: Allow, Content: []byte("{}")}))
		log.current.writeLate()
		check(b, log.Outcome(Outcome{Of: seq, Status: StatusOK, Content: []byte("{}")}))
	}
	must(log.Seal("done"))
	text, trust := must(os.ReadFile(log.Path())), trusting(testKey(1))
	b.Run("sha256", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			sha256.Sum256(text)
		}
	})
	b.Run("verify", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			if verifyText(text, trust).Status != Verified {
				b.Fatal("not verified")
			}
		}
	})
}

func BenchmarkCreate(b *testing.B) {
	dir, key := b.TempDir(), testKey(1)
	for b.Loop() {
		log := must(Create(dir, key, Header{Kind: "serve", Server: "bench"}))
		b.StopTimer()
		check(b, log.Close())
		b.StartTimer()
	}
}

func BenchmarkAppend(b *testing.B) {
	dir, key := b.TempDir(), testKey(1)
	for b.Loop() {
		hookCall(b, dir, key, "session")
	}
}
