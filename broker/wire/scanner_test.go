package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/testkit"
)

// Among this many keys, some hashes collide.
func TestManyKeysCostLittleAndHideNoRepeat(t *testing.T) {
	var members strings.Builder
	for i := range 1 << 19 {
		fmt.Fprintf(&members, `"k%x":0,`, i)
	}
	for last, wantRefusal := range map[string]bool{`"new"`: false, `"\u006b7a7a"`: true} {
		frame := []byte(call(`{"name":"a","arguments":{` + members.String() + last + `:0}}`))
		allocated := testkit.Allocated(func() {
			m, err := Parse(frame)
			if (err != nil) != wantRefusal {
				t.Errorf("with %s: got %v", last, err)
			}
			Get(m.Arguments, "new")
		})
		if allocated > 4*len(frame) {
			t.Errorf("%d bytes were allocated for a frame of %d", allocated, len(frame))
		}
	}
}

// agreesWithJSONText checks both modes of the scanner against another validator.
func agreesWithJSONText(t *testing.T, text []byte) {
	t.Helper()
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > MaxDepth {
		return
	}
	for _, seen := range []*keyStack{nil, {}} {
		if seen != nil && !utf8.Valid(text) {
			continue // jsontext reads all invalid bytes as one character
		}
		s := scanner{text: text, seen: seen}
		value, err := s.value()
		err = s.end(err)
		want := jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(seen == nil))
		if want != (err == nil) || want && !bytes.Equal(value, bytes.Trim(text, " \t\r\n")) {
			t.Fatalf("%q: got %q, %v; valid is %v", text, value, err, want)
		}
	}
}

var grammarSamples = []string{
	`{"a":{"a":1},"b":["a","a",{"a":":"}],"\\":"\""}`, `{"a" :{"b":1}, "\u0061":2}`, `{"\ud83d":1,"\ud83e":2}`,
	`{"😀":1,"\ud83d\ude00":2}`, `[{"":1},{"":1,"":2}]`, ` [ true , false,null, {} , [ ] ] `, `[0,-0,10,-1.50,1e5,0E+0,2e-3]`,
	`"0123456789abcdefé\b\f\n\r\t\/\uAf09 0123456"`, `"\u00e9"`, `1`,
}

func TestScannerAgreesOnEveryChangeOfOneByte(t *testing.T) {
	for _, sample := range grammarSamples {
		text := []byte(sample)
		for i := range len(text) + 1 {
			rest := text[min(i+1, len(text)):]
			agreesWithJSONText(t, text[:i])
			agreesWithJSONText(t, slices.Concat(text[:i], rest))
			for c := range 256 {
				agreesWithJSONText(t, slices.Concat(text[:i], []byte{byte(c)}, rest))
				agreesWithJSONText(t, slices.Concat(text[:i], []byte{byte(c)}, text[i:]))
			}
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, sample := range grammarSamples {
		f.Add([]byte(sample))
	}
	f.Fuzz(agreesWithJSONText)
}
