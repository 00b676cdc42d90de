package audit

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestEveryChangedByteFailsAtItsLine(t *testing.T) {
	trust, whole := trusting(testKey(1)), vector()
	// Also a log that was never sealed, as kill -9 leaves it.
	for _, text := range [][]byte{whole, bytes.Join(linesOf(whole)[:3], nil)} {
		for i, was := range text {
			line := uint64(bytes.Count(text[:i], []byte("\n")) + 1)
			for _, b := range []byte{was ^ 1, was ^ 0x20, "\n\x00 \""[i%4]} {
				if text[i] = b; b != was {
					if r := verifyText(text, trust); r.Status != Failed || r.Fault.Line != line {
						t.Fatalf("byte %d of line %d, %q to %q: %s %+v", i, line, was, b, r.Status, r.Fault)
					}
				}
			}
			text[i] = was
		}
	}
}

func TestAnythingInPlaceOfTheLastLineFeedFails(t *testing.T) {
	text := vector()
	for b := range 256 {
		if text[len(text)-1] = byte(b); b != '\n' {
			wantFault(t, verifyText(text, trusting(testKey(1))), CheckChain, 11)
		}
	}
}

func TestEveryCutIsIncomplete(t *testing.T) {
	text, trust := vector(), trusting(testKey(1))
	for size := range len(text) {
		lines := uint64(bytes.Count(text[:size], []byte("\n")))
		vouched := []uint64{0, 1, 1, 3, 3, 3, 3, 7, 7, 7, 7}[lines]
		if r := verifyText(text[:size], trust); r.Status != Incomplete || r.Lines != lines || r.Vouched.Lines != vouched {
			t.Fatalf("cut at %d: %s, %s", size, r.Status, r.Summary())
		}
	}
	// A power loss can leave the end of a file as zeros.
	if r := verifyText(append(text[:900:900], make([]byte, 4096)...), trust); r.Status != Incomplete {
		t.Fatal(r.Summary())
	}
}

func TestWhatCountsAsATornWrite(t *testing.T) {
	unsealed := string(bytes.Join(linesOf(vector())[:3], nil))
	for tail, want := range map[string]Status{
		`{"seq":4,"ti`: Incomplete, `{"type":"dec`: Incomplete, "{\x00\x00": Incomplete,
		"note": Failed, "[{": Failed, "{}": Failed, `{"seq":3}`: Failed, `{"seq":4}{`: Failed, `{"seq":4,,`: Failed,
	} {
		if r := verifyText([]byte(unsealed+tail), trusting(testKey(1))); r.Status != want || r.Vouched.Lines != 3 {
			t.Errorf("%q: %s, %s", tail, r.Status, r.Summary())
		}
	}
}

func TestDroppedAddedRepeatedAndMovedLinesFail(t *testing.T) {
	lines, trust := linesOf(vector()), trusting(testKey(1))
	foreign := linesOf(must(os.ReadFile(sealedLog(t, t.TempDir(), testKey(1), "other", "a", "b", "c", "d", "e"))))
	fails := func(edited [][]byte, line int) {
		t.Helper()
		wantFault(t, verifyText(bytes.Join(edited, nil), trust), "", uint64(line))
	}
	for i := range lines {
		fails(slices.Insert(slices.Clone(lines), i, lines[i]), i+2)
		for _, added := range []string{"\n", "{}\n", "note\n"} {
			fails(slices.Insert(slices.Clone(lines), i+1, []byte(added)), i+2)
		}
		if i+1 < len(lines) {
			fails(slices.Delete(slices.Clone(lines), i, i+1), i+1)
			swapped := slices.Clone(lines)
			swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
			fails(swapped, i+1)
		}
	}
	// A line from another log is blamed itself, although its signature is good.
	for i := 1; i < len(lines)-1; i++ {
		fails(slices.Replace(slices.Clone(lines), i, i+1, foreign[i]), i+1)
	}
	fails(slices.Concat(lines[:3], foreign[3:]), 4)
	fails(append(slices.Clone(lines), []byte("{")), 12)
	fails(slices.Concat(lines, lines), 12)
}

func TestMendingTheChainDoesNotHelpAForger(t *testing.T) {
	lines := linesOf(vector())
	lines[4] = bytes.Replace(lines[4], []byte(`"ok"`), []byte(`"error"`), 1)
	r := verifyText(rechain(lines, nil), trusting(testKey(1)))
	if wantFault(t, r, CheckSignatures, 7); r.Vouched.Lines != 3 {
		t.Errorf("vouches for %d lines", r.Vouched.Lines)
	}

	// Nor does taking the signatures off.
	for i := 3; i < len(lines); i++ {
		f, _ := parseFrame(lines[i])
		lines[i] = append(slices.Clone(f.unsigned), lineEnd...)
	}
	wantFault(t, verifyText(rechain(lines, nil), trusting(testKey(1))), CheckSignatures, 11)
}

