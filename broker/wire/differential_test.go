package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"postern/internal/testkit"
)

// reading is what a decision rests on, as one parser understood it. Other
// parsers may find a value of any type at each place.
type reading struct {
	ID, Method, Name, Arguments any
}

// normal leaves out a name that is not a string: wire reports none, and so the
// broker refuses the call.
func (r reading) normal() reading {
	name, _ := r.Name.(string)
	r.Name = name
	return r
}

// mutations returns accepted requests and notifications, each a few edits away
// from an ordinary one, and how wire read them.
func mutations(t *testing.T, count int) (frames [][]byte, readings []reading) {
	ordinary := []string{
		call(`{"name":"echo","arguments":{"path":"a\"b","n":[1,{"k":null}]}}`),
		`{"params":{"arguments":{"name":"x"},"_meta":{},"name":"echo"},"id":"a","method":"tools/call","jsonrpc":"2.0"}`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1.5}}`,
	}
	hidden := call(`{"name":"hidden"}`)
	pieces := []string{
		" ", "\t", "\r", "\n", "\v", "\f", "\x00", "\x1c", "\x7f", "\u0085", "\u00a0", "\u2028", "\u2029", "\ufeff", "\xff", "\xed\xa0\x80",
		`"`, `\`, `\\`, `\/`, `\u0061`, `\u0000`, `\ud83d`, `\ude00`, "ſ", "ı", "\u212a", "/**/", ",", ":", "{", "}", "[", "]",
		"0", "-", ".0", "null", "NaN", hidden, `"x":` + "\r" + hidden + "\r,", "\u2028" + hidden + "\u2028",
	}
	var members []string
	for _, key := range []string{"id", "method", "params", "name", "arguments", "__proto__"} {
		for _, spelling := range []string{
			key, strings.ToUpper(key), strings.Replace(key, "s", "ſ", 1), strings.Replace(key, "a", `\u0061`, 1),
			key + `\u0000`, key + `\ud83d`, key + " ", "_" + key,
		} {
			for _, value := range []string{`"hidden"`, `{"name":"hidden"}`, `null`} {
				members = append(members, `"`+spelling+`":`+value)
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	for len(frames) < count {
		text := pick(ordinary)
		for range 1 + random.IntN(3) {
			switch at := random.IntN(len(text)); text[at] {
			case '{':
				text = text[:at+1] + pick(members) + "," + text[at+1:]
			case '}':
				text = text[:at] + "," + pick(members) + text[at:]
			default:
				text = text[:at] + pick(pieces) + text[at+random.IntN(2):]
			}
		}
		frame := []byte(text + pick([]string{"\n", "\r\n"}))
		if m, err := Parse(frame); err == nil && m.Kind != Reply {
			frames = append(frames, frame)
			readings = append(readings, reading{decoded(t, m.ID), m.Method, m.Name, decoded(t, m.Arguments)})
		}
	}
	return frames, readings
}

func decoded(t *testing.T, text []byte) (value any) {
	if text != nil {
		if err := json.Unmarshal(text, &value); err != nil {
			t.Fatalf("%v: %q", err, text)
		}
	}
	return value
}

func TestGoNodeAndPythonReadTheSameCall(t *testing.T) {
	frames, want := mutations(t, 5000)
	const divider = "divider" // the method of a frame between each two
	stream, file := bytes.Join(frames, NewRequest(nil, divider, nil)), filepath.Join(t.TempDir(), "frames")
	if err := os.WriteFile(file, stream, 0o600); err != nil {
		t.Fatal(err)
	}
	// A reader that also ends lines at one of cuts loses the frames that hold
	// it, but must not find another call among the pieces.
	compare := func(t *testing.T, reader, cuts string, got []reading) {
		for i, frame := range frames {
			var read []reading
			for ; len(got) > 0 && got[0].Method != divider; got = got[1:] {
				read = append(read, got[0].normal())
			}
			got = got[min(len(got), 1):]
			if lost := read == nil && bytes.ContainsAny(frame, cuts); !lost && !reflect.DeepEqual(read, want[i:i+1]) {
				t.Fatalf("%q\nwire read %+v\n%s read %+v", frame, want[i], reader, read)
			}
		}
		if len(got) > 0 {
			t.Fatalf("%s also read %+v", reader, got[0])
		}
	}

	t.Run("go", func(t *testing.T) {
		var got []reading
		for lines := bufio.NewScanner(bytes.NewReader(stream)); lines.Scan(); {
			var message struct {
				ID, Method any
				Params     struct{ Name, Arguments any }
			}
			_ = json.Unmarshal(lines.Bytes(), &message) // params may be of any type
			got = append(got, reading{message.ID, message.Method, message.Params.Name, message.Params.Arguments})
		}
		compare(t, "encoding/json", "", got)
	})
	for program, script := range map[string]string{"node": "read.js", "python3": "read.py"} {
		t.Run(program, func(t *testing.T) {
			out, err := exec.CommandContext(t.Context(), testkit.Need(t, program), filepath.Join("testdata", script), file).Output()
			lines := slices.Collect(bytes.Lines(out))
			if err != nil || len(lines) != 3 {
				t.Fatalf("%d readers reported: %v", len(lines), err)
			}
			for _, line := range lines {
				reader, calls, _ := bytes.Cut(line, []byte("\t"))
				var got []reading
				if err := json.Unmarshal(calls, &got); err != nil {
					t.Fatal(err)
				}
				cuts := map[string]string{"readline": "\u2028\u2029", "unicode": "\u0085\u2028\u2029"}[string(reader)]
				compare(t, string(reader), cuts, got)
			}
		})
	}
}
