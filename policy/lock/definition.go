package lock

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

// Limits of what one server may offer.
const (
	maxTools          = 10_000
	maxDefinitionSize = 2 << 20 // when indented, which also bounds nesting
	longestName       = 1024    // as in a call
)

// parseTool returns a definition's name and its compact text. It refuses one
// that two clients could read as different tools.
func parseTool(definition []byte) (name string, compact jsontext.Value, err error) {
	if jsontext.Value(definition).Kind() != '{' {
		return "", nil, errors.New("it is not an object")
	}
	if len(definition) > maxDefinitionSize {
		return "", nil, errTooLarge
	}
	if compact, err = compacted(definition, jsontext.AllowDuplicateNames(false)); err != nil {
		return "", nil, errors.New("it repeats a key")
	}
	// Each token is indented by its depth. isName says that the last key was the name's.
	size, depth, end, isName := len(definition), 0, 0, false
	structure := func(gap []byte) {
		for _, c := range gap {
			switch c {
			case '{', '[':
				depth++
				size += depth
			case '}', ']':
				depth--
				size += depth
			case ',':
				size += depth
			}
		}
	}
	for s := range jsonscan.Strings(compact) {
		structure(compact[end:s.Start])
		if end = s.End; depth != 1 || !s.Key && !isName {
			continue
		}
		text := string(jsonscan.Text(compact[s.Start:s.End], nil))
		if !s.Key {
			name = text
			continue
		}
		key, _, _ := strings.Cut(text, "\x00") // where C would stop
		if isName = strings.EqualFold(key, "name"); isName && text != "name" {
			return "", nil, errors.New("it has another spelling of the key of its name")
		}
	}
	switch structure(compact[end:]); {
	case size > maxDefinitionSize:
		return "", nil, errTooLarge
	case name == "" || len(name) > longestName:
		return "", nil, fmt.Errorf("it has no name of at most %d bytes", longestName)
	}
	return name, compact, nil
}

var errTooLarge = errors.New("it is larger than the limit of 2 MiB")

// compacted returns a copy of a value without its spacing.
func compacted(value []byte, duplicates jsontext.Options) (jsontext.Value, error) {
	return jsontext.AppendFormat(nil, value, jsontext.PreserveRawStrings(true), lenient(), duplicates)
}

// canonical is the same for texts that differ only in key order, spacing and
// the spelling of strings and fractions. Integers keep all their digits.
func canonical(value jsontext.Value) jsontext.Value {
	out := value.Clone()
	if out.Canonicalize(jsontext.CanonicalizeRawInts(false), lenient()) != nil {
		return value
	}
	return out
}

// same compares two values. Nil, which stands for none, equals only itself.
func same(a, b jsontext.Value) bool {
	return bytes.Equal(a, b) || a != nil && b != nil && bytes.Equal(canonical(a), canonical(b))
}

// noInstructions is pinned for a server that has none.
const noInstructions = `""`

func parseInstructions(literal []byte) (jsontext.Value, error) {
	switch value := jsontext.Value(literal); {
	case len(value) == 0 || value.Kind() == 'n':
		return jsontext.Value(noInstructions), nil
	case value.Kind() != '"' || !value.IsValid(lenient()) || len(value) > maxDefinitionSize:
		return nil, fmt.Errorf("the server's instructions are not a text of at most %d MiB", maxDefinitionSize>>20)
	}
	return bytes.Clone(bytes.TrimSpace(literal)), nil
}
