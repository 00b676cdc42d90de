package wire

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

// scanner validates JSON text in place and hands out slices of it.
type scanner struct {
	jsontext.Decoder
	source bytes.Buffer // the one reader whose bytes jsontext does not copy
	text   []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Invalid bytes and repeated keys are found before scanning. What these options
// let through is an escaped lone surrogate, which JavaScript makes whenever it
// cuts an emoji.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

func newScanner(text []byte) *scanner {
	s := scanners.Get().(*scanner)
	s.text, s.source = text, *bytes.NewBuffer(text)
	s.Reset(&s.source, lenient...)
	return s
}

func (s *scanner) release() {
	s.text, s.source = nil, bytes.Buffer{}
	s.Reset(&s.source)
	scanners.Put(s)
}

// value consumes the next value, or key, and returns its place in the text.
func (s *scanner) value() ([]byte, error) {
	value, err := s.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(s.InputOffset())
	return s.text[end-len(value) : end], nil
}

// object consumes an object and returns its text. For each member named in
// keys it calls read, which must consume the value.
func (s *scanner) object(keys []string, read func(key string) error) ([]byte, error) {
	if _, err := s.ReadToken(); err != nil {
		return nil, err
	}
	start := s.InputOffset() - 1
	for s.PeekKind() != '}' {
		literal, err := s.value()
		if err != nil {
			return nil, err
		}
		key, err := matchKey(jsonscan.Text(literal, nil), keys)
		switch {
		case err != nil:
		case key == "":
			_, err = s.ReadValue()
		default:
			err = read(key)
		}
		if err != nil {
			return nil, err
		}
	}
	_, err := s.ReadToken()
	return s.text[start:s.InputOffset()], err
}

// array consumes an array, calling read to consume each element.
func (s *scanner) array(read func() error) error {
	_, err := s.ReadToken()
	for err == nil && s.PeekKind() != ']' {
		err = read()
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	return err
}

// matchKey returns the one of keys that name is, or "". It fails if name is
// only like one: in another case, or followed by a NUL, where C would stop.
func matchKey(name []byte, keys []string) (string, error) {
	for _, key := range keys {
		if string(name) == key {
			return key, nil
		}
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	if bytes.ContainsAny(name, "İı") { // .NET and Java take these for i; Unicode folding does not
		name = bytes.ReplaceAll(bytes.ReplaceAll(name, []byte("İ"), []byte("i")), []byte("ı"), []byte("i"))
	}
	for _, key := range keys {
		if bytes.EqualFold(name, []byte(key)) {
			return "", invalid("a key is another spelling of %q", key)
		}
	}
	return "", nil
}
