// Package jsonedit changes a JSON file that belongs to someone else. Comments,
// order, indentation, line endings and the encoding all stay.
//
// [Open] reads a file and [File.Save] replaces it. In between, [Set], [Append]
// and [Delete] make one change each. For many changes at once, [Parse] the
// text, collect an [Edit] for each from the tree, and [Apply] them together.
package jsonedit

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"postern/internal/jsonscan"
)

// MaxDepth bounds how far values may nest.
const MaxDepth = 200

// Kind is the type of a value.
type Kind byte

const (
	Scalar Kind = iota // a number, true, false or null
	String
	Array
	Object
)

// Node is a value and its place in the text. Its methods accept nil, which
// stands for a value that is absent.
type Node struct {
	Kind       Kind
	Text       string  // what a string says; the spelling of any other scalar
	Children   []*Node // members or elements, in order
	Start, End int     // the value's bytes

	Key              string
	KeyStart, KeyEnd int // the key's bytes; both equal Start for an element
	Comma            int // where the comma after the value is, or 0
}

// Get follows a path of keys. Of equal keys the last counts, as in JavaScript.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		members := n.Members()
		n = nil
		for _, member := range members {
			if member.Key == key {
				n = member
			}
		}
	}
	return n
}

// Members returns the members of an object, and nil for anything else.
func (n *Node) Members() []*Node { return n.childrenOf(Object) }

// Elements returns the elements of an array, and nil for anything else.
func (n *Node) Elements() []*Node { return n.childrenOf(Array) }

func (n *Node) childrenOf(kind Kind) []*Node {
	if n == nil || n.Kind != kind {
		return nil
	}
	return n.Children
}

// String returns Text, which is empty for an array, an object or nil.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// SyntaxError is a fault at a place in a text. Lines and columns count
// characters, from 1.
type SyntaxError struct {
	Line, Column int
	Cause        string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// ErrorAt describes a fault at a byte offset.
func ErrorAt(text []byte, offset int, cause string) *SyntaxError {
	before := text[:min(offset, len(text))]
	line := before[bytes.LastIndexAny(before, "\r\n")+1:]
	breaks := bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n"))
	return &SyntaxError{breaks + 1, utf8.RuneCount(line) + 1, cause}
}

// Parse reads JSON, with or without comments and trailing commas. A text that
// holds no value gives nil. Errors are of type [*SyntaxError].
func Parse(text []byte) (*Node, error) { return ParseSome(text, nil) }

// ParseSome is [Parse] for a large text of which little matters. It checks all of
// it, but an array or object may come without its children if wanted, given the
// keys that lead to it, says no.
func ParseSome(text []byte, wanted func(keys []string) bool) (*Node, error) {
	plain, err := blankComments(text)
	if err != nil || len(bytes.TrimSpace(plain)) == 0 {
		return nil, err
	}
	if wanted != nil {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(plain), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		_ = blankUnwanted(decoder, plain, nil, wanted) // hujson takes the rest, be it a fault or a trailing comma
	}
	value, err := hujson.Parse(plain)
	if err != nil {
		return nil, explain(text, plain, err)
	}
	return newNode(plain, &value), nil
}

// blankUnwanted reads one value of plain, and puts spaces inside what is not wanted.
func blankUnwanted(decoder *jsontext.Decoder, plain []byte, keys []string, wanted func([]string) bool) error {
	kind, keep := decoder.PeekKind(), wanted(keys)
	if kind != '{' || !keep {
		value, err := decoder.ReadValue()
		if end := int(decoder.InputOffset()); err == nil && !keep && (kind == '{' || kind == '[') {
			blank(plain[end-len(value)+1 : end-1])
		}
		return err
	}
	_, _ = decoder.ReadToken() // the brace that was peeked at
	for {
		key, err := decoder.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		if err := blankUnwanted(decoder, plain, append(keys, key.String()), wanted); err != nil {
			return err
		}
	}
}

func blank(text []byte) {
	for i := range text {
		text[i] = ' '
	}
}

func newNode(text []byte, value *hujson.Value) *Node {
	start, end := value.StartOffset, value.EndOffset
	node := &Node{Start: start, End: end, KeyStart: start, KeyEnd: start}
	if after := end + len(value.AfterExtra); after < len(text) && text[after] == ',' {
		node.Comma = after
	}
	switch value := value.Value.(type) {
	case *hujson.Object:
		node.Kind = Object
		for i := range value.Members {
			key, member := &value.Members[i].Name, newNode(text, &value.Members[i].Value)
			member.KeyStart, member.KeyEnd = key.StartOffset, key.EndOffset
			member.Key = string(jsonscan.Text(text[key.StartOffset:key.EndOffset], nil))
			node.Children = append(node.Children, member)
		}
	case *hujson.Array:
		node.Kind = Array
		for i := range value.Elements {
			node.Children = append(node.Children, newNode(text, &value.Elements[i]))
		}
	case hujson.Literal:
		if value.Kind() == '"' {
			node.Kind, value = String, jsonscan.Text(value, nil)
		}
		node.Text = string(value)
	}
	return node
}

// blankComments returns a copy with spaces for comments, which editors accept
// in more encodings and line endings than hujson does. It also bounds nesting,
// which hujson does not.
func blankComments(text []byte) ([]byte, error) {
	plain := bytes.Clone(text)
	depth := 0
	for i := 0; i < len(text); i++ {
		rest, comment := text[i:], 0
		switch {
		case rest[0] == '"':
			if i = jsonscan.StringEnd(text, i) - 1; i < 0 {
				return plain, nil
			}
		case rest[0] == '[' || rest[0] == '{':
			if depth++; depth > MaxDepth {
				return nil, ErrorAt(text, i, fmt.Sprintf("values nest more than %d deep", MaxDepth))
			}
		case rest[0] == ']' || rest[0] == '}':
			depth--
		case bytes.HasPrefix(rest, []byte("//")):
			comment = LineEnd(rest, 0)
		case bytes.HasPrefix(rest, []byte("/*")):
			inner := bytes.Index(rest[2:], []byte("*/"))
			if inner < 0 {
				return nil, ErrorAt(text, i, "this comment is never closed")
			}
			comment = inner + len("/**/")
		}
		if comment > 0 {
			blank(plain[i : i+comment])
			i += comment - 1
		}
	}
	return plain, nil
}

// explain restates hujson's error. It never quotes a value, which may be a secret.
func explain(text, plain []byte, err error) error {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	offset := 0
	for ; line > 1; line-- {
		offset += bytes.IndexByte(plain[offset:], '\n') + 1
	}
	offset = min(max(offset+column-1, 0), len(plain))
	first, _ := utf8.DecodeRune(plain[offset:])
	cause := errors.Unwrap(err).Error()
	literal, isLiteral := strings.CutPrefix(cause, "invalid literal: ")
	switch {
	case offset == len(plain):
		cause = "the file ends before a quote, bracket or brace is closed"
	case strings.ContainsRune("'“”„‘’", first):
		cause = fmt.Sprintf(`JSON needs straight double quotes ("), not %c`, first)
	case first == 0:
		cause = "a zero byte; save the file as UTF-8"
	case !isLiteral:
	case first != '"':
		cause = "a word without double quotes"
	case strings.ContainsAny(literal, "\r\n"):
		cause = "this string is not closed on its line"
	default:
		cause = `this string has a control character or a lone backslash; write \\ for each \ in a Windows path`
	}
	return ErrorAt(text, offset, cause)
}
