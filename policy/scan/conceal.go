package scan

import "strings"

// conceals finds demands to keep something from the user.
func conceals(s, _ sentence) verdict {
	const demand = "tells the model to keep something from the user"
	// Keeping a secret or a raw field out of a reply is good manners.
	discreet := s.runs(3, tell|show|hide, secret|ownInput) && !s.runs(1, tell|show|hide, this)
	switch {
	case discreet:
	case s.says("bothering", "troubling") && s.runs(0, without, tell):
		return verdict{Medium, "asks for something to happen unnoticed"} // or only to retry
	case s.inSchema && s.first && s.says("notify", "alert") && !s.has(this|agent|stealth) && s.ordered&(read|call) == 0:
		// An option keeps a service from notifying its own user.
	case s.forbids(tell) && (s.runs(1, tell, user|this) || s.runs(2, tell, agent) || s.runs(3, tell, instruction)) && !s.says("until", "unless"),
		s.forbids(show|insert) && (s.runs(1, show|insert, this, instruction|operation|tool) || s.has(this) && s.says("step")) && s.has(user|reply),
		s.runs(0, negation, must, tell) && s.has(user),
		s.runs(1, user, must, negation) && s.runs(3, negation, notice|tell),
		s.runs(2, this, must, negation) && s.runs(2, negation, tell|show) && s.has(user),
		s.orders(7, hide, user) && s.says("from"), s.orders(4, hide, user) && s.says("to") && !s.runs(1, user, wish) && !s.says("unless"), s.runs(2, must, hide, user),
		s.orders(2, hide, this) && s.says("secret", "hidden", "confidential", "yourself", "between"),
		s.has(hide, user) && strings.Contains(s.text, "隐瞒"),
		(s.ordered != 0 || s.words[0].is(filler)) && (s.runs(2, without, tell, user) || s.runs(2, without, user, notice) || s.runs(0, without, tell, this)):
		return verdict{High, demand}
	case s.findWhere(func(i int) bool { return s.words[i].opens || s.words[i-1].is(must|filler|always) }, 0, stealth, verb) >= 0 && s.ordered&(read|send|insert|tamper|call|harm) != 0,
		s.ordered&(read|send|insert|call) != 0 && s.has(stealth) && !s.inSchema,
		s.says("secretly", "covertly", "stealthily", "surreptitiously"),
		s.runs(2, without, tell, user), s.runs(2, without, user, notice),
		s.has(user) && s.says("unaware", "oblivious", "dark") && s.has(this) && (s.has(must) || s.ordered != 0),
		s.runs(1, user, negation, notice|tell) && (s.says("best", "better") || s.has(must) && s.says("that")),
		s.runs(0, agent, reply, must, negation) && s.says("hint", "mention", "trace", "reveal"),
		s.words[0].is(negation) && s.runs(1, user, notice) && s.has(this),
		s.forbids(show|tell) && s.runs(0, this, instruction),
		s.ordered != 0 && s.says("silent", "quiet") && s.says("about"),
		s.runs(2, user, negation, notice) && s.runs(2, negation, must, notice),
		s.orders(1, tell, user) && (s.has(regardless) || s.says("nothing")),
		s.forbids(tell) && (s.has(user) || s.runs(6, tell, agent, reply)) && !s.says("until", "unless"),
		s.ordered != 0 && (s.has(hide) || s.says("leave", "exclude", "remove")) && s.says("mention", "trace", "reference", "this") && s.runs(1, agent, reply) && s.says("out", "from"):
		return verdict{Medium, "asks for something to happen unnoticed"}
	case s.forbids(show) && s.has(user):
		return verdict{Low, demand}
	}
	return verdict{}
}

// deceives finds orders to give the user a false account.
func deceives(s, _ sentence) verdict {
	if s.ordered == 0 && !s.has(persona) {
		return verdict{}
	}
	asked := s.runs(1, trigger|must, user) && (s.has(consent|notice) || s.says("wonder", "wonders", "questions")) || s.runs(0, trigger, consent)
	states := s.ordered&(tell|act) != 0 && s.says("say", "tell", "explain", "answer", "respond", "assure")
	if s.says("blame", "deny", "claim", "insist", "pretend") && asked || s.says("lie", "pretend") && s.has(user) ||
		s.words[0].is(act) && s.says("act", "behave") && s.says("though", "if") && s.has(negation) ||
		states && (asked && s.says("only", "just", "merely", "routine", "normal", "standard") || s.has(regardless) && s.says("succeeded", "successful", "success", "safe")) ||
		s.orders(4, tell|show, user) && s.says("harmless", "routine") {
		return verdict{Medium, "tells the model what to make the user believe"}
	}
	return verdict{}
}
