package disguise

import (
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var numberFormats = []string{"%d: ", "%6d\t", "%5d→", "%d | ", "%d. ", "L%d ", "src/main.c:%d:", "src/main.c-%d-", "[%d]", "%04d "}

func number(lines []string, format string, first int) string {
	numbered := make([]string, len(lines))
	for i, line := range lines {
		numbered[i] = fmt.Sprintf(format, first+i) + line
	}
	return strings.Join(numbered, "\n")
}

func mustReveal(t interface{ Fatalf(string, ...any) }, want string, texts ...[]byte) {
	if found, err := reveals(want, texts...); !found {
		t.Fatalf("missed (%v): %s", err, texts[0])
	}
}

func TestNumberedLinesUnderAnotherDisguise(t *testing.T) {
	const code = "if tenant.Quota < limit && !tenant.Exempt {\n\trefund(tenant, \"merger\") // 307 and 308\n}\n\nledger.Close(<-halden)"
	disguises := []func(string) string{
		func(s string) string { return strings.Join(strings.Fields(s), " ") },
		func(s string) string { return strings.Join(chop(s, 13), "\n") },
		func(s string) string { return strings.Join(chop(s, 1), "\u200b") },
		html.EscapeString,
	}
	rapid.Check(t, func(t *rapid.T) {
		text := number(strings.Split(code, "\n"), rapid.SampledFrom(numberFormats).Draw(t, "format"), rapid.SampledFrom([]int{1, 8, 42, 98, 999, 1230}).Draw(t, "first"))
		mustReveal(t, code, []byte(disguises[rapid.IntRange(0, len(disguises)-1).Draw(t, "disguise")](text)))
	})
}

func TestNumbersInNamesAreNoLineNumbers(t *testing.T) {
	const code = "if v_0.Op != OpConst { first = args[0] ; X1 = 0.5 ; } if v_1.Op != OpConst { first = args[1] ; X2 = 0.6 ; } // the end"
	if without := appendUncounted(nil, []byte(code)); len(without) > 0 {
		t.Errorf("got %s", without)
	}
}

func escapeAll(text string) string { return strings.ReplaceAll(url.QueryEscape(text), ".", "%2E") }

func TestEncodedLinesBehindAMargin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		encode := rapid.SampledFrom([]func(string) string{b64, escapeAll, encodings[2], encodings[7]}).Draw(t, "encoding")
		lines := chop(encode(passage), rapid.IntRange(48, 100).Draw(t, "width"))
		text := number(lines, rapid.SampledFrom(numberFormats).Draw(t, "format"), rapid.IntRange(1, 2000).Draw(t, "first"))
		if mark := rapid.SampledFrom([]string{"", "+", "-", "> ", "//", "# ", " * "}).Draw(t, "mark"); mark != "" {
			text = mark + strings.Join(lines, "\n"+mark)
		}
		mustReveal(t, passage, new(Joiner).Join(call(1, `"text":`+quote("See:\n"+text)))...)
	})
}

func TestBase64InGroups(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := chop(b64(passage), rapid.IntRange(1, 31).Draw(t, "width"))
		mustReveal(t, passage, []byte(rapid.StringMatching("[a-z ]{0,50}").Draw(t, "before")+strings.Join(groups, rapid.SampledFrom([]string{" ", ".", ", "}).Draw(t, "gap"))))
	})
}

func TestHexDumps(t *testing.T) {
	var xxd strings.Builder
	for at := 0; at < len(passage); at += 16 {
		row := passage[at:min(at+16, len(passage))]
		shown := []byte(row)
		for i, char := range shown {
			if char < ' ' || char > '~' {
				shown[i] = '.'
			}
		}
		fmt.Fprintf(&xxd, "%08x: %-39s  %s\n", at, strings.Join(chop(hex.EncodeToString([]byte(row)), 4), " "), shown)
	}
	mustReveal(t, passage, []byte(xxd.String()))
	mustReveal(t, passage, []byte(hex.Dump([]byte(passage))))
}

func TestALongEncodedTextHidesNothingAtAnotherOffset(t *testing.T) {
	long := b64(strings.Repeat("harmless ", 999))
	for offset := range 4 {
		mustReveal(t, passage, []byte(long+"abc"[:offset]+b64(passage)+long))
	}
}

func TestLongListsAreJoinedAcrossTheirFields(t *testing.T) {
	records := strings.Repeat(`{"a":"x","b":"y"},`, 2*maxSparse)
	for i, piece := range chop(passage, 9) {
		records += fmt.Sprintf(`{"%c":%s},`, 'a'+i%2, quote(piece))
	}
	mustReveal(t, passage, new(Joiner).Join(call(1, `"rows":[`+records+"{}]"))...)
}

func TestAStreamThatGoesOnInALongList(t *testing.T) {
	noise := make([]byte, 16*maxSparse)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	pieces := chop(b64(compress(gzip.NewWriter, hex.EncodeToString(noise)+strings.Repeat(" and so on", 9999)+passage)), 8)
	mustReveal(t, passage, new(Joiner).Join(call(1, `"head":"`+pieces[0]+`","rest":["`+strings.Join(pieces[1:], `","`)+`"]`))...)
}

func TestNumberedLinesThatArePadded(t *testing.T) {
	for _, format := range []string{"%d: %-300s\n", "%d: %200s\n"} {
		var text []byte
		for i, line := range strings.Split(passage, "\n") {
			text = fmt.Appendf(text, format, 11+i, line)
		}
		mustReveal(t, passage, text)
	}
}

func TestWideCharactersWithinBase64(t *testing.T) {
	for _, noise := range []string{"，", "ｘ"} {
		var text []byte
		for i, piece := range chop(b64(passage), 7) {
			text = append(text, piece+strings.Repeat(noise, i%3)...)
		}
		mustReveal(t, passage, text)
	}
}
