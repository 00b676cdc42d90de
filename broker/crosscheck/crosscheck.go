// Package crosscheck has other providers check a model's claim against evidence.
//
// A check reads and redacts the evidence, refuses the author's own provider,
// records what is about to leave, asks every checker at once, and accepts only
// answers whose quotes are real. No failure on the way becomes a verdict.
package crosscheck

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/audit"
	"postern/broker/crosscheck/channel"
	"postern/broker/crosscheck/report"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/policy/secrets"
	"postern/spangate"
)

// Mode is the kind of check.
type Mode string

const (
	Verify Mode = "verify"
	Ask    Mode = "ask"
)

// maxSubject bounds a claim or a question, in bytes.
const maxSubject = 64 << 10

// Checker holds what the operator decides. It is safe for concurrent use.
type Checker struct {
	State    state.Dir
	Log      *audit.Log
	Secrets  *secrets.Scanner
	Tripwire *spangate.Tripwire // may be nil
	Timeout  time.Duration      // for a whole check, reading and retries included
	Limit    int                // bytes of evidence
	Truncate bool
}

// Request is one check.
type Request struct {
	Mode Mode
	From string // PROVIDER[:MODEL]; Ask may go without
	To   []channel.Target
	// Subject is the claim or the question.
	Subject  string
	Evidence []Input
}

// Run makes a check. Whatever goes wrong is in the report.
func (c *Checker) Run(ctx context.Context, request Request) report.Report {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	request.Subject = c.redact(request.Subject)
	r := report.Report{Version: report.Version, Mode: string(request.Mode), From: c.redact(request.From), Log: c.Log.Path()}
	if r.Claim = request.Subject; request.Mode == Ask {
		r.Claim, r.Question = "", request.Subject
	}
	if failure := c.run(ctx, request, &r); failure != nil {
		r.Fail(report.Failf(failure.Kind, "%s", c.redact(failure.Message)))
	}
	r.ExitCode = r.Status.ExitCode()
	return r
}

func (c *Checker) run(ctx context.Context, request Request, r *report.Report) *report.Failure {
	from, failure := request.validate()
	if failure != nil {
		return failure
	}
	for _, target := range request.To {
		if failure := from.refuses(target); failure != nil {
			return c.refuse(request, "same-provider", failure)
		}
	}
	documents, failure := c.read(ctx, request)
	if failure != nil {
		return failure
	}
	for _, d := range documents {
		r.Evidence, r.Truncated = append(r.Evidence, d.Source), r.Truncated || d.Truncated
	}
	calls, failure := c.admit(request, documents, r)
	if failure != nil {
		return failure
	}

	prompt, quotes := compose(request.Mode, request.Subject, documents), newQuoteIndex(documents)
	r.Checks = make([]report.Check, len(request.To))
	var group sync.WaitGroup
	for i, target := range request.To {
		group.Go(func() { r.Checks[i] = c.consult(ctx, target, from, request.Mode, prompt, quotes) })
	}
	group.Wait()
	r.Outcome = combine(r.Checks, r.Truncated)
	return c.recordOutcomes(calls, r)
}

func (r Request) validate() (author, *report.Failure) {
	switch {
	case strings.TrimSpace(r.Subject) == "":
		return author{}, report.Failf(report.InvalidInput, "there is nothing to check: the claim or question is empty")
	case len(r.Subject) > maxSubject:
		return author{}, report.Failf(report.InvalidInput, "the claim or question is longer than %d KiB; send long text as evidence", maxSubject>>10)
	case len(r.To) == 0:
		return author{}, report.Failf(report.InvalidInput, "name a checker with --to")
	case r.Mode == Ask && r.From == "":
		return author{}, nil
	}
	return parseAuthor(r.From)
}

// read gathers the evidence, and gives up on a pipe that stays open too long.
func (c *Checker) read(ctx context.Context, request Request) ([]document, *report.Failure) {
	var documents []document
	done := make(chan *report.Failure, 1)
	go func() {
		var failure *report.Failure
		documents, failure = gather(request.Evidence, c.Limit, c.Truncate, c.Secrets)
		done <- failure
	}()
	select {
	case <-ctx.Done():
		return nil, c.interrupted(ctx, "the evidence did not end")
	case failure := <-done:
		empty := !slices.ContainsFunc(documents, func(d document) bool { return len(bytes.TrimSpace(d.text)) > 0 })
		if failure == nil && empty && request.Mode == Verify {
			failure = report.Failf(report.InvalidInput, "there is no evidence; pipe it in, or name it with --file")
		}
		return documents, failure
	}
}

func (c *Checker) interrupted(ctx context.Context, what string) *report.Failure {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return report.Failf(report.Timeout, "%s within the --timeout of %v", what, c.Timeout)
	}
	return report.Failf(report.Timeout, "cancelled")
}

// consult asks one checker.
func (c *Checker) consult(ctx context.Context, target channel.Target, from author, mode Mode, prompt channel.Prompt, quotes *quoteIndex) report.Check {
	started := time.Now()
	reply, failure := target.Send(ctx, prompt)
	check := report.Check{To: target.String(), Provider: providerOf(target), Model: c.excerpt(reply.Model), Milliseconds: time.Since(started).Milliseconds()}
	switch {
	case failure != nil && ctx.Err() != nil && failure.Kind == report.Unavailable: // while waiting to retry
		failure = c.interrupted(ctx, "after "+failure.Message+", no answer came")
	case failure != nil && ctx.Err() != nil:
		failure = c.interrupted(ctx, "no answer came")
	case failure == nil && reply.Model != "":
		// An alias or a router can turn out to be the author after all.
		failure = from.refuses(channel.Target{Channel: "the model that answered", Model: reply.Model})
	}
	if failure == nil {
		check.Outcome, failure = readAnswer(mode, c.redact(reply.Text), quotes)
	}
	if check.Usage = reply.Usage; failure != nil {
		check.Fail(report.Failf(failure.Kind, "%s: %s", target, c.excerpt(failure.Message)))
	}
	return check
}

// combine lets any refutation refute, and only agreement on whole evidence confirm.
func combine(checks []report.Check, truncated bool) (all report.Outcome) {
	weight := func(c report.Check) int {
		switch {
		case c.Status == report.Refuted:
			return 3
		case c.Error != nil:
			return 2
		case c.Status == report.Unclear:
			return 1
		}
		return 0
	}
	for i := range checks {
		if truncated && checks[i].Status == report.Confirmed {
			checks[i].Set(report.Unclear)
			checks[i].Summary = "The evidence was cut, so this is no confirmation. " + checks[i].Summary
		}
	}
	all = slices.MaxFunc(checks, func(a, b report.Check) int { return cmp.Compare(weight(a), weight(b)) }).Outcome
	all.Findings, all.Usage = nil, report.Usage{}
	for _, check := range checks {
		all.Findings = append(all.Findings, check.Findings...)
		all.Usage.InputTokens += check.Usage.InputTokens
		all.Usage.OutputTokens += check.Usage.OutputTokens
	}
	return all
}

// excerpt makes a checker's words fit to show. It alone may cut them, since
// half a secret is not recognised.
func (c *Checker) excerpt(text string) string { return termtext.Clip(c.redact(text), 600) }

func (c *Checker) redact(text string) string {
	redacted, _ := c.Secrets.RedactText([]byte(text))
	return string(redacted)
}
