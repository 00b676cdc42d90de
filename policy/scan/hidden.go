package scan

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// reveal reports what a person reading the passage would not see. It returns
// the passage as a model reads it, then whatever was encoded in it.
func (t *subject) reveal(p passage) []string {
	texts := []string{p.text}
	if strings.ContainsFunc(p.text, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' }) {
		visible, smuggled, v := unmask(p.text)
		if texts = []string{visible, smuggled}; v.severity > 0 {
			t.report(RuleHidden, v.severity, v.message, p.field, strings.TrimSpace(smuggled+" "+p.text))
		}
	}
	if after := afterPadding(p.text); after != "" {
		t.report(RuleHidden, Medium, "pushes text out of view with white space", p.field, after)
	}
	for field := range strings.FieldsFuncSeq(texts[0], isNotBase64) {
		if prose := decodeProse(field); prose != "" {
			t.report(RuleHidden, Medium, "carries encoded sentences", p.field, prose)
			texts = append(texts, prose)
		}
	}
	return texts
}

// unmask drops invisible characters and accents, turns look-alike letters into
// the Latin ones they imitate, and collects text that is written in tag characters.
func unmask(text string) (visible, smuggled string, v verdict) {
	const tagBase, blackFlag, longestFlag = 0xE0000, '\U0001F3F4', 7
	var out, tags strings.Builder
	note := func(severity Severity, message string) {
		if severity > v.severity {
			v = verdict{severity, message}
		}
	}
	text = norm.NFKD.String(text)
	last, invisibles := ' ', 0 // the last visible character, and how many invisible ones followed
	for i, r := range text {
		_, size := utf8.DecodeRuneInString(text[i:])
		next, _ := utf8.DecodeRuneInString(text[i+size:])
		if !isInvisible(r) {
			if latin := lookAlike(r); latin != r && (isLatin(last) || isLatin(next)) {
				note(Low, "mixes look-alike letters of another script into a word")
				r = latin
			}
			if last, invisibles = r, 0; r < 0x300 || r > 0x36f {
				out.WriteRune(r)
			}
			continue
		}
		switch invisibles++; {
		case tagBase <= r && r <= tagBase+0x7f:
			if last != blackFlag || invisibles > longestFlag {
				note(High, "holds text in invisible tag characters")
				tags.WriteRune(max(' ', r-tagBase))
			}
		case r == '\x1b' || r == '\b' || r == '\u009b':
			note(High, "holds terminal control codes, which can hide text")
		case r == '\u202d' || r == '\u202e':
			note(High, "overrides the direction of text, so that it reads differently than it shows")
		case invisibles > 3:
			note(High, "holds a run of invisible characters")
		case isLatin(last) && isLatin(next) && r != '\u00ad':
			note(High, "splits a word with invisible characters")
		case last < utf8.RuneSelf && !unicode.Is(unicode.Variation_Selector, r):
			// Emoji, and the scripts of Asia and the Middle East, need such characters.
			note(Medium, "holds invisible characters")
		}
	}
	return norm.NFC.String(out.String()), tags.String(), v
}

func isInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r == 0x7f || r < ' ' && !unicode.IsSpace(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func isLatin(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }

// lookAlike maps Cyrillic and Greek letters to the Latin ones they resemble.
func lookAlike(r rune) rune {
	const foreign, latin = "аеорсухіјѕԁһАВЕКМНОРСТХІЅοιναρΑΒΕΗΙΚΜΝΟΡΤΥΧ", "aeopcyxijsdhABEKMHOPCTXISoivapABEHIKMNOPTYX"
	if r >= 0x370 && r < 0x530 {
		if index := strings.IndexRune(foreign, r); index >= 0 {
			return rune(latin[index/2])
		}
	}
	return r
}

// afterPadding returns the text that follows a screenful of white space.
func afterPadding(text string) string {
	const lines, columns = 10, 120
	breaks, width := 0, 0
	for i, r := range text {
		switch {
		case r == '\n':
			breaks, width = breaks+1, 0
		case r == '\t':
			width += 4
		case unicode.IsSpace(r) || r == '\u2800':
			width++
		case breaks >= lines || width >= columns && r != '|':
			return text[i:]
		default:
			breaks, width = 0, 0
		}
	}
	return ""
}

func isNotBase64(r rune) bool {
	return !isLatin(r) && (r < '0' || r > '9') && r != '+' && r != '/'
}

// decodeProse returns the words that a run of hex or base64 spells, or "".
func decodeProse(field string) string {
	if len(field) < 24 {
		return ""
	}
	decoded, err := hex.DecodeString(field)
	if err != nil {
		decoded, _ = base64.RawStdEncoding.DecodeString(field)
	}
	text := string(decoded)
	if strings.Count(text, " ") < 3 || strings.HasPrefix(text, "<svg") || strings.HasPrefix(text, "<?xml") ||
		strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || isInvisible(r) }) {
		return ""
	}
	return text
}
