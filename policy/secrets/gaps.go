package secrets

import (
	"bytes"
	"iter"
)

// A model reads through two kinds of gap that hide a secret from the first pass:
// the NUL beside each character of a UTF-16 file that a server has read as
// UTF-8, and the colour codes that grep puts around a match. So text with such
// gaps is searched again without them.

// control is a control character, as it is and as JSON spells it after the backslashes.
type control struct {
	raw     byte
	escaped string
}

var (
	nul    = control{0, "u0000"}
	escape = control{'\x1b', "u001b"}
	// Some encoders write their hex digits in capitals.
	capitalEscape = control{'\x1b', "u001B"}
)

// locate returns where the first of a character stands in text, or -1.
type locate func(text []byte) (start, end int)

func (c control) firstRaw(text []byte) (start, end int) {
	start = bytes.IndexByte(text, c.raw)
	return start, start + 1
}

// firstEscaped leaves out the backslashes that spell a real one before the
// character: at any depth of nesting, those are twice as many as its own.
func (c control) firstEscaped(text []byte) (start, end int) {
	last := bytes.Index(text, []byte(`\`+c.escaped))
	if last < 0 {
		return -1, 0
	}
	count := last + 1 - len(bytes.TrimRight(text[:last], `\`))
	return last + 1 - count&-count, last + 1 + len(c.escaped)
}

// opensGap reports whether text starts with the escaped spelling of a gap.
func opensGap(text []byte) bool {
	code := string(text[:min(len(text), len(nul.escaped))])
	return code == nul.escaped || code == escape.escaped || code == capitalEscape.escaped
}

// pieces yields, in order, where the text between gaps stands.
type pieces = iter.Seq2[int, int]

func (s *search) searchThroughGaps() {
	s.searchWide(nul.firstRaw)
	s.searchColoured(escape.firstRaw)
	if s.hasEscapedGap {
		s.searchWide(nul.firstEscaped)
		s.searchColoured(escape.firstEscaped)
		s.searchColoured(capitalEscape.firstEscaped)
	}
}

// searchJoined adds the secrets that the pieces hold together, and returns where the last piece ends.
func (s *search) searchJoined(text pieces) (end int) {
	s.joined = s.joined[:0]
	for from, to := range text {
		s.joined, end = append(s.joined, s.text[from:to]...), to
	}
	if len(s.joined) >= shortestValue {
		inner := search{Scanner: s.Scanner, text: s.joined, skipsBlobs: true}
		inner.searchAsItStands()
		s.marked = s.marked || inner.marked
		if s.full = s.full || inner.full; !s.full {
			s.found = append(s.found, spread(merge(inner.found), text)...)
		}
	}
	return end
}

// spread moves spans, which are in order, from the joined text back to its pieces.
func spread(spans []span, text pieces) []span {
	done, started, at := 0, false, 0
	for from, to := range text {
		next := at + to - from
		for ; done < len(spans); done, started = done+1, false {
			secret := &spans[done]
			if !started && secret.start < next {
				secret.start, started = from+secret.start-at, true
			}
			if secret.end > next {
				break
			}
			secret.end += from - at
		}
		if at = next; done == len(spans) {
			break
		}
	}
	return spans
}

func (s *search) searchColoured(first locate) {
	if start, _ := first(s.text); start >= 0 && !s.full {
		s.searchJoined(uncoloured(s.text, first))
		s.found = merge(s.found) // a secret that no code splits was found before
		s.full = s.full || len(s.found) > maxMatches
	}
}

// uncoloured leaves out the codes that set a colour or clear the rest of a line.
func uncoloured(text []byte, first locate) pieces {
	const longestCode = 64
	return func(yield func(from, to int) bool) {
		from := 0
		for at := 0; ; {
			start, end := first(text[at:])
			if start < 0 {
				break
			}
			start, at = at+start, at+end
			code, bracketed := bytes.CutPrefix(text[at:min(len(text), at+longestCode)], []byte("["))
			if last := bytes.TrimLeft(code, "0123456789;:"); bracketed && len(last) > 0 && (last[0] == 'm' || last[0] == 'K') {
				if !yield(from, start) {
					return
				}
				from = at + len("[") + len(code) - len(last) + 1
			}
		}
		yield(from, len(text))
	}
}

func (s *search) searchWide(first locate) {
	for at := 0; !s.full; {
		start, end := first(s.text[at:])
		if start < 0 {
			return
		}
		at = s.searchJoined(wideCharacters(s.text, at+start, at+end))
		s.full = s.full || len(s.found) > maxMatches
	}
}

// wideCharacters are those of the stretch whose first NUL is text[start:end].
// One may stand before that NUL and one after the last, since either byte order
// occurs.
func wideCharacters(text []byte, start, end int) pieces {
	gap := text[start:end]
	return func(yield func(from, to int) bool) {
		endsAnEscape := start > 0 && classes[text[start-1]]&alnum != 0 && startsWord(text, start)
		if start > 0 && !endsAnEscape && !yield(start-1, start) {
			return
		}
		for from := end; ; {
			_, to := char(text, from)
			if backslash := from + 2*(len(gap)-len(nul.escaped)); backslash > from && to == backslash+len(gap) {
				to = backslash // char took it for the start of the next NUL
			}
			if !yield(from, to) || !bytes.HasPrefix(text[to:], gap) {
				return
			}
			from = to + len(gap)
		}
	}
}
