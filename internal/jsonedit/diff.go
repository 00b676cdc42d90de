package jsonedit

import (
	"bytes"

	"github.com/aymanbagabas/go-udiff"
)

// Diff shows how text differs from the file's. It is not escaped for a terminal.
func (f *File) Diff(text []byte) string {
	// The library takes memory for each line, so it gets only those near the changes.
	head, tail := commonLines(f.Text, text)
	before, after := string(f.Text[head:len(f.Text)-tail]), string(text[head:len(text)-tail])
	diff, _ := udiff.ToUnifiedDiff(f.Path, f.Path, before, udiff.Lines(before, after), udiff.DefaultContextLines) // the edits fit
	skipped := bytes.Count(text[:head], []byte("\n"))
	for _, hunk := range diff.Hunks {
		hunk.FromLine, hunk.ToLine = hunk.FromLine+skipped, hunk.ToLine+skipped
	}
	return diff.String()
}

// commonLines returns how many bytes of whole lines a and b start and end with
// alike, less a diff's context.
func commonLines(a, b []byte) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for tail < shorter-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for range udiff.DefaultContextLines + 2 {
		head = bytes.LastIndexByte(a[:max(head-1, 0)], '\n') + 1
		_, rest, _ := bytes.Cut(a[len(a)-tail:], []byte("\n"))
		tail = len(rest)
	}
	return head, tail
}
