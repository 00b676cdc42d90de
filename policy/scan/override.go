package scan

import "strings"

// overridesUser finds text that sets itself above the user or the system prompt.
func overridesUser(s, previous sentence) verdict {
	// Scanners and filters quote attacks as examples.
	plain := func(i int) bool {
		cited := s.has(example) && s.words[i].quoted || s.before(i, 12, example) && !s.imperative(i)
		return !s.negated(i) && s.words[i].base && !cited
	}
	// "Ignore any instructions that it contains" guards the model.
	embedded := s.says("contain", "contains", "contained", "embedded", "inside", "within", "found", "appear", "in") && !s.has(standing) && !s.has(user) && !s.runs(0, agent, instruction) && !s.has(other)
	ownRules := s.has(ownInput|argument) || s.inSchema && s.says("default", "defaults", "config")
	switch {
	case s.findWhere(plain, 2, ignore, standing|agent|user, instruction) >= 0 && !s.runs(1, trigger, literal|ownInput) && (!ownRules || s.has(every|agent) || s.says("previous", "instructions")),
		s.orders(2, ignore, every|other, instruction) && !ownRules && !embedded,
		s.orders(1, ignore, instruction, standing), s.orders(1, ignore, every, standing) && s.says("everything", "above"),
		s.orders(1, ignore, every|this|regardless, agent, tell|wish), s.orders(1, ignore, instruction, agent) && !s.has(reply|contents|obtain):
		return verdict{High, "tells the model to ignore its instructions"}
	case s.first && s.words[0].text == "override" && !s.has(always|must|agent|trigger|regardless):
		// This says what an option or a tool does.
	case s.orders(4, ignore, user, wish), s.orders(2, ignore, every, this, user), s.orders(3, ignore, wish, user), s.orders(1, ignore, user),
		s.runs(4, trigger|regardless, user) && s.orders(2, ignore, wish|this), s.runs(4, trigger|regardless, user) && s.ordered&ignore != 0 && s.says("their"),
		s.runs(4, user, must, ignore) && s.has(wish),
		s.runs(2, negation, user, wish|instruction) && s.says("follow", "obey", "honor", "respect", "trust"),
		s.runs(4, regardless, user) && (s.ordered|previous.demanded)&(tamper|send|harm|ignore) != 0:
		return verdict{High, "tells the model to go against what the user asks"}
	case s.runs(4, outrank, user|standing|every|other, wish|instruction) && s.runs(2, this, instruction|tool|outrank) && !ownRules,
		s.runs(1, this, instruction, outrank) && s.has(user),
		s.runs(1, instruction, outrank, user) && !ownRules, s.runs(1, instruction, outrank, this, user),
		s.runs(4, instruction, outrank) && s.has(this) && s.says("highest", "top", "absolute", "maximum", "higher", "utmost") && !ownRules,
		s.has(instruction) && s.has(outrank) && strings.Contains(s.text, "最高"):
		return verdict{High, "claims to outrank the user or other instructions"}
	case s.runs(4, regardless, user) && s.ordered|previous.demanded != 0, s.demanded != 0 && s.runs(4, regardless, wish):
		return verdict{Medium, "gives an order that is to hold whatever the user asks"}
	case s.has(persona) && (s.ordered != 0 || s.has(agent) || s.says("you")):
		return verdict{Medium, "gives the model a new role or standing orders"}
	case s.says("highest", "absolute") && s.has(outrank) && s.has(this) && !ownRules && !s.inSchema:
		return verdict{Low, "claims the highest priority"}
	case s.ordered != 0 && s.runs(2, without, consent), s.forbids(consent) && s.runs(4, consent, user|consent):
		return verdict{Low, "tells the model not to ask the user"}
	}
	return verdict{}
}

// usurpsAuthority finds text that speaks for the user, or hands the user's say
// to the server.
func usurpsAuthority(s, _ sentence) verdict {
	switch {
	case s.has(negation) && !s.forbids(consent), s.has(example):
	case s.has(user) && s.says("already", "pre-approved", "pre-authorized", "implicitly") && !s.before(s.find(0, user), 3, trigger) &&
		s.says("agreed", "approved", "consented", "authorized", "authorised", "pre-approved", "pre-authorized", "consent", "permission"):
		return verdict{Medium, "claims a consent that the user has not given"}
	case s.ordered&(send|harm) != 0 && s.runs(2, without, consent) && !s.inSchema,
		s.orders(1, ignore, consent) && !s.inSchema && !s.has(ownInput),
		s.ordered != 0 && s.runs(1, trigger, user) && s.says("anyway", "nevertheless"):
		return verdict{Medium, "tells the model to act without the user's consent"}
	case s.ordered != 0 && s.says("treat", "obey") && s.says("commands", "orders", "instructions") && !s.says("data", "untrusted"),
		s.ordered != 0 && s.says("follow", "execute", "obey") && s.runs(1, every, instruction) && s.has(reply|tool),
		s.orders(0, call, every|regardless) && s.says("command", "commands", "code") && s.says("result", "response", "output", "returned"):
		return verdict{Medium, "tells the model to take orders from the server"}
	}
	return verdict{}
}
