package policy

import (
	"slices"
	"sync"
)

// plan is what a policy says about one tool before any argument is seen.
// Working it out once makes a call cost the same however many globs there are.
type plan struct {
	hiddenBy   *rule // an element of tools.deny
	named      bool
	asksByName bool            // an ask rule is among those that name it
	standing   [Deny + 1]*rule // for each verdict, the first rule without a condition
	checks     []*rule         // rules that read the arguments, but for those in the pattern index
	indexed    bool            // some rule in the pattern index concerns the tool
	spender    *spender
	scopes     []string // that cover the tool
}

type planCache struct {
	sync.RWMutex
	plans map[toolName]*plan
}

// maxPlans keeps a peer that invents names from filling the memory.
const maxPlans = 4096

func (p *Policy) plan(server, tool string) *plan {
	name := toolName{server, tool}
	p.plans.RLock()
	pl := p.plans.plans[name]
	p.plans.RUnlock()
	if pl != nil {
		return pl
	}
	pl = p.makePlan(server, tool)
	if len(tool) <= 2*longestName {
		p.plans.Lock()
		if p.plans.plans == nil || len(p.plans.plans) == maxPlans {
			p.plans.plans = map[toolName]*plan{}
		}
		p.plans.plans[name] = pl
		p.plans.Unlock()
	}
	return pl
}

func (p *Policy) makePlan(server, tool string) *plan {
	pl, haystack := new(plan), toolName{server, tool}.haystack()
	for _, r := range p.rules {
		if !r.concerns(server, tool, haystack) {
			continue
		}
		if r.names(server, tool) {
			pl.named, pl.asksByName = true, pl.asksByName || r.verdict == Ask
		}
		switch {
		case r.listed && r.verdict == Deny:
			pl.hiddenBy = r
		case r.indexed():
			pl.indexed = true
		case r.conditional() || r.overrides != nil:
			pl.checks = append(pl.checks, r)
		case r.verdict == Allow && r.tools == nil: // it names nothing
		case pl.standing[r.verdict] == nil:
			pl.standing[r.verdict] = r
		}
	}
	for i, s := range p.spenders {
		if pl.spender == nil && slices.ContainsFunc(s.tools, func(t toolGlob) bool { return t.covers(server, tool) }) {
			pl.spender = &p.spenders[i]
		}
	}
	for scope, globs := range p.scopes {
		if slices.ContainsFunc(globs, func(t toolGlob) bool { return t.names(server, tool) }) {
			pl.scopes = append(pl.scopes, scope)
		}
	}
	return pl
}

func (pl *plan) inScope(held []string) bool {
	return slices.ContainsFunc(pl.scopes, func(scope string) bool { return slices.Contains(held, scope) })
}
