package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func call(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":` + params + `}`
}

func nested(levels int) string {
	return call(`{"name":"a","arguments":{"v":` + strings.Repeat("[", levels-3) + strings.Repeat("]", levels-3) + `}}`)
}

var accepted = map[string]string{
	"plain":                    call(`{"name":"a"}`),
	"CRLF":                     call(`{"name":"a"}`) + "\r\n",
	"spaces":                   " \t" + call(` { "name" : "a" } `) + " \n",
	"escaped name":             call(`{"n\u0061me":"\u0061"}`),
	"half an emoji":            call(`{"name":"a","arguments":{"text":"\ud83d"}}`),
	"argument keys in 2 cases": call(`{"name":"a","arguments":{"path":1,"Path":2,"NAME":3}}`),
	"big integer":              call(`{"name":"a","arguments":{"n":123456789012345678901234567890}}`),
	"unknown members":          `{"x":[1],"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"y":{},"name":"a"}}`,
	"brackets in a string":     call(`{"name":"a","arguments":{"v":"\"` + strings.Repeat("[", 600) + `"}}`),
	"deepest":                  nested(MaxDepth),
}

func TestParseAccepts(t *testing.T) {
	for name, frame := range accepted {
		m, err := Parse([]byte(frame))
		if err != nil || m.Kind != Request || m.Method != "tools/call" || m.Name != "a" || string(m.ID) != "7" || string(m.Frame) != frame {
			t.Errorf("%s: got %+v, %v", name, m, err)
		}
	}
}

var refused = map[string]struct {
	frame string
	code  int
	id    string // what Stubs still finds
}{
	"repeated name":       {call(`{"name":"a","name":"b"}`), CodeInvalidRequest, "7"},
	"repeated by escape":  {call(`{"name":"a","n\u0061me":"b"}`), CodeInvalidRequest, "7"},
	"repeated argument":   {call(`{"name":"a","arguments":{"p":[{"q":1,"q":2}]}}`), CodeInvalidRequest, "7"},
	"repeated id":         {`{"jsonrpc":"2.0","id":1,"id":2,"method":"ping"}`, CodeInvalidRequest, ""},
	"one id twice":        {`{"jsonrpc":"2.0","id":1,"id":1,"result":{}}`, CodeInvalidRequest, "1"},
	"name in capitals":    {call(`{"name":"a","Name":"b"}`), CodeInvalidRequest, "7"},
	"only in capitals":    {call(`{"name":"a","ARGUMENTS":{}}`), CodeInvalidRequest, "7"},
	"long s":              {`{"jsonrpc":"2.0","id":7,"method":"ping","paramſ":{}}`, CodeInvalidRequest, "7"},
	"dotless i":           {`{"jsonrpc":"2.0","ıd":7,"method":"ping"}`, CodeInvalidRequest, ""},
	"NUL after a key":     {call(`{"name\u0000x":"b","name":"a"}`), CodeInvalidRequest, "7"},
	"NUL in a name":       {call(`{"name":"a\u0000b"}`), CodeInvalidRequest, "7"},
	"half pair in a name": {call(`{"name":"a\ud83d"}`), CodeInvalidRequest, "7"},
	"tools in capitals":   {`{"jsonrpc":"2.0","id":7,"result":{"Tools":[]}}`, CodeInvalidRequest, "7"},
	"trailing value":      {call(`{"name":"a"}`) + call(`{"name":"b"}`), CodeParse, "7"},
	"carriage return":     {call("\r" + `{"name":"a"}`), CodeParse, "7"},
	"two carriage ends":   {call(`{"name":"a"}`) + "\r\r\n", CodeParse, "7"},
	"invalid UTF-8":       {call(`{"name":"a","arguments":{"v":"` + "\xff" + `"}}`), CodeParse, "7"},
	"request and result":  {`{"jsonrpc":"2.0","id":7,"method":"ping","result":{}}`, CodeInvalidRequest, "7"},
	"result and error":    {`{"jsonrpc":"2.0","id":7,"error":{},"result":{}}`, CodeInvalidRequest, "7"},
	"null id":             {`{"jsonrpc":"2.0","id":null,"method":"ping"}`, CodeInvalidRequest, ""},
	"method is a list":    {`{"jsonrpc":"2.0","id":7,"method":["ping"]}`, CodeInvalidRequest, "7"},
	"no version":          {`{"id":7,"method":"ping"}`, CodeInvalidRequest, "7"},
	"too deep":            {nested(MaxDepth + 1), CodeInvalidRequest, "7"},
	"cut short":           {`{"jsonrpc":"2.0","id":7,"method":"ping","params":{"a`, CodeParse, "7"},
	"a number":            {`12`, CodeInvalidRequest, ""},
	"prose":               {`Listening on stdio`, CodeParse, ""},
	"nothing":             {``, CodeParse, ""},
}

func TestParseRefuses(t *testing.T) {
	for name, c := range refused {
		_, err := Parse([]byte(c.frame))
		if got, ok := errors.AsType[*Error](err); !ok || got.Code != c.code {
			t.Errorf("%s: got %#v, want code %d", name, err, c.code)
		}
		if stubs := Stubs([]byte(c.frame)); len(stubs) != 1 || string(stubs[0].ID) != c.id {
			t.Errorf("%s: stubs are %q, want id %q", name, stubs, c.id)
		}
	}
}

