package jsonedit

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
)

// Edit replaces the bytes from Start to End.
type Edit struct {
	Start, End int
	Text       string
}

// Apply makes edits that were all worked out on text. Insertions at one place
// keep their order.
func Apply(text []byte, edits ...Edit) ([]byte, error) {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	size := len(text)
	for _, edit := range edits {
		size += len(edit.Text)
	}
	out, done := make([]byte, 0, size), 0
	for _, edit := range edits {
		if edit.Start < done || edit.End < edit.Start {
			return nil, errors.New("two changes overlap")
		}
		out = append(append(out, text[done:edit.Start]...), edit.Text...)
		done = edit.End
	}
	return append(out, text[done:]...), nil
}

// Replace gives n another value.
func (n *Node) Replace(value string) Edit { return Edit{n.Start, n.End, value} }

// InsertAfter adds items, each an element or a whole member, after n, laid out
// as n is. [Node.Remove] undoes it exactly.
func (n *Node) InsertAfter(text []byte, items ...string) Edit {
	comma := "," + n.lead(text)
	return Edit{n.End, n.End, comma + strings.Join(items, comma)}
}

// Prepend adds items at the start of an array or object, laid out as its first
// child is. [Node.Remove] undoes it exactly.
func (n *Node) Prepend(text []byte, items ...string) Edit {
	if len(n.Children) == 0 {
		return Edit{n.Start + 1, n.Start + 1, strings.Join(items, ", ")}
	}
	first := n.Children[0]
	comma := "," + first.lead(text)
	return Edit{first.KeyStart, first.KeyStart, strings.Join(items, comma) + comma}
}

// Remove takes children out of an array or object, each with one comma.
// Comments between them stay.
func (n *Node) Remove(text []byte, children ...*Node) []Edit {
	doomed := make(map[*Node]bool, len(children))
	for _, child := range children {
		doomed[child] = true
	}
	var edits []Edit
	atStart := true
	for i, child := range n.Children {
		if !doomed[child] {
			atStart = false
			continue
		}
		// The gap that goes with it: the one after, until a child has stayed.
		from, comma, to := child.End, child.Comma, max(child.End, child.Comma+1)
		switch {
		case !atStart:
			from, comma, to = n.Children[i-1].End, n.Children[i-1].Comma, child.KeyStart
		case i+1 < len(n.Children):
			to = n.Children[i+1].KeyStart
		}
		if from > to || len(bytes.Trim(text[from:to], ", \t\r\n")) > 0 {
			from, to = comma, comma+1
		}
		edits = append(edits, Edit{Start: child.KeyStart, End: child.End}, Edit{Start: from, End: to})
	}
	return edits
}

// lead returns what goes between a comma and a sibling of n: the line break and
// indentation that n has, or one space.
func (n *Node) lead(text []byte) string {
	before := bytes.TrimRight(text[:n.KeyStart], " \t")
	for _, lineBreak := range []string{"\r\n", "\n", "\r"} {
		if bytes.HasSuffix(before, []byte(lineBreak)) {
			return lineBreak + string(text[len(before):n.KeyStart])
		}
	}
	return " "
}

// LineEnd returns where the line that holds offset ends, before its line break.
func LineEnd(text []byte, offset int) int {
	if length := bytes.IndexAny(text[offset:], "\r\n"); length >= 0 {
		return offset + length
	}
	return len(text)
}

// Newline returns the line break that text uses.
func Newline(text []byte) string {
	if bytes.HasPrefix(text[LineEnd(text, 0):], []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
