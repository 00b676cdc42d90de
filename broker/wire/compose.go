package wire

import (
	"fmt"
	"slices"
	"strconv"

	"postern/internal/jsonscan"
)

// Error codes. Postern's own lie outside the range that JSON-RPC reserves.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
	CodeRefused        = -31001 // a rule stopped the message
)

// Error is a JSON-RPC error. The messages of this package quote nothing from
// the frame, so they are safe to record.
type Error struct {
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

// ErrTooLarge is the error for a frame of more than [MaxFrame] bytes.
var ErrTooLarge = &Error{CodeInvalidRequest, "the frame is larger than 64 MiB"}

func invalid(format string, args ...any) error {
	return &Error{CodeInvalidRequest, fmt.Sprintf(format, args...)}
}

// NewRequest returns the frame of a request or, if id is nil, a notification.
func NewRequest(id []byte, method string, params []byte) []byte {
	frame := append(make([]byte, 0, 64+len(id)+len(method)+len(params)), `{"jsonrpc":"2.0"`...)
	if id != nil {
		frame = append(append(frame, `,"id":`...), id...)
	}
	frame = jsonscan.AppendQuote(append(frame, `,"method":`...), method)
	if params != nil {
		frame = append(append(frame, `,"params":`...), params...)
	}
	return append(frame, "}\n"...)
}

// NewResult returns the frame of a successful reply.
func NewResult(id, result []byte) []byte { return newReply(id, "result", result) }

// NewError returns the frame of an error reply. A nil id is written as null.
func NewError(id []byte, code int, message string) []byte {
	return newReply(id, "error", Object(Member("code", []byte(strconv.Itoa(code))), Member("message", Quote(message))))
}

// NewToolError returns the frame of a failed tool call, whose text a model reads.
// The stateless protocol requires a result to name its type.
func NewToolError(id []byte, text string, stateless bool) []byte {
	members := [][]byte{Member("content", Array(TextContent(text))), []byte(`"isError":true`)}
	if stateless {
		members = append(members, []byte(`"resultType":"complete"`))
	}
	return NewResult(id, Object(members...))
}

// TextContent returns a text block of a tool's result.
func TextContent(text string) []byte {
	return Object([]byte(`"type":"text"`), Member("text", Quote(text)))
}

func newReply(id []byte, key string, value []byte) []byte {
	if id == nil {
		id = []byte("null")
	}
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"`+key+`":`), value, []byte("}\n"))
}
