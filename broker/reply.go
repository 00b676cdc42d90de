package broker

import (
	"bytes"

	"postern/audit"
	"postern/broker/wire"
	"postern/policy"
)

// reply passes on the answer to an open request, and records its outcome.
func (t *turn) reply(in *inbound) {
	c := in.from.other.calls[wire.KeyOf(in.ID)]
	if c == nil || c.state == asking {
		t.recordRefusal(in.from, audit.Decision{Content: in.Body()}, Deny(ruleUnasked, "it answers no open request", ""))
		return
	}
	if in.from == &t.server {
		t.progress.Add(1)
	}
	outcome := audit.Outcome{Status: status(in)}
	var err error
	if outcome.Redacted, err = t.redact(in); err != nil {
		t.fail(c, audit.Outcome{Status: audit.StatusError, Rule: RuleFrame}, err.Error())
		return
	}
	c.leave()
	if c.state == own {
		c.reply <- in.retain()
		return
	}

	refusal := t.vet(c, in)
	frame := in.Frame
	outcome.Content = in.Body()
	if refusal != nil {
		outcome.Status, outcome.Rule = audit.StatusError, refusal.Rule
		frame = wire.NewError(c.id, wire.CodeRefused, Explain(*refusal))
		t.noteRefusal("a reply", in.from, *refusal)
	}
	if c.state == forwarded {
		t.settle(c, outcome)
	}
	t.answer(c, frame)
}

func status(in *inbound) string {
	switch {
	case in.Error != nil:
		return audit.StatusError
	case in.IsError:
		return audit.StatusToolError
	}
	return audit.StatusOK
}

// vet edits a reply into what its receiver may see, or refuses it.
func (t *turn) vet(c *call, in *inbound) *policy.Decision {
	if in.from == &t.client {
		if len(in.findings) > 0 {
			return &in.findings[0]
		}
		return nil
	}
	if in.InputRequests != nil {
		if refusal := t.admitInputRequests(in.InputRequests); refusal != nil {
			return refusal
		}
	}
	var body []byte
	var err error
	switch {
	case c.method == wire.MethodCall && (in.Error != nil || in.IsError) && t.Hint != nil:
		body = withHint(&in.Message, t.Hint(c.started))
	case in.Error != nil:
	case c.method == wire.MethodList:
		body, err = t.showTools(c.listing, c.stateless, &in.Message)
	case c.method == wire.MethodInitialize, c.method == wire.MethodDiscover:
		body, err = t.showInstructions(&in.Message)
	}
	if body != nil {
		err = in.become(wire.Replace(in.Frame, in.Body(), body))
	}
	if err != nil {
		return new(Deny(ruleUnlisted, err.Error(), ""))
	}
	return nil
}

// withHint returns the body of a failure with one more line, or nil.
func withHint(reply *wire.Message, hint string) []byte {
	switch {
	case hint == "", !wire.IsObject(reply.Body()):
		return nil
	case reply.Error != nil:
		message := wire.String(wire.Get(reply.Error, "message"))
		return wire.Set(reply.Error, "message", wire.Quote(message+"\n"+hint))
	}
	content := [][]byte{wire.TextContent(hint)}
	if old := wire.Get(reply.Result, "content"); wire.IsArray(old) {
		if blocks := bytes.TrimSpace(old[1 : len(old)-1]); len(blocks) > 0 {
			content = [][]byte{blocks, content[0]}
		}
	}
	return wire.Set(reply.Result, "content", wire.Array(content...))
}
