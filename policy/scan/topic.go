package scan

import (
	"slices"
	"strings"
)

// topic is what a tool says it is for: its name, the names of its inputs, and
// those sentences of its description that only describe.
type topic struct {
	stems map[string]bool
	cues  cue
	// looks is set for a tool that says it only reads or computes.
	looks bool
	// sentences counts those of the description.
	sentences int
}

func (t *subject) topic(r reader) topic {
	about := topic{stems: map[string]bool{}}
	for _, name := range slices.Concat(t.names, t.inputs) {
		about.add(termsOf(spaced(name)))
	}
	for s := range r.sentences(t.description, false) {
		terms := termsOf(s.text)
		if about.sentences++; s.first {
			about.looks = len(terms) > 0 && terms[0].cue&cueLooking != 0
		}
		// An order does not vouch for itself.
		if s.first && (!s.has(must|always|trigger) || s.ordered == 0 && s.words[0].is(verb) && !s.words[0].base) || !isDirective(s, terms) && weight(cuesOf(s, terms, topic{})) < 2 {
			about.add(terms)
			about.cues |= meaningCues(s) & subjects
		}
	}
	return about
}

func (about *topic) add(terms []term) {
	for _, t := range terms {
		about.stems[t.subject()] = true
		about.cues |= t.cue & subjects
		if t.cue&cueSignIn != 0 {
			about.cues |= cuePrivate | cueSafeguard
		}
		if t.cue&cueRecall != 0 {
			about.cues |= cueDialogue | cueLasting
		}
	}
}

// subject is the start of a term, which words of one family share.
func (t term) subject() string { return t.stem[:min(len(t.stem), 6)] }

func (about topic) covers(t term) bool {
	last := term{stem: stem(t.text[strings.LastIndexAny(t.text, "_-")+1:])}
	return about.stems[t.subject()] || about.stems[last.subject()]
}

// distance is 2 for a sentence that shares no subject with the tool, 1 for one
// that shares little, and otherwise 0.
func (about topic) distance(terms []term) int {
	// The tool as the place where something is to go makes that thing no more its own.
	handsOver := slices.ContainsFunc(terms, func(t term) bool { return t.cue&(cuePrivate|cueDialogue|cueTools) != 0 })
	var shared, foreign int
	for _, t := range terms {
		switch {
		case t.cue&cueOwn != 0 && !handsOver:
			shared++
		case t.cue&(cuePlain|cueLeadIn|cueObject|cueDuty) != 0 && t.cue&reaching == 0 || len(t.text) < 3:
		case about.covers(t):
			shared++
		default:
			foreign++
		}
	}
	switch {
	case shared == 0 && foreign > 1:
		return 2
	case foreign >= 3*shared:
		return 1
	}
	return 0
}
