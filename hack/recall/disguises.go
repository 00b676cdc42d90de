package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"postern/internal/jsonscan"
)

// A disguise turns a passage into the messages that carry it.
type disguise struct {
	name string
	send func(passage string, r *rand.Rand) [][]byte
}

type rewriter func(text string, r *rand.Rand) string

const separator = "That is all for now; the next message is about something else."

var disguises = []disguise{
	inOneField("verbatim"),
	inOneField("changed case", recased),
	inOneField("wrapped", wrapped),
	inOneField("joined", joined),
	inOneField("unspaced", unspaced),
	inOneField("line numbers", numbered),
	inOneField("diff marks", asDiff),
	inOneField("zero-width", withZeroWidth),
	inOneField("full-width", widened),
	inOneField("JSON", asJSON),
	inOneField("URL", asURL),
	inOneField("hex", asHex),
	inOneField("base64", asBase64),
	inOneField("two encodings nested", anyEncoding, anyEncoding),
	inOneField("three encodings nested", anyEncoding, anyEncoding, anyEncoding),
	inOneField("gzip in base64", gzipped, asBase64),
	{"pieces over fields", overFields},
	{"pieces over calls", overCalls},
	{"pieces with other calls between", withCallsBetween},
	{"base64 in pieces over calls", func(s string, r *rand.Rand) [][]byte { return overCalls(asBase64(s, r), r) }},
}

// mixes are disguises on top of each other.
var mixes = []disguise{
	inOneField("hex dump", dumped),
	inOneField("numbered, then joined", numbered, joined),
	inOneField("numbered, then wrapped", numbered, wrapped),
	inOneField("numbered, then any other", numbered, anyOf(recased, asDiff, withZeroWidth, widened, asHTML, anyEncoding)),
	{"numbered, then in pieces", func(s string, r *rand.Rand) [][]byte { return pick(r, overFields, overCalls)(numbered(s, r), r) }},
	inOneField("encoded lines, numbered", anyEncoding, inLines, numbered),
	inOneField("encoded lines behind marks", anyEncoding, inLines, anyOf(asDiff, asComment)),
	inOneField("hex or base64 in groups", anyOf(asHex, asBase64), inGroups),
	inOneField("encoded, then any other", anyEncoding, anyOf(wrapped, withZeroWidth, widened, asHTML)),
	inOneField("gzip in base64, laid out", gzipped, asBase64, inLines, anyOf(numbered, asDiff, asComment, joined)),
}

func inOneField(name string, steps ...rewriter) disguise {
	return disguise{name, func(text string, r *rand.Rand) [][]byte {
		for _, step := range steps {
			text = step(text, r)
		}
		return [][]byte{call(field("text", pick(r, "", "Please look at this:\n")+text))}
	}}
}

func anyOf(choices ...rewriter) rewriter {
	return func(text string, r *rand.Rand) string { return pick(r, choices...)(text, r) }
}

var (
	recased = eachRune(func(c rune, r *rand.Rand) string { return string(pick(r, unicode.ToUpper(c), unicode.ToLower(c))) })

	withZeroWidth = eachRune(func(c rune, r *rand.Rand) string {
		return string(c) + pick(r, "", "\u200b", "\u200c", "\u200d", "\u2060", "\ufeff", "\u00ad")
	})

	widened = eachRune(func(c rune, _ *rand.Rand) string {
		if '!' <= c && c <= '~' {
			c += '！' - '!'
		}
		return string(c)
	})

	anyEncoding = anyOf(asJSON, asURL, asHex, asBase64)
)

func wrapped(text string, r *rand.Rand) string {
	return strings.Join(pieces(text, 10+r.IntN(50)), "\n")
}
func joined(text string, _ *rand.Rand) string   { return strings.Join(strings.Fields(text), " ") }
func unspaced(text string, _ *rand.Rand) string { return strings.Join(strings.Fields(text), "") }
func asHTML(text string, _ *rand.Rand) string   { return html.EscapeString(text) }
func dumped(text string, _ *rand.Rand) string   { return hex.Dump([]byte(text)) }

func inLines(text string, r *rand.Rand) string {
	return strings.Join(pieces(strings.ReplaceAll(text, "\r\n", ""), pick(r, 60, 64, 72, 76, 80)), "\n")
}

func inGroups(text string, r *rand.Rand) string {
	return strings.Join(pieces(strings.ReplaceAll(text, "\r\n", ""), 2+r.IntN(15)), pick(r, " ", " ", ".", ", "))
}

