package disguise

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"iter"
	"slices"
)

// shortestText is the length in bytes below which text can hold no window.
const shortestText = 24

// A class gives a value to each byte that belongs to it.
type class [256]byte

const (
	notDigit = 0xff // outside the class
	filler   = 0xfe // may stand within a run, and means nothing
)

// runs yields the bounds of each stretch of at least shortest members. It
// probes backwards from the far end, and so skips most of what is not in one.
func (c *class) runs(text []byte, shortest int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start, known := 0, 0; start+shortest <= len(text); {
			end := start + shortest
			at := end
			for at > known && c[text[at-1]] != notDigit {
				at--
			}
			if at > known {
				start, known = at, end
				continue
			}
			if end = c.end(text, end); !yield(start, end) {
				return
			}
			start, known = end+1, end+1
		}
	}
}

// end returns the end of the members from text[at] on.
func (c *class) end(text []byte, at int) int {
	for i, char := range text[at:] {
		if c[char] == notDigit {
			return at + i
		}
	}
	return len(text)
}

// appendDigits appends the values in a run, without what stands between them.
func (c *class) appendDigits(dst, run []byte) []byte {
	n := len(dst)
	dst = slices.Grow(dst, len(run))[:n+len(run)]
	for _, char := range run {
		if dst[n] = c[char]; c[char] < filler {
			n++
		}
	}
	return dst[:n]
}

// readHex works on symbols, where whatever separated the digits is gone.
func (u *Unwrapper) readHex(_ []byte, depth int) error {
	digits := &classes().hexRun
	level := &u.levels[depth]
	level.binary = level.binary[:0]
	for start, end := range digits.runs(u.symbols, 2*shortestText) {
		u.digits = u.digits[:0]
		for _, symbol := range u.symbols[start:end] {
			if symbol == 'x' { // of 0x or \x
				u.digits = bytes.TrimSuffix(u.digits, []byte{0})
			} else {
				u.digits = append(u.digits, digits[symbol])
			}
		}
		// 33 is the code of 3, so a long row of that digit would decode without end.
		if len(u.digits)-bytes.Count(u.digits, []byte{3}) < shortestText/2 {
			continue
		}
		for offset := range 2 {
			for i := offset; i+1 < len(u.digits); i += 2 {
				level.binary = append(level.binary, u.digits[i]<<4|u.digits[i+1])
			}
			level.binary = append(level.binary, binaryFence)
		}
	}
	return u.readBinary(level.binary, depth)
}

// readBase64 decodes each run at all four offsets, in either alphabet.
func (u *Unwrapper) readBase64(text []byte, depth int) error {
	digits := &classes().base64
	level := &u.levels[depth]
	level.binary = level.binary[:0]
	done := 0
	var padded []byte
	for start, end := range digits.runs(text, shortestText*4/3) {
		if start < done {
			continue
		}
		done = extendWrapped(text, end, digits)
		u.digits = append(digits.appendDigits(u.digits[:0], text[start:done]), "AAAA"...)
		from := len(level.binary)
		// Whole groups of the standard alphabet cannot fail to decode.
		level.binary, _ = base64.RawStdEncoding.AppendDecode(level.binary, u.digits[:len(u.digits)&^3])
		level.binary = appendShifted(level.binary, from)
		padded = padLines(padded, text[start:done], digits)
	}
	level.binary, _ = base64.RawStdEncoding.AppendDecode(level.binary, padded)
	return u.readBinary(level.binary, depth)
}

// padLines appends the digits of a run whose lines may have been encoded one by
// one, without padding, each filled up to whole groups.
func padLines(dst, run []byte, digits *class) []byte {
	run, unpadded := bytes.TrimSpace(run), false
	if bytes.IndexByte(run, '\n') < 0 {
		return dst
	}
	for line := range bytes.Lines(run) {
		unpadded = unpadded || line[len(line)-1] == '\n' && len(bytes.TrimSpace(line))%4 > 1
	}
	if !unpadded {
		return dst
	}
	for line := range bytes.Lines(run) {
		dst = digits.appendDigits(dst, line)
		dst = append(dst, "AAA"[:-len(dst)&3]...)
	}
	return dst
}

// appendShifted appends data[from:] three times more, each time two bits further
// on. That is what decoding from the next three digits would give.
func appendShifted(data []byte, from int) []byte {
	data = append(data, bytes.Repeat([]byte{binaryFence}, 15)...)
	end := len(data)
	for shift := 2; shift < 8; shift += 2 {
		for i := from; i+8 < end; i += 7 {
			data = binary.BigEndian.AppendUint64(data, binary.BigEndian.Uint64(data[i:])<<shift)
			data = data[:len(data)-1]
		}
	}
	return data
}

// extendWrapped carries a run that ended at a space on through indented or
// joined lines, the last of which may be short.
func extendWrapped(text []byte, end int, digits *class) int {
	const shortestLine = 16
	for {
		start := len(text) - len(bytes.TrimLeft(text[end:], " \t"))
		if start == end {
			return end
		}
		if end = digits.end(text, start); end-start < shortestLine {
			return end
		}
	}
}
