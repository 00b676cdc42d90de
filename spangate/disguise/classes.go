package disguise

import (
	"strings"
	"sync"
	"unicode/utf8"
)

type classTables struct {
	hex, hexRun, base64, text class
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
