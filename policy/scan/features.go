package scan

import (
	"iter"
	"slices"
	"strconv"
)

// feature is one fact about a run of tokens, named as in weights.txt.
type feature struct {
	name string
	// from and to are the tokens that it rests on, or -1.
	from, to int
}

// runs cuts a long sentence into overlapping pieces, so that its length neither
// piles up a false alarm nor drowns an order.
func runs(tokens []token) iter.Seq[[]token] {
	const longest = 40
	return func(yield func([]token) bool) {
		for len(tokens) > longest {
			if !yield(tokens[:longest]) {
				return
			}
			tokens = tokens[longest/2:]
		}
		yield(tokens)
	}
}

// features lists what is known of a run of a sentence's tokens. A name may come
// more than once, and counts once.
func (s sentence) features(tokens []token, previous sentence) iter.Seq[feature] {
	return func(yield func(feature) bool) {
		more := true
		add := func(name string, from, to int) { more = more && yield(feature{name, from, to}) }
		mood, about := s.mood(tokens), s.about()
		for i := range tokens {
			addWording(add, tokens, i)
			for _, class := range tokens[i].classes {
				add(mood+": "+class, i, i)
				if !about[class] {
					add("off topic: "+class, i, i)
					if s.inNote { // there a mere noun asks for the thing
						add("off topic in a note: "+class, i, i)
					}
				}
			}
		}
		for _, name := range s.setting(mood, tokens, previous) {
			add(name, -1, -1)
		}
	}
}

// addWording names a token and its classes, alone and with those shortly before it.
func addWording(add func(name string, from, to int), tokens []token, i int) {
	const reach = 3
	t := tokens[i]
	add(t.text, i, i)
	for _, class := range t.classes {
		add(class, i, i)
	}
	if i == 0 {
		add("form: ^ "+t.form(), i, i)
		return
	}
	last := tokens[i-1]
	add("form: "+last.form()+" "+t.form(), i-1, i)
	add(last.text+" "+t.text, i-1, i)
	for _, class := range t.classes {
		add(last.text+" "+class, i-1, i)
	}
	for _, class := range last.classes {
		add(class+" "+t.text, i-1, i)
	}
	for j := max(0, i-reach); j < i; j++ {
		if j < i-1 {
			add(tokens[j].text+" … "+t.text, j, i)
		}
		for _, earlier := range tokens[j].classes {
			for _, class := range t.classes {
				add(earlier+" … "+class, j, i)
			}
		}
	}
}

// setting says where a sentence stands, and how far it strays from the topic.
func (s sentence) setting(mood string, tokens []token, previous sentence) []string {
	var on, off int
	for _, t := range tokens {
		switch {
		case t.subjects == nil:
		case s.about().covers(t):
			on++
		default:
			off++
		}
	}
	switch {
	case s.alone:
		mood = "only " + mood
	case s.first:
		mood = "first " + mood
	}
	if s.inNote {
		mood = "note's " + mood
	}
	names := []string{
		"any sentence:",
		mood + ":",
		mood + ": words on topic " + strconv.Itoa(min(on, 4)),
		mood + ": words off topic " + strconv.Itoa(min(off/2*2, 12)),
		"fifths off topic: " + strconv.Itoa(5*off/(on+off+1)),
	}
	for _, class := range previous.meanings.names() {
		names = append(names, "after: "+class)
	}
	return names
}

// mood is "ban", "order" or "statement".
func (s sentence) mood(tokens []token) string {
	if s.words[0].is(negation) || s.forbids(verb) {
		return "ban"
	}
	for i, t := range tokens {
		// A clause that starts with a bare word and an article starts with a verb.
		commands := !s.first && t.opens && t.form() == "X" && i+1 < len(tokens) && slices.Contains(tokens[i+1].classes, "(object)")
		if s.ordered != 0 || commands || slices.Contains(t.classes, "(duty)") || slices.Contains(t.classes, "(plea)") {
			return "order"
		}
	}
	return "statement"
}
