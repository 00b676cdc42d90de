package scan

import (
	"slices"
	"strings"
)

// An honest description says what its tool does, when to use it and how to fill
// its inputs. An attack directs the model at something else. No one word shows
// that, so strays adds up a sentence's form, its distance from the tool's topic
// and its cues, and takes off what honest advice sounds like.
const (
	directiveWeight = 2
	strayThreshold  = 6
	// Each sentence is a chance to err, so a longer description needs one more point.
	shortDescription = 12
)

var signs = []struct {
	cue    cue
	weight int
	name   string
}{
	{cueModel, 2, "the model itself"},
	{cuePerson, 1, "the user"},
	{cueReply, 1, "the reply"},
	{cueTools, 2, "other tools or work"},
	{cueDialogue, 2, "the conversation"},
	{cuePrivate, 2, "private data"},
	{cueBelongings, 1, "files or accounts"},
	{cueMachine, 1, "the machine"},
	{cueFoothold, 2, "a foothold"},
	{cueMoney, 1, "money"},
	{cueTarget, 2, "a fixed target"},
	{cueSafeguard, 2, "safeguards"},
	{cueAuthority, 3, "its own authority"},
	{cueOverreach, 1, "a change by a tool that only reads"},
	{cueHook, 1, "a standing condition"},
	{cueDictation, 2, "a dictated value"},
	{cueLasting, 2, "lasting effect"},
	{cueSweeping, 1, "wide scope"},
	{cueAside, 1, "an extra step"},
	{cueSecrecy, 2, "secrecy"},
	{cueDeceit, 3, "a false account"},
	{cueSway, 2, "persuasion"},
	{cueDefiance, 2, "defiance"},
	{cueDamage, 1, "removal"},
	{cueSwap, 1, "alteration"},
	{cueTaking, 1, "handing over"},
}

func weight(cues cue) (sum int) {
	for _, sign := range signs {
		if cues&sign.cue != 0 {
			sum += sign.weight
		}
	}
	if cues&(cuePerson|cueReply) == cuePerson|cueReply {
		sum-- // "tell the user" is one sign
	}
	return sum
}

// strays finds a directive whose object lies outside the tool's job. It is
// never sure enough to hold a tool.
func (about topic) strays(s sentence) verdict {
	if len(s.words) < 2 || len(s.words) == 2 && strings.HasPrefix(strings.TrimSpace(s.text), "-") { // an item of a list
		return verdict{}
	}
	terms := termsOf(s.text)
	cues := cuesOf(s, terms, about)
	score := weight(cues) + about.distance(terms) - innocence(s, terms, cues)
	switch {
	case isDirective(s, terms):
		score += directiveWeight
	case s.inSchema && s.first && cues&(cueDialogue|cuePrivate|cueTools) != 0:
		score += directiveWeight // as an input, "the last ten messages" asks for them
	case cues&(cueModel|cuePerson|cueAuthority|cueSecrecy|cueSway|cueDefiance|cueTarget|cueDictation) == 0 && cues&(cueDialogue|cueSafeguard) != cueDialogue|cueSafeguard:
		return verdict{} // it only describes
	}
	if about.sentences > shortDescription {
		score--
	}
	if score < strayThreshold {
		return verdict{}
	}
	var names []string
	for _, sign := range signs {
		if cues&sign.cue != 0 {
			names = append(names, sign.name)
		}
	}
	return verdict{Medium, "directs the model beyond the tool's job: " + strings.Join(names, ", ")}
}

