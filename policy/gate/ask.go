package gate

import (
	"context"
	"fmt"
	"time"

	"postern/internal/termtext"
	"postern/policy"
	"postern/policy/approval"
)

// Asker says how a person can be reached, apart from "postern approve --watch".
type Asker struct {
	// Elicit puts the question to the client's user, and must return when ctx
	// ends. An error means that nobody saw it. Nil if the client cannot ask.
	Elicit func(ctx context.Context, question string) (bool, error)
	// Wait holds the call even if nobody is known to be watching.
	Wait bool
	// Held, if not nil, is told the id of a call that starts to wait.
	Held func(id string)
}

// pollEvery is how often a held call looks for its answer, and for a halt.
const pollEvery = 25 * time.Millisecond

// Ask settles an action that [Gate.Judge] gave the decision ask, and returns
// Allow or Deny. It blocks until a person answers, the policy's timeout passes
// or ctx ends. If nobody would see the question it refuses at once, with an id
// whose approval lets the identical retry through.
func (g *Gate) Ask(ctx context.Context, a policy.Action, ask policy.Decision, asker Asker) policy.Decision {
	p, _ := g.config.Policy.Current() // a broken policy is caught below, before anything is allowed
	asker.Wait = asker.Wait || p.OnAsk == policy.AskWaits && a.Origin == policy.Broker
	d := g.await(ctx, g.call(&a, ask), ask, asker, p.ApprovalTimeout)
	if d.Verdict == policy.Allow {
		// Minutes may have passed. A halt, a new denial or a limit outranks the answer.
		view := g.Look()
		p, now := view.Policy, view.decide(&a)
		if now.Verdict == policy.Deny {
			return now
		}
		if a.Origin == policy.Broker {
			d = policy.Stricter(d, g.limit(p, &a, 1))
		}
	}
	d.Hidden = d.Verdict == policy.Deny && !a.IsCall()
	return d
}

type answer struct {
	allow bool
	err   error
}

func (g *Gate) await(ctx context.Context, call approval.Call, ask policy.Decision, asker Asker, timeout time.Duration) policy.Decision {
	question, fits := question(call)
	if !fits {
		asker.Elicit = nil
	}
	unseen := func() bool { return asker.Elicit == nil && !asker.Wait && !g.queue.Watched() }
	if unseen() {
		return g.refuseWithID(call, ask)
	}
	deadline := time.Now().Add(timeout)
	held, err := g.queue.Hold(call, deadline)
	if err != nil {
		return cannotAsk(ask, err)
	}
	defer held.Withdraw()
	if asker.Held != nil {
		asker.Held(held.ID())
	}
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	elicited := make(chan answer, 1)
	if elicit := asker.Elicit; elicit != nil {
		go func() {
			allow, err := elicit(waiting, question)
			elicited <- answer{allow, err}
		}()
	}
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for {
		var allow, answered bool
		select {
		case <-waiting.Done():
		case <-poll.C:
		case reply := <-elicited:
			allow, answered, asker.Elicit = reply.allow, reply.err == nil, nil
		}
		if polled, ok := held.Poll(); ok { // of two answers, a rejection wins
			allow, answered = polled && (allow || !answered), true
		}
		switch halt, halted := g.halted(); {
		case halted:
			return halt
		case ctx.Err() != nil:
			return refused(ask, "cancelled", "The call was cancelled while it waited.")
		case answered && allow:
			return granted(ask)
		case answered:
			return refused(ask, "rejected", "A person rejected this call. Do not try it again.")
		case waiting.Err() != nil:
			return refused(ask, "timeout", fmt.Sprintf("Nobody answered within %v, so the approval timed out. Keep 'postern approve --watch' open to see such questions.", timeout))
		case unseen():
			return g.refuseWithID(call, ask)
		}
	}
}

// question never clips the arguments: nobody should approve what they cannot see.
func question(call approval.Call) (text string, fits bool) {
	const longest = 16 << 10
	if len(call.Arguments) > longest {
		return "", false
	}
	return fmt.Sprintf("Postern asks: allow this one call of %s?\n\n%s (rule %s)\n\nArguments:\n%s",
		call.Title(), termtext.Clip(call.Reason, 512), termtext.Line(call.Rule), call.ShowArguments()), true
}

func (g *Gate) refuseWithID(call approval.Call, ask policy.Decision) policy.Decision {
	id, err := g.queue.Defer(call)
	if err != nil {
		return cannotAsk(ask, err)
	}
	return policy.Decision{
		Verdict: policy.Deny, Rule: ask.Rule, Reason: ask.Reason,
		Remedy: fmt.Sprintf("The user can allow it once by running: postern approve %s (in their own terminal). Then send exactly the same call again.", id),
	}
}

func refused(ask policy.Decision, how, why string) policy.Decision {
	return policy.Decision{Verdict: policy.Deny, Rule: how + ":" + ask.Rule, Reason: ask.Reason, Remedy: why}
}

func cannotAsk(ask policy.Decision, err error) policy.Decision {
	return refused(ask, "unasked", fmt.Sprintf("It cannot be put to a person: %v.", err))
}
