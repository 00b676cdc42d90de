package crosscheck

import (
	"bytes"
	"fmt"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"postern/broker/crosscheck/report"
)

// quoteIndex finds quotes in the evidence, white space aside.
type quoteIndex struct {
	documents []document
	squeezed  func() []squeezed
}

// squeezed is a text without its white space.
type squeezed struct {
	text []byte
	// lineEnds holds the offset at which each line ended.
	lineEnds []int
}

func newQuoteIndex(documents []document) *quoteIndex {
	return &quoteIndex{documents, sync.OnceValue(func() (all []squeezed) {
		for _, d := range documents {
			all = append(all, squeeze(d.text))
		}
		return all
	})}
}

func squeeze(text []byte) squeezed {
	s := squeezed{text: make([]byte, 0, len(text))}
	for _, r := range string(text) {
		switch {
		case ' ' < r && r < utf8.RuneSelf:
			s.text = append(s.text, byte(r))
		case r == '\n':
			s.lineEnds = append(s.lineEnds, len(s.text))
		case !unicode.IsSpace(r):
			s.text = utf8.AppendRune(s.text, r)
		}
	}
	return s
}

// locate fills in where a finding's quote is, if it is anywhere. An exact copy
// goes before one that is spaced differently.
func (q *quoteIndex) locate(f *report.Finding) bool {
	found := func(d document, line int) bool {
		f.File, f.Line, f.Patched = d.File, line, placeInPatch(d.text, line)
		return true
	}
	quote := []byte(strings.TrimSpace(f.Quote))
	for _, d := range q.documents {
		if at := bytes.Index(d.text, quote); at >= 0 {
			return found(d, 1+bytes.Count(d.text[:at], []byte("\n")))
		}
	}
	quote = squeeze(quote).text
	for i, s := range q.squeezed() {
		if at := bytes.Index(s.text, quote); at >= 0 {
			return found(q.documents[i], 1+sort.SearchInts(s.lineEnds, at+1))
		}
	}
	return false
}

// placeInPatch returns where a line of a unified diff is in the changed file,
// or for a removed line where it was taken out. It is nil outside any hunk.
func placeInPatch(diff []byte, target int) *report.Place {
	var place report.Place
	number, old, fresh := 0, 0, 0 // lines left in the hunk, before and after the change
	for line := range bytes.Lines(diff) {
		inHunk := old > 0 || fresh > 0
		if number++; number == target {
			if inHunk && place.File != "" {
				return &place
			}
			break
		}
		switch {
		case inHunk && line[0] == '-':
			old--
		case inHunk && line[0] == '+':
			fresh, place.Line = fresh-1, place.Line+1
		case inHunk && line[0] != '\\':
			old, fresh, place.Line = old-1, fresh-1, place.Line+1
		case bytes.HasPrefix(line, []byte("+++ ")):
			name, _, _ := strings.Cut(strings.TrimSpace(string(line[4:])), "\t")
			place.File = strings.TrimPrefix(strings.TrimPrefix(name, "b/"), "/dev/null")
		case bytes.HasPrefix(line, []byte("@@ -")):
			before, after, _ := strings.Cut(string(line[4:]), " +")
			_, old = hunkRange(before)
			place.Line, fresh = hunkRange(after)
		}
	}
	return nil
}

// hunkRange reads START or START,COUNT.
func hunkRange(text string) (start, count int) {
	count = 1
	_, _ = fmt.Sscanf(text, "%d,%d", &start, &count)
	return start, count
}
