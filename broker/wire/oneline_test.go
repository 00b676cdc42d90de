package wire

import (
	"bytes"
	"encoding/json"
	"testing"
)

// What comes out is valid only if what went in was, and then is the same value on one line.
func FuzzOneLine(f *testing.F) {
	for _, seed := range []string{"{\r\n \"a\": [1,\n2]\r\n}\n", "{\"a\":\"x\ny\"}", "{}\n{}", `["\\",` + "\n" + `"\""]`, "\"\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		line := OneLine(bytes.Clone(body))
		var before, after bytes.Buffer
		valid := json.Compact(&before, bytes.TrimPrefix(body, []byte("\ufeff"))) == nil
		if stillValid := json.Compact(&after, line) == nil; valid != stillValid ||
			valid && (before.String() != after.String() || bytes.ContainsAny(line, "\r\n")) {
			t.Errorf("%q became %q", body, line)
		}
	})
}
