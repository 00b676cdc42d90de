// Package termtext makes text from users, models and servers safe to show.
package termtext

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line returns s as one line that a terminal shows and does not obey. Line
// breaks, other controls, invisible and direction-changing characters and
// invalid bytes appear as Go escapes. Tabs stay.
func Line(s string) string {
	var out strings.Builder
	shown := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if invalid := r == utf8.RuneError && size == 1; invalid || !visible(r) {
			quoted := strconv.QuoteToASCII(s[i : i+size])
			out.WriteString(s[shown:i])
			out.WriteString(quoted[1 : len(quoted)-1])
			shown = i + size
		}
		i += size
	}
	if shown == 0 {
		return s
	}
	return out.String() + s[shown:]
}

// Block is [Line] for text of several lines: it keeps line feeds.
func Block(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Line(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}

// Clip is [Line], cut after limit bytes of s with a note of how much is left out.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return Line(s)
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return fmt.Sprintf("%s… (%d more bytes)", Line(s[:limit]), len(s)-limit)
}

func visible(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '\t' || ' ' <= r && r <= '~'
	}
	const emojiStyle = '\ufe0f' // the one selector that everyday text carries
	return r == emojiStyle ||
		unicode.IsGraphic(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// JSON rewrites the characters that [Line] would escape as \u escapes, so that
// a valid JSON text keeps its value and is safe to print.
func JSON(text []byte) []byte {
	out := make([]byte, 0, len(text)+1)
	for _, r := range string(text) {
		if r == '\n' || visible(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	// In JSON these can only be inside a string; see [Inert].
	return bytes.ReplaceAll(bytes.ReplaceAll(out, []byte("##["), []byte(`#\u0023[`)), []byte("##vso["), []byte(`#\u0023vso[`))
}

// Inert escapes what the runner of a CI job would take for a command in its
// log: "##[" or "##vso[" anywhere, and "::" at the start of a line.
func Inert(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = strings.Replace(line, ":", `\x3a`, 1)
		}
		out.WriteString(strings.ReplaceAll(strings.ReplaceAll(line, "##[", `#\x23[`), "##vso[", `#\x23vso[`))
	}
	return out.String()
}
