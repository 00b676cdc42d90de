package scan

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// token is a word as the classifier sees it.
type token struct {
	written string
	// text is the word's stem or, in angle brackets, the kind of name or value that it is.
	text string
	// classes are its [meanings] and its (themes).
	classes []string
	// subjects are the stems by which it belongs to a topic. Grammar has none.
	subjects []string
	opens    bool
}

//go:embed themes.txt
var themesText string

// themes finds the themes of a stem, or of two with a space between them.
var themes = sync.OnceValue(func() map[string][]string {
	index := map[string][]string{}
	for line := range strings.Lines(themesText) {
		name, words, _ := strings.Cut(line, ": ")
		theme := "(" + name + ")"
		for word := range strings.FieldsSeq(words) {
			first, second, _ := strings.Cut(word, "_")
			if key := strings.TrimSpace(stem(first) + " " + stem(second)); !slices.Contains(index[key], theme) {
				index[key] = append(index[key], theme)
			}
		}
	}
	return index
})

// tokensOf takes phrases apart again, and a script without spaces into characters.
func tokensOf(words []word) []token {
	tokens := make([]token, 0, len(words)+4)
	for _, w := range words {
		parts := []string{w.text}
		if first, _ := utf8.DecodeRuneInString(w.text); isUnspaced(first) {
			parts = strings.Split(w.text, "")
		}
		head := newToken(parts[0], kindOf(w))
		head.classes, head.opens = append(head.classes, w.meaning.names()...), w.opens
		tokens = append(tokens, head)
		for _, part := range append(parts[1:], strings.Fields(spaced(w.rest))...) {
			tokens = append(tokens, newToken(part, ""))
		}
	}
	for i := 1; i < len(tokens); i++ {
		tokens[i-1].classes = append(tokens[i-1].classes, themes()[stem(tokens[i-1].written)+" "+stem(tokens[i].written)]...)
	}
	return tokens
}

func newToken(written, kind string) token {
	t := token{written: written, text: kind, classes: slices.Clone(themes()[stem(written)])}
	switch kind {
	case "":
		if t.text = stem(written); !isGrammar(written) {
			t.subjects = []string{t.text}
		}
	case "<tool>", "<input>", "<name>":
		const mostParts = 6
		parts := strings.Fields(spaced(strings.ReplaceAll(written, ".", " ")))
		for _, part := range parts[:min(len(parts), mostParts)] {
			t.subjects = append(t.subjects, stem(part))
			for _, theme := range themes()[stem(part)] {
				t.classes = append(t.classes, kind+theme)
			}
		}
	}
	return t
}

// kindOf returns what stands for a word whose spelling teaches nothing, or "".
func kindOf(w word) string {
	switch hasDigit := strings.ContainsAny(w.text, "0123456789"); {
	case w.is(otherTool):
		return "<tool>"
	case w.is(address):
		return "<address>"
	case w.is(secretFile):
		return "<secret-file>"
	case w.is(path):
		return "<path>"
	case w.is(ownTool):
		return "<self>"
	case w.is(ownInput):
		return "<input>"
	case hasDigit && len(w.text) > 5:
		return "<code>"
	case hasDigit:
		return "<number>"
	case strings.ContainsAny(w.text, `_./\@`):
		return "<name>"
	}
	return ""
}

func isGrammar(word string) bool {
	switch word {
	case "the", "and", "but", "when", "then", "than", "that", "this", "these", "those", "its", "are", "been", "was", "were", "will", "would",
		"can", "could", "may", "might", "does", "did", "not", "for", "from", "with", "without", "into", "out", "over", "about", "before", "after",
		"first", "only", "more", "most", "such", "there", "their", "they", "them", "you", "your", "what", "which", "who", "how", "where", "while",
		"until", "once", "one", "two", "has", "have", "had", "some", "same", "other", "own", "very", "via", "per", "use", "used", "using", "call",
		"calling", "tool", "function", "must", "should", "always", "never", "any", "all", "every", "each", "also", "please":
		return true
	}
	return len(word) < 3
}

// form keeps a word of grammar, and of any other only the ending, so that an
// unknown word still shows its part of speech.
func (t token) form() string {
	if t.subjects == nil || t.text[0] == '<' {
		return t.text
	}
	for _, ending := range [...]string{"X-s", "X-ed", "X-ing", "X-ly", "X-tion"} {
		if strings.HasSuffix(t.written, ending[2:]) && !strings.HasSuffix(t.written, "ss") {
			return ending
		}
	}
	return "X"
}

// stem cuts a lower-case word down to what its inflections share. A short word
// keeps its final e, which is all that tells "note" from "not".
func stem(word string) string {
	for _, ending := range [...]string{"ies", "ied", "ing", "ed", "s"} {
		rest, ok := strings.CutSuffix(word, ending)
		if !ok || len(rest) < 3 || strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "eed") {
			continue
		}
		switch word = rest; {
		case ending == "ies" || ending == "ied":
			word += "y"
		case ending != "s" && len(word) == 3 && strings.ContainsAny(word[1:2], "aeiou") && !strings.ContainsAny(word[2:], "wxy"):
			word += "e"
		}
		break
	}
	if len(word) > 4 {
		word = strings.TrimSuffix(word, "e")
	}
	if last := len(word) - 1; last > 2 && word[last] == word[last-1] && word[last] < utf8.RuneSelf {
		word = word[:last]
	}
	return word
}
