package disguise

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// A counter is a number that may be that of a line.
type counter struct {
	end    int
	origin int    // the end of the first number that it counts on from
	value  uint32 // of its last digits
	width  uint8  // their number
	label  uint8  // the most bytes before them that can be a label
}

// counterReach is the longest line between two counters.
const counterReach = 400

// appendUncounted appends the [excerpt] of text without the numbers that go on
// counting from one shortly before. Those are the numbers of lines that were
// then joined, wrapped or cut into pieces.
func appendUncounted(dst, text []byte) []byte {
	c := counters{out: excerpt{dst: dst, text: text, reach: lineContext}}
	for block := 0; block+9 < len(text); block += 8 {
		word := (*[9]byte)(text[block:])
		ends := between(binary.LittleEndian.Uint64(word[:]), '0', '9')
		if ends == 0 {
			continue
		}
		// What follows a number in base64, in a name or in JSON follows no line's.
		next := binary.LittleEndian.Uint64(word[1:])
		ends &^= between(next, '/', '9') | between(next|0x20*ones, 'a', 'z') | between(next, '+', ',') | between(next, '"', '"')
		for ; ends != 0; ends &= ends - 1 {
			end := block + bits.TrailingZeros64(ends)/8 + 1
			if closer := text[end]; closer != '\n' {
				c.take(end, closer)
			} else if closer = text[end+1]; !isAlphanumeric(closer) {
				c.take(end, closer)
			}
		}
	}
	return c.out.finish()
}

type counters struct {
	out    excerpt
	recent [128]counter // by their last two digits and what follows them
	line   counter      // the last one that was taken out
}

// take looks at the number before text[end]. Code counts too, so of the
// sequences that run side by side only the one that began first is taken out.
func (c *counters) take(end int, closer byte) {
	if closer != ':' && isPartOfCode(c.out.text[:end]) {
		return
	}
	slot := func(value uint32) *counter { return &c.recent[(value%100+uint32(closer)*101)%uint32(len(c.recent))] }
	this, running := counterBefore(c.out.text, end), c.line.end > 0 && end-c.line.end < counterReach
	last := *slot(this.value + 99)
	if running && (c.line.value+1)%100 == this.value%100 {
		last = c.line
	}
	const shortestFirstLine = 12 // "307 and 308" starts no sequence
	if last.end > 0 && end-last.end < counterReach && end-last.origin >= shortestFirstLine && (!running || last.origin <= c.line.origin) {
		if start, ok := this.follow(last, c.out.text); ok {
			c.out.replace(max(start, c.out.done), end, nil)
			this.origin = last.origin
			c.line = this
		}
	}
	*slot(this.value) = this
}

// isPartOfCode reports whether text ends as in v_1, X12, 0.5 or args[2. Without
// those numbers, served lines would read as their unserved neighbours.
func isPartOfCode(text []byte) bool {
	at := len(text) - 1
	for at > 0 && isDigit(text[at]) {
		at--
	}
	switch char := text[at]; char {
	case '_', '.':
		return true
	case 'L', '[', '(':
		return at > 0 && isAlphanumeric(text[at-1])
	default:
		return isLetter(char)
	}
}

// counterBefore reads digits backwards. Like all that follows, it passes over line breaks.
func counterBefore(text []byte, end int) counter {
	const mostDigits = 6
	c, unit := counter{end: end, origin: end, label: longestLabel}, uint32(1)
	for at := before(text, end); at >= 0 && isDigit(text[at]) && c.width < mostDigits; at = before(text, at) {
		c.value, c.width, unit = c.value+unit*uint32(text[at]-'0'), c.width+1, 10*unit
	}
	return c
}

// follow reports whether c is one more than last, and where it starts with the
// label that they share. Either may have run into digits that ended the line before.
func (c *counter) follow(last counter, text []byte) (start int, ok bool) {
	width, unit := min(c.width, last.width), uint32(1)
	for range width {
		unit *= 10
	}
	start, earlier := c.end, last.end
	switch want := last.value%unit + 1; {
	case want == unit && c.value%(10*unit) == unit: // from 99 to 100
		start = before(text, start)
	case want != c.value%unit, width == 1 && c.width != last.width:
		return 0, false
	}
	for range width {
		start, earlier = before(text, start), before(text, earlier)
	}
	if at := before(text, start); at < 0 || !strings.ContainsRune(":-L", rune(text[at])) {
		last.label = 0
	}
	for c.label = 0; c.label < last.label; c.label++ {
		here, there := before(text, start), before(text, earlier)
		if there < 0 || here < last.end || text[here] != text[there] || text[here] == ' ' || text[here] == '\t' {
			break
		}
		start, earlier = here, there
	}
	return start, true
}

// before returns the place of the byte before text[at].
func before(text []byte, at int) int {
	if at > 1 && text[at-1] == '\n' {
		return at - 2
	}
	return at - 1
}
