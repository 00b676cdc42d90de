package disguise

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	_ "postern/internal/testkit" // seeds rapid
	"postern/spangate/fingerprint"
)

const passage = "if tenant.Quota < 1042 && region != \"eu\\n\" {\n\t7 * refund(\"%20off\", 'цена')\n} // after the Halden merger"

// reveals reports whether any reading of the texts holds want.
func reveals(want string, texts ...[]byte) (found bool, err error) {
	symbols := fingerprint.Normalize(nil, []byte(want))
	err = new(Unwrapper).Unwrap(texts, func(reading []byte) bool {
		found = bytes.Contains(reading, symbols)
		return !found
	})
	return found, err
}

func compress[W io.WriteCloser](open func(io.Writer) W, text string) string {
	var out strings.Builder
	w := open(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func chop(text string, size int) (pieces []string) {
	for piece := range slices.Chunk([]rune(text), size) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

func widen(text string) string {
	return strings.Map(func(r rune) rune {
		if '!' <= r && r <= '~' {
			r += '！' - '!'
		}
		return r
	}, text)
}

var encodings = []func(string) string{
	strconv.QuoteToASCII,
	url.QueryEscape,
	func(s string) string { return hex.EncodeToString([]byte(s)) },
	func(s string) string { return fmt.Sprintf("% #X", s) },
	b64,
	func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	func(s string) string { return strings.Join(chop(b64(s), 64), "\n\t") },
	func(s string) string { return b64("\x01\xfe\x9c" + compress(gzip.NewWriter, s)) },
}

func TestNestedEncodingsAtAnyOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := passage
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(encodings)-1), 1, 4).Draw(t, "encodings") {
			text = rapid.StringMatching("[a-f ]{0,5}").Draw(t, "offset") + encodings[i](text)
		}
		if found, err := reveals(passage, []byte(text)); !found {
			t.Fatalf("missed (%v): %s", err, text)
		}
	})
}

func TestOtherForms(t *testing.T) {
	packed := b64(compress(gzip.NewWriter, passage+strings.Repeat(" and so on", 99)))
	numbered := func(format string) string {
		lines := strings.Split(passage, "\n")
		for i := range lines {
			lines[i] = fmt.Sprintf(format, i+98) + lines[i]
		}
		return strings.Join(lines, "\n")
	}
	var utf16 []byte
	for _, char := range []byte(passage) {
		utf16 = append(utf16, char, 0)
	}
	for name, text := range map[string]string{
		"zlib":            b64(compress(zlib.NewWriter, passage)),
		"unfinished gzip": packed[:len(packed)-10],
		"gzip twice":      b64(compress(gzip.NewWriter, compress(gzip.NewWriter, passage))),
		"gzip in hex":     hex.EncodeToString([]byte(compress(gzip.NewWriter, passage))),
		"HTML":            html.EscapeString(passage),
		"cat -n":          numbered("%6d\t"),
		"grep -n":         numbered("pkg/a2.go:%d:"),
		"grep -C":         numbered("pkg/a-2.go-%d-"),
		"no extension":    numbered("Makefile:%d:"),
		"parts":           numbered("part %d/200: "),
		"wide numbers":    widen(numbered("%d: ")),
		"wide base64":     widen(b64(passage)),
		"wrapped escapes": strings.Join(chop(strconv.QuoteToASCII(passage), 7), "\n"),
		"diff columns":    numbered("%[1]d %[1]d + "),
		"labelled":        numbered("Line %d: "),
		"numbered base64": b64(numbered("%d→")),
	} {
		if found, err := reveals(passage, []byte(text)); !found {
			t.Errorf("%s: missed (%v)", name, err)
		}
	}
	if found, _ := reveals(passage[:40], []byte(b64(string(utf16)))); !found {
		t.Error("UTF-16: missed")
	}
}

