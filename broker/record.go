package broker

import (
	"time"

	"postern/audit"
	"postern/policy"
)

// record adds a decision to the log. It is durable after the next commit.
func (s *session) record(from *side, record audit.Decision, decision policy.Decision) (audit.Seq, error) {
	record.Origin, record.Verdict, record.Rule = from.name, decision.Verdict.String(), decision.Rule
	return s.Log.Decide(record)
}

// currentPolicy returns the policy in force, and records when that changes.
// While a file is broken this is its last valid content, which still says what
// to list and to redact; the gate refuses the calls.
func (t *turn) currentPolicy() *policy.Policy {
	if t.policy == nil {
		t.policy, _ = t.Policy.Current()
		if hash := t.policy.Hash(); hash != t.policyHash {
			t.policyHash = hash
			t.event(audit.Event{Kind: "policy", Detail: hash})
		}
	}
	return t.policy
}

// event records something that nothing waits on. The log itself counts the
// records that it had no room for.
func (s *session) event(event audit.Event) { _ = s.Log.Event(event) }

// settle records the outcome of a forwarded call. Space for it is reserved, so
// it fails only once the log is sealed, which has recorded the call as lost.
func (t *turn) settle(c *call, outcome audit.Outcome) {
	const hashFirstUpTo = 16 << 10
	outcome.Of, outcome.Duration = c.decision, time.Since(c.started)
	if len(outcome.Content) > hashFirstUpTo {
		t.outcomes = append(t.outcomes, outcome) // hashed while the client reads it
		return
	}
	_ = t.Log.Outcome(outcome)
}
