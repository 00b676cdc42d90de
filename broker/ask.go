package broker

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"postern/broker/wire"
	"postern/policy"
	"postern/policy/gate"
)

// asks are the calls that wait for a person while others go on.
type asks struct {
	waiting, size int // how many, and their bytes
	clientElicits bool
	repeats       map[string]*repeat // by request state
}

// repeat is a question to a stateless client. It answers by sending the call
// again under a new id, with the state that it was given.
type repeat struct {
	call     *call
	in       *inbound
	approved bool
	arrived  chan struct{}
}

const (
	maxAsks     = 256
	maxAsksSize = wire.MaxFrame
	repeatWait  = 15 * time.Minute // the longest approval_timeout
	askPrefix   = "Postern"        // starts every question; no server's may
	statePrefix = "postern-ask-"
	askKey      = "postern-approval"
	// A required field, because some clients accept an empty form unasked.
	askSchema = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Allow this call"}},"required":["approve"]}`
)

// ask holds one call until a person decides on it.
func (t *turn) ask(c *call, in *inbound, decision policy.Decision) {
	size := len(wire.TrimLineEnd(in.Frame))
	if t.asks.waiting >= maxAsks || t.asks.size+size > maxAsksSize {
		t.refuse(c, in, Deny(ruleBusy, fmt.Sprintf("at most %d calls or %d MiB can wait for approval", maxAsks, maxAsksSize>>20), "Make the call again once some are answered."))
		return
	}
	in = in.retain()
	_, _ = t.record(in.from, t.describe(in), decision) // the verdict that follows is the one that must reach the disk
	t.commit = true
	ctx, withdraw := context.WithCancel(t.ctx)
	c.withdraw = withdraw
	c.enter(asking)
	t.asks.waiting, t.asks.size = t.asks.waiting+1, t.asks.size+size

	s, action, asker := t.session, t.action(in), gate.Asker{Wait: t.Service != nil}
	asker.Held = func(id string) {
		s.Notify(fmt.Sprintf("a call waits for approval (rule %s); answer it with 'postern approve %s'", decision.Rule, id))
	}
	r := &repeat{call: c, in: in, arrived: make(chan struct{})}
	state, epoch := statePrefix+rand.Text(), t.catalog.epoch
	switch {
	case t.Service != nil:
	case c.stateless && in.Method == wire.MethodCall && elicitsForms(wire.Get(in.Meta, wire.MetaCapabilities)):
		asker.Elicit = func(ctx context.Context, question string) (bool, error) {
			return s.elicitByResult(ctx, state, r, question)
		}
	case !c.stateless && t.asks.clientElicits:
		asker.Elicit = s.elicit
	}
	s.workers.Go(func() {
		defer withdraw()
		verdict := s.Gate.Ask(ctx, action, decision, asker)
		s.awaitRepeat(ctx, state, r)
		s.turn(func(t *turn) {
			t.asks.waiting, t.asks.size = t.asks.waiting-1, t.asks.size-size
			delete(t.asks.repeats, state)
			if c.from.calls[c.key] == c {
				t.conclude(c, in, t.recheck(in, epoch, verdict))
			} else {
				t.recordRefusal(in.from, t.describe(in), withdrawn(decision, verdict))
			}
		})
	})
}

// withdrawn is the last word on a call that its client no longer waits for,
// which an approval has come too late to let through.
func withdrawn(ask, verdict policy.Decision) policy.Decision {
	if verdict.Verdict == policy.Deny {
		return verdict
	}
	return Deny("cancelled:"+ask.Rule, "the client had stopped waiting when the call was approved", "")
}

// recheck keeps an approval from covering a tool that changed while it waited.
func (t *turn) recheck(in *inbound, epoch int, verdict policy.Decision) policy.Decision {
	if verdict.Verdict != policy.Allow || in.Method != wire.MethodCall {
		return verdict
	}
	if t.catalog.epoch != epoch && t.catalog.checked.IsZero() {
		return Deny(ruleUnlisted, "the server changed its tools while the call waited for approval", "Make the call again.")
	}
	return append(t.checkTool(in.Name), verdict)[0]
}

func elicitsForms(capabilities []byte) bool {
	elicitation := wire.Get(capabilities, "elicitation")
	return wire.IsObject(elicitation) && (wire.Get(elicitation, "form") != nil || wire.Get(elicitation, "url") == nil)
}

