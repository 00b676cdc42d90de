package jsonedit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tailscale/hujson"

	"postern/internal/state"
)

func TestSetAndAppendFollowTheLayout(t *testing.T) {
	for _, c := range []struct {
		change     func([]byte, []string, []byte) ([]byte, error)
		text, want string
	}{
		{Set, "", "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"},
		{Set, "// note", "// note\n{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"},
		{Set, "{}", "{\n  \"a\": {\n    \"b\": 1\n  }\n}"},
		{Set, `{"a": {"b": 0 /* why */}}`, `{"a": {"b": 1 /* why */}}`},
		{Set, "{\r\n\t\"z\": 0,\r\n}", "{\r\n\t\"z\": 0,\r\n\t\"a\": {\r\n\t\t\"b\": 1\r\n\t},\r\n}"},
		{Append, `{"a": {"b": [0]}}`, `{"a": {"b": [0, 1]}}`},
		{Append, `{"a": {}}`, `{"a": {"b": [1]}}`},
	} {
		got, err := c.change([]byte(c.text), []string{"a", "b"}, []byte("1"))
		if err != nil || string(got) != c.want {
			t.Errorf("%q became %q, %v; want %q", c.text, got, err, c.want)
		}
	}
}

// without removes the root's children that match.
func without(text []byte, match func(*Node) bool) ([]byte, error) {
	root, err := Parse(text)
	if err != nil {
		return nil, err
	}
	doomed := slices.DeleteFunc(slices.Clone(root.Children), func(n *Node) bool { return !match(n) })
	return Apply(text, root.Remove(text, doomed...)...)
}

