package disguise

import (
	"bytes"
	"encoding/base64"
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
			for end < len(text) && c[text[end]] != notDigit {
				end++
			}
			if !yield(start, end) {
				return
			}
			start, known = end+1, end+1
		}
	}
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
	for start, end := range digits.runs(text, shortestText*4/3) {
		if start < done {
			continue
		}
		done = extendWrapped(text, end, digits)
		u.digits = slices.Grow(u.digits[:0], done-start+3)[:done-start]
		n := 0
		for _, char := range text[start:done] {
			u.digits[n] = digits[char]
			if digits[char] < filler {
				n++
			}
		}
		u.digits = append(u.digits[:n], "AAA"...)
		for offset := range min(4, n) {
			run := u.digits[offset:]
			// Whole groups of the standard alphabet cannot fail to decode.
			level.binary, _ = base64.RawStdEncoding.AppendDecode(level.binary, run[:len(run)&^3])
			level.binary = append(level.binary, binaryFence)
		}
	}
	return u.readBinary(level.binary, depth)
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
		for end = start; end < len(text) && digits[text[end]] != notDigit; {
			end++
		}
		if end-start < shortestLine {
			return end
		}
	}
}
