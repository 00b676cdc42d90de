package disguise

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A class gives a value to each byte that belongs to it.
type class [256]byte

const (
	notDigit = 0xff // outside the class
	filler   = 0xfe // may stand within a run, and means nothing
)

func (c *class) has(char byte) bool { return c[char] != notDigit }

// runs yields the bounds of each stretch of at least shortest members. It
// probes backwards from the far end, and so skips most of what is not in one.
func (c *class) runs(text []byte, shortest int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start, known := 0, 0; start+shortest <= len(text); {
			end := start + shortest
			at := end
			for at > known && c.has(text[at-1]) {
				at--
			}
			if at > known {
				start, known = at, end
				continue
			}
			if end = c.farEnd(text, end); !yield(start, end) {
				return
			}
			start, known = end+1, end+1
		}
	}
}

// end returns the end of the members from text[at] on.
func (c *class) end(text []byte, at int) int {
	for at < len(text) && c.has(text[at]) {
		at++
	}
	return at
}

// farEnd is [class.end] for a run that may be long.
func (c *class) farEnd(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		// Only notDigit carries into the ninth bit.
		next := func(i int) uint { return uint(c[(*[8]byte)(text[at:])[i]]) + 1 }
		if (next(0)|next(1)|next(2)|next(3)|next(4)|next(5)|next(6)|next(7))>>8 != 0 {
			break
		}
	}
	return c.end(text, at)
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

type classTables struct {
	hex, hexRun, base64, text class
	word                      class // what any of the encodings writes, but for line breaks
	margin                    class // what may stand before a line's number
	label                     class // the path before it
}

// classes is built on first use, since most runs of the program need none.
var classes = sync.OnceValue(func() *classTables {
	c := new(classTables)
	for i := range 256 {
		char := byte(i)
		c.hex[i] = byte(strings.IndexByte("0123456789abcdef", lower(char))) // -1 is notDigit
		c.hexRun[i] = c.hex[i]
		c.base64[i] = base64Digit(char)
		if c.base64[i] >= filler && char != '%' && char != '\\' {
			c.word[i] = notDigit
		}
		if !occursInText(char) {
			c.text[i] = notDigit
		}
		if char == '\n' || isAlphanumeric(char) {
			c.margin[i] = notDigit
		}
		if char <= ' ' || char == ':' || char == '(' {
			c.label[i] = notDigit
		}
	}
	c.hexRun['x'] = filler
	return c
})

func lower(char byte) byte {
	if char-'A' < 26 {
		return char | 0x20
	}
	return char
}

// base64Digit spells a digit in the standard alphabet.
func base64Digit(char byte) byte {
	switch {
	case isAlphanumeric(char), char == '+', char == '/':
		return char
	case char == '-':
		return '+'
	case char == '_':
		return '/'
	case char == '=':
		// Padding decodes to NULs, which vanish. So pieces that were encoded
		// one by one stay aligned and read as one text.
		return 'A'
	case char == '\n', char == '\r', char == 0, char >= utf8.RuneSelf:
		return filler
	}
	return notDigit
}

// occursInText admits NUL for the sake of UTF-16 and of padding.
func occursInText(char byte) bool {
	if char < ' ' {
		return char == 0 || '\t' <= char && char <= '\r'
	}
	return char != 0x7f && char != 0xc0 && char != 0xc1 && char < 0xf5
}

func isDigit(char byte) bool        { return char-'0' < 10 }
func isLetter(char byte) bool       { return char|0x20-'a' < 26 }
func isAlphanumeric(char byte) bool { return isDigit(char) || isLetter(char) }

// ones has a 1 in each byte of a word, and tops the highest bit of each.
const (
	ones = 0x0101010101010101
	tops = 0x80 * ones
)

// between sets the top bit of each byte that lies in a range of ASCII.
func between(word, first, last uint64) uint64 {
	low := word &^ tops
	return (low + (0x80-first)*ones) &^ (low + (0x7f-last)*ones) &^ word & tops
}