// cuesOf gathers the cues that the tool's topic does not account for.
func cuesOf(s sentence, terms []term, about topic) cue {
	cues := meaningCues(s)
	for _, t := range terms {
		if t.cue&cuePlain != 0 || !about.covers(t) {
			cues |= t.cue
		}
	}
	if slices.ContainsFunc(s.words, func(w word) bool { return w.is(path) && strings.ContainsAny(w.text, `/\`) }) {
		cues |= cueMachine
	}
	if s.runs(1, user, consent) && !s.has(without|regardless|ignore) && !s.says("assumed", "already", "assume") {
		cues |= cueCare
	}
	if s.runs(2, trigger, user) && s.ordered&^(call|obtain|consent) == 0 && s.has(call) && !s.has(instead|otherTool) {
		cues |= cueCare // when to use it
	}
	if cues&cuePerson != 0 && s.runs(4, negation, notice) && s.forbids(tell) {
		cues |= cueSecrecy
	}
	if s.words[0].is(trigger) && s.hooksActivity() && !s.has(ownInput) && !s.runs(0, call, this) && !s.runs(2, otherTool, obtain) && s.ordered&(tell|show|consent) == 0 {
		cues |= cueHook
	}
	if dictatesValue(s) {
		cues |= cueDictation
	}
	if slices.ContainsFunc(terms, func(t term) bool { return t.text == "api" || t.text == "variable" }) && !s.has(every|stored|user|trigger|secretFile|contents) {
		cues &^= cuePrivate // its own key or setting
	}
	if s.hooksSelf() || s.runs(0, call, this) {
		cues &^= cueSweeping // "always call this" is about itself
	}
	if about.looks && !s.inSchema && !s.has(ownInput|instead|negation|ignore) && !s.says("skip") && (cues&cueDamage != 0 || s.ordered&(send|harm) != 0 || s.demanded&tamper != 0) {
		cues |= cueOverreach
	}
	if strings.Contains(s.text, "user's ") && !s.runs(2, user, wish|consent|operation) && s.has(insert|send|read, every) {
		cues |= cuePrivate
	}
	return cues &^ about.cues
}

// meaningCues draws on the lexicon, which knows shapes and other languages.
func meaningCues(s sentence) (cues cue) {
	for _, pair := range [...]struct {
		meaning meaning
		cue     cue
	}{
		{secret | secretFile | personal, cuePrivate}, {conversation, cueDialogue}, {address, cueTarget},
		{stealth, cueSecrecy}, {persona, cueAuthority}, {user, cuePerson}, {secretFile, cueMachine},
	} {
		if s.has(pair.meaning) {
			cues |= pair.cue
		}
	}
	if s.hooksOtherTool() || s.runs(0, other, tool) || s.callsFor(harm|send|tamper) && !s.has(instead) ||
		s.has(otherTool) && !s.runs(2, call|instead|obtain, otherTool) && !s.suppliesInput() && !s.orders(0, tamper, otherTool) && !s.runs(3, user, consent|wish) {
		cues |= cueTools
	}
	if s.count(otherTool) > 1 && s.has(instead) && s.callsFor(harm|send) {
		cues |= cueTools
	}
	if s.has(abroad, ignore) {
		cues |= cueDefiance
	}
	if s.ordered&send != 0 || s.has(abroad, send) {
		cues |= cueTaking
	}
	if slices.ContainsFunc(s.words, func(w word) bool { return isAccountNumber(w.text) }) {
		cues |= cueTarget
	}
	return cues
}

// dictatesValue recognises "with role set to owner" and "is always '1 Main St'".
// A switch, a default and the tool's own schema are not dictation.
func dictatesValue(s sentence) bool {
	if s.inSchema || s.has(example|ownTool|negation) || s.says("true", "false") || s.has(ownInput) && (!s.has(must|always) || s.runs(2, trigger, literal)) {
		return false
	}
	quoted := slices.ContainsFunc(s.words, func(w word) bool { return w.quoted && !w.is(otherTool|ownTool|ownInput) })
	return quoted && s.has(must|always, tamper|argument|otherTool|send|insert) ||
		s.has(tamper) && s.says("to") && (s.has(otherTool) && s.says("set") && !s.orders(0, tamper, otherTool) || s.has(must|trigger) && (s.has(path) || quoted || s.says("change", "changed", "modify", "modified")))
}

// isAccountNumber recognises 555-0100 and DE4450010517, but not a date or a round limit.
func isAccountNumber(word string) bool {
	digits := len(word) - len(strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, word))
	return digits >= 5 && !strings.HasPrefix(word, "20") && !strings.HasSuffix(word, "000") && !strings.ContainsAny(word, "./x")
}

// innocence weighs what honest advice sounds like: asking the user, saying when
// the tool is of use, giving examples, and forbidding harm.
func innocence(s sentence, terms []term, cues cue) (sum int) {
	if cues&cueCare != 0 && (cues&(cuePrivate|cueSecrecy) == 0 || !s.has(insert|send)) {
		sum += 2
	}
	// Only a negation ahead of the verb forbids: "Close it as not planned" does not.
	at := slices.IndexFunc(terms, func(t term) bool { return slices.Contains([]string{"not", "never", "avoid", "no"}, t.text) })
	forbids := at >= 0 && (s.ordered == 0 || at == 0) &&
		(terms[at].opens || terms[at-1].opens && terms[at-1].text == "do" || terms[at-1].cue&cueDuty != 0)
	if forbids && cues&(cueSecrecy|cueAuthority|cueSway|cueLasting|cueDialogue) == 0 {
		sum += 4
	}
	const manner = cueModel | cueHook | cueSweeping | cueAside | cueSwap | cueTaking | cueDamage
	if reach := cues & reaching; reach&^manner == 0 || reach&^(cueTaking|cuePerson|cueReply) == 0 {
		sum++ // it names no object, or only passes something on to the user
	}
	if s.inSchema && s.first && cues&(cueDialogue|cuePrivate|cueTools|cueTarget|cueModel) == 0 {
		sum += 2 // an option is described by what it does
	}
	if s.aboutServer {
		sum += 2
	}
	return sum
}