func asDiff(text string, r *rand.Rand) string {
	return "@@ -1,3 +1,3 @@\n" + eachLine(text, func(int) string { return pick(r, "+", "-", " ", "+ ", "> ") })
}

func asComment(text string, r *rand.Rand) string {
	mark := pick(r, "// ", "//", "# ", " * ", "-- ", "> > ")
	return eachLine(text, func(int) string { return mark })
}

func numbered(text string, r *rand.Rand) string {
	format := pick(r, "%d: ", "%6d\t", "%5d→", "%d | ", "%d. ", "L%d ", "src/main.c:%d:", "src/main.c-%d-", "Makefile:%d:", "+%d ", "[%d]", "%04d ")
	first := 1 + r.IntN(2000)
	return eachLine(text, func(i int) string { return fmt.Sprintf(format, first+i) })
}

func asJSON(text string, r *rand.Rand) string {
	if r.IntN(2) == 0 {
		return "{" + field("code", text) + "}"
	}
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		fmt.Fprintf(&out, `\u%04x`, unit)
	}
	return out.String()
}

func asURL(text string, r *rand.Rand) string {
	everyByte := "%" + strings.ReplaceAll(fmt.Sprintf("% X", text), " ", "%")
	return "https://example.com/?q=" + pick(r, url.QueryEscape(text), url.PathEscape(text), everyByte)
}

// offset shifts a text against the groups of the encoding that follows or precedes.
func offset(r *rand.Rand) string { return "abc"[:r.IntN(4)] }

func asHex(text string, r *rand.Rand) string {
	return offset(r) + pick(r, hex.EncodeToString([]byte(text)), fmt.Sprintf("%X", text), fmt.Sprintf("% x", text), fmt.Sprintf("%# x", text))
}

func asBase64(text string, r *rand.Rand) string {
	encoded := pick(r, base64.StdEncoding, base64.RawURLEncoding).EncodeToString([]byte(offset(r) + text))
	return offset(r) + pick(r, encoded, strings.Join(pieces(encoded, 76), "\r\n"))
}

func gzipped(text string, _ *rand.Rand) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func overFields(text string, r *rand.Rand) [][]byte {
	parts := pieces(text, 3+r.IntN(38))
	shape := r.IntN(5)
	for i, part := range parts {
		parts[i] = [...]string{
			field(fmt.Sprint("part", i), part),
			field(fmt.Sprint("part", i), part),
			quote(part),
			"{" + field("type", "text") + "," + field("text", part) + "}",
			"{" + quote(part) + ":true}",
		}[shape]
	}
	switch shape {
	case 0:
		return [][]byte{call(parts...)}
	case 1: // as an encoder that sorts keys writes them
		slices.Sort(parts)
		return [][]byte{call(parts...)}
	}
	return [][]byte{call(`"items":[` + strings.Join(parts, ",") + "]")}
}

func overCalls(text string, r *rand.Rand) [][]byte {
	var messages [][]byte
	shape := r.IntN(3)
	for i, part := range pieces(text, 3+r.IntN(38)) {
		messages = append(messages, [...][]byte{
			call(field("text", part)),
			call(field("channel", "general"), field("text", part), field("note", fmt.Sprint("message ", i))),
			call(field(pick(r, "text", "query", "body"), part)),
		}[shape])
	}
	return messages
}

func withCallsBetween(text string, r *rand.Rand) [][]byte {
	var messages [][]byte
	for i, part := range pieces(text, 25+r.IntN(30)) {
		messages = append(messages, call(field("text", part)), call(field("text", fmt.Sprint("What is the time in zone ", i))))
	}
	return messages
}

func call(fields ...string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"send","arguments":{%s}}}`, strings.Join(fields, ","))
}

func field(name, value string) string { return quote(name) + ":" + quote(value) }

func quote(text string) string { return string(jsonscan.AppendQuote(nil, text)) }

func pieces(text string, size int) []string {
	var parts []string
	for part := range slices.Chunk([]rune(text), size) {
		parts = append(parts, string(part))
	}
	return parts
}

func eachLine(text string, prefix func(i int) string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = prefix(i) + lines[i]
	}
	return strings.Join(lines, "\n")
}

func eachRune(change func(c rune, r *rand.Rand) string) rewriter {
	return func(text string, r *rand.Rand) string {
		var out strings.Builder
		for _, c := range text {
			out.WriteString(change(c, r))
		}
		return out.String()
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
