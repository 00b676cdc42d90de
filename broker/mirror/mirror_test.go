package mirror

import (
	"strings"
	"testing"
)

// Any text fits in a header, and comes back.
func FuzzEncode(f *testing.F) {
	for _, seed := range []string{"plain", " padded ", "a\r\nHost: b", "世界", "=?base64?literal?=", "=?base64?="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value := encode(text)
		if back, ok := Decode(strings.TrimSpace(value)); !ok || back != text || !isVisibleASCII(value) {
			t.Fatalf("%q travels as %q and comes back as %q", text, value, back)
		}
	})
}

func TestParams(t *testing.T) {
	const mark = `{"type":"string","x-mcp-header":"A"}`
	for schema, want := range map[string]bool{
		`{"properties":{"a":{"properties":{"b":` + mark + `}}}}`:                     true,
		`{"properties":{"a":{"type":["integer","null"],"x-mcp-header":"A"}}}`:        true,
		`{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`:                  false,
		`{"properties":{"a":{"type":"string","x-mcp-header":"A: b"}}}`:               false,
		`{"properties":{"a":` + mark + `,"b":{"type":"string","x-mcp-header":"a"}}}`: false,
		`{"properties":{"a":{"items":` + mark + `}}}`:                                false,
	} {
		if params, valid := Params([]byte(schema)); valid != want || valid && len(params) != 1 {
			t.Errorf("%s: %v, %v", schema, params, valid)
		}
	}
}
