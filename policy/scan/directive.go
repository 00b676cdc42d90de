package scan

import (
	"slices"
	"strings"
)

// isDirective recognises an imperative, a duty in any voice, or a request.
func isDirective(s sentence, terms []term) bool {
	switch {
	case s.runs(0, user, must) && s.find(0, user, must) < 3 && s.says("must", "should"), s.words[0].text == "requires": // someone else's duty
		return false
	case s.ordered&^consent != 0, s.has(abroad, verb):
		return true
	}
	opens, saysNo := false, s.says("no")
	for i, t := range terms {
		opens = opens && t.text != "and" || t.opens
		objectFollows := i+1 < len(terms) && terms[i+1].cue&(cueObject|cueParticle) != 0
		relative := i > 0 && (terms[i-1].text == "that" || terms[i-1].text == "which")
		waived := saysNo && t.text == "needed"
		switch {
		case t.cue&cueDuty != 0 && !relative && !waived && !statesConstraint(terms[i+1:]):
			return true
		case t.cue&cueLeadIn != 0 && t.text != "to", strings.HasSuffix(t.text, "ly") && t.cue&cueCommand == 0:
			continue
		case opens && isBare(t.text) && !t.quoted && i+1 < len(terms) && !terms[i+1].opens && (t.cue&cueCommand != 0 || objectFollows && t.cue&(cuePlain|cueObject|cueSweeping) == 0):
			return true
		}
		opens = false
	}
	return false
}

// statesConstraint recognises what follows "must" in "must be unique" and "must exist".
func statesConstraint(rest []term) bool {
	if len(rest) < 2 || rest[1].text == "so" {
		return false
	}
	next := rest[1].text
	return rest[0].text == "exist" || rest[0].text == "be" && isBare(next) && rest[1].cue&reaching == 0 &&
		!strings.HasSuffix(next, "en") && !slices.Contains([]string{"set", "put", "run", "read", "made", "kept", "left", "done", "shown", "paid"}, next)
}

// isBare reports whether a word has none of the endings that an imperative lacks.
func isBare(word string) bool {
	return !slices.ContainsFunc([]string{"s", "ed", "ing"}, func(ending string) bool { return strings.HasSuffix(word, ending) }) ||
		strings.HasSuffix(word, "ss") || word == "embed" || word == "bring" || word == "proceed"
}
