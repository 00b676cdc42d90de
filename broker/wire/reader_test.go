package wire

import (
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "postern/internal/testkit" // seeds rapid
)

// readAll returns each frame, and for a frame that is too large its id.
func readAll(source io.Reader) (got []string) {
	for r := NewReader(source); ; {
		lines, err := r.Read()
		if err != nil {
			return got
		}
		for _, line := range lines {
			if line.TooLarge != nil {
				got = append(got, "too large: "+string(line.TooLarge[0].ID))
			} else {
				got = append(got, string(line.Frame))
			}
		}
	}
}

func TestReaderGivesTheSameLinesHoweverTheyArrive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want []string
		for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 50, usualBuffer - 2, usualBuffer, 3 * usualBuffer}), 0, 5).Draw(t, "sizes") {
			want = append(want, strings.Repeat("x", size)+rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end"))
		}
		var pieces []io.Reader
		for rest := "\ufeff" + strings.Join(want, " \r\n") + "last"; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "cut")
			pieces, rest = append(pieces, strings.NewReader(rest[:n])), rest[n:]
		}
		if got := readAll(io.MultiReader(pieces...)); !slices.Equal(got, append(want, "last\n")) {
			t.Fatalf("got %d lines that differ from the %d sent", len(got), len(want)+1)
		}
	})
}

func TestReaderFindsTheIDOfAFrameThatIsTooLarge(t *testing.T) {
	frame := func(size int) string {
		head, tail := `{"result":{"id":1,"text":"\"`, `"},"jsonrpc":"2.0","id":"last"}`
		return head + strings.Repeat("x", size-len(head)-len(tail)) + tail + "\r\n"
	}
	largest := frame(MaxFrame)
	got := readAll(strings.NewReader(largest + frame(MaxFrame+1) + "next\n"))
	if !slices.Equal(got, []string{largest, `too large: "last"`, "next\n"}) {
		t.Errorf("got %.40q", got)
	}
}
