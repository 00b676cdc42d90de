package policy

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

// arguments reads the arguments of one call, each part at most once however
// many rules ask for it.
type arguments struct {
	action *Action
	values map[string][]*value
	all    []text
}

// text is a string, with its escapes undone, or a number as it was written.
type text struct {
	bytes []byte
	key   bool
}

// value is one value that a server may take for a named argument.
type value struct {
	kind     jsontext.Kind // '{' stands for anything that a rule cannot read
	text     string
	exactKey bool
	action   *Action

	// Made on demand.
	spellings, paths []string
	places           []place
	number           *number
}

func (a *arguments) texts() []text {
	if a.all != nil {
		return a.all
	}
	raw, end := a.action.Arguments, 0
	numbers := func(gap []byte) {
		for field := range bytes.FieldsFuncSeq(gap, func(r rune) bool { return r <= ' ' || strings.ContainsRune("{}[],:", r) }) {
			if field[0] <= '9' {
				a.all = append(a.all, text{bytes: field})
			}
		}
	}
	for s := range jsonscan.Strings(raw) {
		numbers(raw[end:s.Start])
		a.all = append(a.all, text{jsonscan.Text(raw[s.Start:s.End], nil), s.Key})
		end = s.End
	}
	numbers(raw[end:])
	return a.all
}

// hasText reports whether any text matches a rule's pattern. Keys count
// against a call, never for it.
func (a *arguments) hasText(r *rule) bool {
	return slices.ContainsFunc(a.texts(), func(t text) bool { return (!t.key || r.verdict != Allow) && r.pattern.match(t.bytes) })
}

// has reports whether the call gives an argument.
func (a *arguments) has(name string) bool {
	return name != "" && slices.ContainsFunc(a.lookup(name), func(v *value) bool { return v.kind != 'n' })
}

// lookup returns every value that a server may take for the argument name. Dots
// lead into objects, and an array stands for its elements.
func (a *arguments) lookup(name string) []*value {
	values, known := a.values[name]
	if known || len(a.action.Arguments) == 0 {
		return values
	}
	w := walker{
		Decoder: jsontext.NewDecoder(bytes.NewBuffer(a.action.Arguments), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)),
		action:  a.action,
	}
	if w.PeekKind() == '[' || w.walk(name, true) != nil { // positional arguments have no names to go by
		w.found = append(w.found, &value{kind: '{'})
	}
	if a.values == nil {
		a.values = map[string][]*value{}
	}
	a.values[name] = w.found
	return w.found
}

type walker struct {
	*jsontext.Decoder
	action *Action
	found  []*value
}

// walk consumes one value, and collects what lies at the path rest below it.
func (w *walker) walk(rest string, exact bool) error {
	kind := w.PeekKind()
	if kind == '{' && rest == "" {
		w.found = append(w.found, &value{kind: '{'})
		return w.SkipValue()
	}
	token, err := w.ReadToken()
	switch {
	case err != nil:
		return err
	case kind == '[' || kind == '{':
		for err == nil && w.PeekKind() != kind+2 { // the closing bracket
			if kind == '[' {
				err = w.walk(rest, exact)
			} else {
				err = w.member(rest, exact)
			}
		}
		if err == nil {
			_, err = w.ReadToken()
		}
		return err
	case rest == "":
		v := &value{kind: kind, text: token.String(), exactKey: exact, action: w.action}
		if kind == '"' && holdsJSON(v.text) {
			v.kind = '{'
		}
		w.found = append(w.found, v)
	case kind == '"' && holdsJSON(token.String()):
		w.found = append(w.found, &value{kind: '{'})
	}
	return nil
}

func (w *walker) member(rest string, exact bool) error {
	token, err := w.ReadToken()
	if err != nil {
		return err
	}
	key := token.String()
	folded := foldKey(key)
	for end := range len(rest) + 1 {
		if (end == len(rest) || rest[end] == '.') && foldKey(rest[:end]) == folded {
			return w.walk(strings.TrimPrefix(rest[end:], "."), exact && key == rest[:end])
		}
	}
	return w.SkipValue()
}

// foldKey makes equal the keys that common decoders take for one field:
// file_path, filePath and FILE-PATH.
func foldKey(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(foldCase(key), "_", ""), "-", "")
}

// holdsJSON reports whether a string is an array or object in disguise. The
// Python SDK unpacks those where it expects one.
func holdsJSON(s string) bool {
	s = strings.TrimSpace(s)
	return s != "" && (s[0] == '[' || s[0] == '{') && jsontext.Value(s).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
