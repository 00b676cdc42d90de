package secrets

import (
	"bytes"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// class is a set of ASCII characters.
type class uint16

const (
	digit class = 1 << iota
	upperHex
	upperRest
	lowerHex
	lowerRest
	underscore
	dash
	dot
	plusSlash
	equals
	tilde
	blank
	lineBreak
	// userinfo is what else a password in a URL may hold.
	userinfo

	upper   = upperHex | upperRest
	lower   = lowerHex | lowerRest
	letter  = upper | lower
	alnum   = letter | digit
	hex     = digit | upperHex | lowerHex
	word    = alnum | underscore
	urlSafe = word | dash
	dotted  = urlSafe | dot
	base64  = alnum | plusSlash | equals
	// token68 is what an HTTP credential may hold (RFC 9110, section 11.2).
	token68 = dotted | base64 | tilde
)

var classes = [256]class{
	'0': digit, digit, digit, digit, digit, digit, digit, digit, digit, digit,
	'A': upperHex, upperHex, upperHex, upperHex, upperHex, upperHex,
	upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest,
	upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest, upperRest,
	'a': lowerHex, lowerHex, lowerHex, lowerHex, lowerHex, lowerHex,
	lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest,
	lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest, lowerRest,
	'_': underscore, '-': dash, '.': dot, '+': plusSlash, '/': plusSlash, '=': equals, '~': tilde,
	' ': blank, '\t': blank, '\n': lineBreak, '\r': lineBreak,
	'!': userinfo, '$': userinfo, '%': userinfo, '&': userinfo, '*': userinfo, '^': userinfo, '#': userinfo,
	'(': userinfo, ')': userinfo, ';': userinfo, '?': userinfo,
}

func (c class) has(r rune) bool { return 0 <= r && r < utf8.RuneSelf && classes[r]&c != 0 }

// classesOf returns the classes that occur in text.
func classesOf[T string | []byte](text T) (seen class) {
	for i := range len(text) {
		seen |= classes[text[i]]
	}
	return seen
}

const (
	// asciiEscape starts the \u form of every ASCII character.
	asciiEscape = `\u00`
	// maxBackslashes spell a quote in JSON that is nested five deep.
	maxBackslashes = 31
	endOfText      = -1
)

// char reads the character at text[at], and returns the offset after it. It
// takes any run of backslashes to open one escape, since each level of JSON
// nested in a string doubles the run.
func char(text []byte, at int) (r rune, next int) {
	if at >= len(text) {
		return endOfText, at
	}
	if text[at] != '\\' {
		r, size := utf8.DecodeRune(text[at:])
		return r, at + size
	}
	code := at
	for code < len(text)-1 && text[code] == '\\' && code-at < maxBackslashes {
		code++
	}
	switch text[code] {
	case 'n':
		return '\n', code + 1
	case 'r':
		return '\r', code + 1
	case 't':
		return '\t', code + 1
	case 'b':
		return '\b', code + 1
	case 'f':
		return '\f', code + 1
	case '"', '\'', '/':
		return rune(text[code]), code + 1
	case 'u':
		if unit, ok := hex4(text[code+1:]); ok {
			return withLowSurrogate(unit, text, code+5)
		}
	}
	return '\\', at + 1
}

func withLowSurrogate(unit rune, text []byte, next int) (rune, int) {
	if utf16.IsSurrogate(unit) {
		rest := bytes.TrimLeft(text[next:min(len(text), next+maxBackslashes+5)], `\`)
		if len(rest) > 0 && rest[0] == 'u' {
			if low, ok := hex4(rest[1:]); ok {
				return utf16.DecodeRune(unit, low), next + bytes.IndexByte(text[next:], 'u') + 5
			}
		}
	}
	return unit, next
}

func hex4(text []byte) (unit rune, ok bool) {
	if len(text) < 4 {
		return 0, false
	}
	for _, c := range text[:4] {
		if classes[c]&hex == 0 {
			return 0, false
		}
		unit = unit<<4 | rune(c&0xf+c>>6*9)
	}
	return unit, true
}

// run reads at most limit characters of a class, and returns where they end
// and how many they are.
func run(text []byte, at int, c class, limit int) (end, length int) {
	for ; at < len(text) && length < limit; length++ {
		if classes[text[at]]&c != 0 {
			at++
			continue
		}
		if text[at] != '\\' {
			break
		}
		r, next := char(text, at)
		if !c.has(r) {
			break
		}
		at = next
	}
	return at, length
}

// literal returns the offset after want if text spells it at the given
// offset, and otherwise -1. So that calls chain, it passes an offset of -1 on.
func literal(text []byte, at int, want string) int {
	for i := 0; i < len(want) && at >= 0; {
		switch {
		case at >= len(text):
			return -1
		case want[i] == '\\':
			for i < len(want) && want[i] == '\\' {
				i++
			}
			at = backslashes(text, at, want[i:])
		case text[at] == want[i]:
			at, i = at+1, i+1
		case text[at] == '\\':
			wanted, size := utf8.DecodeRuneInString(want[i:])
			r, next := char(text, at)
			if r != wanted {
				return -1
			}
			at, i = next, i+size
		default:
			return -1
		}
	}
	return at
}

// backslashes skips the spelling of one or more real backslashes, but not the
// escape of the character that follows them.
func backslashes(text []byte, at int, following string) int {
	wanted, _ := utf8.DecodeRuneInString(following)
	start := at
	for at < len(text) && text[at] == '\\' && at-start < 4*maxBackslashes {
		r, next := char(text, at)
		if at > start && (r == wanted || following == "" && r != '\\' && (next-at == 2 || next-at == 6) && (at-start)%2 == 0) {
			break
		}
		if r != '\\' {
			next = at + 1
		}
		at = next
	}
	if at == start {
		return -1
	}
	return at
}

// startsWord reports whether no letter or digit comes before text[at]. The
// last character of \n, \u003e, %3D or a terminal's colour code is neither.
func startsWord(text []byte, at int) bool {
	if at == 0 || classes[text[at-1]]&alnum == 0 {
		return true
	}
	if at >= 2 && text[at-2] == '\\' || at >= 2 && endsWith(text[:at-2], "%", `\u0025`, `\x`) {
		return true
	}
	if at >= 6 && text[at-6] == '\\' {
		r, next := char(text, at-6)
		return next == at && !alnum.has(r)
	}
	colour := bytes.TrimRight(text[max(0, at-24):at-1], "0123456789;")
	return (text[at-1] == 'm' || text[at-1] == 'K') && endsWith(colour, "[", `\u005B`)
}

func endsWith(text []byte, endings ...string) bool {
	return slices.ContainsFunc(endings, func(end string) bool { return bytes.HasSuffix(text, []byte(end)) })
}
