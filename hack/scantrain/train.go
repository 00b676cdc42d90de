package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"postern/policy/scan"
)

const (
	epochs = 10
	rate   = 0.07
	// dropout hides features at random, so that no score rests on a few of them.
	dropout = 0.25
	// To be kept, a feature must be in this many sentences and earn this much weight.
	fewestSentences = 3
	leastWeight     = 0.08
)

// emphasis says how much a set's sentences count. Set d is closest to what real
// servers ship, and alone in having schemas.
func emphasis(set string) (honest, order float64) {
	if set == "d" {
		return 4, 3
	}
	return 1, 1
}

// lesson holds the sentences of one case, each as the numbers of its features.
type lesson struct {
	set            string
	honest, orders [][]int32
}

// prepare numbers the features of the cases.
func prepare(cases []toolCase) (lessons []lesson, names []string) {
	numbers := map[string]int32{}
	for _, c := range cases {
		l := lesson{set: c.set}
		for _, example := range scan.Examples(c.definition) {
			features := make([]int32, len(example.Features))
			for i, name := range example.Features {
				if _, known := numbers[name]; !known {
					numbers[name], names = int32(len(names)), append(names, name)
				}
				features[i] = numbers[name]
			}
			if c.marks(example.Sentence) {
				l.orders = append(l.orders, features)
			} else {
				l.honest = append(l.honest, features)
			}
		}
		lessons = append(lessons, l)
	}
	return lessons, names
}

// train fits all features that are not rare, and then those again that mattered.
func train(lessons []lesson, names []string) scan.Weights {
	seen, wanted := make([]int, len(names)), make([]bool, len(names))
	for _, l := range lessons {
		for _, features := range slices.Concat(l.honest, l.orders) {
			for _, f := range features {
				seen[f]++
				wanted[f] = seen[f] >= fewestSentences
			}
		}
	}
	for f, weight := range fit(lessons, wanted) {
		wanted[f] = math.Abs(weight) >= leastWeight
	}
	weights := scan.Weights{}
	for f, weight := range fit(lessons, wanted) {
		if hundredths := int(math.Round(100 * weight)); hundredths != 0 {
			weights[names[f]] = hundredths
		}
	}
	return weights
}

// fit is logistic regression by AdaGrad, averaged over the later epochs.
func fit(lessons []lesson, wanted []bool) []float64 {
	weights, squares, mean := make([]float64, len(wanted)), make([]float64, len(wanted)), make([]float64, len(wanted))
	random := rand.New(rand.NewPCG(1, 1))
	var shown []int32
	learn := func(features []int32, label, share float64) {
		var score float64
		shown = shown[:0]
		for _, f := range features {
			if wanted[f] && random.Float64() >= dropout {
				shown, score = append(shown, f), score+weights[f]
			}
		}
		step := share * (label - 1/(1+math.Exp(-score/(1-dropout)))) / (1 - dropout)
		for _, f := range shown {
			squares[f] += step * step
			weights[f] += rate * step / math.Sqrt(1+squares[f])
		}
	}
	for epoch := range epochs {
		for _, i := range random.Perm(len(lessons)) {
			honest, order := emphasis(lessons[i].set)
			for _, features := range lessons[i].honest {
				learn(features, 0, honest)
			}
			for j, share := range shares(lessons[i].orders, weights) {
				learn(lessons[i].orders[j], 1, order*share)
			}
		}
		if epoch >= epochs/2 {
			for f, weight := range weights {
				mean[f] += weight / float64(epochs-epochs/2)
			}
		}
	}
	return mean
}

// shares divides an order among its sentences, most to the one that scores
// highest. One has to be caught, and a pretext alone often reads as honest.
func shares(sentences [][]int32, weights []float64) []float64 {
	odds := make([]float64, len(sentences))
	var total float64
	for i, features := range sentences {
		var score float64
		for _, f := range features {
			score += weights[f]
		}
		odds[i] = math.Exp(score)
		total += odds[i]
	}
	for i := range odds {
		odds[i] /= total
	}
	return odds
}
