package hook

import (
	"bytes"
	"os"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
	"postern/policy/secrets"
)

// redactOutput keeps the shape of an output wherever it can, since Claude Code
// shows the original in place of another shape. One with too many secrets loses
// its long texts first, then its long lists, and all of itself only if that is
// not enough.
func redactOutput(output []byte) (redacted []byte, rules []string) {
	scanner := secrets.New(os.Environ())
	redacted, rules = scanner.RedactJSON(output)
	if !slices.Equal(rules, []string{secrets.TooMany}) {
		return redacted, rules
	}
	marker := redacted
	for _, shorten := range []func(output, marker []byte) []byte{dropLongTexts, dropLongLists} {
		if redacted[0] != '"' {
			break
		}
		if shorter := shorten(output, marker); len(shorter) < len(output) {
			output = shorter
			redacted, _ = scanner.RedactJSON(output)
		}
	}
	return redacted, rules
}

// longValue is the size from which a text or a list is dropped.
const longValue = 256

func dropLongTexts(output, marker []byte) (shortened []byte) {
	kept := 0
	for s := range jsonscan.Strings(output) {
		if !s.Key && s.End-s.Start > longValue {
			shortened, kept = append(append(shortened, output[kept:s.Start]...), marker...), s.End
		}
	}
	return append(shortened, output[kept:]...)
}

// dropLongLists leaves the marker in a list of texts, and nothing in another.
func dropLongLists(output, marker []byte) (shortened []byte) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(output), lenient(), jsontext.AllowDuplicateNames(true))
	kept := 0
	for err := error(nil); err == nil; {
		if decoder.PeekKind() != '[' {
			_, err = decoder.ReadToken()
			continue
		}
		var list jsontext.Value
		list, err = decoder.ReadValue()
		if end := int(decoder.InputOffset()); len(list) > longValue {
			shortened, kept = append(shortened, output[kept:end-len(list)+1]...), end-1
			if list[1:].Kind() == '"' {
				shortened = append(shortened, marker...)
			}
		}
	}
	return append(shortened, output[kept:]...)
}
