package broker

import (
	"time"

	"postern/audit"
	"postern/policy"
	"postern/policy/gate"
)

// record adds a decision to the log. It is durable after the next commit.
func (s *session) record(from *side, record audit.Decision, decision policy.Decision) (audit.Seq, error) {
	record.Origin, record.Verdict, record.Rule = from.name, decision.Verdict.String(), decision.Rule
	return s.Log.Decide(record)
}

// look returns the policy and the halt switch, which are read once a turn: all
// its frames had arrived by then. It records when the policy changes.
func (t *turn) look() *gate.View {
	if t.view.Policy == nil {
		t.view = t.Gate.Look()
		if hash := t.view.Policy.Hash(); hash != t.policyHash {
			t.policyHash = hash
			t.event(audit.Event{Kind: "policy", Detail: hash})
		}
	}
	return &t.view
}

// event records something that nothing waits on. The log itself counts the
// records that it had no room for.
func (s *session) event(event audit.Event) { _ = s.Log.Event(event) }

// settle records the outcome of a forwarded call. Space for it is reserved, so
// it fails only once the log is sealed, which has recorded the call as lost.
func (t *turn) settle(c *call, outcome audit.Outcome) {
	if !c.recorded {
		return
	}
	outcome.Of, outcome.Duration = c.decision, time.Since(c.started)
	if outcome.Content != nil {
		t.outcomes = append(t.outcomes, outcome) // hashed while its receiver reads it
		return
	}
	_ = t.Log.Outcome(outcome)
}
