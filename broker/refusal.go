package broker

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/audit"
	"postern/broker/wire"
	"postern/policy"
)

// The broker's own rules. All others come from the policy.
const (
	RuleFrame      = "wire.frame"      // malformed, ambiguous or past a limit
	ruleParams     = "wire.params"     // a call without a tool, or with odd arguments
	ruleUnasked    = "wire.unasked"    // a reply to no open request
	ruleNotice     = "notification"    // passes
	ruleBusy       = "session.busy"    // too much is waiting
	ruleEnded      = "session.ended"   // the other side is gone
	ruleUnrecorded = "log.unwritable"  // no record, no call
	RuleUnknown    = "tool.unknown"    // the server does not list it
	ruleUnlisted   = "lock.unverified" // the server's tools could not be compared with the lock
	ruleImitation  = "ask.imitation"   // a server's question that poses as Postern's
	ruleStaleAsk   = "ask.stale"       // an answer to no open question
	ruleTripwire   = "spangate.tripwire"
)

// ruleUnknownMethod is the one rule of the policy whose refusal says that a method does not exist.
const ruleUnknownMethod = "unknown-method"

// Deny returns a refusal. It makes a sentence of reason, which is worded as an error is.
func Deny(rule, reason, remedy string) policy.Decision {
	first, size := utf8.DecodeRuneInString(reason)
	reason = string(unicode.ToUpper(first)) + strings.TrimSuffix(reason[size:], ".") + "."
	return policy.Decision{Verdict: policy.Deny, Rule: rule, Reason: reason, Remedy: remedy}
}

// refuse answers a request in its receiver's place. A tool that the client can
// see fails as tools do, so that the model reads why.
func (t *turn) refuse(c *call, in *inbound, decision policy.Decision) {
	c.leave()
	t.recordRefusal(in.from, t.describe(in), decision)
	code := wire.CodeRefused
	switch {
	case decision.Rule == RuleFrame:
		code = wire.CodeInvalidRequest
	case decision.Rule == ruleEnded, decision.Rule == ruleBusy:
		code = wire.CodeInternal
	case decision.Rule == ruleParams, decision.Hidden && c.method == wire.MethodCall:
		code = wire.CodeInvalidParams
	case decision.Rule == ruleUnknownMethod:
		code = wire.CodeMethodNotFound
	case c.method == wire.MethodCall:
		t.answer(c, wire.NewToolError(c.id, Explain(decision), c.stateless))
		return
	}
	t.answer(c, wire.NewError(c.id, code, Explain(decision)))
}

// Explain words a refusal: the rule, the reason, and what a person can do.
func Explain(decision policy.Decision) string { return "Refused by " + decision.Message() }

// recordRefusal logs a refusal and tells the user. It stands even if the log
// cannot be written.
func (t *turn) recordRefusal(from *side, record audit.Decision, decision policy.Decision) {
	if t.ended != nil || !t.recordsRefusal(from, decision.Rule) { // once it has ended, the log may be sealed
		return
	}
	// No rule vouches for these names, so they could be anything.
	record.Method, record.Tool = t.redactText(record.Method), t.redactText(record.Tool)
	decision.Verdict = policy.Deny
	_, _ = t.record(from, record, decision)
	t.commit = true

	t.noteRefusal(cmp.Or(strings.TrimSpace(record.Method+" "+record.Tool), "a frame"), from, decision)
}

func (t *turn) noteRefusal(what string, from *side, d policy.Decision) {
	t.note(t.redactText(strings.TrimSpace(fmt.Sprintf("refused %s from the %s (rule %s): %s %s", what, from.name, d.Rule, d.Reason, d.Remedy))))
}
