package fingerprint

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"postern/internal/testkit"
)

func TestATableIsTheSameInAnyNumberOfPasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.Uint64(), 1, 40).Draw(t, "keys") // Few make buckets that do not fit.
		var windows []Window
		for line, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 0, 300).Draw(t, "windows") {
			windows = append(windows, Window{key * odd1, uint32(key), uint32(line)})
		}
		var once, often bytes.Buffer
		_ = writeTable(&once, len(windows), slices.Chunk(windows, 7), len(windows))
		_ = writeTable(&often, len(windows), slices.Chunk(windows, 7), 0)
		if once.Len() != TableSize(len(windows)) || !bytes.Equal(once.Bytes(), often.Bytes()) {
			t.Fatal("the tables differ")
		}
	})
}

func TestASpooledTableTakesLittleMemory(t *testing.T) {
	const count = 3 * leastRoom
	spool, batch, random := Spool{Dir: t.TempDir()}, make([]Window, 1<<10), rand.New(rand.NewPCG(1, 2))
	defer spool.Close()
	allocated := testkit.Allocated(func() {
		for spool.Count() < count {
			for i := range batch {
				batch[i] = Window{key: random.Uint64(), Line: uint32(spool.Count() + i)}
			}
			if err := spool.Add(batch); err != nil {
				t.Fatal(err)
			}
		}
		if err := WriteTable(io.Discard, count, spool.All); err != nil {
			t.Fatal(err)
		}
	})
	if allocated > TableSize(count)/2 {
		t.Errorf("allocated %d bytes for a table of %d", allocated, TableSize(count))
	}
	line := uint32(0)
	for batch := range spool.All {
		for _, w := range batch {
			if line++; w.Line != line-1 {
				t.Fatalf("window %d stands at %d", w.Line, line-1)
			}
		}
	}
	if left, _ := os.ReadDir(spool.Dir); line != count || len(left) > 0 {
		t.Errorf("%d windows came back, and the folder holds %v", line, left)
	}
}

func TestALargeFileIsCoveredAcrossItsSegments(t *testing.T) {
	for _, separator := range []string{"\n", " "} {
		var rows []string
		for i := range uint64(3 * segmentSize / 70) {
			rows = append(rows, fmt.Sprintf("rate%016x = margin(%016x, %016x, %d)", i*odd1, i*odd2, i*odd3, i))
		}
		var c Cutter
		windows, lines := c.Cut("a.txt", []byte(strings.Join(rows, separator)))
		table := NewTable(windows)
		if want := 1 + (len(rows)-1)*strings.Count(separator, "\n"); lines != want || cap(c.marks) > 2*segmentSize {
			t.Fatalf("%d lines of %d, with room for %d marks", lines, want, cap(c.marks))
		}
		offset := 0
		for i := range len(rows) - 1 {
			if offset += len(rows[i]) + 1; (offset+overlap/4)%segmentSize > 2*overlap {
				continue
			}
			found := false
			for w := range table.Matches(Normalize(nil, []byte(rows[i]+rows[i+1]))) {
				found = found || lines == 1 || int(w.Line) == i+1
			}
			if !found {
				t.Fatalf("row %d is not found at its line", i)
			}
		}
	}
}
