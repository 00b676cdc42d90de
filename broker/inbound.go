package broker

import (
	"errors"
	"fmt"

	"postern/audit"
	"postern/broker/wire"
	"postern/policy"
)

// inbound is a message on its way through the gate.
type inbound struct {
	wire.Message
	from     *side
	batch    *batch
	findings []policy.Decision // objections that the policy itself cannot see
	listed   bool              // the tools were listed for its sake
}

func (in *inbound) tool() string {
	if in.Method == wire.MethodCall {
		return in.Name
	}
	return ""
}

// content is what a decision is about, and what its record holds a hash of.
func (in *inbound) content() []byte {
	if in.Method == wire.MethodCall {
		return in.Arguments
	}
	return in.Params
}

// become makes in describe another frame, which must be an edit of its own.
func (in *inbound) become(frame []byte) error {
	message, err := wire.Parse(frame)
	if err == nil {
		in.Message = message
	}
	return err
}

// retain returns a copy that outlives the reader's buffer.
func (in *inbound) retain() *inbound {
	kept := *in
	kept.Message = in.Clone()
	return &kept
}

// line takes one line from a side through the gate.
func (t *turn) line(from *side, line wire.Line) {
	switch {
	case line.TooLarge != nil:
		t.malformed(from, nil, nil, line.TooLarge, wire.ErrTooLarge)
	case !wire.IsBatch(line.Frame):
		t.message(from, nil, line.Frame)
	default:
		members, err := wire.Split(line.Frame)
		if err != nil {
			t.malformed(from, nil, line.Frame, wire.Stubs(line.Frame), err)
			return
		}
		b := &batch{pending: 1}
		for _, member := range members {
			t.message(from, b, member)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.answerTo(from, b, nil)
	}
}

func (t *turn) message(from *side, b *batch, frame []byte) {
	message, err := wire.Parse(frame)
	if err != nil {
		t.malformed(from, b, frame, wire.Stubs(frame)[:1], err)
		return
	}
	in := &inbound{Message: message, from: from, batch: b}
	if from == &t.client {
		t.checkTripwire(in)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if in.Kind == wire.Request {
		b.expect()
	}
	if !t.hold(in) {
		t.dispatch(in)
	}
}

func (t *turn) dispatch(in *inbound) {
	switch in.Kind {
	case wire.Request:
		t.request(in)
	case wire.Notification:
		t.notification(in)
	case wire.Reply:
		t.reply(in)
	}
}

func (t *turn) checkTripwire(in *inbound) {
	if t.Tripwire == nil {
		return
	}
	leak, err := t.Tripwire.Check(in.Frame)
	switch {
	case err != nil:
		in.findings = append(in.findings, Deny(ruleTripwire, err.Error(), ""))
	case leak != nil:
		span := leak.String()
		in.findings = append(in.findings, Deny(ruleTripwire,
			"it carries code from "+span+", which is outside the served set",
			"Leave that code out, or the user can serve it with --served-span "+span+"."))
	}
}

// malformed deals with a frame that is not forwarded: whoever waits on it gets
// an error, and the session goes on.
func (t *turn) malformed(from *side, b *batch, frame []byte, stubs []wire.Stub, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if from == &t.server && frame != nil && stubs[0].Kind == 0 {
		t.strays = append(t.strays, frame)
		return
	}
	code := wire.CodeInvalidRequest
	if problem, ok := errors.AsType[*wire.Error](err); ok {
		code = problem.Code
	}
	refusal := Deny(RuleFrame, err.Error(), "")
	t.recordRefusal(from, audit.Decision{Content: frame}, refusal)
	for _, stub := range stubs {
		switch {
		case stub.Kind == wire.Reply:
			if c := from.other.calls[wire.KeyOf(stub.ID)]; c != nil && c.state != asking {
				t.fail(c, audit.Outcome{Status: audit.StatusError, Rule: RuleFrame},
					fmt.Sprintf("the %s's reply was refused (rule %s): %v", from.name, RuleFrame, err))
			}
		case stub.Kind == wire.Request, stub.Kind == 0 && from == &t.client:
			b.expect()
			t.answerTo(from, b, wire.NewError(stub.ID, code, Explain(refusal)))
		}
	}
}
