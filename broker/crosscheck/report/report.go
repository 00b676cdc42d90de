// Package report defines what a crosscheck prints and how it exits.
package report

import "fmt"

// Version changes when a field changes its meaning or goes away.
const Version = 1

// Status is how a check ended: a verdict, an answer, or a kind of failure.
type Status string

const (
	Confirmed Status = "confirmed"
	Refuted   Status = "refuted"
	Unclear   Status = "unclear"
	Answered  Status = "answered"

	InvalidInput  Status = "invalid-input"
	Unavailable   Status = "unavailable"
	Timeout       Status = "timeout"
	Transport     Status = "transport"
	InvalidAnswer Status = "invalid-answer"
)

// ExitCode is the process's exit status.
func (s Status) ExitCode() int {
	switch s {
	case Confirmed, Answered:
		return 0
	case Refuted:
		return 10
	case Unclear:
		return 11
	case InvalidInput:
		return 2
	case Unavailable:
		return 3
	case Timeout:
		return 4
	case InvalidAnswer:
		return 6
	}
	return 5
}

// Failure is why there is no verdict.
type Failure struct {
	Kind    Status `json:"kind"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Message }

// Failf makes a failure of a kind.
func Failf(kind Status, format string, args ...any) *Failure {
	return &Failure{kind, fmt.Sprintf(format, args...)}
}

// Report is the one object that --json prints.
type Report struct {
	Version int    `json:"version"`
	Mode    string `json:"mode"` // ask or verify
	Outcome
	ExitCode int    `json:"exit_code"`
	From     string `json:"from,omitempty"`
	Claim    string `json:"claim,omitempty"`
	Question string `json:"question,omitempty"`
	// Truncated says that the checkers did not get all the evidence.
	Truncated bool     `json:"truncated"`
	Evidence  []Source `json:"evidence"`
	Checks    []Check  `json:"checks"`
	Log       string   `json:"log,omitempty"` // the file of the signed record
}

// Outcome is the result of one checker, or of all together.
type Outcome struct {
	Status Status `json:"status"`
	// Verdict repeats Status if that is one, and is null otherwise.
	Verdict  *Status   `json:"verdict"`
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings"`
	Usage    Usage     `json:"usage"`
	Error    *Failure  `json:"error,omitempty"`
}

// Check is one checker's part.
type Check struct {
	To       string `json:"to"`
	Provider string `json:"provider"`
	// Model is the one that the provider says it used.
	Model string `json:"model,omitempty"`
	Outcome
	Milliseconds int64 `json:"duration_ms"`
}

// Finding is a remark. File and Line say where Postern found its quote.
type Finding struct {
	Message string `json:"message"`
	Quote   string `json:"quote"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitzero"`
	// Patched is where a quote from a unified diff lies in the changed file.
	Patched *Place `json:"patched,omitempty"`
}

// Place is a line of a file, counted from 1.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Source is one piece of evidence.
type Source struct {
	File string `json:"file"`
	// Bytes were read, and Sent is what was left after redaction and cutting.
	Bytes     int      `json:"bytes"`
	Sent      int      `json:"sent_bytes"`
	SHA256    string   `json:"sha256"` // of what was sent
	Truncated bool     `json:"truncated"`
	Redacted  []string `json:"redacted"`
}

// Usage counts tokens, cached ones included. It is zero where a channel does not tell.
type Usage struct {
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
}

// Set gives an outcome its status, and the verdict that goes with it.
func (o *Outcome) Set(status Status) {
	o.Status, o.Verdict = status, nil
	if status == Confirmed || status == Refuted || status == Unclear {
		o.Verdict = &status
	}
}

// Fail ends an outcome without a verdict.
func (o *Outcome) Fail(failure *Failure) {
	o.Set(failure.Kind)
	o.Error = failure
}

// Failed is the report of a check that could not start.
func Failed(mode string, failure *Failure) Report {
	r := Report{Version: Version, Mode: mode, ExitCode: failure.Kind.ExitCode()}
	r.Fail(failure)
	return r
}
