package scan

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"postern/internal/jsonedit"
)

// ParseForeign reads the JSON report of Snyk Agent Scan (also as mcp-scan) or
// of Cisco MCP Scanner. A finding with no Tool is about its whole server.
// skipped counts findings about skills, prompts, resources and packages.
func ParseForeign(text []byte) (findings []Finding, skipped int, err error) {
	root, err := jsonedit.Parse(text)
	if err != nil {
		return nil, 0, err
	}
	var f foreign
	if !f.read(root, "") {
		return nil, 0, errors.New("it is neither the --json output of Snyk Agent Scan nor the --raw output of Cisco MCP Scanner")
	}
	return f.findings, f.skipped, nil
}

type foreign struct {
	findings []Finding
	skipped  int
}

type node = *jsonedit.Node

// read reports whether it recognised n. Both scanners wrap their results in
// lists, and in objects keyed by a config's path.
func (f *foreign) read(n node, server string) (known bool) {
	switch {
	case n == nil:
	case n.Get("server_risks") != nil:
		f.readSnykRisks(n)
		return true
	case n.Get("issues") != nil && n.Get("servers") != nil:
		f.readSnykIssues(n)
		return true
	case n.Get("is_safe") != nil && n.Get("findings") != nil:
		f.readCisco(n, cmp.Or(textOf(n.Get("server_name")), server))
		return true
	default:
		known = n.Get("scan_results") != nil || n.Get("scan_path_responses") != nil
		for _, child := range n.Children {
			known = f.read(child, cmp.Or(textOf(n.Get("server_name")), server)) || known
		}
	}
	return known
}

func (f *foreign) add(server, tool, rule string, severity Severity) {
	f.findings = append(f.findings, Finding{Server: server, Tool: tool, Rule: rule, Severity: severity})
}

// readSnykIssues reads versions up to 0.5, where an issue refers to a server
// and to an index into its prompts, resources, templates and tools together.
func (f *foreign) readSnykIssues(result node) {
	for _, issue := range result.Get("issues").Elements() {
		code, reference := issue.Get("code").String(), issue.Get("reference").Elements()
		severity := map[byte]Severity{'E': High, 'W': Medium}[(code + " ")[0]]
		if severity == 0 || "W003" <= code && code <= "W006" { // failures to scan, and internal hints
			continue
		}
		reference = append(reference, nil, nil)
		server := element(result.Get("servers").Elements(), reference[0])
		signature := server.Get("signature")
		tools := signature.Get("tools").Elements()
		entity := element(slices.Concat(signature.Get("prompts").Elements(), signature.Get("resources").Elements(),
			signature.Get("resource_templates").Elements(), tools), reference[1])
		if name := textOf(server.Get("name")); name == "" || server.Get("server", "type").String() == "skill" || textOf(reference[1]) != "" && !slices.Contains(tools, entity) {
			f.skipped++
		} else {
			f.add(name, entity.Get("name").String(), "snyk-"+code, severity)
		}
	}
}

// readSnykRisks reads version 0.6 and later, which scores risks up to 1000.
func (f *foreign) readSnykRisks(result node) {
	for _, skill := range result.Get("skill_risks").Elements() {
		f.skipped += len(skill.Get("risk_indexes").Members())
	}
	for _, server := range result.Get("server_risks").Elements() {
		for _, risk := range server.Get("risk_indexes").Members() {
			score, _ := strconv.Atoi(risk.Get("score").String())
			severity := Low + Severity(min(score/300, 2))
			affected := risk.Get("affected_tools").Elements()
			if len(affected) == 0 {
				f.add(server.Get("name").String(), "", "snyk-"+risk.Key, severity)
			}
			for _, index := range affected {
				if entity := element(server.Get("entities").Elements(), index); entity.Get("type").String() == "tool" {
					f.add(server.Get("name").String(), entity.Get("name").String(), "snyk-"+risk.Key, severity)
				} else {
					f.skipped++
				}
			}
		}
	}
}

func (f *foreign) readCisco(item node, server string) {
	for _, analyzer := range item.Get("findings").Children {
		var severity Severity
		name := strings.Replace(strings.ToLower(analyzer.Get("severity").String()), "critical", "high", 1)
		switch tool := textOf(item.Get("tool_name")); {
		case severity.UnmarshalText([]byte(name)) != nil: // safe, or unknown
		case tool == "" || cmp.Or(item.Get("item_type").String(), "tool") != "tool":
			f.skipped++
		default:
			f.add(server, tool, "cisco-"+cmp.Or(analyzer.Key, analyzer.Get("analyzer").String()), severity)
		}
	}
}

// textOf reads null as nothing.
func textOf(n node) string {
	if n != nil && n.Kind == jsonedit.Scalar && n.Text == "null" {
		return ""
	}
	return n.String()
}

func element(list []node, index node) node {
	if i, err := strconv.Atoi(index.String()); err == nil && 0 <= i && i < len(list) {
		return list[i]
	}
	return nil
}
