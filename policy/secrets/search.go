package secrets

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// pattern is one way in which a secret starts.
type pattern struct {
	rule   string
	prefix string
	// anchor is the offset in prefix of three bytes that ordinary text seldom
	// has, or one of the constants below.
	anchor int
	match  matcher
	// The shape of what follows the prefix, for the matchers that read it.
	body     class
	min, max int
}

const (
	noAnchor = -1
	// hexAnchor is a prefix of two bytes and the hex digit after it.
	hexAnchor = -2
)

// matcher examines what follows p's prefix at text[start:rest], and returns
// the secret. If there is none, from is negative and to says how far it read.
type matcher func(p *pattern, text []byte, start, rest int) (from, to int)

// anchor ties three bytes to a pattern, in a chain of those that share a slot.
type anchor struct {
	gram          uint32
	pattern, next int
}

const (
	slotBits = 15
	// anyEscape stands in an anchor for every pattern: an escape can hide any.
	anyEscape = -1
	// anyGap stands for them all too: a gap can hide any.
	anyGap = -2
	// escapeAnchors are digits from the \u escapes of all characters that anchors
	// hold. The \u003c and \u0026 that fill markup are not among them.
	escapeAnchors = "004 005 006 007 030 031 032 033 034 035 036 037 038 039 03a 03A 02d 02D 02e 02E 02f 02F"
	// longestEscape spells one byte in JSON that is nested three deep.
	longestEscape = 9
	// A failed match that read more than longLook bytes is not tried again
	// inside them, which keeps the search linear.
	longLook = 300
	// maxMatches bounds the memory of one pass.
	maxMatches = 200_000
)

// TooMany is the rule of a marker that stands for a whole text, which held more
// secrets than can be replaced one by one.
const TooMany = "too-many-secrets"

// slot hashes the low three bytes of a word: the multiplier's own low byte is
// zero, which drops the fourth. It is one under which little of ordinary prose,
// code and JSON shares a slot with an anchor.
func slot(word uint32) uint32 { return word * 0xdcf54300 >> (32 - slotBits) }

func gramAt[T string | []byte](text T, at int) uint32 {
	return uint32(text[at]) | uint32(text[at+1])<<8 | uint32(text[at+2])<<16
}

func (s *Scanner) buildAnchors() {
	s.heads = append(make([]int, 0, cap(s.anchors)+1), -1)
	for code := range strings.FieldsSeq(escapeAnchors) {
		s.addAnchor(gramAt(code, 0), anyEscape)
	}
	s.addAnchor(gramAt("u00", 0), anyGap)
	for i := range s.patterns {
		switch p := &s.patterns[i]; p.anchor {
		case noAnchor:
			s.unanchored = append(s.unanchored, i)
		case hexAnchor:
			for _, c := range "0123456789abcdef" {
				s.addAnchor(gramAt(p.prefix+string(c), 0), i)
			}
		default:
			s.addAnchor(gramAt(p.prefix, p.anchor), i)
		}
	}
}

func (s *Scanner) addAnchor(gram uint32, pattern int) {
	chain := &s.slots[slot(gram)]
	if *chain == 0 {
		if len(s.heads) <= math.MaxUint8 { // past that, slots share the last chain
			s.heads = append(s.heads, -1)
		}
		*chain = uint8(len(s.heads) - 1)
	}
	s.anchors = append(s.anchors, anchor{gram, pattern, s.heads[*chain]})
	s.heads[*chain] = len(s.anchors) - 1
}

// nextAnchor returns the first offset from at on whose three bytes fall in a
// used slot, or len(text). Nearly all of the scanner's time is spent here.
func (s *Scanner) nextAnchor(text []byte, at int) int {
	slots := &s.slots
	for ; at+11 <= len(text); at += 8 {
		b := (*[11]byte)(text[at : at+11])
		le := binary.LittleEndian
		if slots[slot(le.Uint32(b[0:]))]|slots[slot(le.Uint32(b[1:]))]|slots[slot(le.Uint32(b[2:]))]|slots[slot(le.Uint32(b[3:]))]|
			slots[slot(le.Uint32(b[4:]))]|slots[slot(le.Uint32(b[5:]))]|slots[slot(le.Uint32(b[6:]))]|slots[slot(le.Uint32(b[7:]))] != 0 {
			break
		}
	}
	for ; at+3 <= len(text); at++ {
		if slots[slot(gramAt(text, at))] != 0 {
			return at
		}
	}
	return len(text)
}

// search is the state of one pass over one text.
type search struct {
	*Scanner
	text   []byte
	found  []span
	marked bool // the text holds a redaction marker
	full   bool // it holds more than maxMatches secrets
	// settled holds, by pattern, the offset before which it need not be tried.
	settled []int

	// skipsBlobs is for a text without its gaps. The first pass has decoded its
	// blobs, and doing so again would multiply the work at each level of nesting.
	skipsBlobs    bool
	hasEscapedGap bool
	joined        []byte // the latest text without its gaps
}

