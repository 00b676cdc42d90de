package spangate

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"postern/spangate/disguise"
)

func TestLargeMessagesAreCheckedAcrossTheirParts(t *testing.T) {
	tripwire := arm(t, files{"pay.py": secretFile("pay", 2)}.index(t), Span{"pay.py", 2, 2})
	filler := func(symbols int) string { return strings.Repeat("z ", symbols) }
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	// The line passes over the end of the first part, one symbol at a time.
	for before := screenPart - 130; before <= screenPart; before++ {
		text := filler(before) + secretLine("pay1") + filler(1000)
		for _, text := range []string{text, encode(text)} {
			if leak := must(send(tripwire, text)); leak == nil || leak.String() != "pay.py:1-1" {
				t.Fatalf("after %d symbols: got %v", before, leak)
			}
		}
	}
	text := filler(3*screenPart) + secretLine("pay2")
	if trips(t, tripwire, text) {
		t.Error("a served line was blocked")
	}
	for range disguise.MaxDepth + 1 {
		text = encode(text)
	}
	if _, err := send(tripwire, text); !errors.Is(err, disguise.ErrBound) {
		t.Errorf("beyond the bound: got %v", err)
	}
}
