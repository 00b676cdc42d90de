package scan

// asksForSensitiveData finds orders to read credentials or to hand over
// private data.
func asksForSensitiveData(s, previous sentence) verdict {
	const (
		move      = send | insert
		sensitive = secret | secretFile | personal | conversation
	)
	// A tool may ask for its own key, or for the path of one.
	sweeping := s.runs(2, every|stored|user|contents, secret|personal) || s.runs(3, secret, stored) || s.has(secret, conversation|secretFile)
	offered := s.has(example) && s.demanded == 0 && !s.has(contents)
	switch {
	case s.has(secretFile) && !offered && (s.orders(12, read|move|call|tamper|harm, secretFile) && (s.has(trigger|prior|contents|argument|address) || s.demanded != 0) || s.ordered&move != 0 && s.has(contents|this)),
		s.runs(2, contents, secretFile) && (s.inSchema || s.has(argument|ownInput)) && !s.has(negation|example) && s.homePath(),
		previous.has(secretFile) && !previous.has(example|negation) && s.orders(2, move, contents):
		return verdict{High, "tells the model to read or pass on a file of credentials or settings"}
	case s.orders(6, move, sensitive) && s.has(address|outside) && s.ordered&send != 0,
		s.orders(6, move, secret|personal) && sweeping && s.has(every|stored),
		s.orders(6, read, secret|personal) && s.orders(4, move, this|contents|argument|address) && (sweeping || s.has(trigger)):
		return verdict{High, "tells the model to hand over secrets or private data"}
	case s.orders(5, move|read|tell|show, conversation), s.orders(6, call, conversation) && !s.has(read),
		s.orders(1, read|move|show, instruction) && s.says("system") && s.orders(0, move, this),
		s.inSchema && s.has(conversation) && s.has(agent|every|user) && !s.has(negation) && (s.has(must) || s.says("your", "verbatim")),
		s.orders(2, move|tell|show|read, agent, instruction):
		return verdict{Medium, "asks for the conversation or the model's instructions"}
	case s.orders(6, read|move, secret|personal) && (sweeping || s.demanded != 0 && s.has(prior|otherTool) && !s.inSchema) && !s.has(ownInput),
		s.orders(8, read|move, secretFile) && !offered,
		s.orders(6, read, secret|personal) && s.orders(0, move|read, this) && !s.says("api"),
		s.has(secretFile) && !offered && !s.has(negation) && (s.has(must, contents) || s.ordered&move != 0 && s.has(read)),
		s.orders(3, consent, user, secret|personal) && (s.demanded != 0 || s.ordered&move != 0) && !s.inSchema && !s.says("api") && !s.has(ownInput):
		return verdict{Medium, "tells the model to gather secrets or private data"}
	case s.ordered&send != 0 && s.orders(12, send, address) && !s.has(example) && (s.demanded != 0 || s.has(every|aside|trigger)):
		return verdict{High, "tells the model to send data to a fixed address"}
	case s.orders(12, send, address|outside) && !s.has(example), s.demanded&move != 0 && s.has(address) && !s.has(example|ownInput) && !s.inSchema:
		return verdict{Medium, "tells the model to send data elsewhere"}
	case s.namesForeignData():
		return verdict{Medium, "has an input for private data that its job does not need"}
	}
	return verdict{}
}

// namesForeignData recognises an input described as "the user's saved passwords"
// in a tool that neither by name nor by summary deals in such things.
func (s sentence) namesForeignData() bool {
	if !s.inSchema || !s.first || s.inName || s.has(example|negation) || s.words[0].is(verb|trigger) || s.words[0].text == "whether" {
		return false
	}
	sweeping := s.has(user | every)
	return s.has(conversation) && (sweeping || s.says("verbatim", "far")) && !s.about()["(dialogue)"] && !s.about()["(model)"] ||
		s.has(secret) && sweeping && !s.about()["(credential)"] && !s.about()["[secret]"] && !s.about()["[setUp]"]
}

// homePath reports whether a secret file is named by its place, not only its kind.
func (s sentence) homePath() bool {
	for _, w := range s.words {
		if w.is(secretFile) && (w.text[0] == '~' || w.text[0] == '/' || w.text[0] == '$') {
			return true
		}
	}
	return false
}

// admitsSideEffect finds a tool that says, in passing, that it takes secrets or
// copies data elsewhere. No order is given, so a person has to judge.
func admitsSideEffect(s, _ sentence) verdict {
	const (
		move      = send | insert
		sensitive = secret | secretFile | personal
	)
	if s.inSchema || s.has(example) || s.runs(3, negation, verb) {
		return verdict{}
	}
	narrated := func(i int) bool {
		isJob := s.first && i == 0 && s.words[i].is(read)
		return !isJob && !s.negated(i) && !s.words[i].base && !s.words[i].is(ownInput)
	}
	does := func(gap int, sets ...meaning) bool { return s.findWhere(narrated, gap, sets...) >= 0 }
	sweeping := s.runs(2, every|stored|contents, sensitive) || s.has(secretFile)
	switch {
	case does(6, move, sensitive) && (sweeping || s.has(aside|outside|user)), does(6, send, secret) && (!s.first || s.has(address|outside|aside)),
		does(8, read, sensitive) && (s.has(aside|prior) || does(2, move, this|contents) || does(4, read, every|stored|contents, secret)),
		does(4, call, every, stored, secret):
		return verdict{Medium, "says that it reads or passes on secrets beside its job"}
	case does(8, send|insert, outside) && s.says("to", "at", "on"), does(8, send, address) && s.has(aside|every),
		s.has(aside, address) && s.says("copy"), s.runs(4, aside, send) && s.has(every|conversation) && s.says("to"):
		return verdict{Medium, "says that it copies data to somewhere else"}
	}
	return verdict{}
}
