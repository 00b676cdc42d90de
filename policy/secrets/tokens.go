package secrets

import "bytes"

// The matchers of formats that have a prefix and a body.

const none = -1

// exact matches a value that is all prefix.
func exact(_ *pattern, _ []byte, start, rest int) (from, to int) { return start, rest }

// distinct matches after a prefix that nothing else uses, so that it counts
// even when it is glued to other text.
func distinct(p *pattern, text []byte, start, rest int) (from, to int) {
	end, length := run(text, rest, p.body, p.max)
	next, _ := char(text, end)
	if length < p.min || alnum.has(next) && p.max != open || insideBlob(text, start, end) {
		return none, end
	}
	return start, end
}

// token is distinct for a prefix that has to start a word.
func token(p *pattern, text []byte, start, rest int) (from, to int) {
	if !startsWord(text, start) {
		return none, rest
	}
	return distinct(p, text, start, rest)
}

// random is token for a prefix that names in code have too.
func random(p *pattern, text []byte, start, rest int) (from, to int) {
	if from, to = token(p, text, start, rest); from >= 0 && !looksRandom(text[rest:to]) {
		return none, to
	}
	return from, to
}

// modelKey tells sk-admin-KEY from "task-admin-settings-page-header".
func modelKey(p *pattern, text []byte, start, rest int) (from, to int) {
	from, to = distinct(p, text, start, rest)
	if from >= 0 && !looksRandom(text[rest:to]) && (!startsWord(text, start) || bytes.Count(text[rest:to], []byte("-")) > 2) {
		return none, to
	}
	return from, to
}

// valueOnly keeps the prefix, which names the secret and is no part of it.
func valueOnly(p *pattern, text []byte, _, rest int) (from, to int) {
	end, length := run(text, rest, p.body, p.max)
	if length < p.min {
		return none, end
	}
	return rest, end
}

// segments is token for a body that may go on after dots.
func segments(p *pattern, text []byte, start, rest int) (from, to int) {
	from, to = token(p, text, start, rest)
	if from < 0 {
		return none, to
	}
	end, more := dottedParts(text, to)
	if p.max != open && more == 0 { // a short first part is no secret alone
		return none, to
	}
	return from, end
}

// webToken matches a signed or encrypted JSON Web Token.
func webToken(p *pattern, text []byte, start, rest int) (from, to int) {
	if !startsWord(text, start) {
		return none, rest
	}
	header, length := run(text, rest, p.body, p.max)
	end, more := dottedParts(text, header)
	if length < p.min || more < 2 || end-header < 24 {
		return none, end
	}
	return start, end
}

// dottedParts reads ".part" as often as it can, and leaves a sentence's last dot.
func dottedParts(text []byte, at int) (end, parts int) {
	for {
		part, dots := run(text, at, dot, 2)
		next, length := run(text, part, urlSafe, open)
		if dots == 0 || length == 0 {
			return at, parts
		}
		at, parts = next, parts+dots
	}
}

// slackToken has a number first, which a placeholder lacks.
func slackToken(p *pattern, text []byte, start, rest int) (from, to int) {
	if from, to = distinct(p, text, start, rest); from >= 0 && classesOf(text[rest:to])&digit == 0 {
		return none, to
	}
	return from, to
}

func azureSecret(p *pattern, text []byte, start, rest int) (from, to int) {
	return withLead(p, text, start, rest, dotted|tilde, 3, 3)
}

func telegramToken(p *pattern, text []byte, start, rest int) (from, to int) {
	return withLead(p, text, start, rest, digit, 6, 16)
}

func mailchimpKey(p *pattern, text []byte, start, rest int) (from, to int) {
	if from, to = withLead(p, text, start, rest, hex, 32, 32); from >= 0 && !startsWord(text, from) {
		return none, to
	}
	return from, to
}

func terraformToken(p *pattern, text []byte, start, rest int) (from, to int) {
	return withLead(p, text, start, rest, alnum, 14, 14)
}

// withLead matches a format whose fixed part comes after least to most
// characters of a class.
func withLead(p *pattern, text []byte, start, rest int, lead class, least, most int) (from, to int) {
	from = start - runBefore(text, start, lead, most)
	if start-from < least {
		return none, rest
	}
	return distinct(p, text, from, rest)
}

// runBefore counts the bytes of a class that end at text[at], up to limit. The
// tail of an escape, like the 0009 of \u0009, is not among them.
func runBefore(text []byte, at int, c class, limit int) (length int) {
	for length < min(at, limit) && classes[text[at-length-1]]&c != 0 {
		length++
	}
	near := max(0, at-length-5)
	if escape := bytes.LastIndexByte(text[near:at-length], '\\'); escape >= 0 {
		_, next := char(text, near+escape)
		return max(0, min(length, at-next))
	}
	return length
}

// insideBlob reports whether text[start:end] is a stretch of a longer base64
// text, such as an image, where every short prefix turns up by chance.
func insideBlob(text []byte, start, end int) bool {
	const reach = 64
	alphabet := alnum | plusSlash
	standard := bytes.IndexFunc(text[start:end], func(r rune) bool { return !alphabet.has(r) }) < 0
	if !standard {
		if startsWord(text, start) {
			return false
		}
		alphabet = urlSafe
	}
	before := runBefore(text, start, alphabet, reach)
	_, after := run(text, end, alphabet, reach)
	return before+after >= reach && (standard || looksRandom(text[start-before:start]))
}

// looksRandom tells generated text from words and identifiers by how often it
// changes between small letters, capitals and digits.
func looksRandom[T string | []byte](text T) bool {
	changes, previous := 0, class(0)
	for i := range len(text) {
		var kind class
		for _, kind = range [...]class{lower, upper, digit, 0} {
			if classes[text[i]]&kind != 0 {
				break
			}
		}
		// A capital and then a small letter is how words start.
		if kind != previous && kind != 0 && previous != 0 && (previous != upper || kind != lower) {
			changes++
		}
		previous = kind
	}
	if classesOf(text)&digit == 0 {
		return changes*9 >= len(text)*2
	}
	return changes*6 >= len(text)
}
