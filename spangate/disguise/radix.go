package disguise

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// shortestText is the length in bytes below which text can hold no window.
const shortestText = 24

// readHex works on symbols, where whatever separated the digits is gone.
func (u *Unwrapper) readHex(depth int) error {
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
		from := len(level.binary)
		if level.binary = u.appendDecoded(level.binary, text[start:done], digits); isLongText(level.binary[from:]) {
			level.binary = append(level.binary, binaryFence)
		} else {
			level.binary = appendShifted(level.binary, from)
		}
		padded = padLines(padded, text[start:done], digits)
	}
	level.binary, _ = base64.RawStdEncoding.AppendDecode(level.binary, padded)
	return u.readBinary(level.binary, depth)
}

// isLongText reports whether a run is text from end to end. Nothing else can
// then hide at another offset, since it would have been noise at this one.
func isLongText(decoded []byte) bool {
	return len(decoded) > longestLine && classes().text.farEnd(decoded, 0) == len(decoded) && utf8.Valid(decoded)
}

// appendDecoded appends the bytes that a run of base64 stands for.
func (u *Unwrapper) appendDecoded(dst, run []byte, digits *class) []byte {
	// Most long runs need no respelling, but for their padding.
	if plain := (len(run) - 2) &^ 3; plain > context && bytes.IndexByte(run, '\n') < 0 {
		if decoded, err := base64.RawStdEncoding.AppendDecode(dst, run[:plain]); err == nil && len(decoded)-len(dst) == plain/4*3 {
			dst, run = decoded, run[plain:]
		}
	}
	u.digits = append(digits.appendDigits(u.digits[:0], run), "AAAA"...)
	// Whole groups of the standard alphabet cannot fail to decode.
	dst, _ = base64.RawStdEncoding.AppendDecode(dst, u.digits[:len(u.digits)&^3])
	return dst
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
	end, size := len(data), (len(data)-from-2)/7*7
	data = slices.Grow(data, 3*size+1)[:end+3*size+1]
	for shift := range 3 {
		in, out := data[from:end], data[end+shift*size:]
		for i := 0; i < size; i += 7 {
			binary.BigEndian.PutUint64(out[i:i+8], binary.BigEndian.Uint64(in[i:i+8])<<(2*shift+2))
		}
	}
	return data[:end+3*size]
}

// extendWrapped carries a run that ended at a space on through indented or
// joined lines, the last of which may be short.
func extendWrapped(text []byte, end int, digits *class) int {
	const shortest = 16
	for {
		start := len(text) - len(bytes.TrimLeft(text[end:], " \t"))
		if start == end {
			return end
		}
		if end = digits.end(text, start); end-start < shortest {
			return end
		}
	}
}
