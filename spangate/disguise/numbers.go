package disguise

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// longestLabel bounds a line's number with what stands before it.
const longestLabel = 200

// appendNumberless appends the [excerpt] of text without the numbers that start its lines.
func appendNumberless(dst, text []byte) []byte {
	out, tables := excerpt{dst: dst, text: text, reach: context}, classes()
	for at := indexFrom(text, 0, '\n'); at < len(text); at = indexFrom(text, at+1, '\n') {
		// Most lines hold no digit at all.
		digit := nextDigit(text, at)
		if digit == len(text) {
			break
		}
		at += bytes.LastIndexByte(text[at:digit], '\n')
		head := text[at:min(len(text), at+longestLabel)]
		if end := tables.dumpOffset(head); end > 0 {
			out.replace(max(out.done, at-dumpColumn(text[:at])), at+end, head[:1])
		} else if end := tables.lineNumber(head); end > 0 {
			out.replace(at, at+end, head[:1])
		}
	}
	return out.finish()
}

// lineNumber returns the end of the number after a line break, or 0: "12:",
// "  12→", "+ 12 |", "L12", "Line 12", "part 2:", or grep's "dir/a.go:12:" and "dir/a.go-12-".
func (c *classTables) lineNumber(head []byte) int {
	start := c.margin.end(head, 1)
	end := c.label.end(head, start)
	label := head[start:end]
	if len(label) == 0 {
		return 0
	}
	var closer byte // what follows a number after the label
	if after := digitsEnd(head, end+1); end+1 < after && after < len(head) {
		closer = head[after]
	}
	switch {
	case closer == ':' && head[end] == ':' && !isDigit(head[end-1]):
	case closer != 0 && head[end] == ' ' && !isDigit(label[0]) && (closer == ':' || closer == '/' || label[0]|0x20 == 'l' && bytes.EqualFold(label, []byte("line"))):
	case label[0] == 'L' && digitsEnd(head, start+1) > start+1:
		end = start
	default:
		end = start + grepContext(label)
	}
	start = end + 1
	if end = digitsEnd(head, start); end == start || end+1 < len(head) && head[end] == 'x' && head[end-1] == '0' {
		return 0
	}
	return end
}

// grepContext returns where "-12-" starts after the path in label, or -1.
func grepContext(label []byte) int {
	if len(label) < len("a.c-1-") || isDigit(label[0]) {
		return -1
	}
	for at := bytes.IndexByte(label, '.'); at > 0 && at < len(label); at++ {
		if label[at] == '-' {
			if end := digitsEnd(label, at+1); end > at+1 && end < len(label) && label[end] == '-' {
				return at
			}
		}
	}
	return -1
}

// dumpOffset returns the end of the offset after a line break, as xxd, hexdump and od write it, or 0.
func (c *classTables) dumpOffset(head []byte) int {
	if len(head) < 3 || head[1] != '0' || head[2] != '0' {
		return 0
	}
	if end := c.hex.end(head, 1); 6 < end && end < min(len(head), 10) && (head[end] == ':' || head[end] == ' ') {
		return end
	}
	return 0
}

// dumpColumn returns the width of the 16 characters that end a line of a hex dump, if it has them.
func dumpColumn(line []byte) int {
	for _, width := range [...]int{len("  ") + 16, len("  |") + 16 + len("|")} {
		if start := len(line) - width; start > 0 && line[start] == ' ' && line[start+1] == ' ' && line[start-1] != ' ' {
			return width
		}
	}
	return 0
}

func digitsEnd(text []byte, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

// nextDigit returns where a digit next occurs, or the length of text.
func nextDigit(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		if digits := between(binary.LittleEndian.Uint64(text[at:]), '0', '9'); digits != 0 {
			return at + bits.TrailingZeros64(digits)/8
		}
	}
	for at < len(text) && !isDigit(text[at]) {
		at++
	}
	return at
}
