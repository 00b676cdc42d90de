package disguise

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// An escape reads the start of text. It returns the length that it consumed,
// at least 1, and what that means, appended to buf, or nil if it is no escape.
type escape func(buf, text []byte) (meaning []byte, size int)

// rewrite appends the [excerpt] of text with its escapes replaced. Each of them
// starts with one of at most three markers.
func rewrite(dst, text []byte, reach int, markers string, read escape) []byte {
	out, buf := excerpt{dst: dst, text: text, reach: reach}, make([]byte, 0, utf8.UTFMax)
	ahead := [...]int{-1, -1, -1} // where each marker next occurs
	for at := 0; ; {
		nearest := len(text)
		for i := range len(markers) {
			if ahead[i] < at {
				ahead[i] = indexFrom(text, at, markers[i])
			}
			nearest = min(nearest, ahead[i])
		}
		if nearest == len(text) {
			return out.finish()
		}
		meaning, size := read(buf, text[nearest:])
		if at = nearest + size; meaning == nil {
			continue
		}
		// A piece may also end between the bytes of one character.
		if len(meaning) == 1 && meaning[0] >= utf8.RuneSelf && at < len(text) && text[at] == '\n' {
			at++
		}
		out.replace(nearest, at, meaning)
	}
}

// indexFrom returns where char next occurs, or the length of text.
func indexFrom(text []byte, at int, char byte) int {
	if next := bytes.IndexByte(text[at:], char); next >= 0 {
		return at + next
	}
	return len(text)
}

// acrossLines lets a line break, or the end of a piece, fall within an escape.
func acrossLines(read escape) escape {
	return func(buf, text []byte) ([]byte, int) {
		meaning, size := read(buf, text)
		const longest = 2 * len(`\u0000`)
		if meaning != nil || size > 1 || bytes.IndexByte(text[:min(len(text), longest/2)], '\n') < 0 {
			return meaning, size
		}
		var joined []byte
		var ends [longest]int // in text, of each byte of joined
		for i, char := range text[:min(len(text), longest)] {
			if char != '\n' {
				ends[len(joined)], joined = i+1, append(joined, char)
			}
		}
		if meaning, size = read(buf, joined); meaning == nil {
			return nil, 1
		}
		return meaning, ends[size-1]
	}
}

// backslashEscape reads a whole run of backslashes, as JSON, C and Python write
// them. A run before punctuation hides nothing, however long.
func backslashEscape(buf, text []byte) ([]byte, int) {
	rest := bytes.TrimLeft(text, `\`)
	run := len(text) - len(rest)
	if len(rest) == 0 || !isAlphanumeric(rest[0]) && rest[0] != '/' {
		return nil, run
	}
	if run > 1 {
		return append(buf, text[:run/2]...), run &^ 1
	}
	switch rest[0] {
	case 'n', 'r':
		return append(buf, '\n'), 2
	case 't', 'b', 'f', 'v':
		return append(buf, ' '), 2
	case '/':
		return append(buf, '/'), 2
	case 'x':
		if value, ok := hexNumber(rest[1:], 2); ok {
			return append(buf, byte(value)), 4
		}
	case 'U':
		if value, ok := hexNumber(rest[1:], 8); ok {
			return utf8.AppendRune(buf, value), 10
		}
	case 'u':
		if value, ok := hexNumber(rest[1:], 4); ok {
			if second, paired := bytes.CutPrefix(rest[5:], []byte(`\u`)); paired && utf16.IsSurrogate(value) {
				if low, ok := hexNumber(second, 4); ok {
					return utf8.AppendRune(buf, utf16.DecodeRune(value, low)), 12
				}
			}
			return utf8.AppendRune(buf, value), 6
		}
	}
	return nil, 1
}

func percentEscape(buf, text []byte) ([]byte, int) {
	value, ok := hexNumber(text[1:], 2)
	if !ok {
		return nil, 1
	}
	return append(buf, byte(value)), 3
}

// lookalikeMarkers are the first bytes of all that [lookalike] reads.
const lookalikeMarkers = "\xc2\xe2\xef"

// lookalike reads an invisible character, or the wide form of an ASCII one.
// Symbols see through both, but encodings and line numbers do not.
func lookalike(buf, text []byte) ([]byte, int) {
	switch r, size := utf8.DecodeRune(text); {
	case r == '\u00ad', '\u200b' <= r && r <= '\u200f', '\u2060' <= r && r <= '\u2064', r == '\ufeff':
		return buf, size
	case '！' <= r && r <= '～':
		return append(buf, byte(r-'！'+'!')), size
	default:
		return nil, size
	}
}

// entity reads the character references that escaping for HTML or XML writes.
func entity(buf, text []byte) ([]byte, int) {
	name, _, closed := bytes.Cut(text[1:min(len(text), len("&#x10ffff;"))], []byte(";"))
	if !closed {
		return nil, 1
	}
	switch string(name) {
	case "lt", "gt", "amp", "quot", "apos", "nbsp":
		return append(buf, ' '), len(name) + 2
	}
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if len(digits) > 0 && digits[0]|0x20 == 'x' {
		digits, base = digits[1:], 16
	}
	if numeric {
		if value, err := strconv.ParseUint(string(digits), base, 21); err == nil {
			return utf8.AppendRune(buf, rune(value)), len(name) + 2
		}
	}
	return nil, 1
}

func hexNumber(text []byte, digits int) (value rune, ok bool) {
	if len(text) < digits {
		return 0, false
	}
	hex := &classes().hex
	for _, char := range text[:digits] {
		if hex[char] == notDigit {
			return 0, false
		}
		value = value<<4 | rune(hex[char])
	}
	return value, true
}
