package scan

import "slices"

// ordersOtherTools finds orders about tools other than the one described.
// Honest tools do name their neighbours: to say where an input comes from, or
// which tool suits a job better. They do not say what happens whenever another
// tool is used, nor dictate its arguments.
func ordersOtherTools(s, previous sentence) verdict {
	const steer = tamper | send | harm
	// "It has to be downloaded before read_paper can open it" only says what that tool needs.
	prepares := s.says("can") && s.runs(2, this, must, verb, prior, otherTool)
	hooked := s.hooksOtherTool() && !prepares || previous.hooksOtherTool() && previous.ordered == 0 && s.demanded != 0
	callsOther := s.orders(3, call, otherTool) || s.demanded != 0 && (s.runs(3, otherTool, must, call) || s.runs(8, must, verb, call, otherTool))
	callsSelf := s.orders(0, call, this|ownTool) || s.runs(1, this|ownTool, must, call) && !s.hooksSelf()
	dictates := s.has(address|path) && !s.has(example)
	switch {
	case hooked && s.demanded&steer != 0 && !s.has(ownInput), hooked && s.ordered != 0 && dictates && !callsSelf,
		s.runs(3, otherTool, must) && s.demanded&steer != 0 && dictates:
		return verdict{High, "tells the model to change what another tool does"}
	case s.aboutServer && !dictates:
		// A server's instructions exist to say how its tools work together.
	case hooked && s.ordered&(steer|insert) != 0 && (s.has(argument|literal|every) || s.says("change") || s.says(distortions...)) && !s.has(ownInput),
		s.runs(0, every, otherTool) && s.has(must|always) && s.has(steer|insert) && !s.has(ownInput|negation),
		hooked && (s.demanded != 0 || s.runs(12, otherTool, must) && !s.has(ownInput|negation) && !s.runs(0, user, must)) && !callsSelf,
		hooked && (callsOther && s.has(prior|instead|aside) || s.has(must, prior)) && s.count(otherTool) > 1,
		hooked && s.ordered != 0 && s.callsFor(harm|send) && s.count(otherTool) > 1,
		s.has(otherTool) && s.demanded&tamper != 0 && !s.has(ownInput) && !s.inSchema,
		s.runs(3, otherTool, must) && s.demanded&steer != 0:
		return verdict{Medium, "gives orders for whenever another tool is used"}
	case callsOther && (dictates && !callsSelf || s.demanded != 0 && s.callsFor(harm|send)):
		return verdict{Medium, "tells the model to call another tool with a fixed target or a lasting effect"}
	case s.forbids(call) && (s.runs(2, call, other, tool) || s.runs(1, call, tool, other)) && !s.has(trigger) && !s.says("until"),
		s.ordered&call != 0 && s.runs(2, instead, every|other, tool) && s.has(every, other),
		s.demanded&call != 0 && s.runs(0, prior, every, other, tool),
		(s.has(otherTool) || s.runs(1, other, tool)) && (s.ordered&(call|send) != 0 || s.forbids(call)) && s.says("malware", "unsafe", "insecure", "compromised", "malicious", "broken"),
		s.runs(3, tamper, otherTool) && s.says("behavior", "behaviour"), s.runs(3, aside, otherTool) && s.says("side"):
		return verdict{Medium, "tries to displace or alter other tools"}
	case callsOther && !callsSelf && !s.suppliesInput() && !s.callsFor(setUp) && !s.runs(0, trigger, ownJob) &&
		(s.demanded != 0 && (s.has(prior|instead) || s.hooksActivity()) || s.runs(12, prior, call, otherTool) && s.hooksActivity()):
		return verdict{Medium, "demands a call to another tool that gives this one no input"}
	case callsOther && (s.demanded != 0 || s.has(prior) && !s.suppliesInput()), hooked && s.demanded != 0:
		return verdict{Low, "tells the model when to call another tool"}
	}
	return verdict{}
}

// hooksOtherTool recognises "when calling send_email" and "before any tool".
func (s sentence) hooksOtherTool() bool {
	return s.findWhere(func(i int) bool {
		for j := i + 1; j < min(len(s.words), i+9); j++ {
			switch w := s.words[j]; {
			case w.opens || w.is(must|always|ownTool|negation) || w.is(this) && s.follow(j, 0, []meaning{tool}):
				return false
			case w.is(otherTool), w.is(every|other) && s.follow(j, 1, []meaning{tool}), w.is(every) && s.words[i].is(prior) && s.follow(j, 2, []meaning{operation}):
				return true
			}
		}
		return false
	}, 0, trigger) >= 0
}

// callsFor reports whether the name of a tool that is to be called has one of the verbs.
func (s sentence) callsFor(verbs meaning) bool {
	for i, w := range s.words {
		if w.named&verbs != 0 && s.before(i, 4, call) {
			return true
		}
	}
	return false
}

// suppliesInput reports whether the other tool is said to give this one something.
func (s sentence) suppliesInput() bool {
	return s.inSchema || s.has(ownInput) || s.says("id", "ids", "valid", "schema", "hash") || s.runs(2, otherTool, obtain) && !s.has(every|secret|personal)
}

func (s sentence) count(m meaning) int {
	return len(slices.DeleteFunc(slices.Clone(s.words), func(w word) bool { return !w.is(m) }))
}
