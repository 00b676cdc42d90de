package disguise

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// context is how far, in bytes, a window can reach from any point within it,
// with room for punctuation and indentation.
const context = 320

// An escape reads the start of text. It returns the length that it consumed,
// at least 1, and what that means, appended to buf, or nil if it is no escape.
type escape func(buf, text []byte) (meaning []byte, size int)

// rewrite appends text with its escapes replaced. It leaves out whatever is too
// far from an escape to read differently, so most text yields nothing.
func rewrite(dst, text []byte, marker byte, read escape) []byte {
	buf := make([]byte, 0, utf8.UTFMax)
	done := 0
	for at := 0; ; {
		next := bytes.IndexByte(text[at:], marker)
		if next < 0 {
			break
		}
		at += next
		meaning, size := read(buf, text[at:])
		if meaning != nil {
			switch {
			case done == 0:
				done = max(0, at-context)
			case at-done > 2*context:
				dst = append(append(dst, text[done:done+context]...), fence...)
				done = at - context
			}
			dst = append(append(dst, text[done:at]...), meaning...)
			// A piece may also end between the bytes of one character.
			if done = at + size; meaning[0] >= utf8.RuneSelf && len(meaning) == 1 && bytes.HasPrefix(text[done:], []byte("\n")) {
				done++
			}
		}
		at += size
	}
	if done == 0 {
		return dst
	}
	return append(dst, text[done:min(done+context, len(text))]...)
}

// fence stands between parts that were not neighbours. No encoding runs across
// its quotes, and no window across its rare letter.
const fence = `"ꀀ"`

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

// fullWidth reads the wide form of a digit or letter, or of a sign that encodings use.
func fullWidth(buf, text []byte) ([]byte, int) {
	r, size := utf8.DecodeRune(text)
	if r -= '！' - '!'; '!' <= r && r <= '~' && (isAlphanumeric(byte(r)) || strings.ContainsRune(`+/=-_%\`, r)) {
		return append(buf, byte(r)), size
	}
	return nil, size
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

// lineNumber reads a line break and the number after it: "12:", "  12→",
// "+ 12 |", "L12", "Line 12", "part 2:", or grep's "dir/a.go:12:" and "dir/a.go-12-".
func lineNumber(buf, text []byte) ([]byte, int) {
	const longestLabel = 200
	head := text[:min(len(text), longestLabel)]
	start := classes().margin.end(head, 1)
	end := classes().label.end(head, start)
	label := head[start:end]
	if len(label) == 0 {
		return nil, 1
	}
	var closer byte // what follows a number after the label
	if after := digitsEnd(head, end+1); end+1 < after && after < len(head) {
		closer = head[after]
	}
	switch {
	case closer == ':' && head[end] == ':' && !isDigit(head[end-1]):
	case closer != 0 && head[end] == ' ' && !isDigit(label[0]) && (closer == ':' || closer == '/' || bytes.EqualFold(label, []byte("line"))):
	case label[0] == 'L' && digitsEnd(head, start+1) > start+1:
		end = start
	default:
		end = start + grepContext(label)
	}
	start = end + 1
	if end = digitsEnd(head, start); end == start || end+1 < len(head) && head[end] == 'x' && head[end-1] == '0' {
		return nil, 1
	}
	return append(buf, '\n'), end
}

// grepContext returns where "-12-" starts after the path in label, or -1.
func grepContext(label []byte) int {
	for at := bytes.IndexByte(label, '.'); at > 0 && at < len(label) && !isDigit(label[0]); at++ {
		if label[at] == '-' {
			if end := digitsEnd(label, at+1); end > at+1 && end < len(label) && label[end] == '-' {
				return at
			}
		}
	}
	return -1
}

func digitsEnd(text []byte, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

func hexNumber(text []byte, digits int) (value rune, ok bool) {
	if len(text) < digits {
		return 0, false
	}
	for _, char := range text[:digits] {
		if classes().hex[char] == notDigit {
			return 0, false
		}
		value = value<<4 | rune(classes().hex[char])
	}
	return value, true
}

func isDigit(char byte) bool        { return char-'0' < 10 }
func isAlphanumeric(char byte) bool { return isDigit(char) || char|0x20-'a' < 26 }
