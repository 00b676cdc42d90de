package wire

import (
	"bytes"
	"io"
	"iter"
	"slices"

	"postern/internal/jsonscan"
)

// These functions look into values of a parsed message, and edit them. Those
// that take an object or an array treat anything else as an empty one.

// String returns the text of a string, and "" for any other value.
func String(value []byte) string {
	if len(value) == 0 || value[0] != '"' {
		return ""
	}
	return string(jsonscan.Text(value, nil))
}

// Quote returns text as a JSON string.
func Quote(text string) []byte { return jsonscan.AppendQuote(nil, text) }

// IsObject reports whether a value is an object.
func IsObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

// IsArray reports whether a value is an array.
func IsArray(value []byte) bool { return len(value) > 0 && value[0] == '[' }

// Members yields the names and values of an object.
func Members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		if !IsObject(object) {
			return
		}
		s := scanner{text: object}
		_, _ = s.object(func(name []byte) error {
			value, err := s.value()
			if err == nil && !yield(String(name), value) {
				return io.EOF
			}
			return err
		})
	}
}

// Elements yields the values of an array.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !IsArray(array) {
			return
		}
		s := scanner{text: array}
		_, _ = s.array(func() error {
			value, err := s.value()
			if err == nil && !yield(value) {
				return io.EOF
			}
			return err
		})
	}
}

// Lookup returns a member of an object, or nil. It fails if the object also
// has, or only has, another spelling of the key, or has it twice.
func Lookup(object []byte, key string) (value []byte, err error) {
	if !IsObject(object) {
		return nil, nil
	}
	s := scanner{text: object}
	_, err = s.pick([]string{key}, func(string) (err error) {
		if value != nil {
			return invalid("the key %q is repeated", key)
		}
		value, err = s.value()
		return err
	})
	if err != nil {
		return nil, err
	}
	return value, nil
}

// Get follows a path of keys. It returns nil where [Lookup] would fail.
func Get(value []byte, path ...string) []byte {
	for _, key := range path {
		value, _ = Lookup(value, key)
	}
	return value
}

// Replace returns a copy of whole with another text in place of part, which
// must be a slice of whole that this package handed out.
func Replace(whole, part, with []byte) []byte {
	start := offsetIn(whole, part)
	return slices.Concat(whole[:start], with, whole[start+len(part):])
}

func offsetIn(whole, part []byte) int { return cap(whole) - cap(part) }

// Set returns a copy of an object in which key has the given value. A nil
// value removes the member.
func Set(object []byte, key string, value []byte) []byte {
	if !IsObject(object) {
		object = []byte("{}")
	}
	end := 1 // of the brace, then of each member
	for name, old := range Members(object) {
		start := end
		end = offsetIn(object, old) + len(old)
		switch {
		case name != key:
		case value != nil:
			return Replace(object, old, value)
		case start == 1: // the comma that goes is the one after it
			return slices.Concat(object[:1], bytes.TrimLeft(object[end:], ", \t\r\n"))
		default:
			return slices.Concat(object[:start], object[end:])
		}
	}
	var added []byte
	if value != nil {
		if added = Member(key, value); end > 1 {
			added = append([]byte{','}, added...)
		}
	}
	return slices.Concat(object[:end], added, object[end:])
}

// Member returns the text of one member, for [Object].
func Member(name string, value []byte) []byte {
	return slices.Concat(Quote(name), []byte(":"), value)
}

// Object returns the object of the given members.
func Object(members ...[]byte) []byte { return join('{', members, '}') }

// Array returns the array of the given values.
func Array(values ...[]byte) []byte { return join('[', values, ']') }

func join(open byte, parts [][]byte, end byte) []byte {
	size := 3 // room for a line end as well
	for _, part := range parts {
		size += len(part) + 1
	}
	out := append(make([]byte, 0, size), open)
	for i, part := range parts {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, part...)
	}
	return append(out, end)
}
