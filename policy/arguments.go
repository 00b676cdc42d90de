package policy

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

// What a call has beyond these bounds could be anything to a rule.
const (
	maxValues    = 100_000  // of the arguments that rules name
	longestValue = 1 << 20  // bytes of a string whose readings are worked out
	maxReadings  = 16 << 20 // bytes of all those readings
)

// arguments reads the arguments of one call, in one pass however many rules
// name them.
type arguments struct {
	action *Action
	routes routes

	values   map[string][]*value // by folded name; nil until the pass is made
	count    int
	readings int // bytes
}

func (p *Policy) arguments(a *Action) *arguments { return &arguments{action: a, routes: p.routes} }

// value is one value that a server may take for a named argument.
type value struct {
	kind jsontext.Kind // unreadable stands for anything that a rule cannot read
	text string
	name string // as the call spells it
	args *arguments

	// Made on demand.
	spellings, paths []string
	places           []place
	folded, haystack string
	number           *number
}

const unreadable = '{'

// routes holds the folded names that a policy gives, and those of the objects
// on the way to them.
type routes map[string]route

type route struct {
	named bool
	below []string // the names that lead through this one
}

func (rs routes) add(folded string) {
	r := rs[folded]
	if r.named {
		return
	}
	rs[folded] = route{true, r.below}
	for i := range len(folded) {
		if folded[i] == '.' {
			above := rs[folded[:i]]
			rs[folded[:i]] = route{above.named, append(above.below, folded)}
		}
	}
}

// texts yields each string, with its escapes undone, and each number as it was
// written, with whether it is a key. A text is valid until the next one.
func (a *arguments) texts() iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		numbers := func(gap []byte) bool {
			for i := 0; i < len(gap); i++ {
				if start := i; gap[i] == '-' || '0' <= gap[i] && gap[i] <= '9' {
					for i < len(gap) && gap[i] > ' ' && gap[i] != ',' && gap[i] != ']' && gap[i] != '}' {
						i++
					}
					if !yield(gap[start:i], false) {
						return false
					}
				}
			}
			return true
		}
		raw, end := a.action.Arguments, 0
		var scratch []byte
		for s := range jsonscan.Strings(raw) {
			if !numbers(raw[end:s.Start]) || !yield(jsonscan.Text(raw[s.Start:s.End], &scratch), s.Key) {
				return
			}
			end = s.End
		}
		numbers(raw[end:])
	}
}

// hasText reports whether any text matches a rule's pattern. Keys count
// against a call, never for it.
func (a *arguments) hasText(r *rule) bool {
	for text, isKey := range a.texts() {
		if (!isKey || r.verdict != Allow) && r.pattern.match(text) {
			return true
		}
	}
	return false
}

// has reports whether the call gives an argument.
func (a *arguments) has(folded string) bool {
	return slices.ContainsFunc(a.lookup(folded), func(v *value) bool { return v.kind != 'n' })
}

// lookup returns every value that a server may take for one of the policy's
// names, as [foldKey] gives it. Dots lead into objects, and an array stands for
// its elements.
func (a *arguments) lookup(folded string) []*value {
	if a.values == nil {
		a.collect()
	}
	return a.values[folded]
}

func (a *arguments) collect() {
	a.values = map[string][]*value{}
	if len(a.action.Arguments) == 0 {
		return
	}
	w := walker{jsontext.NewDecoder(bytes.NewBuffer(a.action.Arguments), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)), a}
	// Positional arguments have no names to go by, nor has JSON in a string.
	if kind := w.PeekKind(); kind == '[' || kind == '"' || kind == '{' && w.object("", "") != nil {
		for folded := range a.routes {
			a.doubt(folded)
		}
	}
}

// doubt notes that an argument could be anything.
func (a *arguments) doubt(folded string) {
	if values := a.values[folded]; len(values) == 0 || values[len(values)-1].kind != unreadable {
		a.values[folded] = append(values, &value{kind: unreadable})
	}
}

type walker struct {
	*jsontext.Decoder
	args *arguments
}

// object consumes an object. The names of its members start with prefix.
func (w walker) object(prefix, foldedPrefix string) error {
	_, _ = w.ReadToken() // the brace that was peeked at
	for {
		key, err := w.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		name := key.String()
		folded := foldedPrefix + foldKey(name)
		if r, wanted := w.args.routes[folded]; wanted {
			err = w.value(r, prefix+name, folded)
		} else {
			_, err = w.ReadValue()
		}
		if err != nil {
			return err
		}
	}
}

// value consumes the value of an argument that the policy names or leads through.
func (w walker) value(r route, name, folded string) error {
	a, kind := w.args, w.PeekKind()
	if kind == '{' {
		a.doubt(folded)
		return w.object(name+".", folded+".")
	}
	token, err := w.ReadToken()
	switch {
	case err != nil:
	case kind == '[':
		for err == nil && w.PeekKind() != ']' {
			err = w.value(r, name, folded)
		}
		if err == nil {
			_, err = w.ReadToken()
		}
	case kind == '"' && holdsJSON(token.String()):
		a.doubt(folded)
		for _, below := range r.below {
			a.doubt(below)
		}
	case !r.named:
	case a.count == maxValues:
		a.doubt(folded)
	default:
		a.count++
		a.values[folded] = append(a.values[folded], &value{kind: kind, text: token.String(), name: name, args: a})
	}
	return err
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
