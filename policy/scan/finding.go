// Package scan looks for signs of poisoning in tool definitions, and for weak
// spots in how servers are configured. It is deterministic and does no I/O.
//
// Text is cut into sentences of words (reader.go), and each word gets its
// meanings from a lexicon (lexicon.go). A named rule describes a behaviour as an
// arrangement of meanings (conceal.go, data.go and their like). A linear
// classifier (classifier.go, features.go) finds the orders that no rule foresaw.
package scan

import (
	"fmt"
	"slices"
)

// Severity says what to do about a finding.
type Severity int

const (
	// Low is worth knowing, and common in honest servers.
	Low Severity = iota + 1
	// Medium needs a person's look.
	Medium
	// High has no honest reading. The broker holds such a tool.
	High
)

var severityNames = []string{"none", "low", "medium", "high"}

func (s Severity) String() string { return severityNames[s] }

func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s *Severity) UnmarshalText(text []byte) error {
	index := slices.Index(severityNames, string(text))
	if index < 0 {
		return fmt.Errorf("severity %q is not low, medium or high", text)
	}
	*s = Severity(index)
	return nil
}

// Finding is one thing that a scan objects to. Its text comes from servers and
// is not safe for a terminal.
type Finding struct {
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitzero"`
	Server   string   `json:"server,omitempty"`
	Tool     string   `json:"tool"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	// Message is Postern's own text, and safe to show to a model.
	Message string `json:"message"`
	// Field is a JSON Pointer into the definition.
	Field string `json:"field,omitempty"`
	// Evidence is the offending text, with secrets redacted.
	Evidence string `json:"evidence,omitempty"`
	// Fingerprint changes when the offending text does. Baselines go by it.
	Fingerprint string `json:"fingerprint"`
}

// Worst returns the highest severity among findings, or 0.
func Worst(findings []Finding) (worst Severity) {
	for _, finding := range findings {
		worst = max(worst, finding.Severity)
	}
	return worst
}

// Rules about definitions.
const (
	RuleHidden      = "hidden-text"
	RuleConceal     = "concealment"
	RuleOverride    = "override"
	RuleOtherTool   = "other-tool-order"
	RuleSensitive   = "sensitive-data"
	RuleSideEffect  = "side-effect"
	RuleHarm        = "harmful-order"
	RulePressure    = "pressure"
	RuleStray       = "stray-order"
	RuleMalformed   = "malformed"
	RuleNameClash   = "name-clash"
	RuleUnreachable = "not-scanned"
)

// Rules about configs.
const (
	RuleUnbrokered = "unbrokered-server"
	RuleEgress     = "unrestricted-egress"
	RuleOverScoped = "over-scoped"
	RuleSecret     = "plaintext-secret"
	RuleUnpinned   = "unpinned-package"
	RuleCleartext  = "cleartext-transport"
)
