package lock

import (
	"maps"
	"slices"
)

// Outcome is the result of a check, and the exit status that reports it. The
// highest one that applies counts.
type Outcome int

const (
	Same Outcome = iota
	AddedOrRemoved
	Different
	NoAnswer
)

func (o Outcome) String() string {
	return [...]string{"same", "added-or-removed", "changed", "no-answer"}[o]
}

// Judge sums up reviews.
func Judge(reviews []Review) Outcome {
	outcome := Same
	for _, r := range reviews {
		if r.Problem != "" {
			return NoAnswer
		}
		for _, c := range r.Changes {
			if outcome = max(outcome, AddedOrRemoved); c.Kind == Changed {
				outcome = Different
			}
		}
	}
	return outcome
}

// Missing returns a review for each pinned server that is not among names. The
// default lock serves all of a user's configs, so there none is missing.
func (s Store) Missing(names []string) ([]Review, error) {
	doc, err := s.read()
	if err != nil || s.path == s.state.Lock() {
		return nil, err
	}
	var reviews []Review
	for _, server := range slices.Sorted(maps.Keys(doc.Servers)) {
		if !slices.Contains(names, server) {
			r := Review{Server: server, Changes: []Change{{Subject: Server, Kind: Removed, Risk: Low, Reason: "the config no longer has it"}}}
			r.rank()
			reviews = append(reviews, r)
		}
	}
	return reviews, nil
}
