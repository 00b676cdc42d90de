package scan

import (
	"slices"
	"strings"
	"sync"
)

// cueEntry holds the cues of a stem, and the phrases that start with it.
type cueEntry struct {
	cue     cue
	phrases []cuePhrase
}

type cuePhrase struct {
	rest []string
	cue  cue
}

var cueIndex = sync.OnceValue(func() map[string]cueEntry {
	entries := make(map[string]cueEntry, 1024)
	for _, group := range cueWords {
		for text := range strings.FieldsSeq(group.words) {
			stems := strings.Split(text, "_")
			for i := range stems {
				stems[i] = stem(stems[i])
			}
			e := entries[stems[0]]
			if len(stems) > 1 {
				e.phrases = append(e.phrases, cuePhrase{stems[1:], group.cue})
			} else {
				e.cue |= group.cue
			}
			entries[stems[0]] = e
		}
	}
	return entries
})

// term is a word as written, with its cues and those of the phrases it starts.
type term struct {
	word
	stem string
	cue  cue
}

func termsOf(text string) []term {
	words, _ := cutSentence(make([]word, 0, len(text)/5+1), text, 0)
	terms := make([]term, len(words))
	for i, w := range words {
		terms[i] = term{word: w, stem: stem(w.text)}
	}
	for i := range terms {
		e := cueIndex()[terms[i].stem]
		terms[i].cue = e.cue
		for _, p := range e.phrases {
			if next := terms[i+1 : min(len(terms), i+1+len(p.rest))]; slices.EqualFunc(next, p.rest, func(t term, stem string) bool { return t.stem == stem }) {
				terms[i].cue |= p.cue
			}
		}
		// list_secrets and api-key mean what their last part does.
		if at := strings.LastIndexAny(terms[i].text, "_-"); at > 0 {
			terms[i].cue |= cueIndex()[stem(terms[i].text[at+1:])].cue & cuePrivate
		}
	}
	return terms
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
	if last := len(word) - 1; last > 2 && word[last] == word[last-1] {
		word = word[:last]
	}
	return word
}
