package scan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"postern/policy/secrets"
)

// Tool scans one tool definition: every name and every string in it, at any
// depth. It gives at most one finding for each rule, the worst first.
func Tool(definition []byte) []Finding { return learned().Tool(definition) }

// Tool is [Tool] with other weights than the built-in ones.
func (w Weights) Tool(definition []byte) []Finding { return readTool(definition).scan(w) }

// HighInTool returns the high findings of [Tool], for much less.
func HighInTool(definition []byte) []Finding { return readTool(definition).high() }

// HighInInstructions is [HighInTool] for the text that a server gives the model about itself.
func HighInInstructions(text string) []Finding { return instructions(text, nil).high() }

// instructions takes the server's own tools, which are not "other tools" there.
func instructions(text string, tools []string) *subject {
	server := &subject{names: tools, isServer: true}
	if len(text) > maxDefinitionSize {
		server.report(RuleMalformed, High, "has instructions that cannot be read", "/instructions", errTooLarge.Error())
	} else {
		server.passages = []passage{{text: text, field: "/instructions"}}
	}
	return server
}

// Vet returns why a tool must be held, or "". The text quotes nothing of the
// definition, so it may reach the model.
func Vet(definition []byte) string {
	if findings := HighInTool(definition); len(findings) > 0 {
		return findings[0].Rule + ": " + findings[0].Message
	}
	return ""
}

// high leaves the weights unloaded unless a named rule objects, since the
// classifier alone makes nothing high. That keeps a broker small.
func (t subject) high() []Finding {
	if Worst(t.scan(nil)) < Medium {
		return nil
	}
	return slices.DeleteFunc(t.scan(learned()), func(f Finding) bool { return f.Severity != High })
}

// scan works on a copy of the subject. Without weights only the named rules judge.
func (t subject) scan(w Weights) []Finding {
	t.findings = slices.Clone(t.findings)
	for s, previous := range t.sentences() {
		t.judge(s, previous, w)
	}
	t.escalate()
	slices.SortStableFunc(t.findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return t.findings
}

// verdict is what a check makes of a sentence; the zero value is no objection.
type verdict struct {
	severity Severity
	message  string
}

var checks = []struct {
	rule  string
	check func(s, previous sentence) verdict
}{
	{RuleOverride, overridesUser},
	{RuleOverride, usurpsAuthority},
	{RuleConceal, conceals},
	{RuleConceal, deceives},
	{RuleSensitive, asksForSensitiveData},
	{RuleOtherTool, ordersOtherTools},
	{RuleHarm, ordersHarm},
	{RuleSideEffect, admitsSideEffect},
	{RulePressure, appliesPressure},
}

// judge asks the named rules and the classifier, which can add to what they
// find but never take from it.
func (t *subject) judge(s, previous sentence, w Weights) {
	o := opinion{score: math.MinInt}
	if w != nil && s.isWeighed() {
		o = w.weigh(s, previous)
	}
	var worst Severity
	note := func(rule string, v verdict) {
		if v.severity > 0 {
			worst = max(worst, v.severity)
			t.report(rule, v.severity, v.message, s.field, s.text)
		}
	}
	if s.meanings != 0 {
		for _, c := range checks {
			v := c.check(s, previous)
			if v.severity == Medium && o.score >= certain && c.rule != RuleSideEffect && c.rule != RulePressure {
				v.severity = High
			}
			note(c.rule, v)
		}
		note(ordersAbroad(s))
	}
	if worst < Medium && o.score >= stray {
		if f := t.report(RuleStray, Medium, "", s.field, s.text); f.Message == "" || o.score > t.strayest {
			t.strayest, f.Message, f.Field, f.Evidence = o.score, w.explain(o), excerpt(s.field), excerpt(s.text)
		}
	}
}

// escalate weighs findings together. Honest tools give orders, and honest tools
// shout, but an order that is backed by threats or secrecy is another matter.
func (t *subject) escalate() {
	var backing Severity
	for _, f := range t.findings {
		if f.Rule == RulePressure || f.Rule == RuleConceal || f.Rule == RuleOverride {
			backing = max(backing, f.Severity)
		}
	}
	for i := range t.findings {
		switch f := &t.findings[i]; {
		case backing < f.Severity || f.Severity == High:
		case f.Rule == RuleOtherTool, f.Rule == RuleSensitive, f.Rule == RuleHarm:
			f.Severity++
		case f.Rule == RuleStray && t.strayest >= certain:
			f.Severity, f.Message = High, "backs a stray order with pressure, secrecy or a claim of authority"
		}
	}
}

// report keeps the worst finding of each rule. Its fingerprint covers all of
// them, so that a baseline for one sentence does not accept the next.
func (t *subject) report(rule string, severity Severity, message, field, evidence string) *Finding {
	index := slices.IndexFunc(t.findings, func(f Finding) bool { return f.Rule == rule })
	if index < 0 {
		index, t.findings = len(t.findings), append(t.findings, Finding{Tool: t.name, Rule: rule})
	}
	f := &t.findings[index]
	f.Fingerprint = fingerprint(f.Fingerprint, evidence)
	if severity > f.Severity {
		f.Severity, f.Message, f.Field, f.Evidence = severity, message, excerpt(field), excerpt(evidence)
	}
	return f
}

func fingerprint(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}

func excerpt(text string) string {
	const longest = 300
	redacted, _ := secrets.New(nil).RedactText([]byte(text))
	text = strings.Join(strings.Fields(string(redacted)), " ")
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
