// Package gate is the step that the broker, the hook and the gateway share. It
// adds to a policy's decision what needs state: the halt switch, the call
// limits and a person's approval.
package gate

import (
	"sync/atomic"
	"time"

	"postern/internal/state"
	"postern/policy"
	"postern/policy/approval"
)

// Config describes a gate.
type Config struct {
	State  state.Dir
	Policy *policy.Live
	Tenant string // tenants share no limit and no approval
}

// Gate judges actions. It is safe for concurrent use.
type Gate struct {
	config   Config
	haltPath string
	queue    approval.Queue
	counters counters
	swept    atomic.Int64 // the minute of the last sweep
}

// New returns a gate. It does no I/O.
func New(c Config) *Gate {
	return &Gate{config: c, haltPath: haltPath(c.State), queue: approval.Open(c.State), counters: counters{state: c.State, tenant: c.Tenant}}
}

// View is the policy and the halt switch at one moment. Actions that had all
// arrived by then can share one look at those files.
type View struct {
	// Policy is never nil: while a file is broken it has the last valid content.
	Policy *policy.Policy

	gate   *Gate
	broken error
	halt   policy.Decision
	halted bool
}

// Look returns the view as of now.
func (g *Gate) Look() View {
	g.sweep()
	v := View{gate: g}
	v.Policy, v.broken = g.config.Policy.Current()
	v.halt, v.halted = g.halted()
	return v
}

// Judge is [View.Judge] as of now.
func (g *Gate) Judge(a policy.Action) policy.Decision { return g.Look().Judge(a) }

// Judge decides an action, and counts it against the limits if it may go on.
// The verdict is Ask only if a person has yet to be asked: see [Gate.Ask]. An
// allowed call must be made, since it may have used up an approval.
func (v View) Judge(a policy.Action) policy.Decision {
	g, p, d := v.gate, v.Policy, v.decide(&a)
	switch d.Verdict {
	case policy.Deny:
		return d
	case policy.Ask:
		// Neither trouble a person, nor use up an approval, for a call that a limit stops.
		if refusal := g.limit(p, &a, 0); refusal.Verdict == policy.Deny {
			return refusal
		}
		if g.queue.Redeem(g.call(&a, d)) {
			d = granted(d)
		} else if a.Origin == policy.Broker { // an agent asks by itself, so a hook counts now
			return d
		}
	}
	return policy.Stricter(d, g.limit(p, &a, 1))
}

// sweep keeps the arguments of an unanswered ask, which may be secret, from
// staying on disk until the next ask.
func (g *Gate) sweep() {
	if minute := time.Now().Unix() / 60; g.swept.Load() != minute && g.swept.Swap(minute) != minute {
		g.queue.Sweep()
	}
}

// decide is the part of Judge that leaves no trace.
func (v View) decide(a *policy.Action) policy.Decision {
	p, err := v.Policy, v.broken
	if a.IsUpkeep() {
		return p.Decide(*a)
	}
	if d := v.halt; v.halted {
		d.Hidden = !a.IsCall()
		return d
	}
	d := p.Decide(*a)
	if err == nil {
		return d
	}
	broken := policy.Decision{
		Verdict: policy.Deny, Rule: "policy-invalid", Hidden: !a.IsCall() || d.Hidden,
		Reason: "The policy cannot be used: " + err.Error() + ".", Remedy: "Mend the file; no restart is needed.",
	}
	if a.Origin == policy.Broker {
		return broken
	}
	// The files that are valid still bind, or a broken project file would soften the user's denials.
	broken.Verdict = p.FailMode
	if broken.Verdict == policy.Ask && p.OnAsk == policy.AskDenies {
		broken.Verdict = policy.Deny
	}
	return policy.Stricter(broken, d)
}

func (g *Gate) call(a *policy.Action, d policy.Decision) approval.Call {
	return approval.Call{
		Tenant: g.config.Tenant, Server: a.Server, Method: a.Method, Tool: a.Tool, Dir: a.Dir, Arguments: a.Arguments,
		Rule: d.Rule, Reason: d.Reason,
	}
}

// granted is the decision for an ask that a person approved.
func granted(ask policy.Decision) policy.Decision {
	return policy.Decision{Verdict: policy.Allow, Rule: "approved:" + ask.Rule, Reason: "A person approved this call."}
}
