package jsonedit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

// Set gives the member at path a value, which is JSON in any layout. Objects
// that are missing on the way are created.
func Set(text []byte, path []string, value []byte) ([]byte, error) {
	root, err := parseFor(text, value)
	if err != nil {
		return nil, err
	}
	node, missing := root, path
	for len(missing) > 0 && node.Get(missing[0]) != nil {
		node, missing = node.Get(missing[0]), missing[1:]
	}
	layout := layout{text, root}
	switch {
	case root == nil:
		newline := Newline(text)
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(bytes.Clone(text), newline...)
		}
		formatted := layout.format(nest(path, value), newline)
		return Apply(text, Edit{len(text), len(text), formatted + newline})
	case len(missing) == 0:
		formatted := layout.format(value, node.lead(text))
		return Apply(text, node.Replace(formatted))
	case node.Kind != Object:
		return nil, ErrorAt(text, node.Start, fmt.Sprintf("expected an object that can hold %q", missing[0]))
	}
	return layout.add(node, Quote(missing[0])+": ", nest(missing[1:], value))
}

// Append adds an element to the array at path, which is created if missing.
func Append(text []byte, path []string, element []byte) ([]byte, error) {
	root, err := parseFor(text, element)
	if err != nil {
		return nil, err
	}
	array := root.Get(path...)
	switch {
	case array == nil:
		return Set(text, path, fmt.Appendf(nil, "[%s]", element))
	case array.Kind != Array:
		return nil, ErrorAt(text, array.Start, "expected an array")
	}
	return layout{text, root}.add(array, "", element)
}

// Quote returns s as a JSON string.
func Quote(s string) string { return string(jsonscan.AppendQuote(nil, s)) }

// parseFor parses a text that is about to receive value.
func parseFor(text []byte, value jsontext.Value) (*Node, error) {
	if !value.IsValid() {
		return nil, errors.New("the new value is not valid JSON")
	}
	return Parse(text)
}

// nest puts value inside one object for each key.
func nest(keys []string, value []byte) []byte {
	if len(keys) == 0 {
		return value
	}
	return fmt.Appendf(nil, "{%s:%s}", Quote(keys[0]), nest(keys[1:], value))
}

// layout writes new values in the style of a parsed text.
type layout struct {
	text []byte
	root *Node
}

// indent returns one level of indentation.
func (l layout) indent() string {
	if members := l.root.Members(); len(members) > 0 && members[0].lead(l.text) != " " {
		return cmp.Or(strings.TrimLeft(members[0].lead(l.text), "\r\n"), "  ")
	}
	return "  "
}

// format lays out a value whose line starts with lead.
func (l layout) format(value jsontext.Value, lead string) string {
	style := []jsontext.Options{jsontext.WithIndent(l.indent())}
	if lead == " " {
		style = []jsontext.Options{jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)}
	}
	value = value.Clone()
	_ = value.Format(style...) // parseFor has checked it
	return strings.ReplaceAll(string(value), "\n", lead)
}

// add makes label and value the last child of parent.
func (l layout) add(parent *Node, label string, value []byte) ([]byte, error) {
	if count := len(parent.Children); count > 0 {
		last := parent.Children[count-1]
		formatted := l.format(value, last.lead(l.text))
		return Apply(l.text, last.InsertAfter(l.text, label+formatted))
	}
	inside := Edit{Start: parent.Start + 1, End: parent.End - 1}
	closing := parent.lead(l.text)
	if parent == l.root {
		closing = Newline(l.text)
	}
	if closing == " " || len(bytes.TrimSpace(l.text[inside.Start:inside.End])) > 0 {
		formatted := l.format(value, " ")
		return Apply(l.text, parent.Prepend(l.text, label+formatted))
	}
	formatted := l.format(value, closing+l.indent())
	inside.Text = closing + l.indent() + label + formatted + closing
	return Apply(l.text, inside)
}
