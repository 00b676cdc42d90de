package wire

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// The keys that mean something at each place. Another spelling of one is
// refused, because Go's and .NET's decoders would take it for the real key.
var (
	envelopeKeys = []string{"jsonrpc", "id", "method", "params", "result", "error"}
	paramsKeys   = []string{
		"name", "arguments", "_meta", "uri", "cursor", "requestId", "task", "taskId",
		"inputRequests", "inputResponses", "requestState",
	}
	resultKeys = []string{"tools", "nextCursor", "instructions", "inputRequests", "isError"}
)

// Parse validates a frame that holds one message. Errors are of type [*Error].
func Parse(frame []byte) (Message, error) {
	text, err := checkLine(frame)
	if err != nil {
		return Message{}, err
	}
	s := &scanner{text: text, seen: &keyStack{keys: make([]uint64, 0, 16)}}
	m := Message{Frame: frame}
	if err := s.end(m.read(s)); err != nil {
		return Message{}, err
	}
	if err := m.classify(); err != nil {
		return Message{}, err
	}
	return m, nil
}

// IsBatch reports whether a frame is for [Split] rather than [Parse].
func IsBatch(frame []byte) bool {
	text := bytes.TrimLeft(frame, " \t")
	return len(text) > 0 && text[0] == '['
}

// Split returns the members of a batch, each still to be given to [Parse].
func Split(frame []byte) ([][]byte, error) {
	text, err := checkLine(frame)
	if err != nil {
		return nil, err
	}
	s := &scanner{text: text}
	if s.peek() != '[' {
		return nil, s.fault()
	}
	var members [][]byte
	_, err = s.array(func() error {
		if len(members) == MaxBatch {
			return invalid("the batch has more than %d messages", MaxBatch)
		}
		member, err := s.value()
		members = append(members, member)
		return err
	})
	switch err = s.end(err); {
	case err != nil:
		return nil, err
	case len(members) == 0:
		return nil, invalid("the batch is empty")
	}
	return members, nil
}

// checkLine returns the frame without its line end, if it is one line of text
// within the limits.
func checkLine(frame []byte) ([]byte, error) {
	text := TrimLineEnd(frame)
	switch {
	case len(text) > MaxFrame:
		return nil, ErrTooLarge
	case bytes.IndexByte(text, '\r') >= 0, bytes.IndexByte(text, '\n') >= 0:
		return nil, &Error{CodeParse, "the frame has a line break before its end"}
	case !utf8.Valid(text):
		return nil, &Error{CodeParse, "the frame is not valid UTF-8"}
	}
	return text, nil
}

// TrimLineEnd removes one LF or CRLF.
func TrimLineEnd(frame []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(frame, []byte("\n")), []byte("\r"))
}

func (m *Message) read(s *scanner) error {
	if s.peek() != '{' {
		if _, err := s.value(); err != nil {
			return err
		}
		return invalid("a message must be a JSON object")
	}
	var version, method []byte
	_, err := s.pick(envelopeKeys, func(key string) (err error) {
		switch key {
		case "jsonrpc":
			version, err = s.value()
		case "id":
			m.ID, err = s.value()
		case "method":
			method, err = s.value()
		case "params":
			m.Params, err = m.readBody(s, paramsKeys)
		case "result":
			m.Result, err = m.readBody(s, resultKeys)
		case "error":
			m.Error, err = s.value()
		}
		return err
	})
	if err != nil {
		return err
	}
	if String(version) != "2.0" {
		return invalid(`the message lacks "jsonrpc": "2.0"`)
	}
	if method != nil {
		m.Method, err = plainName("method", method)
	}
	return err
}

func (m *Message) readBody(s *scanner, keys []string) ([]byte, error) {
	if s.peek() != '{' {
		return s.value()
	}
	return s.pick(keys, func(key string) error {
		value, err := s.value()
		if err != nil || isNull(value) {
			return err
		}
		switch key {
		case "name":
			if value[0] == '"' {
				m.Name, err = plainName("name", value)
			}
		case "arguments":
			m.Arguments = value
		case "_meta":
			m.Meta, m.Version = value, String(Get(value, MetaVersion))
		case "cursor":
			m.Cursor = value
		case "requestId":
			m.RequestID = value
		case "inputRequests":
			m.InputRequests = value
		case "inputResponses":
			m.InputResponses = value
		case "requestState":
			m.RequestState = value
		case "tools":
			m.Tools = value
		case "nextCursor":
			m.NextCursor = value
		case "instructions":
			m.Instructions = value
		case "isError":
			m.IsError = value[0] == 't'
		}
		return err
	})
}

// plainName decodes a name that a decision rests on. Peers differ on what
// they make of a NUL or half a surrogate pair, so a name has neither.
func plainName(what string, literal []byte) (string, error) {
	name := String(literal)
	odd := func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }
	if name == "" || len(name) > MaxName || strings.ContainsFunc(name, odd) {
		return "", invalid("the %s must be plain text of 1 to %d bytes", what, MaxName)
	}
	return name, nil
}

func (m *Message) classify() error {
	// Some servers fill the half of a reply that they do not mean with null.
	if isNull(m.Error) {
		m.Error = nil
	} else if m.Error != nil && isNull(m.Result) {
		m.Result = nil
	}
	answers := m.Result != nil || m.Error != nil
	switch {
	case m.Method != "" && answers, m.Result != nil && m.Error != nil, answers && m.Params != nil:
		return invalid("the message mixes the members of a request, a result and an error")
	case m.Method == "" && !answers:
		return invalid("the message has no method, result or error")
	case m.Method != "" && m.ID == nil:
		m.Kind = Notification
	case !validID(m.ID):
		return invalid("the id must be a string or a number of at most %d bytes", MaxName)
	case answers:
		m.Kind = Reply
	default:
		m.Kind = Request
	}
	return nil
}

func validID(id []byte) bool {
	kind := jsontext.Value(id).Kind()
	return len(id) <= MaxName && (kind == '"' || kind == '0')
}

func isNull(value []byte) bool { return string(value) == "null" }

// end finishes a frame, unless reading it has failed: nothing may follow its value.
func (s *scanner) end(failure error) error {
	if s.peek(); failure == nil && s.pos < len(s.text) {
		return &Error{CodeParse, "the frame has data after its value"}
	}
	return failure
}
