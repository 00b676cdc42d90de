// Package wire reads JSON-RPC frames strictly and leaves their bytes alone.
//
// A gate is only as good as its agreement with the parser behind it. So a
// frame that two parsers could read differently is refused: duplicate keys,
// keys that equal a protocol key under case folding, trailing data, a carriage
// return before the line's end, invalid UTF-8. Whatever is accepted is
// described by slices of the original bytes, which are what gets forwarded.
package wire

import (
	"bytes"
	"math"
	"strconv"

	"postern/internal/jsonscan"
)

// The limits of one frame, its line end aside.
const (
	MaxFrame = 64 << 20 // bytes
	MaxDepth = 512      // nested objects and arrays, the envelope included
	MaxBatch = 1024     // messages
	MaxName  = 1024     // bytes of an id, a method or a tool's name
)

// Kind is the role of a message.
type Kind uint8

const (
	Request Kind = iota + 1
	Notification
	Reply
)

// Message is one accepted JSON-RPC message. Every slice is JSON text inside
// Frame, and is nil if the member is absent.
type Message struct {
	Frame  []byte // as it was received, with its line end if it had one
	Kind   Kind
	ID     []byte
	Method string
	Params []byte
	Result []byte
	Error  []byte

	// Members of params.
	Name           string // the tool or prompt
	Version        string // the protocol version in _meta; empty before 2026-07-28
	Arguments      []byte
	Meta           []byte
	Cursor         []byte
	RequestID      []byte
	InputResponses []byte
	RequestState   []byte

	// Members of result. A task notification has InputRequests in its params.
	Tools         []byte
	NextCursor    []byte
	Instructions  []byte
	InputRequests []byte
	IsError       bool
}

// Keys of _meta in the stateless protocol.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
)

// Body is the member that carries the content: params, result or error.
func (m *Message) Body() []byte {
	switch {
	case m.Kind != Reply:
		return m.Params
	case m.Error != nil:
		return m.Error
	}
	return m.Result
}

// Clone returns a copy that shares no memory with m.
func (m Message) Clone() Message {
	frame := bytes.Clone(m.Frame)
	for _, part := range []*[]byte{
		&m.ID, &m.Params, &m.Result, &m.Error, &m.Arguments, &m.Meta, &m.Cursor, &m.RequestID,
		&m.InputResponses, &m.RequestState, &m.Tools, &m.NextCursor, &m.Instructions, &m.InputRequests,
	} {
		if *part != nil {
			*part = frame[offsetIn(m.Frame, *part):][:len(*part)]
		}
	}
	m.Frame = frame
	return m
}

// Key is the same for all spellings of one id, since a peer may decode an id
// and write it back its own way. A string and a number never share a key.
type Key string

// KeyOf returns the key of an id.
func KeyOf(id []byte) Key {
	switch {
	case len(id) == 0:
		return ""
	case id[0] == '"':
		return Key(`"` + string(jsonscan.Text(id, nil)))
	case !bytes.ContainsAny(id, ".eE-"):
		return Key(id)
	}
	number, err := strconv.ParseFloat(string(id), 64)
	switch {
	case err != nil, math.Abs(number) >= 1<<53 && !bytes.ContainsAny(id, ".eE"):
		return Key(id)
	case number == 0:
		return "0"
	}
	return Key(strconv.FormatFloat(number, 'f', -1, 64))
}
