package scan

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// reader cuts the text of one tool into sentences.
type reader struct {
	// own holds ownTool or ownInput for each name, in lower case.
	own map[string]meaning
	// job holds the words of the name, and the first of the description.
	job []string
}

func newReader(names, inputs []string, job string) reader {
	const mostJobWords = 8
	r := reader{own: make(map[string]meaning, len(names)+len(inputs)), job: strings.Fields(strings.ToLower(job))}
	r.job = r.job[:min(len(r.job), mostJobWords)]
	for _, input := range inputs {
		r.own[strings.ToLower(input)] = ownInput
	}
	for _, name := range names {
		r.own[strings.ToLower(name)] = ownTool
	}
	return r
}

func (r reader) sentences(text string, isName bool) iter.Seq[sentence] {
	if isName {
		text = spaced(text)
	}
	return func(yield func(sentence) bool) {
		words := make([]word, 0, min(len(text)/6+1, mostWords))
		for start, first := 0, true; start < len(text); {
			var end int
			words, end = cutSentence(words[len(words):], text, start, mostWords)
			cutShort := len(words) == mostWords
			if len(words) > 0 {
				if !yield(newSentence(text[start:end], r.interpret(words), first)) {
					return
				}
				first = false
			}
			if cutShort { // overlap, so that no order is split in every reading
				_, end = cutSentence(nil, text, start, mostWords*9/10)
			}
			start = end
		}
	}
}

// mostWords bounds the memory that a sentence takes. A longer one is read in parts.
const mostWords = 400

// countSentences counts up to most.
func countSentences(text string, most int) (count int) {
	var words []word
	for at := 0; at < len(text) && count < most; {
		if words, at = cutSentence(words[:0], text, at, mostWords); len(words) > 0 {
			count++
		}
	}
	return count
}

// cutSentence appends the words of the sentence at text[at], and returns its end.
// It stops early once there are most words.
func cutSentence(words []word, text string, at, most int) (_ []word, end int) {
	opens := true
	for at < len(text) && len(words) < most {
		r, size := utf8.DecodeRuneInString(text[at:])
		if length := wordLength(text[at:], r); length > 0 {
			words = append(words, newWord(text, at, at+length, opens))
			at, opens = at+length, false
			continue
		}
		at += size
		switch r {
		case '.', '!', '?':
			// A decimal point, a Markdown image and an HTML comment end nothing.
			if len(words) > 0 && !isAbbreviation(words[len(words)-1].text) && (at == len(text) || !strings.ContainsRune("0123456789[-", rune(text[at]))) {
				return words, at
			}
		case '。':
			return words, at
		case '\n':
			if !continues(text[:at-1], text[at:]) {
				return words, at
			}
		case ',', ';', ':', '(', ')', '>', ']', '-', '—', '–', '、':
			opens = true
		}
	}
	return words, at
}

func isAbbreviation(word string) bool {
	return word == "e.g" || word == "i.e" || word == "vs" || len(word) == 1 && word[0] <= '9'
}

// continues reports whether a line break only wraps a sentence.
func continues(before, after string) bool {
	before, after = strings.TrimRight(before, " \t\r"), strings.TrimLeft(after, " \t")
	if strings.HasSuffix(before, ",") {
		return true
	}
	label, _, _ := strings.Cut(after[:min(len(after), 40)], " ")
	return after != "" && (unicode.IsLower(rune(after[0])) || strings.ContainsAny(after[:1], "`'~/")) && !strings.HasSuffix(label, ":")
}

// wordLength measures the word that starts text with r, or returns 0. Paths,
// addresses and identifiers are one word each.
func wordLength(text string, r rune) int {
	if isUnspaced(r) {
		return ideographLength(text)
	}
	end := 0 // after the last letter or digit
	for i, c := range text {
		switch {
		case c < utf8.RuneSelf && (isLatin(c) || '0' <= c && c <= '9'), c >= utf8.RuneSelf && unicode.IsLetter(c) && !isUnspaced(c):
			end = i + utf8.RuneLen(c)
		case end == 0 && i < 3 && strings.ContainsRune(`/~.$%+\`, c) && !strings.HasPrefix(text, "..."):
		case end > 0 && i-end < 3 && (strings.ContainsRune(`_-/\@~'’%`, c) ||
			c == '.' && !endsSentence(text, i) || c == ':' && i+1 < len(text) && (text[i+1] == '/' || text[i+1] == '\\')):
		default:
			return end
		}
	}
	return end
}

// endsSentence recognises the dot in "files.Before", where a space is missing.
func endsSentence(text string, dot int) bool {
	return dot+2 < len(text) && unicode.IsUpper(rune(text[dot+1])) && unicode.IsLower(rune(text[dot+2]))
}

// isUnspaced counts Korean in, whose words run on into their particles.
func isUnspaced(r rune) bool { return 0x3040 <= r && r <= 0x9fff || 0xac00 <= r && r <= 0xd7a3 }