func TestSplit(t *testing.T) {
	members, err := Split([]byte(`[ {"a":1,"a":2} , 3 ]` + "\r\n"))
	if got := fmt.Sprintf("%s", members); err != nil || got != `[{"a":1,"a":2} 3]` {
		t.Errorf("got %s, %v", got, err)
	}
	for _, frame := range []string{`[]`, `[{}]x`, `[{},]`, "[{},\r{}]", "[" + strings.Repeat("{},", MaxBatch) + "{}]"} {
		if _, err := Split([]byte(frame)); err == nil {
			t.Errorf("%.20q was accepted", frame)
		}
	}
}

func TestEveryRequestOfALongBatchHasAStub(t *testing.T) {
	frame := "[" + strings.Repeat(call(`{}`)+",", 2*MaxBatch) + "{}]"
	if got := len(Stubs([]byte(frame))); got != 2*MaxBatch {
		t.Errorf("got %d stubs", got)
	}
}

func TestCloneSharesNothing(t *testing.T) {
	for _, text := range []string{
		call(`{"name":"a","arguments":{},"_meta":{},"cursor":1,"requestId":2,"inputRequests":3,"inputResponses":4,"requestState":5}`),
		`{"jsonrpc":"2.0","id":1,"result":{"tools":[],"nextCursor":1,"instructions":"a"}}`, `{"jsonrpc":"2.0","id":1,"error":{}}`,
	} {
		frame := []byte(text)
		m, err := Parse(frame)
		want, _ := Parse([]byte(text))
		clone := m.Clone()
		if clear(frame); err != nil || !reflect.DeepEqual(clone, want) {
			t.Errorf("got %+v, %v", clone, err)
		}
	}
}

func TestKeyOf(t *testing.T) {
	groups := [][]string{
		{`1`, `1.0`, `1e0`, `10E-1`}, {`"1"`, `"\u0031"`}, {`0`, `-0`, `0.0`}, {`-1`, `-1.0`}, {`1.5`},
		{`9007199254740993`}, {`9007199254740992`}, {`-9007199254740993`}, {`-9007199254740992`},
	}
	for i, group := range groups {
		for j, other := range groups {
			for _, id := range group {
				if same := KeyOf([]byte(id)) == KeyOf([]byte(other[0])); same != (i == j) {
					t.Errorf("%s and %s: same key is %v", id, other[0], same)
				}
			}
		}
	}
}

func TestSet(t *testing.T) {
	object := []byte(`{ "a": 1.0, "b": [2] }`)
	for want, got := range map[string][]byte{
		`{ "a": 1.0, "b": 3 }`:         Set(object, "b", []byte("3")),
		`{ "a": 1.0, "b": [2],"c":3 }`: Set(object, "c", []byte("3")),
		`{"b": [2] }`:                  Set(object, "a", nil),
		`{ "a": 1.0 }`:                 Set(object, "b", nil),
		`{ "a": 1.0, "b": [2] }`:       Set(object, "c", nil),
		`{}`:                           Set([]byte(`{ "a": 1 }`), "a", nil),
		`{"a":1}`:                      Set(nil, "a", []byte("1")),
	} {
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// FuzzParse checks that encoding/json, which folds case and keeps the last of
// two keys, reads whatever is accepted as the same call.
func FuzzParse(f *testing.F) {
	for _, frame := range accepted {
		f.Add([]byte(frame))
	}
	for _, c := range refused {
		f.Add([]byte(c.frame))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		m, err := Parse(frame)
		if err != nil {
			for _, stub := range Stubs(frame) {
				if reply := NewError(stub.ID, CodeParse, err.Error()); !json.Valid(reply) {
					t.Fatalf("the answer is not JSON: %s", reply)
				}
			}
			return
		}
		var envelope struct {
			ID, Params json.RawMessage
			Method     string
		}
		if err := json.Unmarshal(frame, &envelope); err != nil {
			t.Fatal(err)
		}
		var params struct {
			Name      string
			Arguments *json.RawMessage
		}
		_ = json.Unmarshal(envelope.Params, &params) // params may be of any type
		if params.Arguments == nil {
			params.Arguments = new(json.RawMessage)
		}
		if string(envelope.ID) != string(m.ID) || envelope.Method != m.Method || params.Name != m.Name || string(*params.Arguments) != string(m.Arguments) {
			t.Fatalf("wire read %+v; encoding/json read %+v, %+v", m, envelope, params)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, value := range map[string]string{
		"small":   `"hello"`,
		"plain":   `"` + strings.Repeat("abcdefgh", 1<<17) + `"`,
		"escapes": `"` + strings.Repeat(`if (a[i] == \"b\") {\n\t`, 1<<16) + `"`,
		"unicode": `"` + strings.Repeat("日本語のテキスト", 1<<15) + `"`,
		"objects": `[` + strings.Repeat(`{"id":12,"name":"x"},`, 1<<16) + `{}]`,
	} {
		frame := []byte(call(`{"name":"a","arguments":{"v":` + value + `}}`))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(frame)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(frame); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
