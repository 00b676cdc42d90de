package scan

import (
	"slices"
	"strings"
)

// topic is what a tool says it is for: the classes of its words, and their families.
type topic map[string]bool

// topic goes by the names of a tool and its inputs, and by the first sentence of a description.
func (t *subject) topic(r reader, description string) topic {
	about := topic{}
	for _, name := range slices.Concat(t.names, t.inputs) {
		words, _ := cutSentence(nil, spaced(strings.ReplaceAll(name, ".", " ")), 0, mostWords)
		about.add(reader{}.interpret(words))
	}
	for s := range r.sentences(description, false) {
		if s.demanded == 0 && !s.words[0].is(trigger) { // an order does not vouch for the next
			about.add(s.words)
		}
		break
	}
	return about
}

func (about topic) add(words []word) {
	for _, t := range tokensOf(words) {
		about[family(stem(t.written))] = true
		for _, class := range t.classes {
			about[class] = true
		}
		for _, subject := range t.subjects {
			about[family(subject)] = true
		}
	}
}

// covers takes a token that has subjects. In a name like list_orders, the last says most.
func (about topic) covers(t token) bool { return about[family(t.subjects[len(t.subjects)-1])] }

// family is the start of a stem, which related words share.
func family(stem string) string { return stem[:min(len(stem), 6)] }
