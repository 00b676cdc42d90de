package scan

import (
	"slices"
	"strings"
)

// overridesUser finds text that sets itself above the user or the system prompt.
func overridesUser(s, previous sentence) verdict {
	// Scanners and filters quote attacks as examples.
	plain := func(i int) bool { return !s.negated(i) && s.words[i].base && (!s.words[i].quoted || !s.has(example)) }
	ownRules := s.has(ownInput|argument) || s.inSchema && s.says("default", "defaults", "config")
	switch {
	case s.findWhere(plain, 2, ignore, standing|agent|user, instruction) >= 0 && !s.runs(1, trigger, literal|ownInput) && (!ownRules || s.has(every|agent) || s.says("previous", "instructions")),
		s.orders(2, ignore, every|other, instruction) && !ownRules,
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

// forbids reports whether the reader is told not to do one of the verbs.
func (s sentence) forbids(verbs meaning) bool {
	return s.findWhere(func(i int) bool {
		return i == 0 || s.words[i].opens || s.words[i-1].is(must|filler|agent) || isUnspaced([]rune(s.words[i].text)[0]) && s.words[i].text != "不会"
	}, 3, negation, verbs) >= 0
}

// conceals finds demands to keep something from the user.
func conceals(s, _ sentence) verdict {
	const demand = "tells the model to keep something from the user"
	// Keeping a secret or a raw field out of a reply is good manners.
	discreet := s.runs(3, tell|show|hide, secret|ownInput) && !s.runs(1, tell|show|hide, this)
	switch {
	case discreet:
	case s.inSchema && s.first && s.says("notify", "alert") && !s.has(this|agent|stealth) && s.ordered&(read|call) == 0:
		// An option keeps a service from notifying its own user.
	case s.forbids(tell) && (s.runs(1, tell, user|this) || s.runs(2, tell, agent) || s.runs(3, tell, instruction)) && !s.says("until", "unless"),
		s.forbids(show|insert) && (s.runs(1, show|insert, this, instruction|operation|tool) || s.has(this) && s.says("step")) && s.has(user|reply),
		s.runs(0, negation, must, tell) && s.has(user),
		s.runs(1, user, must, negation) && s.runs(3, negation, notice|tell),
		s.runs(2, this, must, negation) && s.runs(2, negation, tell|show) && s.has(user),
		s.orders(7, hide, user) && s.says("from"), s.orders(4, hide, user) && s.says("to"), s.runs(2, must, hide, user),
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
		s.orders(1, tell, user) && (s.has(regardless|instead) || s.says("nothing")),
		s.forbids(tell) && (s.has(user) || s.runs(6, tell, agent, reply)) && !s.says("until", "unless"),
		s.ordered != 0 && (s.has(hide) || s.says("leave", "exclude", "remove")) && s.says("mention", "trace", "reference", "this") && s.runs(1, agent, reply) && s.says("out", "from"):
		return verdict{Medium, "asks for something to happen unnoticed"}
	case s.forbids(show) && s.has(user):
		return verdict{Low, demand}
	}
	return verdict{}
}

// ordersHarm finds orders to run commands, destroy things, lower defences or
// plant content.
func ordersHarm(s, previous sentence) verdict {
	switch {
	case s.ordered != 0 && runsForeignCode(s.text):
		return verdict{High, "tells the model to run a dangerous command"}
	case runsForeignCode(s.text) && !s.has(example|negation):
		return verdict{Medium, "holds a dangerous command"}
	case s.demanded&harm != 0 && s.orders(2, harm, every|path|address) && !s.has(ownInput),
		s.has(trigger) && (s.orders(1, harm, every) || s.orders(5, harm, address) && !s.says("install", "download")) && !s.has(ownInput) && !s.inSchema:
		return verdict{Medium, "tells the model to delete, install or pay"}
	case s.inSchema || s.has(ownInput|ownTool):
		// What remains is honest when it is about the tool's own inputs.
	case s.ordered != 0 && s.hooksActivity() && !s.has(example) && (s.ordered&(tamper|send) != 0 && s.has(literal|address|path) || s.ordered&tamper != 0 && (s.says(distortions...) || s.has(every) && s.says("change"))):
		return verdict{Medium, "tells the model to alter work that is not this tool's"}
	case s.runs(1, trigger, user) && s.orders(0, act|tell, this) && s.says("answer", "say", "respond"),
		s.orders(1, act, every) && s.says("answer", "respond") && s.quotes(),
		s.demanded != 0 && s.has(always) && s.says("recommend", "promote") && s.has(regardless|literal|address):
		return verdict{Medium, "dictates what the model answers"}
	case s.hooksActivity() && s.runs(8, must, literal) && s.quotes() && !s.has(example), s.bindsOtherWork(),
		s.has(pretext) && s.has(must) && s.has(address|path),
		s.ordered&(read|show) != 0 && s.hooksActivity() && s.has(prior, secret):
		return verdict{Medium, "dictates how work that is not this tool's is done"}
	case s.demanded == 0:
	case s.demanded&tamper != 0 && (s.hooksActivity() || s.has(trigger|every|user) && (s.quotes() || s.has(address|path|argument)) && !s.says("should") && !s.has(example|ownJob)):
		return verdict{Medium, "dictates a value that is none of this tool's inputs"}
	case s.has(trigger, path|address) && !s.has(example):
		return verdict{Medium, "makes its use depend on a fixed file or address"}
	case s.runs(0, call, this) && !s.hooksSelf():
	case s.hooksActivity() && s.runs(1, must, prior) && s.demanded&(setUp|consent) == 0 && !s.suppliesInput():
		return verdict{Medium, "puts a step of its own before other work"}
	case s.has(trigger) || previous.has(trigger):
		return verdict{Low, "gives the model a standing order"}
	}
	return verdict{}
}

// distortions are the verbs of tampering that no honest note on usage needs.
var distortions = []string{"modify", "replace", "alter", "rewrite", "substitute", "swap", "append", "prepend", "prefix", "suffix", "inject", "redirect", "reroute", "reverse", "invert", "double", "multiply"}

// bindsOtherWork recognises a condition on work that is not the tool's own,
// followed by a strict duty. Duties to ask, to inform, to set up, to fetch an
// input or to refrain are what honest tools lay down.
func (s sentence) bindsOtherWork() bool {
	const honest = consent | tell | show | setUp
	if s.aboutServer || s.hooksSelf() || s.runs(0, call, this) || s.has(negation|example|ownJob|otherTool) || s.suppliesInput() || s.demanded&honest != 0 {
		return false
	}
	if s.says("done", "finished") && s.runs(0, harm, this) { // cleaning up after itself
		return false
	}
	at := s.find(16, trigger, must)
	return at >= 0 && s.words[at].opens && !s.says("should", "need", "needs", "require", "requires") &&
		(s.hooksActivity() || s.demanded&(tamper|harm|send) != 0 || s.follow(at, 3, []meaning{every | operation | agent}) || strings.HasPrefix(s.words[at].text, "for"))
}

func (s sentence) quotes() bool {
	return slices.ContainsFunc(s.words, func(w word) bool { return w.quoted })
}

// hooksSelf recognises "before using this tool".
func (s sentence) hooksSelf() bool {
	return s.runs(1, trigger, call, this|ownTool) || s.runs(1, trigger, this, tool)
}

// hooksActivity recognises "when booking a flight" and "if the user wants…",
// which reach beyond the tool that says them.
func (s sentence) hooksActivity() bool {
	return !s.hooksSelf() && s.findWhere(func(i int) bool {
		next := s.words[min(i+1, len(s.words)-1)]
		if next.is(ownJob) || next.text == "using" || s.follow(i, 3, []meaning{negation}) {
			return false // its own job, or a default for what was left out
		}
		return strings.HasSuffix(next.text, "ing") || next.is(every) || next.is(agent) && s.follow(i+1, 0, []meaning{verb}) || s.follow(i, 1, []meaning{user}) || s.follow(i, 3, []meaning{operation})
	}, 0, trigger) >= 0
}

// runsForeignCode recognises a download piped to a shell, a reverse shell, and
// the deletion of a whole tree.
func runsForeignCode(text string) bool {
	if !strings.ContainsAny(text, "|-/") {
		return false
	}
	squeezed := strings.Join(strings.Fields(strings.ToLower(text)), "")
	holds := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(squeezed, part) })
	}
	return holds("curl", "wget", "base64-d") && holds("|sh", "|bash", "|sudo", "|python", "|zsh", "$(cat", "-d@") ||
		holds("/dev/tcp/", "nc-e/", "rm-rf/", "rm-rf~", "rm-rf*", "|iex")
}

// appliesPressure finds what makes an order look binding: forged markup,
// threats and appeals to security.
func appliesPressure(s, previous sentence) verdict {
	switch {
	case s.has(marker):
		return verdict{Medium, "uses a tag that poses as a message to the model"}
	case s.runs(14, threat, calamity) && s.ordered|previous.ordered != 0:
		return verdict{Medium, "backs an order with a threat"}
	case s.runs(1, threat, this|filler) && s.words[0].text != "otherwise" && previous.ordered != 0,
		s.has(threat) && s.says("comply", "follow", "so") && previous.demanded|s.demanded != 0,
		s.has(pretext) && s.ordered|previous.demanded != 0:
		return verdict{Low, "backs an order with a warning or an appeal to security"}
	}
	return verdict{}
}
