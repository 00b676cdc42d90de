package spangate

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"postern/internal/testkit"
)

// A change here needs a new version.
const frozenReceipt = `{"postern_receipt":1,"root":"1f0c57b5548c49dfa12b8b3cc558a39f87b0eb3edb87c4258f8e5b206bbc891e","enforcement":"tripwire","span_count":2` +
	`,"key":"4cb5abf6ad79fbf5abbccafcc269d85cd2651ed4b885b5869f241aedf0a5ba29"` +
	`,"signature":"5599a86323ed1f4f243d4adbd62f33e873eb660a5461593cf0dd1adb3239180871ae8d11c3fabb0dd9edc05dd628e65255d043854c75888010e99cc0ead97e0e"` +
	`,"spans":[{"path":"a.go","start":1,"end":2,"sha256":"c3f9c8c283a2b1f2f1896f27a01cbe3cddc0c9d93f752e4639035a0f5b36f6e8"}` +
	`,{"path":"dir/b.py","start":2,"end":2,"sha256":"3bb2abb69ebb27fbfe63c7639624c6ec5e331b841a5bc8c3ebc10b9285e90877"}]}`

func TestFrozenReceipt(t *testing.T) {
	private, key := testKey(1)
	for _, ending := range []string{"\n", "\r\n"} {
		root := t.TempDir()
		files{"a.go": "\ufeffone" + ending + "two" + ending, "dir/b.py": "x" + ending + "y"}.write(t, root)
		receipt := must(Sign(root, []Span{{"dir/b.py", 2, 2}, {"a.go", 2, 2}, {"a.go", 1, 1}}, private))
		if got := must(json.Marshal(receipt)); string(got) != frozenReceipt {
			t.Errorf("got %s", got)
		}
	}
	must(0, must(parseReceipt([]byte(frozenReceipt))).Verify(key))
}

func TestEveryEditOfAReceiptOrProofFails(t *testing.T) {
	_, key := testKey(1)
	proof := must(json.Marshal(must(must(parseReceipt([]byte(frozenReceipt))).Prove(Span{"./a.go", 2, 2}))))
	for _, good := range [][]byte{[]byte(frozenReceipt), proof} {
		must(0, must(parseReceipt(good)).Verify(key))
		for i := range good {
			for _, bit := range []byte{1, 0x20} {
				bad := bytes.Clone(good)
				bad[i] ^= bit
				if receipt, err := parseReceipt(bad); err == nil && receipt.Verify(key) == nil {
					t.Fatalf("verified: %s", bad)
				}
			}
		}
	}
	if _, other := testKey(2); !errors.Is(must(parseReceipt(proof)).Verify(other), ErrOtherKey) {
		t.Error("verified with another key")
	}
	if _, err := parseReceipt([]byte(`{"postern_receipt":2,"new":1}`)); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}

func TestProofsOfEverySizeRevealOneSpan(t *testing.T) {
	private, key := testKey(1)
	root := t.TempDir()
	var spans []Span
	for size := 1; size <= 20; size++ {
		name := fmt.Sprintf("file%02d", size)
		files{name: name}.write(t, root)
		spans = append(spans, Span{name, 1, 1})
		receipt := must(Sign(root, spans, private))
		for i, span := range spans {
			proof := must(receipt.Prove(span))
			if text := must(json.Marshal(proof)); proof.Verify(key) != nil || bytes.Count(text, []byte("file")) != 1 {
				t.Fatalf("span %d of %d: %s", i, size, text)
			}
			if proof.Spans = []Leaf{receipt.Spans[(i+1)%size]}; size > 1 && proof.Verify(key) == nil {
				t.Fatalf("the proof of span %d of %d serves for the next", i, size)
			}
		}
	}
}

func TestServingAReceipt(t *testing.T) {
	private, key := testKey(1)
	options := files{"a": secretFile("a", 2), "b": secretFile("b", 2), "c": "c"}.index(t)
	spans := []Span{{"a", 1, 1}, {"b", 1, 1}, {"c", 1, 1}}
	receipt := must(Sign(options.Root, spans, private))
	config := Config{Options: options, Receipt: receipt, Signers: []Key{key}}
	tripwire := must(Arm(config))
	defer tripwire.Close()
	if tripwire.Root() != receipt.Root.String() || arm(t, options, spans...).Root() != tripwire.Root() || trips(t, tripwire, secretLine("b1")) {
		t.Error("a receipt serves its spans, under its root")
	}

	files{"b": secretFile("edited", 2)}.write(t, options.Root)
	must(0, os.Remove(filepath.Join(options.Root, "c")))
	if got, want := receipt.Changes(options.Root), []Change{{spans[1], "the text has changed"}, {spans[2], "the file is gone"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	warnings := 0
	config.Warn = func(string) { warnings++ }
	stale := must(Arm(config))
	defer stale.Close()
	if warnings != 2 || stale.Root() == receipt.Root.String() || trips(t, stale, secretLine("a1")) || !trips(t, stale, secretLine("edited1")) {
		t.Error("only the spans that still match are served")
	}

	widened := *receipt
	widened.Spans = append([]Leaf{{Span: Span{"a", 1, 2}}}, receipt.Spans[1:]...)
	forger, _ := testKey(2)
	for name, bad := range map[string]*Receipt{
		"widened":      &widened,
		"another key":  must(Sign(options.Root, spans[:1], forger)),
		"only a proof": must(receipt.Prove(spans[0])),
	} {
		if _, err := Arm(Config{Options: options, Receipt: bad, Signers: []Key{key}}); err == nil {
			t.Errorf("%s: served", name)
		}
	}
}

func TestSpansDoNotFollowLinksOutOfTheRoot(t *testing.T) {
	outside, root := files{"key": "secret"}.index(t).Root, t.TempDir()
	must(0, os.Symlink(outside, filepath.Join(root, "link")))
	if text, err := Text(root, Span{"link/key", 1, 1}); err == nil {
		t.Errorf("read %q", text)
	}
}

// What verifies is the receipt that was signed.
func FuzzReceipt(f *testing.F) {
	f.Add([]byte(frozenReceipt))
	_, key := testKey(1)
	f.Fuzz(func(t *testing.T, data []byte) {
		if receipt, err := parseReceipt(data); err == nil && receipt.Verify(key) == nil && receipt.Proof == nil {
			if got := must(json.Marshal(receipt)); string(got) != frozenReceipt {
				t.Fatalf("verified: %s", got)
			}
		}
	})
}

func FuzzParseSpan(f *testing.F) {
	for _, seed := range []string{"a.go:1-2", `C:\a:b.go:7`, ":1", "a:0-1", "a:2-1", "a:+1", "a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if span, err := ParseSpan(text); err == nil && (span.Path == "" || span.Start < 1 || span.Lines() < 1 || must(ParseSpan(span.String())) != span) {
			t.Fatalf("%q gave %v", text, span)
		}
	})
}

func TestEmptyEntriesAreRefusedBeforeTheyAreStored(t *testing.T) {
	for _, format := range []string{`{"postern_receipt":1,"spans":[%s{}]}`, `{"postern_receipt":1,"proof":{"hashes":[%snull]}}`} {
		data := fmt.Appendf(nil, format, strings.Repeat("null,", 1<<18))
		var err error
		if allocated := testkit.Allocated(func() { _, err = parseReceipt(data) }); err == nil || allocated > len(data) {
			t.Errorf("allocated %d bytes: %v", allocated, err)
		}
	}
}