// search returns the secrets in text, in order and not overlapping.
func (s *Scanner) search(text []byte) []span {
	pass := s.pass(text)
	if pass.full {
		return []span{{end: len(text), rule: TooMany}}
	}
	return merge(pass.found)
}

// inJSON is [Scanner.search] for the outcome of a pass over a valid JSON text.
func (s search) inJSON() []span {
	if s.full {
		return []span{{end: len(s.text), rule: TooMany, before: `"`, after: `"`}}
	}
	return fitToJSON(s.text, merge(s.found))
}

func (s *Scanner) pass(text []byte) search {
	pass := search{Scanner: s, text: text}
	pass.searchAsItStands()
	pass.searchThroughGaps()
	return pass
}

// searchAsItStands does not read through gaps.
func (s *search) searchAsItStands() {
	text := s.text
	for at := s.nextAnchor(text, 0); at < len(text); at = s.nextAnchor(text, at+1) {
		s.tryAnchors(gramAt(text, at), at, true)
	}
	for _, i := range s.unanchored {
		for at := range text {
			s.try(i, at)
		}
	}
}

// tryAround tries a pattern whose byte number offset may be at text[at].
// Escapes before it move the start further back.
func (s *search) tryAround(pattern, at, offset int) {
	prefix := s.patterns[pattern].prefix
	if literal(s.text, at, prefix[offset:]) < 0 {
		return
	}
	for start := at - offset; start >= max(0, at-offset*longestEscape); start-- {
		if (s.text[start] == prefix[0] || s.text[start] == '\\') && s.try(pattern, start) {
			return
		}
	}
}

// tryAnchors tries the patterns that have gram as their anchor, at text[at].
// raw says that gram is the bytes there, and not what their escapes mean.
func (s *search) tryAnchors(gram uint32, at int, raw bool) {
	for i := s.heads[s.slots[slot(gram)]]; i >= 0; i = s.anchors[i].next {
		switch a := &s.anchors[i]; {
		case a.gram != gram:
		case a.pattern == anyGap:
			s.hasEscapedGap = s.hasEscapedGap || opensGap(s.text[at:])
		case a.pattern != anyEscape:
			s.tryAround(a.pattern, at, max(0, s.patterns[a.pattern].anchor))
		case raw:
			s.tryEscape(at)
		}
	}
}

// tryEscape tries the anchors that an escape could hide, if text[digits] is in one.
func (s *search) tryEscape(digits int) {
	at := digits - len(`\u`)
	if at > 0 && s.text[digits+1] != '0' {
		at--
	}
	if at < 0 || !bytes.HasPrefix(s.text[at:], []byte(asciiEscape)) {
		return
	}
	first := len(bytes.TrimRight(s.text[max(0, at-maxBackslashes):at], `\`)) + max(0, at-maxBackslashes)
	for start := max(0, first-2); start <= first; start++ {
		a, next := char(s.text, start)
		b, next := char(s.text, next)
		c, _ := char(s.text, next)
		if a != '\\' && uint32(a|b|c) < utf8.RuneSelf {
			s.tryAnchors(uint32(a|b<<8|c<<16), start, false)
		}
	}
}

// try reports whether a pattern's prefix starts at text[start], and records
// the secret if there is one.
func (s *search) try(pattern, start int) bool {
	p := &s.patterns[pattern]
	rest := literal(s.text, start, p.prefix)
	if rest < 0 || s.settled != nil && start < s.settled[pattern] {
		return rest >= 0
	}
	from, to := p.match(p, s.text, start, rest)
	switch {
	case from < 0, s.skipsBlobs && p.rule == blobRule:
	case p.rule == markerRule:
		s.marked = true
	case len(s.found) == maxMatches:
		s.full = true
	case p.rule == blobRule:
		if secret, found := s.redactBlob(s.text, from, to); found {
			s.found = append(s.found, secret)
		}
	default:
		// An escape in nested JSON starts at the first of its backslashes.
		for s.text[from] == '\\' && from > max(0, start-maxBackslashes) && s.text[from-1] == '\\' {
			from--
		}
		s.found = append(s.found, span{start: from, end: to, rule: p.rule})
	}
	if to-start > longLook {
		if s.settled == nil {
			s.settled = make([]int, len(s.patterns))
		}
		s.settled[pattern] = to
	}
	return true
}

// merge joins the spans that overlap. The first of them gives the rule, and of
// two that start together, a blob before a format, and that before a rule that
// goes by context.
func merge(spans []span) []span {
	vague := func(s span) int {
		if s.blob != nil {
			return -2
		}
		return slices.Index(vagueRules, s.rule)
	}
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, vague(a)-vague(b), strings.Compare(a.rule, b.rule))
	})
	merged := spans[:0]
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.start < merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
