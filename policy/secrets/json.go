package secrets

import (
	"bytes"
	"strconv"

	"postern/internal/jsonscan"
)

// fitToJSON turns spans of raw text into spans that can be replaced without
// breaking the JSON: whole characters inside one string, or a whole number.
func fitToJSON(text []byte, spans []span) []span {
	if len(spans) == 0 {
		return nil
	}
	var fitted []span
	names := 0
	for literal := range jsonscan.Strings(text) {
		for ; len(spans) > 0 && spans[0].end <= literal.Start+1; spans = spans[1:] {
			fitted = appendNumber(fitted, text, spans[0])
		}
		if len(spans) == 0 {
			return fitted
		}
		before := len(fitted)
		fitted, spans = appendInside(fitted, text, literal, spans)
		if literal.Key && len(fitted) > before {
			// Two redacted names of one object must still differ.
			if names++; names > 1 {
				fitted[len(fitted)-1].after = "#" + strconv.Itoa(names)
			}
		}
	}
	for _, secret := range spans {
		fitted = appendNumber(fitted, text, secret)
	}
	return fitted
}

// appendInside fits the spans that reach into a literal, and returns those
// that go on after it.
func appendInside(fitted []span, text []byte, literal jsonscan.String, spans []span) (_, rest []span) {
	at, closing := literal.Start+1, literal.End-1
	for ; len(spans) > 0 && spans[0].start < closing; spans = spans[1:] {
		secret := spans[0]
		start, end := max(secret.start, at), min(secret.end, closing)
		// Only a private key, as a list of lines, runs on through other strings.
		if start < end && (secret.start >= literal.Start || !literal.Key && holdsKeyLine(text[start:end])) {
			secret.start, _ = boundsAround(text, at, start)
			_, secret.end = boundsAround(text, secret.start, end)
			fitted, at = append(fitted, secret), secret.end
		}
		if spans[0].end > literal.End {
			break
		}
	}
	return fitted, spans
}

// boundsAround returns the start and end of the escape that offset cuts in
// two, or else offset twice. A character starts at text[from].
func boundsAround(text []byte, from, offset int) (start, end int) {
	for from < offset {
		next := bytes.IndexByte(text[from:offset], '\\')
		if next < 0 {
			break
		}
		start = from + next
		if from = start + 2; text[start+1] == 'u' {
			from += 4
		}
		if from > offset {
			return start, from
		}
	}
	return offset, offset
}

// appendNumber makes a string of a secret that is a whole JSON number.
func appendNumber(fitted []span, text []byte, secret span) []span {
	const numeric = alnum | dash | dot | plusSlash
	if classesOf(text[secret.start:secret.end]) != digit ||
		classesOf(text[max(0, secret.start-1):secret.start])&numeric != 0 ||
		classesOf(text[secret.end:min(len(text), secret.end+1)])&numeric != 0 {
		return fitted
	}
	secret.before, secret.after = `"`, `"`
	return append(fitted, secret)
}
