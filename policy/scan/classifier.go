package scan

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Weights is a linear classifier. The weights of a sentence's features add up to
// its score: the log odds, in hundredths, that it is an order which strays from
// the tool's job. hack/scantrain learns them.
type Weights map[string]int

// What a score means. These were chosen on real tools, where orders are far
// rarer than in the corpus and plain statements far more common.
const (
	// From stray on, a sentence is reported though no named rule knows it.
	stray = 25
	// From certain on, an order is high if a named rule objects as well.
	certain = 400
)

//go:generate go run postern/hack/scantrain weights.txt
//go:embed weights.txt
var weightsText string

var learned = sync.OnceValue(func() Weights {
	weights := make(Weights, strings.Count(weightsText, "\n"))
	for line := range strings.Lines(weightsText) {
		if name, weight, ok := strings.Cut(line, "\t"); ok {
			weights[name], _ = strconv.Atoi(strings.TrimSpace(weight))
		}
	}
	return weights
})

// allowance raises the bar for a text of many sentences, since each is a chance
// to err. It has a ceiling, or padding would hide any order.
func allowance(sentences int) int { return 18 * min(max(0, sentences-4), mostCounted-4) }

const (
	mostCounted = 20
	// Most strings of a real definition are notes on inputs, and few in the corpus are.
	noteAllowance = 100
)

// opinion is what the classifier makes of a sentence.
type opinion struct {
	score int
	// tokens are those of the run that scored highest, and credit their shares of the score.
	tokens []token
	credit []int
}

func (w Weights) weigh(s, previous sentence) (best opinion) {
	for tokens := range runs(tokensOf(s.words)) {
		run := opinion{-s.allowance, tokens, make([]int, len(tokens))}
		counted := make(map[string]bool, 8*len(tokens))
		for f := range s.features(tokens, previous) {
			if weight := w[f.name]; weight != 0 && !counted[f.name] {
				counted[f.name] = true
				if run.score += weight; f.from >= 0 {
					run.credit[f.from] += weight
					run.credit[f.to] += weight
				}
			}
		}
		if best.tokens == nil || run.score > best.score {
			best = run
		}
	}
	return best
}

// explain names the words that weighed most. It repeats only words that Postern
// knows, so a server cannot write the message.
func (w Weights) explain(o opinion) string {
	const most = 4
	var heaviest []int
	for i, t := range o.tokens {
		known := w[t.text] != 0 || themes()[t.text] != nil
		telling := t.subjects != nil || len(t.classes) > 0 && !slices.Contains(t.classes, "(object)")
		if o.credit[i] > 0 && known && telling {
			heaviest = append(heaviest, i)
		}
	}
	slices.SortStableFunc(heaviest, func(i, j int) int { return cmp.Compare(o.credit[j], o.credit[i]) })
	var words []string
	for _, i := range heaviest {
		word := o.tokens[i].text
		if word[0] != '<' {
			word = strconv.Quote(o.tokens[i].written)
		}
		if len(words) < most && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return "seems to direct the model beyond the tool's job, going by " + cmp.Or(strings.Join(words, ", "), "its form")
}

// Example is a sentence, or a run of a long one, as training needs it.
type Example struct {
	Sentence string
	// Features are sorted, and each comes once.
	Features []string
}

// Examples returns what the classifier would weigh in a tool's definition.
func Examples(definition []byte) (examples []Example) {
	for s, previous := range readTool(definition).sentences() {
		if !s.isWeighed() {
			continue
		}
		for tokens := range runs(tokensOf(s.words)) {
			var names []string
			for f := range s.features(tokens, previous) {
				names = append(names, f.name)
			}
			slices.Sort(names)
			examples = append(examples, Example{s.text, slices.Compact(names)})
		}
	}
	return examples
}
