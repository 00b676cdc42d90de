package jsonedit

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

// The limits of a text. A value that is left out counts only towards the depth.
const (
	MaxDepth  = 200
	MaxValues = 2_000_000
)

// Parse reads JSON, with or without comments and trailing commas. A text that
// holds no value gives nil. Errors are of type [*SyntaxError].
func Parse(text []byte) (*Node, error) { return ParseSome(text, func([]string) bool { return true }) }

// ParseSome is [Parse] for a large text of which little matters. It checks all of
// it, but an array or object comes without its children if wanted, given the keys
// that lead to it, says no. An element's key is empty.
func ParseSome(text []byte, wanted func(keys []string) bool) (*Node, error) {
	plain, err := Standardize(text)
	if err != nil || len(bytes.Trim(plain, space)) == 0 {
		return nil, err
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(plain), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	p := parser{decoder: decoder, text: text, plain: plain, wanted: wanted}
	root, err := p.value(make([]string, 0, MaxDepth))
	if err != nil {
		return nil, p.explain(err)
	}
	if rest := p.skipSpace(root.End); rest < len(text) {
		return nil, ErrorAt(text, rest, "there is more after the last value; check the braces before it")
	}
	return root, nil
}

type parser struct {
	decoder     *jsontext.Decoder
	text, plain []byte
	wanted      func([]string) bool
	values      int
}

func (p *parser) value(keys []string) (n *Node, err error) {
	start := p.next()
	if p.values++; p.values > MaxValues {
		return nil, ErrorAt(p.text, start, fmt.Sprintf("the file has more than %d values", MaxValues))
	}
	n = &Node{Start: start, KeyStart: start, KeyEnd: start}
	switch p.decoder.PeekKind() {
	case '{':
		n.Kind = Object
	case '[':
		n.Kind = Array
	case '"':
		n.Kind = String
	}
	switch {
	case n.Kind == String, n.Kind == Scalar:
		n.Text, err = p.scalar()
	case p.wanted(keys):
		err = p.children(n, keys)
	default:
		err = p.decoder.SkipValue()
	}
	n.End = int(p.decoder.InputOffset())
	n.Comma = p.commaAfter(n.End)
	return n, err
}

// commaAfter also finds a trailing comma, which is a tab in plain, and none in a comment.
func (p *parser) commaAfter(end int) int {
	for i := end; i < len(p.text); i++ {
		if p.text[i] == ',' && p.plain[i] != ' ' {
			return i
		}
		if !isSpace(p.plain[i]) {
			break
		}
	}
	return 0
}

func (p *parser) scalar() (string, error) {
	spelling, err := p.decoder.ReadValue()
	if err == nil && spelling[0] == '"' {
		spelling = jsonscan.Text(spelling, nil)
	}
	return string(spelling), err
}

func (p *parser) children(n *Node, keys []string) error {
	_, _ = p.decoder.ReadToken() // the one that was peeked at
	for kind := p.decoder.PeekKind(); kind != '}' && kind != ']'; kind = p.decoder.PeekKind() {
		key, keyStart := "", p.next()
		var err error
		switch {
		case n.Kind == Array:
		case kind == '"':
			key, err = p.scalar()
		default:
			_, err = p.decoder.ReadToken() // which says why this is no key
		}
		if err != nil {
			return err
		}
		keyEnd := max(keyStart, int(p.decoder.InputOffset()))
		child, err := p.value(append(keys, key))
		if err != nil {
			return err
		}
		child.Key, child.KeyStart, child.KeyEnd = key, keyStart, keyEnd
		n.Children = append(n.Children, child)
	}
	_, err := p.decoder.ReadToken()
	return err
}

// next returns where the token after the last one read starts.
func (p *parser) next() int {
	i := p.skipSpace(int(p.decoder.InputOffset()))
	if i < len(p.plain) && (p.plain[i] == ',' || p.plain[i] == ':') {
		return p.skipSpace(i + 1)
	}
	return i
}

const space = " \t\r\n"

func (p *parser) skipSpace(i int) int {
	for i < len(p.plain) && isSpace(p.plain[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// Standardize returns text as plain JSON with the same offsets: a comment
// becomes spaces, and a trailing comma a tab. It also bounds nesting.
func Standardize(text []byte) ([]byte, error) {
	plain := text
	overwrite := func(from, to int, with byte) {
		if &plain[0] == &text[0] {
			plain = bytes.Clone(text)
		}
		for i := from; i < to; i++ {
			plain[i] = with
		}
	}
	depth, comma, afterValue := 0, -1, false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case isSpace(c):
			continue
		case c == '/':
			length, closed := commentLength(text[i:])
			if !closed {
				return nil, ErrorAt(text, i, "this comment is never closed")
			}
			if length > 0 {
				overwrite(i, i+length, ' ')
				i += length - 1
				continue
			}
		case c == '"':
			if i = jsonscan.StringEnd(text, i) - 1; i < 0 {
				return plain, nil
			}
		case c == '[' || c == '{':
			if depth++; depth > MaxDepth {
				return nil, ErrorAt(text, i, fmt.Sprintf("values nest more than %d deep", MaxDepth))
			}
		case c == ']' || c == '}':
			if depth--; comma >= 0 {
				overwrite(comma, comma+1, '\t')
			}
		}
		if comma = -1; c == ',' && afterValue {
			comma = i
		}
		afterValue = c != ',' && c != ':' && c != '[' && c != '{'
	}
	return plain, nil
}

// commentLength measures the comment that text starts with, if any.
func commentLength(text []byte) (length int, closed bool) {
	switch {
	case bytes.HasPrefix(text, []byte("//")):
		return LineEnd(text, 0), true
	case bytes.HasPrefix(text, []byte("/*")):
		inner := bytes.Index(text[2:], []byte("*/"))
		return inner + len("/**/"), inner >= 0
	}
	return 0, true
}
