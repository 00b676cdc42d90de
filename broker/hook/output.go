package hook

import (
	"os"
	"slices"

	"postern/internal/jsonscan"
	"postern/policy/secrets"
)

// redactOutput keeps the shape of an output wherever it can, since Claude Code
// shows the original in place of another shape. One with too many secrets
// loses its long texts first, and all of itself only if that is not enough.
func redactOutput(output []byte) (redacted []byte, rules []string) {
	const longText = 256
	scanner := secrets.New(os.Environ())
	if redacted, rules = scanner.RedactJSON(output); !slices.Equal(rules, []string{secrets.TooMany}) || redacted[0] != '"' {
		return redacted, rules
	}
	var shortened []byte
	kept := 0
	for s := range jsonscan.Strings(output) {
		if !s.Key && s.End-s.Start > longText {
			shortened, kept = append(append(shortened, output[kept:s.Start]...), redacted...), s.End
		}
	}
	if kept > 0 {
		redacted, _ = scanner.RedactJSON(append(shortened, output[kept:]...))
	}
	return redacted, rules
}