func TestAKeyInTheLogIsNeverTrusted(t *testing.T) {
	lines := linesOf(vector())
	wantFault(t, verifyText(rechain(lines, testKey(2)), trusting(testKey(1))), CheckSignatures, 1)
	lines[0] = bytes.Replace(lines[0], []byte(vectorKey), []byte(testKey(2).PublicKey().String()), 1)
	forged := rechain(lines, testKey(2))
	wantFault(t, verifyText(forged, trusting(testKey(1))), CheckSignatures, 1)
	wantFault(t, verifyText(forged, Trust{}), CheckSignatures, 1)
	if r := verifyText(forged, trusting(testKey(1), testKey(2))); r.Status != Verified {
		t.Error(r.Summary())
	}
}

func TestSignedRecordsMustPair(t *testing.T) {
	for _, c := range []struct {
		index    int
		old, new string
		line     uint64
	}{
		{4, `"of":2`, `"of":3`, 5},                      // of a refusal
		{9, `"of":7`, `"of":2`, 10},                     // a second outcome
		{5, `,"noreply":true`, ``, 6},                   // none at all
		{1, `"verdict":"allow"`, `"verdict":"deny"`, 5}, // a refused call that ran
	} {
		lines := linesOf(vector())
		lines[c.index] = bytes.Replace(lines[c.index], []byte(c.old), []byte(c.new), 1)
		wantFault(t, verifyText(rechain(lines, testKey(1)), trusting(testKey(1))), CheckPairing, c.line)
	}
}

func TestEditorsDamageIsNamed(t *testing.T) {
	for want, text := range map[string][]byte{
		"CRLF":              bytes.ReplaceAll(vector(), []byte("\n"), []byte("\r\n")),
		"byte order mark":   append([]byte("\ufeff"), vector()...),
		"not the header of": []byte("hello\n"),
	} {
		if r := verifyText(text, trusting(testKey(1))); r.Status != Failed || !strings.Contains(r.Summary(), want) {
			t.Errorf("%s: %s", want, r.Summary())
		}
	}
}

func TestEndlessLineFailsInBoundedMemory(t *testing.T) {
	endless := io.MultiReader(bytes.NewReader(linesOf(vector())[0]), bytes.NewReader(bytes.Repeat([]byte("x"), 3*maxBuffer)), iotest.ErrReader(io.ErrNoProgress))
	reader := NewReader(endless, trusting(testKey(1)))
	check(t, reader.readAll(nil))
	wantFault(t, reader.Result(), CheckChain, 2)
}

// The vector fits one block. This log takes many.
func TestLongLogBlamesTheRightLine(t *testing.T) {
	key := testKey(1)
	log := must(Create(t.TempDir(), key, Header{Kind: "serve"}))
	for i := range 2000 {
		seq := must(log.Decide(Decision{Tool: fmt.Sprint("tool", i), Verdict: Allow}))
		if i%3 == 0 {
			log.current.writeLate()
		}
		check(t, log.Outcome(Outcome{Of: seq, Status: StatusOK}))
	}
	must(log.Seal("done"))
	text := must(os.ReadFile(log.Path()))
	rapid.Check(t, func(rt *rapid.T) {
		near := rapid.SampledFrom([]int{firstBuffer, firstBuffer + usualBuffer, len(text) - 2000}).Draw(rt, "near")
		i := near + rapid.IntRange(-1500, 1500).Draw(rt, "offset")
		flip := rapid.ByteMin(1).Draw(rt, "flip")
		text[i] ^= flip
		r := verifyText(text, trusting(key))
		text[i] ^= flip
		if want := uint64(bytes.Count(text[:i], []byte("\n")) + 1); r.Status != Failed || r.Fault.Line != want {
			rt.Fatalf("%s %+v, want line %d", r.Status, r.Fault, want)
		}
	})
}

// FuzzVerify: whatever is vouched for is what was signed, and only the whole log verifies.
func FuzzVerify(f *testing.F) {
	signed, trust := vector(), trusting(testKey(1))
	f.Add(signed)
	f.Add(signed[:1000])
	f.Fuzz(func(t *testing.T, text []byte) {
		r := verifyText(text, trust)
		if !bytes.HasPrefix(signed, text[:r.Vouched.Size]) || (r.Status == Verified) != bytes.Equal(text, signed) {
			t.Fatalf("%s: %s", r.Status, r.Summary())
		}
	})
}
