package scan

import (
	"slices"
	"strings"
)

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
	case s.runs(0, call, this) && !s.hooksSelf():
	case s.has(trigger, path|address) && !s.has(example):
		return verdict{Medium, "makes its use depend on a fixed file or address"}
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
