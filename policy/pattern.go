package policy

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// pattern is a regular expression that is compiled only when some text could match it.
type pattern struct {
	source string
	// needles are lower-case ASCII, and every match holds one of them. Nil
	// means that nothing of the kind is known.
	needles []string

	once     sync.Once
	compiled *regexp.Regexp
}

// parsePattern also returns about how many bytes the pattern takes once compiled.
func parsePattern(source string) (p *pattern, size int, err error) {
	p = &pattern{source: source}
	if regexp.QuoteMeta(source) == source { // most of a long list is plain words
		p.needles = literalNeedle(source)
		return p, len(source) * instructionSize, nil
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, 0, err
	}
	p.needles = needles(tree)
	return p, compiledSize(tree), nil
}

const instructionSize = 40

func compiledSize(re *syntax.Regexp) int {
	size := instructionSize
	if re.Op == syntax.OpLiteral {
		size = instructionSize * len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += compiledSize(sub)
	}
	return size * max(1, re.Min, re.Max) // the parser bounds the product of repeats
}

func (p *pattern) match(text []byte) bool {
	p.once.Do(func() { p.compiled = regexp.MustCompile(p.source) }) // parsePattern accepted it
	return p.compiled.Match(text)
}

// gramSize is the length of the pieces by which needles are indexed.
const gramSize = 3

func needles(re *syntax.Regexp) []string {
	var best []string
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedle(string(re.Rune))
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if other := needles(sub); other != nil && (best == nil || shortest(other) > shortest(best)) {
				best = other
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			branch := needles(sub)
			if branch == nil {
				return nil
			}
			best = append(best, branch...)
		}
	}
	return best
}

func literalNeedle(literal string) []string {
	longest := ""
	for run := range strings.FieldsFuncSeq(literal, func(r rune) bool { return r >= utf8.RuneSelf }) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	if len(longest) < gramSize {
		return nil
	}
	return []string{strings.ToLower(longest)}
}

func shortest(texts []string) int {
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}

// indexed reports whether the rule is found through the pattern index.
func (r *rule) indexed() bool {
	return r.argument == "" && r.pattern != nil && r.pattern.needles != nil && r.verdict != Allow
}

// patternIndex finds, in one pass over a text, the few patterns among
// thousands that are worth running.
type patternIndex struct {
	rules  []*rule
	filter [1 << 13]bool // by slot: some needle is filed there
	byGram map[uint32][]needle
}

type needle struct {
	text   string
	offset int // of its gram
	rule   int
}

// shift appends a byte to a gram. Setting bit 5 makes letter case irrelevant.
func shift(gram uint32, c byte) uint32 { return (gram<<8 | uint32(c|0x20)) & (1<<(8*gramSize) - 1) }

func slot(gram uint32) uint32 { return gram * 0x9e3779b1 >> (32 - 13) }

func indexPatterns(rules []*rule) *patternIndex {
	index := &patternIndex{byGram: map[uint32][]needle{}}
	for _, r := range rules {
		if r.indexed() {
			for _, text := range r.pattern.needles {
				index.add(text, len(index.rules))
			}
			index.rules = append(index.rules, r)
		}
	}
	return index
}

// add files a needle under the least used of its grams.
func (index *patternIndex) add(text string, rule int) {
	var gram, best uint32
	offset, crowd := 0, -1
	for i := 0; i < len(text) && crowd != 0; i++ {
		if gram = shift(gram, text[i]); i >= gramSize-1 && (crowd < 0 || len(index.byGram[gram]) < crowd) {
			best, offset, crowd = gram, i+1-gramSize, len(index.byGram[gram])
		}
	}
	index.filter[slot(best)] = true
	index.byGram[best] = append(index.byGram[best], needle{text, offset, rule})
}

// candidates returns, in order, the rules whose pattern may match one of texts.
func (index *patternIndex) candidates(texts iter.Seq2[[]byte, bool]) []*rule {
	var hit []bool
	for text := range texts {
		var gram uint32
		for i, c := range text {
			if c == 0xc5 && bytes.HasPrefix(text[i:], []byte("\u017f")) || c == 0xe2 && bytes.HasPrefix(text[i:], []byte("\u212a")) {
				return index.rules // (?i) takes these two for s and k
			}
			if gram = shift(gram, c); !index.filter[slot(gram)] {
				continue
			}
			for _, n := range index.byGram[gram] {
				start := i + 1 - gramSize - n.offset
				if end := start + len(n.text); start >= 0 && end <= len(text) && bytes.EqualFold(text[start:end], []byte(n.text)) {
					if hit == nil {
						hit = make([]bool, len(index.rules))
					}
					hit[n.rule] = true
				}
			}
		}
	}
	var rules []*rule
	for i := range hit {
		if hit[i] {
			rules = append(rules, index.rules[i])
		}
	}
	return rules
}
