package lock

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits of what one server may offer.
const (
	maxTools          = 10_000
	maxDefinitionSize = 2 << 20 // when indented, which also bounds nesting
)

// parseTool returns a definition's name and its compact text. It refuses one
// that two clients could read as different tools.
func parseTool(definition []byte) (name string, compact jsontext.Value, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(definition), lenient())
	if decoder.PeekKind() != '{' {
		return "", nil, errors.New("it is not an object")
	}
	for size, isName := len(definition), false; ; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", nil, errors.New("it repeats a key")
		}
		if size += decoder.StackDepth(); size > maxDefinitionSize {
			return "", nil, fmt.Errorf("it is larger than the limit of %d MiB", maxDefinitionSize>>20)
		}
		_, position := decoder.StackIndex(min(1, decoder.StackDepth()))
		topString := decoder.StackDepth() == 1 && token.Kind() == '"'
		if isName && topString {
			name = token.String()
		}
		if isName = topString && position%2 == 1 && strings.EqualFold(token.String(), "name"); isName && token.String() != "name" {
			return "", nil, errors.New("it spells its name's key in another letter case")
		}
	}
	if name == "" {
		return "", nil, errors.New("it has no name")
	}
	compact = jsontext.Value(definition).Clone()
	return name, compact, compact.Compact(lenient())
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
