// Package secrets finds keys, tokens and private keys in text and replaces
// them by [REDACTED:rule].
//
// It reads every frame that a server sends, so it makes one pass over the raw
// bytes and decodes only blobs. A table of three-byte anchors says where a secret
// could be (search.go). Only there does a format's own matcher run
// (formats.go), and matchers read through JSON escapes of any nesting depth
// (chars.go). UTF-16 and coloured text get a second pass (gaps.go).
package secrets

import (
	"bytes"
	"slices"
	"strings"
	"sync"
)

// Scanner finds the known formats and the values it was given. It is safe for
// concurrent use.
type Scanner struct {
	patterns []pattern
	anchors  []anchor
	// slots maps the hash of three bytes to a chain of anchors; 0 is none.
	slots [1 << slotBits]uint8
	heads []int
	// unanchored patterns have no three bytes that every encoder leaves alone.
	unanchored []int
}

// New returns a scanner for the known formats, and for the exact values of
// those NAME=VALUE entries that [LooksSecret].
func New(env []string) *Scanner {
	var values []string
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); LooksSecret(name, value) {
			values = append(values, spellings(value)...)
		}
	}
	if len(values) == 0 {
		return formatsOnly()
	}
	slices.Sort(values)
	return newScanner(slices.Compact(values))
}

// formatsOnly is the scanner without values.
var formatsOnly = sync.OnceValue(func() *Scanner { return newScanner(nil) })

func newScanner(values []string) *Scanner {
	s := &Scanner{patterns: slices.Clip(formats), anchors: make([]anchor, 0, len(formats)+len(values)+40)}
	for _, value := range values {
		s.patterns = append(s.patterns, pattern{rule: envRule, prefix: value, anchor: plainAnchor(value), match: exact})
	}
	s.buildAnchors()
	return s
}

// RedactJSON redacts the strings of a valid JSON text, which stays valid and
// keeps all its other bytes. It returns each rule that matched once, and text
// itself if none did. Under [TooMany], what is left is one JSON string.
func (s *Scanner) RedactJSON(text []byte) (out []byte, rules []string) {
	return replace(text, s.pass(text).inJSON())
}

// RedactText is [Scanner.RedactJSON] for any text.
func (s *Scanner) RedactText(text []byte) (out []byte, rules []string) {
	return replace(text, s.search(text))
}

// RedactFile is [Scanner.RedactText] that keeps every line at its number.
func (s *Scanner) RedactFile(text []byte) (out []byte, rules []string) {
	spans := s.search(text)
	for i, secret := range spans {
		spans[i].after = strings.Repeat("\n", bytes.Count(text[secret.start:secret.end], []byte("\n")))
	}
	return replace(text, spans)
}

// FindJSON returns the rule of the first secret in a valid JSON text, or "",
// and whether [HasMarker].
func (s *Scanner) FindJSON(text []byte) (rule string, marked bool) {
	pass := s.pass(text)
	if found := pass.inJSON(); len(found) > 0 {
		if rule = found[0].rule; found[0].blob != nil {
			rule = found[0].blob.rules[0]
		}
	}
	return rule, pass.marked
}

// span is a secret at text[start:end].
type span struct {
	start, end int
	rule       string
	// before and after go around the marker.
	before, after string
	blob          *redacted // if set, it stands in for the marker and the rule
}

// replace takes spans that are in order and do not overlap.
func replace(text []byte, spans []span) (out []byte, rules []string) {
	if len(spans) == 0 {
		return text, nil
	}
	note := func(rule string) {
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	out = make([]byte, 0, len(text)+64)
	kept := 0
	for _, secret := range spans {
		out, kept = append(out, text[kept:secret.start]...), secret.end
		if secret.blob == nil {
			out = append(out, secret.before+markerOpen+secret.rule+"]"+secret.after...)
			note(secret.rule)
			continue
		}
		out = append(append(out, secret.blob.text...), secret.after...)
		for _, rule := range secret.blob.rules {
			note(rule)
		}
	}
	return append(out, text[kept:]...), rules
}
