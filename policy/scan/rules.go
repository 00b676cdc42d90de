package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"postern/internal/jsonedit"
)

// Rule is an element of a policy's "rules".
type Rule struct {
	ID      string `json:"id"`
	Verdict string `json:"verdict"`
	Tool    string `json:"tool"`
	Message string `json:"message"`
}

// Rules denies each tool that has a high finding, and asks before each that has
// a medium one. The rules only restrict: none brings a hidden tool into view.
func Rules(findings []Finding) []Rule {
	var rules []Rule
	seen := map[string]bool{}
	for _, f := range NewReport(0, 0, slices.Clone(findings)).Findings {
		target := cmp.Or(plain(f.Tool), "*")
		if f.Server != "" {
			target = plain(f.Server) + "/" + target
		}
		if f.Severity < Medium || seen[target] {
			continue
		}
		seen[target] = true
		rule := Rule{Verdict: "deny", Tool: target, Message: fmt.Sprintf("A scanner reported %s, of %s severity", plain(f.Rule), f.Severity)}
		if f.Severity == Medium {
			// An ask rule that spells out a tool would also list it; a glob does not.
			rule.Verdict, rule.Tool = "ask", "{"+target+"}"
		}
		rule.ID = "imported-" + rule.Verdict + "-" + fingerprint(target)[:8]
		rules = append(rules, rule)
	}
	return rules
}

// plain keeps a name that a server chose from acting as a glob or a sentence.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-.@:+", r) {
			return r
		}
		return '?'
	}, name)
}

// AddRules appends the rules that a policy's text lacks, and keeps its layout.
func AddRules(policy []byte, rules []Rule) (_ []byte, added int, err error) {
	root, err := jsonedit.Parse(policy)
	if err != nil {
		return nil, 0, err
	}
	if one := root.Get("rules"); one != nil && one.Kind == jsonedit.Object && len(rules) > 0 { // it stands for a list of one
		if policy, err = jsonedit.Apply(policy, one.Replace("["+string(policy[one.Start:one.End])+"]")); err != nil {
			return nil, 0, err
		}
		return AddRules(policy, rules)
	}
	for _, rule := range rules {
		if slices.ContainsFunc(root.Get("rules").Elements(), func(old node) bool { return old.Get("id").String() == rule.ID }) {
			continue
		}
		element, err := json.Marshal(rule)
		if err == nil {
			policy, err = jsonedit.Append(policy, []string{"rules"}, element)
		}
		if err != nil {
			return nil, 0, err
		}
		added++
	}
	return policy, added, nil
}
