package scan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"postern/internal/jsonedit"
)

// ReportVersion is the format of a report, and so of a baseline.
const ReportVersion = 1

// Report is the result of a scan. Saved as JSON, it is a baseline.
type Report struct {
	Version int `json:"version"`
	Servers int `json:"servers"`
	Tools   int `json:"tools"`
	// Accepted counts the findings that a baseline took out.
	Accepted int       `json:"accepted"`
	Findings []Finding `json:"findings"`
}

// NewReport puts the worst findings first, and otherwise keeps their order.
func NewReport(servers, tools int, findings []Finding) Report {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return Report{Version: ReportVersion, Servers: servers, Tools: tools, Findings: findings}
}

// ParseBaseline reads a saved report.
func ParseBaseline(text []byte) (Report, error) {
	var baseline Report
	text, err := jsonedit.Standardize(text)
	if err != nil {
		return baseline, err
	}
	switch err := json.Unmarshal(text, &baseline); {
	case baseline.Version > ReportVersion:
		return baseline, fmt.Errorf("it has version %d, and this Postern reads version %d", baseline.Version, ReportVersion)
	case err != nil || baseline.Version < 1 || baseline.Findings == nil:
		return baseline, errors.New("it is not the output of 'postern scan --json'")
	}
	return baseline, nil
}

// Baseline returns what replaces an old baseline. For a config or a server that
// could not be scanned, it keeps what the old one accepted.
func (r Report) Baseline(old Report) Report {
	findings := slices.Clone(r.Findings)
	for _, gap := range r.Findings {
		if gap.Rule != RuleUnreachable {
			continue
		}
		for _, f := range old.Findings {
			unseen := f.Server == gap.Server && gap.Server != "" || f.File == gap.File && gap.Server == ""
			if unseen && !slices.ContainsFunc(findings, func(kept Finding) bool { return kept.Fingerprint == f.Fingerprint }) {
				findings = append(findings, f)
			}
		}
	}
	return NewReport(r.Servers, r.Tools, findings)
}

// Accept takes out the findings that a baseline has, unless they got worse. A
// server that was not scanned can never be accepted.
func (r *Report) Accept(baseline Report) {
	accepted := make(map[string]Severity, len(baseline.Findings))
	for _, f := range baseline.Findings {
		accepted[f.Fingerprint] = max(accepted[f.Fingerprint], f.Severity)
	}
	before := len(r.Findings)
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return f.Rule != RuleUnreachable && accepted[f.Fingerprint] >= f.Severity })
	r.Accepted += before - len(r.Findings)
}

// Count returns how many findings have a severity.
func (r Report) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// ExitCode is 2 for a high finding, else 3 if something could not be scanned,
// else 1 for a medium finding.
func (r Report) ExitCode() int {
	worst := Worst(r.Findings)
	if worst < High && slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Rule == RuleUnreachable }) {
		return 3
	}
	return max(0, int(worst-Low))
}

// NotScanned is the finding for a config or a server that could not be read.
func NotScanned(file, server string, cause error) Finding {
	return Finding{
		File: file, Server: server, Rule: RuleUnreachable, Severity: Medium, Message: "could not be scanned",
		Evidence: excerpt(cause.Error()), Fingerprint: fingerprint(server, RuleUnreachable),
	}
}

// Subject names the server and tool that a finding is about.
func (f Finding) Subject() string {
	if f.Server != "" && f.Tool != "" {
		return f.Server + "/" + f.Tool
	}
	return cmp.Or(f.Server, f.Tool, f.File)
}
