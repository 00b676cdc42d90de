package termtext

import "testing"

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		"plain\ttext, 日本語 😀": "plain\ttext, 日本語 😀",
		"a\x1b[2Jb":          `a\x1b[2Jb`,
		"a\r\npostern: ok":   `a\r\npostern: ok`,
		"\u009b\u202e\x7f":   `\u009b\u202e\x7f`,
		"\U000e0041\u3164":   `\U000e0041\u3164`,
		"x\u2028\xffy":       `x\u2028\xffy`,
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestBlockKeepsOnlyLineFeeds(t *testing.T) {
	if got, want := Block("a\r\nb\rc\n"), "a\nb\\rc\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	if got, want := Clip("aé!", 2), "a… (3 more bytes)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJSONEscapesWhatATerminalWouldObey(t *testing.T) {
	got := string(JSON([]byte("[\n\"é\u009b\U000e0041##[\"]")))
	if want := "[\n\"é\\u009b\\udb40\\udc41#\\u0023[\"]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
