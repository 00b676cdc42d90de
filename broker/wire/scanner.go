package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
)

// scanner validates JSON text (RFC 8259) in one pass and hands out slices of it.
// It leaves UTF-8 to its caller, and lets an escaped lone surrogate through, which
// JavaScript makes whenever it cuts an emoji.
//
// Every byte of every frame comes through here. jsontext takes several times as
// long, and 80 bytes to remember a key; FuzzScanner holds the two to one grammar.
type scanner struct {
	text       []byte
	pos, depth int
	seen       *keyStack // nil lets keys repeat
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c > ' ' || c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
	}
	return 0
}

// take consumes the next byte if it is c.
func (s *scanner) take(c byte) bool {
	if s.pos < len(s.text) && s.text[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

func (s *scanner) fault() error {
	return &Error{CodeParse, fmt.Sprintf("the frame is not JSON at byte %d", s.pos)}
}

// value consumes the next value and returns its text.
func (s *scanner) value() ([]byte, error) {
	first, valid := s.peek(), false
	start := s.pos
	switch first {
	case '{':
		return s.object(nil)
	case '[':
		return s.array(nil)
	case '"':
		valid = s.string()
	case 't':
		valid = s.word("true")
	case 'f':
		valid = s.word("false")
	case 'n':
		valid = s.word("null")
	default:
		valid = s.number()
	}
	if !valid {
		return nil, s.fault()
	}
	return s.text[start:s.pos], nil
}

// object consumes the object that was peeked at and returns its text. If there is
// a read, it gets each key's literal and must consume the value.
func (s *scanner) object(read func(key []byte) error) ([]byte, error) {
	start, outer := s.pos, s.seen.count()
	more, err := s.open('}')
	for ; more; more, err = s.next('}', err) {
		var key []byte
		switch key, err = s.key(); {
		case err != nil:
		case read != nil:
			err = read(key)
		default:
			_, err = s.value()
		}
	}
	if err == nil && s.seen != nil {
		err = s.seen.close(s.text, outer)
	}
	if err != nil {
		return nil, err
	}
	return s.text[start:s.pos], nil
}

// array is like object.
func (s *scanner) array(read func() error) ([]byte, error) {
	start := s.pos
	more, err := s.open(']')
	for ; more; more, err = s.next(']', err) {
		if read != nil {
			err = read()
		} else {
			_, err = s.value()
		}
	}
	if err != nil {
		return nil, err
	}
	return s.text[start:s.pos], nil
}

// open consumes a bracket or brace, and reports whether an item follows.
func (s *scanner) open(closer byte) (bool, error) {
	if s.depth == MaxDepth {
		return false, invalid("the frame nests deeper than %d levels", MaxDepth)
	}
	if s.pos++; s.peek() == closer {
		s.pos++
		return false, nil
	}
	s.depth++
	return true, nil
}

// next does the same after an item, unless reading that has failed.
func (s *scanner) next(closer byte, failure error) (bool, error) {
	switch c := s.peek(); {
	case failure != nil:
		return false, failure
	case c == ',':
		s.pos++
		return true, nil
	case c == closer:
		s.pos, s.depth = s.pos+1, s.depth-1
		return false, nil
	}
	return false, s.fault()
}

// key consumes a key and its colon, and returns the literal.
func (s *scanner) key() ([]byte, error) {
	if s.peek() != '"' {
		return nil, s.fault()
	}
	start := s.pos
	if !s.string() {
		return nil, s.fault()
	}
	end := s.pos
	if s.peek(); !s.take(':') {
		return nil, s.fault()
	}
	if s.seen != nil {
		s.seen.push(s.text, start, end)
	}
	return s.text[start:end], nil
}

func (s *scanner) string() bool {
	text := s.text
	for i := s.pos + 1; ; {
		i = skipPlain(text, i)
		switch {
		case i < len(text) && text[i] == '"':
			s.pos = i + 1
			return true
		case i+1 < len(text) && text[i] == '\\' && isEscape(text[i+1]):
			i += len(`\n`)
		case i+5 < len(text) && text[i] == '\\' && text[i+1] == 'u' && isHex(text[i+2]) && isHex(text[i+3]) && isHex(text[i+4]) && isHex(text[i+5]):
			i += len(`\u0000`)
		default:
			s.pos = i
			return false
		}
	}
}

// skipPlain returns the offset, from i on, of the first quote, backslash or
// control character. It tests eight bytes at once: subtracting n from each sets
// the top bit of the first that is below n.
func skipPlain(text []byte, i int) int {
	const each = 0x0101010101010101
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		below := (word - ' '*each) | ((word ^ '"'*each) - each) | ((word ^ '\\'*each) - each)
		if found := below &^ word & (0x80 * each); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

func isEscape(c byte) bool {
	return c == 'n' || c == '"' || c == '\\' || c == 't' || c == 'r' || c == '/' || c == 'b' || c == 'f'
}

func isHex(c byte) bool { return c-'0' < 10 || (c|0x20)-'a' < 6 }

func (s *scanner) word(word string) bool {
	if !bytes.HasPrefix(s.text[s.pos:], []byte(word)) {
		return false
	}
	s.pos += len(word)
	return true
}

func (s *scanner) number() bool {
	s.take('-')
	if !s.take('0') && !s.digits() || s.take('.') && !s.digits() {
		return false
	}
	if s.take('e') || s.take('E') {
		_ = s.take('+') || s.take('-')
		return s.digits()
	}
	return true
}

func (s *scanner) digits() bool {
	start := s.pos
	for s.pos < len(s.text) && s.text[s.pos]-'0' < 10 {
		s.pos++
	}
	return s.pos > start
}
