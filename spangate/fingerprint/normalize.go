// Package fingerprint recognizes passages of known files in other text, without
// keeping the files.
//
// Both sides are first reduced to symbols: one byte for each letter or digit,
// with case folded. Spacing, punctuation and invisible characters vanish. A
// [Cutter] hashes windows of a file's symbols, placed so that every passage
// holds a whole one. A [Table] tries every position of a message, so it does
// not matter where the message breaks its lines.
package fingerprint

import (
	"encoding/binary"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Normalize appends the symbols of text to dst.
func Normalize(dst, text []byte) []byte {
	n := len(dst)
	dst = slices.Grow(dst, len(text))[:n+len(text)]
	for len(text) > 0 {
		solid := normalizeSolid(dst[n:], text)
		text, n = text[solid:], n+solid
		read, written := normalizeASCII(dst[n:], text[:min(len(text), pace)])
		text, n = text[read:], n+written
		if read == pace {
			continue
		}
		// The next eight bytes or so are not all ASCII.
		for stop := max(0, len(text)-8); len(text) > stop; {
			symbol, size := asciiSymbols[text[0]&0x7f], 1
			if text[0] >= utf8.RuneSelf {
				symbol, size = wideSymbol(text)
			}
			dst[n] = symbol
			text, n = text[size:], n+kept(symbol)
		}
	}
	return dst[:n]
}

// pace is how often, in bytes, [Normalize] looks whether the text has turned solid.
const pace = 128

// normalizeSolid does eight bytes at a time, while they are all letters and
// digits, as in hex and in the base64 of text. Digits have the bit of lower case too.
func normalizeSolid(dst, text []byte) (done int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	between := func(word, first, last uint64) uint64 { return (word + (0x80-first)*ones) &^ (word + (0x7f-last)*ones) }
	for ; done+8 <= len(text); done += 8 {
		word := binary.LittleEndian.Uint64(text[done:])
		lower := word | 0x20*ones
		if (between(word, '0', '9')|between(lower, 'a', 'z'))&^word&tops != tops {
			break
		}
		binary.LittleEndian.PutUint64(dst[done:], lower)
	}
	return done
}

// normalizeASCII does eight bytes at a time, while they are ASCII.
func normalizeASCII(dst, text []byte) (read, written int) {
	for ; read+8 <= len(text); read += 8 {
		word := binary.LittleEndian.Uint64(text[read:])
		if word&0x8080808080808080 != 0 {
			break
		}
		out, n := (*[8]byte)(dst[written:]), 0
		put := func(char uint64) {
			symbol := asciiSymbols[char&0x7f]
			out[n&7] = symbol
			n += kept(symbol)
		}
		put(word)
		put(word >> 8)
		put(word >> 16)
		put(word >> 24)
		put(word >> 32)
		put(word >> 40)
		put(word >> 48)
		put(word >> 56)
		written += n
	}
	return read, written
}

// kept is 1 unless symbol is 0, with no branch to mispredict.
func kept(symbol byte) int { return (int(symbol) + 0xff) >> 8 }

// asciiSymbols holds 0 for the characters that vanish.
const asciiSymbols = "" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
	"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
	"0123456789\x00\x00\x00\x00\x00\x00" +
	"\x00abcdefghijklmnopqrstuvwxyz\x00\x00\x00\x00\x00" +
	"\x00abcdefghijklmnopqrstuvwxyz\x00\x00\x00\x00\x00"

// wideSymbol reads the non-ASCII character that text starts with.
func wideSymbol(text []byte) (symbol byte, size int) {
	r, size := utf8.DecodeRune(text)
	switch {
	case r == utf8.RuneError:
		return 0, size
	case r < 1<<16:
		return basicPlane()[r], size
	}
	return fold(r), size
}

var basicPlane = sync.OnceValue(func() *[1 << 16]byte {
	var symbols [1 << 16]byte
	for r := range symbols {
		symbols[r] = fold(rune(r))
	}
	return &symbols
})

func fold(r rune) byte {
	switch {
	case '！' <= r && r <= '～':
		r += '!' - '！'
	case '𝐀' <= r && r <= '𝚣': // thirteen styled alphabets
		r = 'a' + (r-'𝐀')%26
	case !unicode.IsLetter(r) && !unicode.IsDigit(r), unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r):
		return 0
	}
	switch r = unicode.ToLower(unicode.ToUpper(r)); {
	case r < utf8.RuneSelf:
		return asciiSymbols[r]
	case r <= unicode.MaxLatin1:
		// These vanish as invalid bytes do, so that a Latin-1 file matches
		// whether its reader converted it or not.
		return 0
	}
	return 0x80 | byte(r^r>>7)
}
