package secrets

import (
	"bytes"
	"slices"
)

const (
	markerOpen = "[REDACTED:"
	// markerRule is that of the patterns that find a marker instead of a secret.
	markerRule = "marker"
)

// HasMarker reports whether text, plain or JSON, holds a redaction marker.
// "[REDACTED:rule]" itself, as documentation writes it, is not one.
func HasMarker(text []byte) bool { return formatsOnly().pass(text).marked }

func markerName(p *pattern, text []byte, start, rest int) (from, to int) {
	end, length := run(text, rest, p.body, p.max)
	if length == 0 || literal(text, rest, "rule]") >= 0 || literal(text, end, "]") < 0 {
		return none, end
	}
	return start, end
}

// encodedMarkers are markerOpen at each of its three places in base64.
var encodedMarkers = []string{"W1JFREFDVEVEO", "tSRURBQ1RFRD", "bUkVEQUNURUQ6"}

// encodedMarker starts from half of one, since a line may end in the other half.
func encodedMarker(_ *pattern, text []byte, start, rest int) (from, to int) {
	const reach = 64
	joined := make([]byte, 0, 3*reach)
	for at := max(0, start-reach); at < min(len(text), rest+reach); {
		var r rune
		if r, at = char(text, at); !lineBreak.has(r) {
			joined = append(joined, byte(r))
		}
	}
	if !slices.ContainsFunc(encodedMarkers, func(m string) bool { return bytes.Contains(joined, []byte(m)) }) {
		return none, rest
	}
	return start, rest
}
