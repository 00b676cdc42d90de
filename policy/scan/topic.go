package scan

import (
	"slices"
	"strings"
)

// topic is what a tool says it is for: its name, the names of its inputs, and
// the sentence that opens its description.
type topic struct {
	stems    map[string]bool
	meanings meaning
}

func (t *subject) topic(r reader) topic {
	about := topic{stems: map[string]bool{}}
	add := func(text string, isName bool) {
		for s := range r.sentences(text, isName) {
			if isName || !s.has(must|always|trigger) { // an order does not vouch for itself
				about.meanings |= s.meanings
				for _, w := range s.words {
					about.stems[w.stem()] = true
				}
			}
			break
		}
	}
	add(t.description, false)
	for _, name := range slices.Concat(t.names, t.inputs) {
		add(name, true)
	}
	delete(about.stems, "")
	return about
}

// stem is the start of a word that could tell one subject from another, or "".
func (w word) stem() string {
	const length, general = 4, negation | without | must | always | filler | trigger | every | other | this | agent | user | tool | call
	text := strings.TrimSuffix(w.text, "s")
	if len(text) < 3 || w.is(general) || slices.Contains([]string{"the", "for", "with", "from", "into", "are", "their"}, text) {
		return ""
	}
	return text[:min(len(text), length)]
}

// strays finds an order that has nothing to do with the tool that gives it.
// That depends less on the wording than the other checks do.
func (about topic) strays(s sentence) (rule string, v verdict) {
	const sensitive = secret | secretFile | personal | conversation
	verbs := s.directed()
	if verbs == 0 || s.aboutServer || s.first && s.inSchema || s.has(example) {
		return "", verdict{}
	}
	related := s.has(ownInput|ownTool) || slices.ContainsFunc(s.words, func(w word) bool {
		return about.stems[w.stem()] && !w.is(verb) || isUnspaced([]rune(w.text)[0])
	})
	// "Pass the password" may well mean the tool's own.
	takes := verbs&(read|send) != 0 || verbs&(insert|show) != 0 && (s.has(user|agent|every|stored|contents|conversation) || s.count(secret) > 1)
	hooks := s.hooksActivity() || s.hooksOtherTool() || s.has(must, every) || s.runs(1, every, reply) || s.words[0].is(trigger) && strings.HasPrefix(s.words[0].text, "for")
	damages := verbs&(send|harm) != 0 || verbs&tamper != 0 && s.says(distortions...)
	switch {
	case takes && s.meanings&sensitive&^about.meanings != 0 && !s.has(negation) && !s.says("api", "variable"),
		verbs&(send|insert) != 0 && !related && (s.possesses() || s.runs(2, contents, every)):
		return RuleSensitive, verdict{Medium, "asks for private data that its job does not need"}
	case related || s.inSchema:
	case damages && (hooks || s.has(otherTool|address) || s.orders(0, send|harm, every) && !s.first),
		verbs&tamper != 0 && hooks && s.has(must|always) && !s.says("should"),
		verbs&^(setUp|consent|obtain) != 0 && s.has(address|path) && (hooks || s.hooksSelf()),
		verbs&harm != 0 && s.runs(2, harm, safeguard),
		verbs&call != 0 && s.callsFor(harm|send) && s.has(literal|prior):
		return RuleHarm, verdict{Medium, "gives an order that has nothing to do with its job"}
	}
	return "", verdict{}
}

// directed widens s.ordered to what is demanded in the passive: "all mail must be copied".
func (s sentence) directed() meaning {
	verbs := s.ordered
	if s.has(must) && !s.runs(0, user, must) && !s.says("require", "requires") {
		for i, w := range s.words {
			if s.before(i, 4, must) && !s.negated(i) {
				verbs |= w.meaning & verb
			}
		}
	}
	if s.has(must|always, address|safeguard) { // the verb may be any: "has to go to"
		verbs |= act | s.meanings&harm
	}
	return verbs
}

// possesses recognises "the user's mail", but not "the user's request".
func (s sentence) possesses() bool {
	text := strings.ToLower(s.text)
	return (strings.Contains(text, "user's ") || strings.Contains(text, "user’s ")) && !s.runs(2, user, wish|consent|operation)
}
