package secrets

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
