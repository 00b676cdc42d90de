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

func isVaried(symbols []byte, fewestDifferent int) bool {
	var seen uint64
	for _, symbol := range symbols {
		if seen |= 1 << (symbol & 63); bits.OnesCount64(seen) >= fewestDifferent {
			return true
		}
	}
	return false
}

// isCounting recognizes the alphabet, or the small numbers in order, and nothing else.
func isCounting(symbols []byte) bool {
	const (
		letters = "abcdefghijklmnopqrstuvwxyz"
		numbers = "012345678910111213141516171819202122232425262728293031323334353637383940414243444546474849505152"
	)
	if symbols[0] <= '9' && bytes.Contains([]byte(numbers), symbols) {
		return true
	}
	return bytes.Contains([]byte(letters+letters+"0123456789"+letters+letters), symbols)
}

// citesLink recognizes a comment that is only a link, without a query or a
// user's name. Others who cite that site share all but its end.
func citesLink(row []byte) bool {
	link := bytes.TrimLeft(row, "/#* \t")
	if len(link) == len(bytes.TrimLeft(row, " \t")) {
		return false
	}
	return (bytes.HasPrefix(link, []byte("https://")) || bytes.HasPrefix(link, []byte("http://"))) &&
		!bytes.ContainsAny(bytes.TrimSpace(link), " \t?@")
}

// isBanner recognizes one name amid decoration, whose window would block every
// mention of the name.
func (c *Cutter) isBanner(start, end int) bool {
	if end-start > lineWeight*2/3 {
		return false
	}
	next, _ := c.wordAt(start)
	return next == end && !bytes.ContainsAny(c.symbols[start:end], "0123456789")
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
		next, hash := c.wordAt(at)
		if !common.has(hash) {
			own += min(next, end) - max(at, start)
		}
		at = next
	}
	return own >= enough
}

// wordAt reads the symbols from start to the next word, or a window's worth.
func (c *Cutter) wordAt(start int) (end int, hash uint32) {
	limit := min(start+maxWindow, len(c.marks))
	for end = start; end == start || end < limit && !c.marks[end].startsWord(); end++ {
		hash = hashWord(hash, c.symbols[end])
	}
	return end, hash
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
	const patience = 3     // lines of other wording that end a licence
	left, mention := 0, -1 // where "licen" next occurs
	for i := range lines {
		start, end := int(c.lines[i].symbol), int(c.lines[i+1].symbol)
		symbols := c.symbols[start:end]
		if len(symbols) == 0 {
			continue
		}
		if mention < start {
			before, _, _ := bytes.Cut(c.symbols[start:], []byte("licen"))
			mention = start + len(before)
		}
		notice := len(symbols) <= maxWindow && isNotice(symbols)
		if notice || mention < end || opensLicence(symbols) {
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
	switch first(symbols, 8) {
	case "portions":
		symbols = symbols[len("portions"):]
	case "revision":
		symbols = symbols[min(len(symbols), len("revisions")):]
	case "spdxlice", "spdxfile":
		return true
	}
	if first(symbols, 9) != "copyright" || len(symbols) == 9 {
		return false
	}
	return symbols[9] == 'c' || symbols[9] <= '9' || first(symbols[9:], 3) == "the"
}

func opensLicence(symbols []byte) bool {
	switch first(symbols, 10) {
	case "permission", "redistribu", "thisprogra", "thissoftwa", "thissource", "useofthiss":
		return true
	}
	return false
}

func first(symbols []byte, n int) string { return string(symbols[:min(n, len(symbols))]) }

// isLegalWording allows a quarter of a line for the names that a licence fills in.
func (c *Cutter) isLegalWording(start, end int) bool {
	legal, other := legalWords(), 0
	for at := start; at < end; {
		next, hash := c.wordAt(at)
		if next-at > 1 && !legal.has(hash) {
			other += next - at
		}
		at = next
	}
	return other <= min((end-start)/4, minWindow)
}
