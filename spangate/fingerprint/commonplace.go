package fingerprint

import (
	"bytes"
	"math/bits"
	"path"
	"strings"
)

// Text that any project might hold gets no window: licences, imports, filler,
// and idioms made only of a language's common words.
//
// A window's own symbols are those in other words, and it needs so many:
const (
	someOwn = 6  // if it covers a whole passage
	manyOwn = 24 // if it covers less, or touches a licence or an import
	mostOwn = 32 // if it starts within a line
)

// longestWord bounds the words of the lists.
const longestWord = 32

func (c *Cutter) isVaried(start, end int) bool {
	const fewestDifferent = 4
	var seen uint64
	for _, symbol := range c.symbols[start:end] {
		if seen |= 1 << (symbol & 63); bits.OnesCount64(seen) >= fewestDifferent {
			return true
		}
	}
	return false
}

func (c *Cutter) hasOwn(i, start, end, enough int) bool {
	common, own := stockWords(), 0
	if enough == someOwn {
		common = idiomWords()
	}
	at := start
	for at > max(0, start-longestWord) && !c.marks[at].startsWord() {
		at-- // Half of a common word would look like a rare one.
	}
	for at < end && own < enough {
		for int(c.lines[i+1].symbol) <= at {
			i++
		}
		if c.lines[i].public {
			at = int(c.lines[i+1].symbol)
			continue
		}
		word := c.wordAt(at)
		if !common[string(word)] {
			own += min(at+len(word), end) - max(at, start)
		}
		at += len(word)
	}
	return own >= enough
}

// wordAt returns the symbols from start to the next word, or a window's worth.
func (c *Cutter) wordAt(start int) []byte {
	end, limit := start+1, min(start+maxWindow, len(c.marks))
	for end < limit && !c.marks[end].startsWord() {
		end++
	}
	return c.symbols[start:end]
}

// markLicences marks legal wording from a cue onwards. Each line is judged by
// its own words, so a private remark inside a licence header stays protected.
func (c *Cutter) markLicences(name string) {
	lines := c.lines[:len(c.lines)-1]
	if isLicenceFile(name) {
		for i := range lines {
			lines[i].public = true
		}
		return
	}
	const patience = 3 // lines of other wording that end a licence
	left := 0
	for i := range lines {
		start, end := int(c.lines[i].symbol), int(c.lines[i+1].symbol)
		symbols := c.symbols[start:end]
		if len(symbols) == 0 {
			continue
		}
		notice := len(symbols) <= maxWindow && isNotice(symbols)
		if notice || hasLicenceCue(symbols) {
			left = patience
		}
		if left > 0 && (notice || c.isLegalWording(start, end)) {
			lines[i].public, left = true, patience
		} else {
			left--
		}
	}
}

func isLicenceFile(name string) bool {
	base := strings.ToUpper(path.Base(name))
	base = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(base, ".MD"), ".TXT"), ".RST")
	kind, _, _ := strings.Cut(base, "-")
	switch kind {
	case "LICENSE", "LICENCE", "UNLICENSE", "COPYING", "COPYING.LESSER", "PATENTS":
		return kind == base || !strings.Contains(strings.TrimRight(base, ".0123456789"), ".")
	}
	return false
}

func isNotice(symbols []byte) bool {
	symbols = bytes.TrimPrefix(bytes.TrimPrefix(symbols, []byte("portions")), []byte("revisions"))
	if rest, ok := bytes.CutPrefix(symbols, []byte("copyright")); ok {
		return len(rest) > 0 && (rest[0] == 'c' || rest[0] <= '9' || bytes.HasPrefix(rest, []byte("the")))
	}
	return bytes.HasPrefix(symbols, []byte("spdx"))
}

func hasLicenceCue(symbols []byte) bool {
	return bytes.Contains(symbols, []byte("licen")) ||
		bytes.HasPrefix(symbols, []byte("permission")) ||
		bytes.HasPrefix(symbols, []byte("redistribution")) ||
		bytes.HasPrefix(symbols, []byte("thisprogramisfree")) ||
		bytes.HasPrefix(symbols, []byte("thissoftwareis")) ||
		bytes.HasPrefix(symbols, []byte("thissource")) ||
		bytes.HasPrefix(symbols, []byte("useofthissource"))
}

// isLegalWording allows a quarter of a line for the names that a licence fills in.
func (c *Cutter) isLegalWording(start, end int) bool {
	legal, other := legalWords(), 0
	for at := start; at < end; {
		word := c.wordAt(at)
		if len(word) > 1 && !legal[string(word)] {
			other += len(word)
		}
		at += len(word)
	}
	return other <= min((end-start)/4, minWindow)
}
