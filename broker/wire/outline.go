package wire

import (
	"bytes"
	"slices"
	"strings"
)

// Stub is what can be made out of a refused message: enough to tell whoever
// waits for it. It is never a ground for forwarding anything.
type Stub struct {
	Kind Kind   // zero if this does not look like JSON-RPC at all
	ID   []byte // nil if there is none, or several that differ
}

// Stubs describes the messages of a refused frame.
func Stubs(frame []byte) []Stub {
	var o outline
	o.write(frame)
	return o.stubs()
}

// outline keeps the envelopes of a frame of any size or depth in bounded
// memory. It empties nested values and long strings. SDKs often put the id
// last, so the start of a frame would not do.
type outline struct {
	text             []byte
	envelope, depth  int // the depth at which envelopes lie, and the present one
	stringStart      int
	inString, escape bool
}

const maxOutline = 1 << 20

func (o *outline) write(chunk []byte) {
	for _, c := range chunk {
		if len(o.text) >= maxOutline {
			return
		}
		if o.inString {
			o.stringByte(c)
			continue
		}
		keep := o.depth <= o.envelope
		switch c {
		case '"':
			o.inString, o.stringStart = true, len(o.text)
		case '{', '[':
			if o.envelope == 0 {
				o.envelope = 1
				if c == '[' {
					o.envelope = 2
				}
			}
			o.depth++
		case '}', ']':
			o.depth--
			keep = o.depth <= o.envelope
		case ' ', '\t', '\r', '\n':
			keep = false
		}
		if keep {
			o.text = append(o.text, c)
		}
	}
}

func (o *outline) stringByte(c byte) {
	o.inString = o.escape || c != '"'
	o.escape = !o.escape && c == '\\'
	switch {
	case o.depth > o.envelope:
	case len(o.text)-o.stringStart <= MaxName:
		o.text = append(o.text, max(c, ' '))
	case !o.inString:
		o.text = append(o.text[:o.stringStart], "null"...)
	}
}

func (o *outline) stubs() []Stub {
	s := &scanner{text: o.text}
	if s.peek() != '[' {
		stub, _ := readStub(s)
		return []Stub{stub}
	}
	var stubs []Stub
	_, _ = s.array(func() error {
		stub, err := readStub(s)
		if stub.Kind != 0 {
			stubs = append(stubs, stub)
		}
		return err
	})
	if stubs == nil {
		return []Stub{{}}
	}
	return stubs
}

// readStub reads as much of an envelope as is well formed. An error says that
// nothing after it can be read.
func readStub(s *scanner) (Stub, error) {
	if s.peek() != '{' {
		_, err := s.value()
		return Stub{}, err
	}
	var ids [][]byte
	var version, method, answer bool
	_, err := s.object(func(name []byte) error {
		value, err := s.value()
		switch strings.ToLower(String(name)) {
		case "jsonrpc":
			version = true
		case "method":
			method = true
		case "result", "error":
			answer = true
		case "id":
			ids = append(ids, value)
		}
		return err
	})
	var stub Stub
	if ids = slices.CompactFunc(ids, bytes.Equal); len(ids) == 1 && validID(ids[0]) {
		stub.ID = ids[0]
	}
	switch {
	case method && ids != nil:
		stub.Kind = Request
	case method && version:
		stub.Kind = Notification
	case !method && ids != nil && (answer || version):
		stub.Kind = Reply
	}
	return stub, err
}
