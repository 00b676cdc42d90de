package crosscheck

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/audit"
	"postern/broker/crosscheck/report"
	"postern/policy/gate"
)

// admit is the gate that a prompt passes before it leaves. It returns the
// signed decision for each target.
func (c *Checker) admit(request Request, documents []document, r *report.Report) ([]audit.Seq, *report.Failure) {
	if note, halted := gate.Halted(c.State); halted {
		return nil, c.refuse(request, "halt", report.Failf(report.Unavailable, "Postern is halted (%s); 'postern resume' ends that", note))
	}
	if c.Tripwire != nil {
		texts := [][]byte{[]byte(request.Subject)}
		for _, d := range documents {
			texts = append(texts, []byte(d.File), d.text)
		}
		for _, text := range texts {
			switch leak, err := c.Tripwire.CheckText(text); {
			case err != nil:
				return nil, c.refuse(request, "tripwire", report.Failf(report.InvalidInput, "the tripwire cannot clear the evidence: %v", err))
			case leak != nil:
				return nil, c.refuse(request, "tripwire", report.Failf(report.InvalidInput,
					"the tripwire found %v, which is outside the served set; leave it out, or add it with --served-span", leak.Span))
			}
		}
	}
	// Whoever holds the report can spell this again, and so prove what was checked.
	checked, _ := json.Marshal(struct {
		Claim    string          `json:"claim,omitempty"`
		Question string          `json:"question,omitempty"`
		Evidence []report.Source `json:"evidence"`
	}{r.Claim, r.Question, r.Evidence}, jsontext.AllowInvalidUTF8(true))
	calls, err := c.decide(request, audit.Allow, "crosscheck", checked)
	if err != nil {
		for _, call := range calls {
			_ = c.Log.Outcome(audit.Outcome{Of: call, Status: audit.StatusUnsent})
		}
		return nil, report.Failf(report.Unavailable, "nothing was sent, because the check cannot be recorded: %v", err)
	}
	return calls, nil
}

// refuse records a refusal, which stands whether or not that works.
func (c *Checker) refuse(request Request, rule string, failure *report.Failure) *report.Failure {
	_, _ = c.decide(request, audit.Deny, rule, []byte(request.Subject))
	return failure
}

func (c *Checker) decide(request Request, verdict, rule string, content []byte) (calls []audit.Seq, err error) {
	for _, target := range request.To {
		call, err := c.Log.Decide(audit.Decision{
			Origin: "client", Server: target.String(), Method: "crosscheck", Tool: string(request.Mode), Verdict: verdict, Rule: rule, Content: content,
		})
		if err != nil {
			return calls, err
		}
		calls = append(calls, call)
	}
	return calls, c.Log.Commit()
}

// recordOutcomes signs each answer and the joint result. A verdict that is not
// on record is withheld.
func (c *Checker) recordOutcomes(calls []audit.Seq, r *report.Report) *report.Failure {
	var errs []error
	for i, check := range r.Checks {
		outcome := audit.Outcome{Of: calls[i], Status: audit.StatusOK, Rule: string(check.Status), Duration: time.Duration(check.Milliseconds) * time.Millisecond}
		if check.Status == report.Timeout {
			outcome.Status = audit.StatusCancelled
		} else if check.Error != nil {
			outcome.Status = audit.StatusError
		}
		var err error
		outcome.Content, err = json.Marshal(check, jsontext.AllowInvalidUTF8(true))
		errs = append(errs, err, c.Log.Outcome(outcome))
	}
	errs = append(errs, c.Log.Event(audit.Event{Kind: "crosscheck", Rule: string(r.Status), Detail: r.From, Count: int64(len(calls))}), c.Log.Commit())
	if err := errors.Join(errs...); err != nil {
		r.Outcome, r.Checks = report.Outcome{Usage: r.Usage}, nil
		return report.Failf(report.Unavailable, "the result is withheld, because it cannot be recorded: %v", err)
	}
	return nil
}
