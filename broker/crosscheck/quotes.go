package crosscheck

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"postern/broker/crosscheck/report"
	"postern/policy/secrets"
)

// quoteIndex finds quotes in the evidence, white space aside.
type quoteIndex struct {
	documents []document
	exact     func() []haystack
	squeezed  func() []squeezed
}

// squeezed is a text without its white space.
type squeezed struct {
	haystack
	// lineEnds holds the offset at which each line ended.
	lineEnds []int32
}

func newQuoteIndex(documents []document) *quoteIndex {
	return &quoteIndex{documents, eachOnce(documents, newHaystack), eachOnce(documents, func(text []byte) squeezed {
		text, lineEnds := squeeze(text)
		return squeezed{newHaystack(text), lineEnds}
	})}
}

// eachOnce prepares every document's text on first use.
func eachOnce[T any](documents []document, prepare func([]byte) T) func() []T {
	return sync.OnceValue(func() (all []T) {
		for _, d := range documents {
			all = append(all, prepare(d.text))
		}
		return all
	})
}

func squeeze(text []byte) (kept []byte, lineEnds []int32) {
	kept = make([]byte, 0, len(text))
	for _, r := range string(text) {
		switch {
		case ' ' < r && r < utf8.RuneSelf:
			kept = append(kept, byte(r))
		case r == '\n':
			lineEnds = append(lineEnds, int32(len(kept)))
		case !unicode.IsSpace(r):
			kept = utf8.AppendRune(kept, r)
		}
	}
	return kept, lineEnds
}

// locate fills in where a finding's quote is, if it is anywhere. An exact copy
// goes before one that is spaced differently.
func (q *quoteIndex) locate(f *report.Finding) bool {
	found := func(d document, line int) bool {
		f.File, f.Line = d.File, line
		return true
	}
	quote := []byte(strings.TrimSpace(f.Quote))
	for i, h := range q.exact() {
		if at := h.index(quote); at >= 0 {
			return found(q.documents[i], 1+bytes.Count(h.text[:at], []byte("\n")))
		}
	}
	quote, _ = squeeze(quote)
	for i, s := range q.squeezed() {
		if at := s.index(quote); at >= 0 {
			before, _ := slices.BinarySearch(s.lineEnds, int32(at+1))
			return found(q.documents[i], 1+before)
		}
	}
	return false
}

// placeInPatches fills in where located quotes from a diff are in the changed files.
func (q *quoteIndex) placeInPatches(findings []report.Finding) {
	for _, d := range q.documents {
		var waiting []*report.Finding
		for i, f := range findings {
			if f.File == d.File {
				waiting = append(waiting, &findings[i])
			}
		}
		slices.SortFunc(waiting, func(a, b *report.Finding) int { return a.Line - b.Line })
		placeInPatch(d.text, waiting)
	}
}

// placeInPatch gives each finding inside a hunk its line in the changed file, or
// for a removed line where it was taken out. The findings are in order of Line.
func placeInPatch(diff []byte, findings []*report.Finding) {
	var place report.Place
	var previous []byte
	var oldName string
	number, old, fresh := 0, 0, 0 // lines left in the hunk, before and after the change
	for line := range bytes.Lines(diff) {
		inHunk := old > 0 || fresh > 0
		for number++; len(findings) > 0 && findings[0].Line == number; findings = findings[1:] {
			if inHunk && place.File != "" {
				findings[0].Patched = new(place)
			}
		}
		if len(findings) == 0 {
			return
		}
		if inHunk && (line[0] == '\n' || line[0] == '\r') && secrets.HasMarker(previous) {
			line = previous // a secret's other lines lost their sign with their text
		}
		previous = line
		switch {
		case inHunk && line[0] == '-':
			old--
		case inHunk && line[0] == '+':
			fresh, place.Line = fresh-1, place.Line+1
		case inHunk && line[0] != '\\':
			old, fresh, place.Line = old-1, fresh-1, place.Line+1
		case bytes.HasPrefix(line, []byte("--- ")):
			oldName = nameInHeader(line)
		case bytes.HasPrefix(line, []byte("+++ ")):
			place.File = changedFile(oldName, nameInHeader(line))
		case bytes.HasPrefix(line, []byte("@@ -")):
			before, after, _ := strings.Cut(string(line[4:]), " +")
			_, old = hunkRange(before)
			place.Line, fresh = hunkRange(after)
		}
	}
}

// nameInHeader reads a line that starts with --- or +++.
func nameInHeader(line []byte) string {
	name, _, _ := strings.Cut(strings.TrimSpace(string(line[4:])), "\t")
	if plain, err := strconv.Unquote(name); err == nil { // as git writes a name that is not ASCII
		return plain
	}
	return name
}

// changedFile takes git's prefix off a file's new name: b/, or i/ and w/ under
// diff.mnemonicPrefix. One that the old name has too is a real folder.
func changedFile(oldName, newName string) string {
	for _, prefix := range []string{"b/", "i/", "w/"} {
		if name, ok := strings.CutPrefix(newName, prefix); ok && !strings.HasPrefix(oldName, prefix) {
			return name
		}
	}
	return strings.TrimPrefix(newName, "/dev/null")
}

// hunkRange reads START or START,COUNT.
func hunkRange(text string) (start, count int) {
	count = 1
	_, _ = fmt.Sscanf(text, "%d,%d", &start, &count)
	return start, count
}