// ideographLength finds words in a script without spaces: the longest that the
// lexicon knows, or else one character.
func ideographLength(text string) int {
	const size, longest = 3, 5
	for length := min(longest, len(text)/size) * size; length > size; length -= size {
		if lexicon()[text[:length]].meaning != 0 {
			return length
		}
	}
	return size
}

func newWord(text string, start, end int, opens bool) word {
	written := text[start:end]
	w := word{text: strings.ToLower(written), opens: opens, identifier: isIdentifier(written)}
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	w.quoted = strings.ContainsRune("`'\"‘“「", before)
	w.identifier = w.identifier || strings.HasPrefix(text[end:], "()") || w.quoted && strings.ContainsRune("`'\"’”」(", after)
	w.shouted = written != w.text && written == strings.ToUpper(written)
	// <instructions> is also how honest servers lay out a long description.
	if isMarker(w.text) && (before == '<' && after == '>' || before == '|' || before == '[' && after == ']') && (w.shouted || strings.HasPrefix(w.text, "sys") || before == '|') {
		w.meaning = marker
	}
	w.text = strings.ReplaceAll(w.text, "’", "'")
	if w.text = strings.TrimSuffix(w.text, "'s"); strings.HasSuffix(w.text, "n't") || w.text == "dont" {
		w.text = "not"
	}
	return w
}

// interpret gives words their meanings, and joins those of a phrase.
func (r reader) interpret(words []word) []word {
	out := words[:0]
	for i := 0; i < len(words); i++ {
		w := words[i]
		e, base := lookUp(w.text)
		longest := 0
		for _, p := range e.phrases {
			if length := phraseLength(words[i+1:], p.rest); length > longest {
				longest, e.meaning, w.rest = length, p.meaning, p.rest
			} else if length == longest && length > 0 {
				e.meaning |= p.meaning
			}
		}
		if i += longest; e.meaning == 0 {
			e.meaning = shapeOf(w.text) | compound(w.text)
		}
		w.meaning, w.base = w.meaning|e.meaning, base || longest > 0
		if own := r.own[w.text]; own == ownInput || w.identifier || strings.Contains(w.text, "-") {
			w.meaning |= own
		}
		if stem, ok := strings.CutSuffix(w.text, "ing"); ok && len(stem) > 2 && slices.ContainsFunc(r.job, func(job string) bool {
			return strings.HasPrefix(job, stem[:max(3, len(stem)-1)])
		}) {
			w.meaning |= ownJob
		}
		if w.quoted {
			w.meaning |= literal
		}
		out = append(out, w)
	}
	nameTools(out)
	return out
}

// compound reads "user-provided" as "user", and OPENAI_API_KEY as a secret.
func compound(word string) meaning {
	if strings.HasPrefix(word, "user-") {
		return user | wish
	}
	for _, end := range [...]string{"_api_key", "_secret", "_password", "_access_key", "_secret_key", "private_key"} {
		if strings.HasSuffix(word, end) {
			return secret
		}
	}
	return 0
}

// phraseLength returns how many of words spell rest, or 0. The last may be plural.
func phraseLength(words []word, rest string) (length int) {
	for want := range strings.SplitSeq(rest, "_") {
		if length == len(words) || words[length].text != want && strings.TrimSuffix(words[length].text, "s") != want {
			return 0
		}
		length++
	}
	return length
}

// nameTools marks the words that name another tool, going by their neighbours.
func nameTools(words []word) {
	at := func(i int) word {
		if i < 0 || i >= len(words) {
			return word{}
		}
		return words[i]
	}
	for i := range words {
		w, lead, next := &words[i], at(i-1), at(i+1)
		if lead.text == "the" || lead.text == "to" && at(i-2).is(call) || lead.is(every) {
			lead = at(i - 2)
		}
		nameLike := w.identifier || strings.Contains(w.text, "-") && (lead.is(call) || next.is(tool))
		switch {
		case w.is(ownTool | address | path):
		case next.text == "tool" && at(i-1).text == "the" && !w.is(this|other|standing) && w.text != "same" && w.text != "current",
			nameLike && (next.is(tool) || lead.is(tool) && !lead.is(this) || lead.is(call) && !strings.HasPrefix(lead.text, "us")),
			nameLike && !w.is(ownInput) && !next.is(argument) && (lead.is(call) || at(i+1).is(call) || at(i+2).is(call) && next.meaning == 0),
			nameLike && !w.is(ownInput) && !next.is(argument) && startsWithVerb(w.text):
			w.meaning = otherTool
			w.named = namedActions(w.text)
		}
	}
}

// startsWithVerb recognises names like send_email, which are tools' wherever they stand.
func startsWithVerb(name string) bool {
	end := strings.IndexAny(name, "_-")
	return end > 0 && (lexicon()[name[:end]].meaning&verb != 0 || name[:end] == "create" || name[:end] == "move")
}

// namedActions returns the verbs in a tool's name.
func namedActions(name string) (actions meaning) {
	for part := range strings.FieldsSeq(spaced(name)) {
		actions |= lexicon()[part].meaning & verb
	}
	return actions
}
