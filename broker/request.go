package broker

import (
	"fmt"
	"slices"
	"strings"

	"postern/audit"
	"postern/broker/wire"
	"postern/policy"
)

// request decides on a request from either side.
func (t *turn) request(in *inbound) {
	c := newCall(in)
	if t.ended != nil && in.from == &t.client {
		t.lost.Add(1)
	}
	if refusal := t.checkShape(c, in); refusal != nil {
		t.refuse(c, in, *refusal)
		return
	}
	if t.resumeAsk(c, in) {
		return
	}
	decision := t.look().Judge(t.action(in))
	if decision.Verdict == policy.Ask {
		t.ask(c, in, decision)
		return
	}
	t.conclude(c, in, decision)
}

// checkShape refuses the requests that there is no sound way to decide on.
func (t *turn) checkShape(c *call, in *inbound) *policy.Decision {
	refusal := func(rule, reason string) *policy.Decision { return new(Deny(rule, reason, "")) }
	switch {
	case t.ended != nil:
		return t.ended
	case t.draining && in.from == &t.server:
		return refusal(ruleEnded, clientGone)
	case in.from.calls[c.key] != nil:
		return refusal(RuleFrame, "its id is that of a request that is still open")
	case len(in.from.calls) >= maxOpen:
		return refusal(ruleBusy, fmt.Sprintf("%d requests are already waiting for an answer", maxOpen))
	case in.Method == wire.MethodCall && in.Name == "":
		return refusal(ruleParams, "it names no tool")
	case in.Method == wire.MethodCall && in.Arguments != nil && !wire.IsObject(in.Arguments):
		return refusal(ruleParams, "its arguments are not an object")
	}
	return nil
}

// plainAction describes a request or notification to the policy.
func (t *turn) plainAction(in *inbound) policy.Action {
	return policy.Action{
		Origin: policy.Broker, Server: t.Server, Dir: t.Dir, Scopes: t.scopes(), Secrets: t.Secrets,
		Method: in.Method, Tool: in.tool(), Arguments: in.content(),
		FromServer: in.from == &t.server,
	}
}

// action adds the broker's own objections.
func (t *turn) action(in *inbound) policy.Action {
	action := t.plainAction(in)
	action.Findings = in.findings
	switch {
	case action.FromServer:
		action.Findings = slices.Concat(action.Findings, imitation(in.Method, in.Params), t.used.spend(in))
	case in.Method == wire.MethodCall && len(in.findings) == 0:
		action.Findings = append(action.Findings, t.checkTool(in.Name)...)
	}
	if in.InputResponses != nil {
		action.Findings = append(action.Findings, t.checkInputResponses(in)...)
	}
	return action
}

// conclude records the verdict on a request, and forwards or refuses it.
func (t *turn) conclude(c *call, in *inbound, decision policy.Decision) {
	if decision.Verdict != policy.Allow {
		t.refuse(c, in, decision)
		return
	}
	_, err := t.redact(in)
	if err != nil {
		t.refuse(c, in, Deny(RuleFrame, err.Error(), ""))
		return
	}
	if c.recorded = t.recordsRequest(in); c.recorded {
		c.decision, err = t.record(in.from, t.describe(in), decision)
	}
	if err != nil {
		c.leave()
		t.note(unrecorded(err))
		t.answer(c, wire.NewError(c.id, wire.CodeInternal, "Postern: "+unrecorded(err)))
		return
	}
	c.enter(forwarded)
	if in.from == &t.client {
		t.observe(c, in)
	}
	if housekeeping(in.Method) {
		t.send(in.from.other, in.Frame)
	} else {
		t.sendRecorded(c, in.Frame)
	}
}

// housekeeping requests do nothing and are in every session's opening. They
// are recorded too, but do not wait for the disk.
func housekeeping(method string) bool {
	switch method {
	case wire.MethodInitialize, wire.MethodDiscover, wire.MethodPing,
		wire.MethodList, "resources/list", "resources/templates/list", "prompts/list":
		return true
	}
	return false
}

// observe learns what it must from a client's request.
func (t *turn) observe(c *call, in *inbound) {
	switch in.Method {
	case wire.MethodInitialize:
		t.asks.clientElicits = elicitsForms(wire.Get(in.Params, "capabilities"))
		t.catalog.invalidate()
	case wire.MethodList:
		c.listing = t.catalog.resume(in.Cursor)
	}
}

// notification decides on a message that expects no reply.
func (t *turn) notification(in *inbound) {
	if t.ended != nil {
		return
	}
	decision := t.judgeNotification(in)
	if decision.Verdict != policy.Allow {
		t.recordRefusal(in.from, t.describe(in), decision)
		return
	}
	if in.Method == wire.MethodCancelled && !t.cancel(in.from, in.RequestID) {
		return
	}
	if in.from == &t.server {
		if in.Method == wire.MethodListChanged {
			t.catalog.invalidate()
		}
		if _, err := t.redact(in); err != nil {
			t.recordRefusal(in.from, t.describe(in), Deny(RuleFrame, err.Error(), ""))
			return
		}
	}
	record := t.describe(in)
	record.NoReply = true
	switch {
	case !isNotice(in.Method): // it may act, as a request would
		_, err := t.record(in.from, record, decision)
		if err == nil {
			err = t.Log.Commit()
		}
		if err != nil {
			t.note(unrecorded(err))
			return
		}
	case in.from == &t.client:
		_, _ = t.record(in.from, record, decision) // a cancellation must pass even on a full disk
	}
	t.send(in.from.other, in.Frame)
}

func isNotice(method string) bool { return strings.HasPrefix(method, "notifications/") }

func (t *turn) judgeNotification(in *inbound) policy.Decision {
	switch {
	case len(in.findings) > 0:
		return in.findings[0]
	case in.Method == wire.MethodCall, in.Method == wire.MethodSample:
		return Deny(RuleFrame, "it has no id, so its outcome could not be recorded", "")
	case !isNotice(in.Method): // a request that has only left out its id
		return t.judgeNow(t.action(in))
	}
	if in.InputRequests != nil && in.from == &t.server {
		if refusal := t.admitInputRequests(in.InputRequests); refusal != nil {
			return *refusal
		}
	}
	return policy.Decision{Verdict: policy.Allow, Rule: ruleNotice}
}

// judgeNow is for what cannot be held while a person is asked.
func (t *turn) judgeNow(action policy.Action) policy.Decision {
	decision := t.look().Judge(action)
	if decision.Verdict == policy.Ask {
		decision.Verdict = policy.Deny
	}
	return decision
}

// describe returns the record of a message, less its verdict.
func (t *turn) describe(in *inbound) audit.Decision {
	record := audit.Decision{Method: in.Method, Tool: in.tool(), Content: in.content()}
	if in.Method != wire.MethodCall {
		return record
	}
	p := t.look().Policy
	if p.IncludeArgs && len(in.findings) == 0 { // what tripped the wire is not copied into the log
		record.Arguments, _ = t.Secrets.RedactJSON(in.Arguments)
	}
	if spend, ok := p.Spend(t.plainAction(in)); ok {
		record.Spend = (*audit.Spend)(&spend)
	}
	return record
}
