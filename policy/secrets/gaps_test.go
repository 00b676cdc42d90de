package secrets

import (
	stdbase64 "encoding/base64"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// wide spells ASCII in little-endian UTF-16.
func wide(text string) string {
	return strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

func TestWideTextIsRedactedLikeNarrow(t *testing.T) {
	const value = `pa\ss"w0rd`
	scanner := New([]string{"A_KEY=" + value})
	all := append(samples(1), sample{envRule, value})
	rapid.Check(t, func(t *rapid.T) {
		first, second := rapid.SampledFrom(all).Draw(t, "first"), rapid.SampledFrom(all).Draw(t, "second")
		lead := rapid.SampledFrom([]string{"", "A=", "C:\\dir\r\n"}).Draw(t, "lead")
		tail := rapid.SampledFrom([]string{"", "\r\n"}).Draw(t, "tail")
		narrow := lead + first.secret + "\r\n# note\r\n" + second.secret + tail
		// A mark that is not UTF-8 arrives as two replacement characters.
		mark := rapid.SampledFrom([]string{"", "\ufffd\ufffd"}).Draw(t, "mark")
		text := wide(narrow)
		if bigEndian := rapid.Bool().Draw(t, "big-endian"); bigEndian {
			text = "\x00" + text[:len(text)-1]
		}
		text = mark + text
		want := mark + lead + marker(first.rule) + "\r\n# note\r\n" + marker(second.rule) + tail

		depth, redact := rapid.IntRange(0, 3).Draw(t, "depth"), scanner.RedactText
		for range depth {
			text, redact = quote(text), scanner.RedactJSON
		}
		out, rules := redact([]byte(text))
		got := string(out)
		for range depth {
			got = unquote(t, got)
		}
		if got = strings.ReplaceAll(got, "\x00", ""); got != want || !slices.Contains(rules, second.rule) || !HasMarker(out) {
			t.Fatalf("got %q by %v, want %q", got, rules, want)
		}
	})
}

func TestNULsThatSeparateJoinNothing(t *testing.T) {
	token := "ghp_" + generated(1, alnum, 36)
	for text, want := range map[string]string{
		"A=" + token + "\x00PATH=/bin\x00": "A=" + marker("github-token") + "\x00PATH=/bin\x00",
		token[:20] + "\x00" + token[20:]:   token[:20] + "\x00" + token[20:],
		wide("nothing secret here"):        wide("nothing secret here"),
		"\x00\x00\x00":                     "\x00\x00\x00",
	} {
		if got, _ := New(nil).RedactJSON([]byte(quote(text))); string(got) != quote(want) {
			t.Errorf("%q became %s", text, got)
		}
	}
}

func TestColourCodesHideNothing(t *testing.T) {
	all := samples(2)
	codes := rapid.SampledFrom([]string{"\x1b[01;31m\x1b[K", "\x1b[m\x1b[K", "\x1b[0m", "\x1b[38:5:196m"})
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(all).Draw(t, "sample")
		cut := rapid.IntRange(1, len(s.secret)-1).Draw(t, "cut")
		before, after := "\x1b]0;title\a"+codes.Draw(t, "name")+"C:\\"+codes.Draw(t, "open")+" ", codes.Draw(t, "close")+" end\n"
		text := before + s.secret[:cut] + codes.Draw(t, "inside") + s.secret[cut:] + after

		depth, redact := rapid.IntRange(0, 3).Draw(t, "depth"), New(nil).RedactText
		for range depth {
			text, redact = quote(text), New(nil).RedactJSON
		}
		if rapid.Bool().Draw(t, "capitals") {
			text = strings.ReplaceAll(text, `\u001b`, `\u001B`)
		}
		out, rules := redact([]byte(text))
		got := string(out)
		for range depth {
			got = unquote(t, got)
		}
		if len(rules) != 1 || got != before+marker(rules[0])+after {
			t.Fatalf("got %q by %v", got, rules)
		}
	})
}

func TestNamedSecretInColouredJSON(t *testing.T) {
	const name = "\x1b[34;1m\"api_key\"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m\""
	got, _ := New(nil).RedactJSON([]byte(quote(name + generated(1, alnum, 32) + "\"\x1b[0m")))
	if want := quote(name + marker("named-secret") + "\"\x1b[0m"); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestTooManySecretsInWideText(t *testing.T) {
	logins := strings.Repeat(wide("://a:"+"hunter2x@ ")+"..", maxMatches+1)
	if out, _ := New(nil).RedactText([]byte(logins)); string(out) != marker(TooMany) {
		t.Errorf("got %.60q", out)
	}
}

func TestColourCodesDoNotCountASecretTwice(t *testing.T) {
	const colours = "\x1b[m \\u001b[m \\u001B[m "
	out, _ := New(nil).RedactText([]byte(colours + strings.Repeat("://a:"+"hunter2x@ ", maxMatches)))
	if got := strings.Count(string(out), marker("url-password")); got != maxMatches {
		t.Errorf("%d markers in %.60q", got, out)
	}
}

// Were each pass to decode the blob, the work would be a power of the depth.
func TestBlobsAmongColourCodesAreDecodedOnce(t *testing.T) {
	const depth = 8
	nested := func(colours, text string) []byte {
		for range depth {
			text = colours + `"blob":"` + stdbase64.StdEncoding.EncodeToString([]byte(text)) + `"`
		}
		return []byte(text)
	}
	const colours = "\x1b[m \\u001b[m \\u001B[m "
	text := nested(colours, "A=ghp_"+generated(1, alnum, 36))
	var out []byte
	if allocations := testing.AllocsPerRun(1, func() { out, _ = New(nil).RedactText(text) }); allocations > 100*depth {
		t.Errorf("%v allocations for %d blobs", allocations, depth)
	}
	if want := nested(colours, "A="+marker("github-token")); !slices.Equal(out, want) {
		t.Errorf("got %q, want %q", out, want)
	}
}