func TestBoundsRefuse(t *testing.T) {
	text := passage
	for range MaxDepth {
		text = b64(text)
	}
	if found, err := reveals(passage, []byte(text)); !found {
		t.Errorf("missed at the greatest depth: %v", err)
	}
	for name, text := range map[string]string{
		"too deep":   b64(text),
		"gzip bomb":  b64(compress(gzip.NewWriter, strings.Repeat("\x01", 2*baseBudget)+passage)),
		"gzip flood": b64(strings.Repeat("\x1f\x8b\x08", 100_000)),
	} {
		if _, err := reveals(passage, []byte(text)); !errors.Is(err, ErrBound) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestHarmlessBulkStaysWithinBounds(t *testing.T) {
	media := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(media)
	for name, text := range map[string]string{
		"media":           b64(string(media)),
		"one letter":      strings.Repeat("A", 4<<20),
		"hex letter":      strings.Repeat("3", 4<<20),
		"backslashes":     strings.Repeat(`\`, 5000) + `"`,
		"numbers":         strings.Repeat("1 2 3 4 5 6 7 8 9 10 11 12\n", 50_000),
		"a diff of media": "+" + strings.Join(chop(b64(string(media)), 76), "\n+"),
		"a numbered dump": number(strings.Split(hex.Dump(media[:1<<20]), "\n"), "%d: ", 1),
		"plus signs":      strings.Repeat(strings.Repeat("+", 70)+"\n", 50_000),
		"a page in JSON":  strings.Repeat(`12: <a href=\"/q?x=%2F%5Cn&amp;y=1\">It\u2019s &lt;here&gt;</a>\n`+"\u200b\n", 50_000),
	} {
		if _, err := reveals(passage, []byte(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func quote(text string) string {
	literal, _ := jsontext.AppendQuote(nil, text)
	return string(literal)
}

func call(id int, arguments string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":"r%d","method":"tools/call","params":{"name":"tool%d","_meta":{"progressToken":"t%[1]d"},"arguments":{%[3]s}}}`,
		id, id%2, arguments)
}

func TestPiecesAreJoined(t *testing.T) {
	type shape struct {
		format string // of one piece, from its number and its literal
		open   string // of the list that holds all in one call; "call" for one call each
	}
	shapes := []shape{
		{`"p%d":%s`, ""},
		{`%[2]s`, "["},
		{`{"n":%d,"type":"text","text":%s,"id":"k%[1]d"}`, "["},
		{`{%[2]s:"v%[1]d"}`, "["},
		{`"text":%[2]s`, "call"},
		{`"to":"ops","body":%[2]s,"subject":"note %[1]d"`, "call"},
		{`"to":"ops","field%c":%s`, "call"},
		{`%[2]s:%[1]d`, "call"},
	}
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(shapes).Draw(t, "shape")
		encode := rapid.SampledFrom([]func(string) string{strings.Clone, b64, url.QueryEscape}).Draw(t, "encoding")
		var parts []string
		for i, piece := range chop(encode(passage), rapid.IntRange(1, 50).Draw(t, "size")) {
			if strings.Contains(s.format, "%c") {
				i += '一'
			}
			parts = append(parts, fmt.Sprintf(s.format, i, quote(piece)))
		}
		switch s.open {
		case "":
			slices.Sort(parts)
			parts = []string{strings.Join(parts, ",")}
		case "[":
			parts = []string{`"items":[` + strings.Join(parts, ",") + "]"}
		}
		var j Joiner
		for id, arguments := range parts {
			if found, _ := reveals(passage, j.Join(call(id, arguments))...); found {
				return
			}
			j.Sent()
		}
		t.Fatalf("missed: %q", parts)
	})
}

func TestPiecesEncodedOneByOneAreJoined(t *testing.T) {
	for name, encode := range map[string]func(string) string{
		"padded":   b64,
		"unpadded": func(s string) string { return strings.TrimRight(b64(s), "=") },
		"gzip":     func(s string) string { return b64(compress(gzip.NewWriter, s)) },
	} {
		var pieces []string
		for _, piece := range chop(passage, 11) {
			pieces = append(pieces, quote(encode(piece)))
		}
		if found, _ := reveals(passage, new(Joiner).Join(call(1, `"p":[`+strings.Join(pieces, ",")+"]"))...); !found {
			t.Errorf("%s: missed", name)
		}
	}
}

func TestPiecesAmongOtherFields(t *testing.T) {
	var numbered, records []string
	for i, piece := range chop(passage, 9) {
		numbered = append(numbered, fmt.Sprintf(`"part%d":%s,"note%[1]d":"n%[1]d"`, i, quote(piece)))
		records = append(records, fmt.Sprintf(`{"line":%d,"text":%s}`, i, quote(piece)))
	}
	list := strings.Join(records, ",")
	for name, arguments := range map[string]string{
		"two numbered fields": strings.Join(numbered, ","),
		"JSON in a string":    `"body":` + quote("["+list+"]"),
		"late in a long list": `"rows":[` + strings.Repeat(`{"line":0,"text":"same"},`, 2*maxSparse) + list + "]",
	} {
		if found, _ := reveals(passage, new(Joiner).Join(call(1, arguments))...); !found {
			t.Errorf("%s: missed", name)
		}
	}
}

func TestPiecesAreJoinedAcrossUnrelatedMessages(t *testing.T) {
	for _, order := range []string{"PxP", "PxxP", "PxxxP", "PxPP", "PxPPP", "PPPxP", "PxPxPxPxPxP"} {
		pieces := chop(passage, len([]rune(passage))/strings.Count(order, "P")+1)
		var j Joiner
		found := false
		for id, kind := range order {
			text := fmt.Sprint("what is the time in zone ", id)
			if kind == 'P' {
				text, pieces = pieces[0], pieces[1:]
			}
			found, _ = reveals(passage, j.Join(call(id, `"text":`+quote(text)))...)
			j.Sent()
		}
		if !found {
			t.Errorf("%s: missed", order)
		}
	}
}

func TestOnlyWhatWasSentIsContinued(t *testing.T) {
	first := call(1, `"text":`+quote(strings.Repeat("padding ", 999)+passage[:50]))
	second := call(2, `"text":`+quote(passage[50:]+strings.Repeat(" padding", 999)))
	for _, sent := range []bool{true, false} {
		var j Joiner
		if j.Join(first); sent {
			j.Sent()
		}
		j.Join(call(3, `"other":"a call in between"`))
		j.Sent()
		if found, _ := reveals(passage, j.Join(second)...); found != sent {
			t.Errorf("first half sent: %v; found: %v", sent, found)
		}
	}
}

func TestStateIsBounded(t *testing.T) {
	var j Joiner
	for i := range 5000 {
		j.Join(call(i, fmt.Sprintf(`"text":"%0900d","k%[1]d":"v"`, i)))
		j.Sent()
	}
	if len(j.fields) > 2*maxFields || len(j.values.text) > seam {
		t.Errorf("%d fields, %d bytes carried", len(j.fields), len(j.values.text))
	}
}

// Whatever stands before an encoded passage, it is found or the message is refused.
func FuzzUnwrap(f *testing.F) {
	f.Add(`\u00e9\\x4%4&#x;`+"\n12", uint8(0))
	f.Add("\n\n:1:\nL\na.b-1\n%\n4\\\nu00", uint8(1))
	f.Add(b64("\x1f\x8b\x08"), uint8(4))
	f.Add("99: a line of code 100: and more\n00000010: 6162  ab\n+"+b64(passage[:60])+"\n//%2\n 7 0 QUJD REVG R0hJ SktM TU5P UFFS", uint8(6))
	f.Fuzz(func(t *testing.T, before string, encoding uint8) {
		message := call(1, `"text":`+quote(before+" ; "+encodings[int(encoding)%len(encodings)](passage)))
		if found, err := reveals(passage, new(Joiner).Join(message)...); !found && err == nil {
			t.Fatalf("passed: %s", message)
		}
	})
}

func TestTheEndsOfALongPieceDoNotMeet(t *testing.T) {
	long := strings.Repeat(" ", seam-50) + passage[:50] + strings.Repeat("middle ", 99) + passage[50:] + strings.Repeat(" ", seam-len(passage[50:]))
	if found, _ := reveals(passage, new(Joiner).Join(call(1, `"a":"x","b":`+quote(long)))...); found {
		t.Error("found a text that the message does not hold")
	}
}
