package broker

import (
	"postern/audit"
	"postern/broker/wire"
	"postern/policy"
)

// In the stateless protocol a server sends no requests. It puts them into a
// result, and the client repeats its call with the responses. Both maps meet
// the rules that the requests themselves would.

// admitInputRequests decides on and records a server's embedded requests. One
// refusal refuses them all, since the server needs every answer.
func (t *turn) admitInputRequests(requests []byte) *policy.Decision {
	const maxInputRequests = 256
	if !wire.IsObject(requests) {
		return new(Deny(RuleFrame, "its inputRequests is not an object", ""))
	}
	var records []audit.Decision
	var decisions []policy.Decision
	for _, request := range wire.Members(requests) {
		method, params := wire.String(wire.Get(request, "method")), wire.Get(request, "params")
		record := audit.Decision{Method: method, Content: params, NoReply: true}
		var decision policy.Decision
		switch _, err := wire.Lookup(request, "params"); {
		case err != nil, method == "":
			decision = Deny(RuleFrame, "one of its inputRequests is malformed or ambiguous", "")
		case len(records) == maxInputRequests:
			decision = Deny(ruleBusy, "it has too many inputRequests", "")
		default:
			decision = t.judgeEmbedded(method, params)
		}
		if decision.Verdict != policy.Allow {
			t.recordRefusal(&t.server, record, decision)
			return &decision
		}
		records, decisions = append(records, record), append(decisions, decision)
	}
	var err error
	for i := 0; i < len(records) && err == nil; i++ {
		_, err = t.record(&t.server, records[i], decisions[i])
	}
	if err == nil {
		err = t.Log.Commit()
	}
	if err != nil {
		return new(Deny(ruleUnrecorded, err.Error(), ""))
	}
	return nil
}

func (t *turn) judgeEmbedded(method string, params []byte) policy.Decision {
	return t.judgeNow(t.action(&inbound{Message: wire.Message{Method: method, Params: params}, from: &t.server}))
}

// checkInputResponses objects to a model's output where sampling is not allowed.
func (t *turn) checkInputResponses(in *inbound) []policy.Decision {
	for _, response := range wire.Members(in.InputResponses) {
		if wire.Get(response, "model") == nil && wire.Get(response, "role") == nil {
			continue
		}
		if decision := t.judgeEmbedded(wire.MethodSample, nil); decision.Verdict != policy.Allow {
			return []policy.Decision{decision}
		}
	}
	return nil
}