func questionParams(question string) []byte {
	if !strings.HasPrefix(question, askPrefix) {
		question = askPrefix + ": " + question
	}
	return wire.Object(wire.Member("message", wire.Quote(question)), wire.Member("requestedSchema", []byte(askSchema)))
}

func approves(answer []byte) bool {
	return wire.String(wire.Get(answer, "action")) == "accept" && string(wire.Get(answer, "content", "approve")) == "true"
}

// imitation objects to a server's question that starts as Postern's do. The
// answer would approve nothing, but the person would not know who is asking.
func imitation(method string, params []byte) []policy.Decision {
	if method != wire.MethodElicit {
		return nil
	}
	letters := strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, wire.String(wire.Get(params, "message")))
	if !strings.HasPrefix(letters, strings.ToLower(askPrefix)) {
		return nil
	}
	return []policy.Decision{Deny(ruleImitation, "a server's question may not speak in Postern's name", "")}
}

// elicit puts a question to a client that has a session.
func (s *session) elicit(ctx context.Context, question string) (bool, error) {
	var c *call
	s.turn(func(t *turn) { c = t.inquire(&t.client, wire.MethodElicit, questionParams(question)) })
	select {
	case reply := <-c.reply:
		if reply == nil || reply.Error != nil {
			return false, errors.New("the client could not show the question")
		}
		return approves(reply.Result), nil
	case <-ctx.Done():
		s.turn(func(t *turn) {
			if c.leave() {
				t.send(&t.client, wire.NewRequest(nil, wire.MethodCancelled, wire.Object(wire.Member("requestId", c.id))))
			}
		})
		return false, ctx.Err()
	}
}

// elicitByResult puts a question to a stateless client, as the call's result.
func (s *session) elicitByResult(ctx context.Context, state string, r *repeat, question string) (bool, error) {
	s.turn(func(t *turn) {
		if ctx.Err() != nil || !r.call.leave() {
			return
		}
		if t.asks.repeats == nil {
			t.asks.repeats = map[string]*repeat{}
		}
		t.asks.repeats[state] = r
		request := wire.Object(wire.Member("method", wire.Quote(wire.MethodElicit)), wire.Member("params", questionParams(question)))
		t.answer(r.call, wire.NewResult(r.call.id, wire.Object(
			[]byte(`"resultType":"input_required"`),
			wire.Member("inputRequests", wire.Object(wire.Member(askKey, request))),
			wire.Member("requestState", wire.Quote(state)))))
	})
	select {
	case <-r.arrived:
		return r.approved, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// awaitRepeat waits until there is a request to give the verdict to, in case
// it came from elsewhere while the client was showing the question.
func (s *session) awaitRepeat(ctx context.Context, state string, r *repeat) {
	s.mu.Lock()
	outstanding := s.asks.repeats[state] != nil
	s.mu.Unlock()
	if outstanding {
		select {
		case <-r.arrived:
		case <-ctx.Done():
		case <-time.After(repeatWait):
		}
	}
}

// resumeAsk reports whether a request answers a question of Postern's, and
// deals with it if so. What goes on is the call that the person was shown.
func (t *turn) resumeAsk(c *call, in *inbound) bool {
	state := wire.String(in.RequestState)
	if in.from != &t.client || !strings.HasPrefix(state, statePrefix) {
		return false
	}
	r := t.asks.repeats[state]
	if r == nil || in.tool() != r.in.Name || !bytes.Equal(in.Arguments, r.in.Arguments) || len(in.findings) > 0 {
		t.refuse(c, in, Deny(ruleStaleAsk, "it is not the call that the question was about, or that has expired", "Make the call again."))
		return true
	}
	delete(t.asks.repeats, state)
	// Neither edit can make the frame invalid: both values come from a valid one.
	_ = r.in.become(wire.Replace(r.in.Frame, r.in.ID, in.ID))
	if in.Meta != nil {
		_ = r.in.become(wire.Replace(r.in.Frame, r.in.Meta, in.Meta))
	}
	r.call.id, r.call.key, r.call.batch = c.id, c.key, c.batch
	r.call.enter(asking)
	r.approved = approves(wire.Get(in.InputResponses, askKey))
	close(r.arrived)
	return true
}
