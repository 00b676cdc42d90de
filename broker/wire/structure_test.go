package wire

import (
	"fmt"
	"strings"
	"testing"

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

// FuzzRepeatedKeys checks the search against the decoder's own.
func FuzzRepeatedKeys(f *testing.F) {
	for _, seed := range []string{
		`{"a":{"a":1},"b":["a","a",{"a":":"}],"\\":"\""}`, `{"a" :{"b":1}, "\u0061":2}`, `{"\ud83d":1,"\ud83e":2}`,
		`{"😀":1,"\ud83d\ude00":2}`, `[{"":1},{"":1,"":2}]`, `:}{"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		text, repeated, err := checkLine(frame)
		if value := jsontext.Value(text); err == nil && value.IsValid(lenient...) && value.IsValid(jsontext.AllowInvalidUTF8(true)) != (repeated == 0) {
			t.Fatalf("%q: a repeat was found at %d", text, repeated)
		}
	})
}