func TestRemoveKeepsComments(t *testing.T) {
	for text, want := range map[string]string{
		"[1, // one\n 0, // zero\n 2]": "[1 // one\n , // zero\n 2]",
		"[0, 0, /* c */ 1, 0,]":        "[ /* c */ 1,]",
		"[\n  0,\n  0,\n]":             "[\n  \n]",
	} {
		got, err := without([]byte(text), func(n *Node) bool { return n.Text == "0" })
		if err != nil || string(got) != want {
			t.Errorf("%q became %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseNamesPlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"é\": 1 \"b\": 2}":       "line 2, column 10: invalid character",
		"/* a\r\nb */{\r\n\"a\": 'b'}":  "line 3, column 6: JSON needs straight double quotes",
		`{"a": "C:\Users\hunter2"}`:     "line 1, column 7: this string has a control character or a lone backslash",
		`{"a": hunter2}`:                "line 1, column 7: a word without double quotes",
		"{\"a\": \"hunter2,\n\"b\": 1}": "line 1, column 7: this string is not closed",
		`{"a": [`:                       "line 1, column 8: the file ends",
		`{"a": nope}`:                   "line 1, column 7: a word without double quotes",
		`{a: 1}`:                        "line 1, column 2: a word without double quotes",
		`{"a": [1,,]}`:                  "line 1, column 1",
		`{"a": 1}}`:                     "line 1, column 9: there is more",
		"[" + strings.Repeat("0,", MaxValues) + "0]": "line 1, column 4000000: the file has more than 2000000 values",
		strings.Repeat("[", 1<<20):                   "line 1, column 201: values nest",
	} {
		_, err := Parse([]byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

// Adding a member to any object and removing it again changes no byte.
func FuzzSetThenRemove(f *testing.F) {
	for _, seed := range []string{`{"a":1}`, "{\r\n\t\"a\": [1,], // c\r\n}//", "{/*\xe9*/\"a\" : {} /**/ ,}", `{"a":"\ud800"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		root, err := Parse(text)
		if err != nil || len(root.Members()) == 0 || root.Get("new") != nil {
			return
		}
		added, err := Set(text, []string{"new", "inner"}, []byte(`["x"]`))
		if err != nil {
			t.Fatal(err)
		}
		if root, err = Parse(added); err != nil || root.Get("new", "inner").Elements()[0].Text != "x" {
			t.Fatalf("%q: %v", added, err)
		}
		back, err := without(added, func(n *Node) bool { return n.Key == "new" })
		if err != nil || !bytes.Equal(back, text) {
			t.Fatalf("%q came back as %q, %v", text, back, err)
		}
	})
}

func TestSaveKeepsEncodingModeAndLink(t *testing.T) {
	for before, after := range map[string]string{
		"1\xe9": "2\xe9", "\xef\xbb\xbf1\xe9": "\xef\xbb\xbf2\xe9", "\xff\xfe1\x00": "\xff\xfe2\x00", "\xfe\xff\x001": "\xfe\xff\x002",
	} {
		dir := t.TempDir()
		target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
		if err := errors.Join(os.WriteFile(target, []byte(before), 0o640), os.Symlink(target, link)); err != nil {
			t.Fatal(err)
		}
		file, err := Open(link)
		if err != nil {
			t.Fatal(err)
		}
		backup, err := file.Save(bytes.Replace(file.Text, []byte("1"), []byte("2"), 1), state.Dir(dir))
		saved, _ := os.ReadFile(target)
		kept, _ := os.ReadFile(backup)
		info, _ := os.Stat(target)
		if err != nil || string(saved) != after || string(kept) != before || info.Mode() != 0o640 {
			t.Errorf("%q: saved %q with mode %v, kept %q, %v", before, saved, info.Mode(), kept, err)
		}
	}
}

func TestDiffOfThePartIsThatOfTheWhole(t *testing.T) {
	var lines []string
	for i := range 20 {
		lines = append(lines, fmt.Sprintln("line", i))
	}
	file := File{Path: "f", Text: []byte(strings.Join(lines, ""))}
	for i := range lines {
		for _, with := range []string{"", "new", "line\n", lines[i], "new\n" + lines[i]} {
			text := strings.Join(slices.Replace(slices.Clone(lines), i, i+1, with), "")
			if got, want := file.Diff([]byte(text)), udiff.Unified("f", "f", string(file.Text), text); got != want {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		}
	}
}

func TestSaveStopsIfTheFileChanged(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "config")
	file, err := OpenOrNew(path)
	if err = errors.Join(err, os.WriteFile(path, []byte("theirs"), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, err = file.Save([]byte("ours"), state.Dir(dir))
	if now, _ := os.ReadFile(path); !errors.Is(err, ErrChanged) || string(now) != "theirs" {
		t.Errorf("the file says %q after %v", now, err)
	}
}

// Leaving parts out changes neither what is wanted nor where a fault is found.
func FuzzParseSome(f *testing.F) {
	for _, seed := range []string{
		"{\"b\": [1,\n{}], \"\\u0061\": {\"b\": [2]}, \"c\": {\"d\": 3}}", `{"b": [1,], "a": [2]}`, "{\"b\": {\n\"c\": 1\n}, \"a\": x}", `{"b": [1 2]}`, `{"":{"":}`, `{"":{{`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		whole, wantErr := Parse(text)
		some, err := ParseSome(text, func(keys []string) bool { return len(keys) == 0 || keys[0] == "a" })
		place := func(err error) string { return strings.Split(fmt.Sprint(err), ":")[0] }
		if place(err) != place(wantErr) || !reflect.DeepEqual(some.Get("a"), whole.Get("a")) {
			t.Fatalf("%q: got %v, want %v", text, err, wantErr)
		}
	})
}

func TestParseSomeLeavesOut(t *testing.T) {
	root, err := ParseSome([]byte(`{"b": [1], "c": {"d": 2}}`), func(keys []string) bool { return len(keys) == 0 })
	if err != nil || len(root.Children) != 2 || root.Get("b").Children != nil || root.Get("c").Children != nil {
		t.Errorf("got %+v, %v", root, err)
	}
}

// hujson is another reader of the same dialect. It is stricter about what a comment holds.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a": [1, /*,*/ "\u0062" ,/**/], "a": {},} // c`, `[,]`, `{"a":,}`, `[1]]`, `1,`, `[-0.5e1, null]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		root, err := Parse(text)
		if _, placed := errors.AsType[*SyntaxError](err); err != nil && !placed {
			t.Fatalf("%q: the error has no place: %v", text, err)
		}
		if err == nil && root == nil || !utf8.Valid(text) || bytes.ContainsAny(text, "\r\u2028\u2029") || len(text) > MaxDepth {
			return
		}
		want, wantErr := hujson.Parse(append(slices.Clip(text), '\n'))
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("%q: got %v, and hujson %v", text, err, wantErr)
		}
		if err != nil {
			return
		}
		var places, wantPlaces []int
		for value := range want.All() {
			wantPlaces = append(wantPlaces, value.StartOffset, value.EndOffset)
		}
		var walk func(*Node)
		walk = func(n *Node) {
			if n.KeyEnd > n.KeyStart {
				places = append(places, n.KeyStart, n.KeyEnd)
			}
			places = append(places, n.Start, n.End)
			for _, child := range n.Children {
				walk(child)
			}
		}
		if walk(root); !slices.Equal(places, wantPlaces) {
			t.Fatalf("%q: the values are at %v, and for hujson at %v", text, places, wantPlaces)
		}
	})
}
