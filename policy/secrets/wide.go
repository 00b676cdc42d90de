package secrets

import (
	"bytes"
	"iter"
)

// A server that reads a UTF-16 file, as Windows PowerShell writes them, as if
// it were UTF-8 sends a NUL beside each ASCII character. A model reads through
// those, so each stretch of such wide text is searched again without them.

// escapedNUL follows the backslashes of a NUL in JSON.
const escapedNUL = "u0000"

// searchWide adds the secrets of each stretch of wide text. nul finds the first
// NUL of a text in one spelling.
func (s *search) searchWide(nul func(text []byte) (start, end int)) {
	var narrow []byte
	for at := 0; !s.full; {
		start, end := nul(s.text[at:])
		if start < 0 {
			return
		}
		characters := wideCharacters(s.text, at+start, at+end)
		narrow = narrow[:0]
		for from, to := range characters {
			narrow, at = append(narrow, s.text[from:to]...), to
		}
		if len(narrow) < shortestValue {
			continue
		}
		inner := s.narrowPass(narrow)
		s.marked = s.marked || inner.marked
		if s.full = inner.full || len(s.found)+len(inner.found) > maxMatches; !s.full {
			s.found = append(s.found, widen(merge(inner.found), characters)...)
		}
	}
}

func firstRawNUL(text []byte) (start, end int) {
	start = bytes.IndexByte(text, 0)
	return start, start + 1
}

// firstEscapedNUL leaves out the backslashes that spell a real one before the
// NUL: at any depth of nesting, those are twice as many as its own.
func firstEscapedNUL(text []byte) (start, end int) {
	last := bytes.Index(text, []byte(`\`+escapedNUL))
	if last < 0 {
		return -1, 0
	}
	count := last + 1 - len(bytes.TrimRight(text[:last], `\`))
	return last + 1 - count&-count, last + 1 + len(escapedNUL)
}

// wideCharacters yields where each character stands in the stretch whose first
// NUL is text[start:end]. One may stand before that NUL and one after the last,
// since either byte order occurs. The last pair ends where the stretch does.
func wideCharacters(text []byte, start, end int) iter.Seq2[int, int] {
	nul := text[start:end]
	return func(yield func(from, to int) bool) {
		endsAnEscape := start > 0 && classes[text[start-1]]&alnum != 0 && startsWord(text, start)
		if start > 0 && !endsAnEscape && !yield(start-1, start) {
			return
		}
		for from := end; ; {
			_, to := char(text, from)
			if backslash := from + 2*(len(nul)-len(escapedNUL)); backslash > from && to == backslash+len(nul) {
				to = backslash // char took it for the start of the next NUL
			}
			if !yield(from, to) || !bytes.HasPrefix(text[to:], nul) {
				return
			}
			from = to + len(nul)
		}
	}
}

// widen moves spans, which are in order, from the narrow text back to the wide.
func widen(spans []span, characters iter.Seq2[int, int]) []span {
	done, started, at := 0, false, 0
	for from, to := range characters {
		next := at + to - from
		for ; done < len(spans); done, started = done+1, false {
			secret := &spans[done]
			if !started && secret.start < next {
				secret.start, started = from, true
			}
			if secret.end > next {
				break
			}
			secret.end = to
		}
		at = next
	}
	return spans
}
