package secrets

import "bytes"

const markerOpen = "[REDACTED:"

// HasMarker reports whether text, plain or JSON, holds a redaction marker.
// "[REDACTED:rule]" itself, as documentation writes it, is not one.
func HasMarker(text []byte) bool {
	for at := range occurrences(text, markerOpen) {
		if markerAt(text, at) {
			return true
		}
	}
	// Any other spelling has its first escape inside markerOpen.
	for at := range occurrences(text, asciiEscape) {
		for start := max(0, at-len(markerOpen)); start <= at; start++ {
			if (start == at || text[start] == '[') && markerAt(text, start) {
				return true
			}
		}
	}
	return false
}

func markerAt(text []byte, at int) bool {
	name := literal(text, at, markerOpen)
	if name < 0 || literal(text, name, "rule]") >= 0 {
		return false
	}
	end, length := run(text, name, urlSafe, 64)
	return length > 0 && literal(text, end, "]") >= 0
}

func occurrences(text []byte, needle string) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for pos := 0; ; pos++ {
			next := bytes.Index(text[pos:], []byte(needle))
			if pos += next; next < 0 || !yield(pos) {
				return
			}
		}
	}
}
