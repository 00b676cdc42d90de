// Package jsonscan finds the strings in JSON text that is known to be valid,
// at the speed of a byte search.
package jsonscan

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"
)

// String is one string literal of a JSON text.
type String struct {
	Start, End int  // text[Start:End] is the literal, quotes included
	Key        bool // it names an object member
}

// Strings yields every literal of text in order, keys and values alike.
func Strings(text []byte) iter.Seq[String] {
	return func(yield func(String) bool) {
		for pos := 0; ; {
			start := nextQuote(text, pos)
			if start < 0 {
				return
			}
			if pos = StringEnd(text, start); pos < 0 {
				return
			}
			if !yield(String{start, pos, colonFollows(text[pos:])}) {
				return
			}
		}
	}
}

// StringEnd returns the offset after the literal that opens at text[start], or
// -1 if it never closes.
func StringEnd(text []byte, start int) int {
	for pos := start + 1; ; {
		if pos = nextQuote(text, pos) + 1; pos == 0 {
			return -1
		}
		slashes := 0
		for text[pos-2-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return pos
		}
	}
}

// nextQuote returns the offset of the first quote from pos on, or -1. Most are
// within sixteen bytes, and quicker to find there than a search is to start.
func nextQuote(text []byte, pos int) int {
	const ones = 0x0101010101010101
	for near := min(pos+16, len(text)); pos+8 <= near; pos += 8 {
		word := binary.LittleEndian.Uint64(text[pos:]) ^ '"'*ones
		if quotes := (word - ones) &^ word & (0x80 * ones); quotes != 0 {
			return pos + bits.TrailingZeros64(quotes)/8
		}
	}
	if far := bytes.IndexByte(text[pos:], '"'); far >= 0 {
		return pos + far
	}
	return -1
}

func colonFollows(rest []byte) bool {
	for _, c := range rest {
		if c > ' ' {
			return c == ':'
		}
	}
	return false
}

// Text returns what a literal says. The result aliases literal if that has no
// escape, and otherwise *scratch, which may be nil. Half a surrogate pair
// reads as U+FFFD.
func Text(literal []byte, scratch *[]byte) []byte {
	if inner := literal[1 : len(literal)-1]; bytes.IndexByte(inner, '\\') < 0 {
		return inner
	}
	if scratch == nil {
		scratch = new([]byte)
	}
	// The only error that valid text can give is the half pair, with the full result.
	*scratch, _ = jsontext.AppendUnquote((*scratch)[:0], literal)
	return *scratch
}

// AppendQuote appends text as a literal. Invalid bytes become U+FFFD.
func AppendQuote[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}
