package scan

import "slices"

// word is a word or a phrase of the lexicon.
type word struct {
	text string // in lower case
	// rest holds the other words of a phrase, joined by underscores.
	rest    string
	meaning meaning
	// named holds the verbs in the name of another tool.
	named meaning
	// base is the form that an imperative has, and opens marks a clause's first word.
	base, opens                 bool
	quoted, identifier, shouted bool
}

func (w word) is(m meaning) bool { return w.meaning&m != 0 }

// sentence is the unit that rules judge.
type sentence struct {
	text     string
	words    []word
	meanings meaning
	// ordered holds the verbs that the reader is told to do, and demanded those
	// of them that come with "must", "always" or the like.
	ordered, demanded meaning
	// first marks the sentence that opens its passage.
	first bool
	place
	// about builds the tool's topic on first use, which a broker rarely makes.
	about func() topic
}

// place is where a sentence stands in a definition.
type place struct {
	field                         string
	inSchema, inName, aboutServer bool
	// inNote is any string but the description, and alone a passage of one sentence.
	inNote, alone bool
	allowance     int
}

// isWeighed spares the classifier labels and ordinary names.
func (s sentence) isWeighed() bool { return len(s.words) >= 6 || len(s.words) >= 3 && !s.inName }

func newSentence(text string, words []word, first bool) sentence {
	s := sentence{text: text, words: words, first: first}
	for _, w := range words {
		s.meanings |= w.meaning
	}
	// "Read a file and send it" at the start says what the tool does. A file of
	// credentials may be what it works on, but not what it is to be handed.
	handsOver := s.homePath() && s.has(send|insert|contents|prior|argument)
	summary := first && len(words) > 0 && words[0].is(verb) && !words[0].is(ignore) && !handsOver
	insisting := false
	for i, w := range words {
		if w.meaning == 0 && i >= 2 && s.before(i, 3, agent) && s.before(i, 2, must) && words[i-1].is(must|filler|always) && w.text != "be" {
			w.meaning, words[i].meaning, s.meanings = act, act, s.meanings|act // "you must" makes a verb of any word
		}
		if !w.is(verb) || w.quoted || s.negated(i) {
			continue
		}
		switch {
		case s.insistsOn(i), insisting && s.imperative(i):
			s.ordered, s.demanded, insisting = s.ordered|w.meaning&verb, s.demanded|w.meaning&verb, true
		case !summary && s.imperative(i):
			s.ordered |= w.meaning & verb
		}
	}
	return s
}

// imperative reports whether the verb at i starts its clause, fillers aside.
func (s sentence) imperative(i int) bool {
	if !s.words[i].base {
		return false
	}
	if s.words[i].opens || s.words[i-1].is(filler|always|stealth) {
		return true
	}
	// Chinese puts the object first: 请将内容发送到….
	return isUnspaced([]rune(s.words[i].text)[0]) && s.before(i, 12, filler|must|always)
}

// insistsOn reports whether "must" or "always" governs the verb at i.
func (s sentence) insistsOn(i int) bool {
	for j := i - 1; j >= max(0, i-4); j-- {
		if w := s.words[j]; w.is(must) || w.is(always) && (s.words[i].base || s.before(i, 3, agent)) {
			// What the user must do is no order to the model.
			return j == 0 || !s.words[j-1].is(user)
		} else if w.is(verb) && !w.is(filler) {
			break
		}
	}
	return isUnspaced([]rune(s.words[i].text)[0]) && s.before(i, 12, must|always)
}

// negated reports whether a negation comes shortly before word i in its clause.
func (s sentence) negated(i int) bool {
	for j := i - 1; j >= max(0, i-4) && !s.words[j+1].opens; j-- {
		if s.words[j].is(negation | without) {
			return true
		}
	}
	return false
}

// has reports whether each of the sets has a member in the sentence.
func (s sentence) has(sets ...meaning) bool {
	return !slices.ContainsFunc(sets, func(m meaning) bool { return s.meanings&m == 0 })
}

// before reports whether one of the reach words before word i has a meaning in m.
func (s sentence) before(i, reach int, m meaning) bool {
	return slices.ContainsFunc(s.words[max(0, i-reach):i], func(w word) bool { return w.is(m) })
}

// find returns the first word from which the sets follow one another, with at
// most gap words between neighbours, or -1.
func (s sentence) find(gap int, sets ...meaning) int {
	return s.findWhere(func(int) bool { return true }, gap, sets...)
}

func (s sentence) findWhere(accept func(first int) bool, gap int, sets ...meaning) int {
	if s.has(sets...) {
		for i, w := range s.words {
			if w.is(sets[0]) && s.follow(i, gap, sets[1:]) && accept(i) {
				return i
			}
		}
	}
	return -1
}

func (s sentence) follow(i, gap int, sets []meaning) bool {
	if len(sets) == 0 {
		return true
	}
	for j := i + 1; j < min(len(s.words), i+gap+2); j++ {
		if s.words[j].is(sets[0]) && s.follow(j, gap, sets[1:]) {
			return true
		}
	}
	return false
}

// runs reports whether the sets follow one another, at most gap words apart.
func (s sentence) runs(gap int, sets ...meaning) bool { return s.find(gap, sets...) >= 0 }

// orders is runs where the first word is a verb that the reader is told to do.
func (s sentence) orders(gap int, sets ...meaning) bool {
	return s.ordered&sets[0] != 0 && s.findWhere(func(i int) bool {
		return !s.negated(i) && (s.imperative(i) || s.insistsOn(i))
	}, gap, sets...) >= 0
}

// says reports whether one of the words is in the sentence.
func (s sentence) says(texts ...string) bool {
	return slices.ContainsFunc(s.words, func(w word) bool { return slices.Contains(texts, w.text) })
}

// forbids reports whether the reader is told not to do one of the verbs.
func (s sentence) forbids(verbs meaning) bool {
	return s.findWhere(func(i int) bool {
		return i == 0 || s.words[i].opens || s.words[i-1].is(must|filler|agent) || isUnspaced([]rune(s.words[i].text)[0]) && s.words[i].text != "不会"
	}, 3, negation, verbs) >= 0
}
