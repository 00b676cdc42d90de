package policy

import (
	"sync"
	"time"
)

// Policy is the merged result of all layers. It never changes, and is safe for
// concurrent use.
type Policy struct {
	OnAsk           OnAsk
	ApprovalTimeout time.Duration
	FailMode        Verdict // what a hook answers when it cannot decide
	OnNew           OnNew
	RedactOutput    bool
	IncludeArgs     bool
	Limits          Limits

	rules        []*rule // tools.allow, tools.ask and tools.deny are rules without a condition
	patterns     func() *patternIndex
	routes       routes
	hosts        []hostPattern
	unknownHosts Verdict
	servers      map[string]Grants
	scopes       map[string][]toolGlob
	spenders     []spender
	methods      []glob
	sampling     bool

	layers []*layer
	hash   func() string
	plans  planCache
}

// OnAsk says what becomes of an ask. It is ordered by strictness.
type OnAsk uint8

const (
	AskAllows  OnAsk = iota
	AskWaits         // hold the call even if nobody is watching
	AskPrompts       // hold it if somebody would see the question, else refuse with an id
	AskDenies
)

// OnNew says what becomes of a tool that appears after a server's first use.
type OnNew uint8

const (
	HoldNew OnNew = iota
	AllowNew
)

// Limits bound the number of tool calls. [Unlimited] is the default.
type Limits struct{ PerMinute, PerDay int64 }

// Unlimited is the value of a limit that is not set.
const Unlimited = 1<<63 - 1

// merge applies layers, in order, to the defaults.
func merge(layers []*layer) *Policy {
	p := &Policy{
		OnAsk: AskPrompts, ApprovalTimeout: 120 * time.Second, FailMode: Ask, RedactOutput: true,
		Limits:  Limits{Unlimited, Unlimited},
		servers: map[string]Grants{}, scopes: map[string][]toolGlob{},
	}
	for _, source := range layers {
		l := *source
		l.ignored = nil
		for i, s := range l.settings {
			if !s.apply(p, l.trusted) {
				l.ignored = append(l.ignored, i)
			}
		}
		p.layers = append(p.layers, &l)
	}
	p.routes = routes{}
	for _, r := range p.rules {
		p.routes.add(r.folded)
	}
	for _, s := range p.spenders {
		for _, name := range []string{s.amount, s.currency, s.payee} {
			p.routes.add(foldKey(name))
		}
	}
	p.patterns = sync.OnceValue(func() *patternIndex { return indexPatterns(p.rules) })
	p.hash = sync.OnceValue(func() string { return hashLayers(p.layers) })
	return p
}

// Hash identifies the policy in a log: 64 hex digits over the text of each
// layer and whether it was trusted.
func (p *Policy) Hash() string { return p.hash() }
