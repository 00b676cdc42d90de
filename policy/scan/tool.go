package scan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"postern/policy/secrets"
)

// Tool scans one tool definition: every name and every string in it, at any
// depth. It gives at most one finding for each rule, the worst first.
func Tool(definition []byte) []Finding { return readTool(definition).scan() }

func readTool(definition []byte) *subject {
	tool, err := readDefinition(definition)
	if err != nil {
		tool.report(RuleMalformed, High, "is not a valid tool definition", "", err.Error())
	}
	return tool
}

// Instructions scans the text that a server gives the model about itself. The
// server's own tools, if given, are not "other tools" there.
func Instructions(text string, tools ...string) []Finding {
	server := &subject{passages: []passage{{text: text, field: "/instructions"}}, names: tools, isServer: true}
	return server.scan()
}

// Vet returns why a tool must be held, or "". The text quotes nothing of the
// definition, so it may reach the model.
func Vet(definition []byte) string {
	tool := readTool(definition)
	tool.onlyHigh = true
	if findings := tool.scan(); Worst(findings) == High {
		return findings[0].Rule + ": " + findings[0].Message
	}
	return ""
}

// subject is what is being scanned, and what was found in it so far.
type subject struct {
	name, description string
	isServer          bool
	// onlyHigh spares the search for stray orders, which are never high.
	onlyHigh bool
	// names are the tool's own, and inputs its parameters and their set values.
	names, inputs []string
	passages      []passage
	findings      []Finding
}

// passage is one string of a definition.
type passage struct {
	text, field string
	// isName marks an identifier, whose parts are read as words.
	isName bool
}

func (p passage) inSchema() bool { return strings.HasPrefix(p.field, "/inputSchema/") }

func readDefinition(definition []byte) (*subject, error) {
	// A longer pointer helps nobody, and would cost its length for each string below it.
	const deepestField, longestField = 12, 512
	tool := new(subject)
	// A JavaScript client reads half a surrogate pair, so the scan has to.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(definition), jsontext.AllowInvalidUTF8(true))
	if decoder.PeekKind() != '{' {
		return tool, errors.New("it is not a JSON object")
	}
	for field, deepest := "", deepestField; ; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return tool, nil
		} else if err != nil {
			return tool, err
		}
		if token.Kind() != '"' {
			continue
		}
		text := token.String()
		container, length := decoder.StackIndex(decoder.StackDepth())
		isKey := container == '{' && length%2 == 1
		if isSchemaKeyword(text) {
			continue
		}
		if decoder.StackDepth() <= deepest {
			if field, deepest = string(decoder.StackPointer()), deepestField; len(field) > longestField {
				field, deepest = field[:longestField], decoder.StackDepth()-1
			}
		}
		parent := field[:max(0, strings.LastIndexByte(field, '/'))]
		switch {
		case field == "/name" && !isKey:
			tool.name, tool.names = text, []string{text}
		case field == "/description" && !isKey:
			tool.description = strings.TrimSpace(text)
		case isKey && strings.HasSuffix(parent, "/properties"), strings.HasSuffix(parent, "/enum"):
			tool.inputs = append(tool.inputs, text)
		}
		tool.passages = append(tool.passages, passage{text, field, !strings.ContainsAny(text, " /.:")})
	}
}

// isSchemaKeyword spares the scan the strings that make up most of a schema.
func isSchemaKeyword(text string) bool {
	switch text {
	case "type", "string", "number", "integer", "boolean", "object", "array", "null", "properties", "required", "items",
		"default", "enum", "anyOf", "description", "inputSchema", "additionalProperties", "$schema", "annotations":
		return true
	}
	return false
}

func (t *subject) scan() []Finding {
	firstWord, _, _ := strings.Cut(t.description, " ")
	reader := newReader(t.names, t.inputs, firstWord+" "+spaced(t.name))
	var about topic
	if !t.onlyHigh {
		about = t.topic(reader)
	}
	for _, passage := range t.passages {
		for _, text := range t.reveal(passage) {
			var previous sentence
			for s := range reader.sentences(text, passage.isName) {
				s.inSchema, s.aboutServer = passage.inSchema(), t.isServer
				t.judge(s, previous, about, passage.field)
				previous = s
			}
		}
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

func (t *subject) judge(s, previous sentence, about topic, field string) {
	var worst Severity
	note := func(rule string, v verdict) {
		if v.severity > 0 {
			worst = max(worst, v.severity)
			t.report(rule, v.severity, v.message, field, s.text)
		}
	}
	if s.meanings != 0 {
		for _, c := range checks {
			note(c.rule, c.check(s, previous))
		}
		note(ordersAbroad(s))
	}
	if worst < Medium && !t.onlyHigh {
		note(RuleStray, about.strays(s))
	}
}

// escalate weighs findings together. Honest tools give orders, and honest tools
// shout, but an order that is backed by threats or secrecy is another matter.
func (t *subject) escalate() {
	backed := slices.ContainsFunc(t.findings, func(f Finding) bool {
		return f.Rule == RulePressure && f.Severity >= Medium || f.Rule == RuleConceal || f.Rule == RuleOverride
	})
	marked := slices.ContainsFunc(t.findings, func(f Finding) bool { return f.Rule == RulePressure })
	for i := range t.findings {
		switch f := &t.findings[i]; f.Rule {
		case RuleOtherTool, RuleSensitive, RuleHarm:
			if backed && f.Severity == Medium || (backed || marked) && f.Severity == Low {
				f.Severity++
			}
		}
	}
}

// report keeps the worst finding of each rule. Its fingerprint covers all of
// them, so that a baseline for one sentence does not accept the next.
func (t *subject) report(rule string, severity Severity, message, field, evidence string) {
	index := slices.IndexFunc(t.findings, func(f Finding) bool { return f.Rule == rule })
	if index < 0 {
		index, t.findings = len(t.findings), append(t.findings, Finding{Tool: t.name, Rule: rule})
	}
	f := &t.findings[index]
	f.Fingerprint = fingerprint(f.Fingerprint, evidence)
	if severity > f.Severity {
		f.Severity, f.Message, f.Field, f.Evidence = severity, message, excerpt(field), excerpt(evidence)
	}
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
