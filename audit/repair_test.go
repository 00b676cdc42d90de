package audit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSealInterruptedAtAnyCut(t *testing.T) {
	text, ring := vector(), Keyring{testKey(2), testKey(1)}
	for size := len(linesOf(text)[0]); size < len(text); size += 97 {
		path := save(t, text[:size])
		before := must(VerifyFile(path, trusting(ring...)))
		tip := must(SealInterrupted(path, ring))
		var unverified []uint64
		after := must(ReadFile(path, trusting(ring...), func(_ *Result, block Block) error {
			for line := range block.Lines() {
				if !line.Verified {
					unverified = append(unverified, line.Number)
				}
			}
			return nil
		}))
		switch {
		case after.Status != Verified || after.Tip != tip || !strings.Contains(after.Summary(), "log seal"):
			t.Fatalf("cut at %d: %s", size, after.Summary())
		case !bytes.HasPrefix(must(os.ReadFile(path)), text[:before.Size]) || after.Seal.Torn != strings.ToValidUTF8(string(text[before.Size:size]), "\ufffd"):
			t.Fatalf("cut at %d: text was lost", size)
		case uint64(len(unverified)) != before.Lines-before.Vouched.Lines || slices.Contains(unverified, before.Vouched.Lines):
			t.Fatalf("cut at %d: lines %v are marked, and the session signed %d of %d", size, unverified, before.Vouched.Lines, before.Lines)
		}
		claim := verifyFolder(path, ring...).Checks[CheckSignatures].Detail
		if want := fmt.Sprintf(" %d of %d lines", after.Lines-uint64(len(unverified)), after.Lines); !strings.HasSuffix(claim, want) {
			t.Fatalf("cut at %d: %s, want%s", size, claim, want)
		}
	}
}

func TestSealInterruptedLeavesOtherLogsAlone(t *testing.T) {
	ring := Keyring{testKey(1)}
	running := must(Create(t.TempDir(), ring[0], Header{}))
	defer running.Close()
	changed := bytes.Replace(bytes.Join(linesOf(vector())[:7], nil), []byte("deny"), []byte("ask"), 1)
	for path, want := range map[string]error{running.Path(): ErrRunning, save(t, vector()): ErrClosed, save(t, changed): nil, save(t, nil): nil} {
		before := must(os.ReadFile(path))
		if _, err := SealInterrupted(path, ring); err == nil || want != nil && !errors.Is(err, want) || !bytes.Equal(must(os.ReadFile(path)), before) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
