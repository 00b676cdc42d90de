package hook

import (
	"fmt"
	"time"

	"postern/internal/termtext"
	"postern/policy"
)

// failure is the verdict on a call that could not be judged or recorded. p is
// nil if not even the policy is known.
func failure(p *policy.Policy, err error) policy.Decision {
	d := policy.Decision{
		Verdict: policy.Ask, Rule: "hook.failure", Reason: "The check failed: " + termtext.Clip(err.Error(), 300) + ".",
		Remedy: "If this goes on, run 'postern doctor'.",
	}
	if p != nil {
		d.Verdict = p.FailMode
	}
	return d
}

// unaided is the verdict when the policy gave none: a failure never softens a finding.
func unaided(p *policy.Policy, err error, findings []policy.Decision) policy.Decision {
	d := failure(p, err)
	for _, finding := range findings {
		d = policy.Stricter(d, finding)
	}
	return d
}

// contain runs a step, and turns a panic or a hang into an error.
func contain[T any](timeout time.Duration, step func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		var r result
		defer func() {
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("internal error: %v", cause)
			}
			done <- r
		}()
		r.value, r.err = step()
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-time.After(timeout):
		var none T
		return none, fmt.Errorf("a step took longer than %v", timeout)
	}
}
