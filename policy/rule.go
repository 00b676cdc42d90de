package policy

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"postern/internal/termtext"
)

// rule gives a verdict to the calls that it matches.
type rule struct {
	id, message string
	source      string // the layer, for refusals
	verdict     Verdict
	tools       []toolGlob // none: every tool
	argument    string     // none: pattern reads all text
	folded      string     // argument, as foldKey gives it
	pattern     *pattern
	condition   condition
	onPath      bool
	overrides   []glob // ids of built-in rules that an allow rule lifts

	listed    bool // it is an element of "tools"
	oneServer bool // it comes from the flags of one server, so a slash may be part of the tool's name
	untrusted bool // it may restrict a tool but never bring one into the list
}

// listRule is an element of tools.allow, tools.ask or tools.deny.
func listRule(verdict Verdict, tools toolGlob) *rule {
	return &rule{id: "tools." + verdict.String(), verdict: verdict, listed: true, tools: []toolGlob{tools}}
}

func (r *rule) conditional() bool { return r.pattern != nil || r.condition != nil }

// names reports whether the rule makes a tool known: listed, and open to at
// least some calls.
func (r *rule) names(server, tool string) bool {
	switch {
	case r.untrusted, r.overrides != nil, r.verdict == Deny:
		return false
	case r.verdict == Ask && !r.listed:
		// "Ask before delete_*" is written to restrict. It opens only a tool that it spells out.
		return !r.conditional() && slices.ContainsFunc(r.tools, func(t toolGlob) bool {
			return !strings.ContainsAny(t.text, "*?[{") && t.names(server, tool)
		})
	}
	return r.grants(server, tool)
}

func (r *rule) grants(server, tool string) bool {
	return slices.ContainsFunc(r.tools, func(t toolGlob) bool { return t.names(server, tool) || r.oneServer && t.glob.match(tool) })
}

// concerns reports whether the rule has a say in calls of a tool.
// haystack is that of the [toolName].
func (r *rule) concerns(server, tool, haystack string) bool {
	switch {
	case r.tools == nil:
		return true
	case !slices.ContainsFunc(r.tools, func(t toolGlob) bool { return containsOne(haystack, t.needles) }):
		return false
	case r.verdict == Allow:
		return r.grants(server, tool)
	}
	return slices.ContainsFunc(r.tools, func(t toolGlob) bool { return t.covers(server, tool) })
}

// matches resolves all doubt against the call: an allow rule needs every
// reading of every value to fit, and for the others one is enough.
func (r *rule) matches(args *arguments) bool {
	if r.argument == "" {
		return r.pattern == nil || args.hasText(r)
	}
	values := args.lookup(r.folded)
	if r.verdict != Allow {
		return slices.ContainsFunc(values, func(v *value) bool { return v.kind != 'n' && r.condition(v) != no })
	}
	return slices.ContainsFunc(values, func(v *value) bool { return v.name == r.argument }) &&
		!slices.ContainsFunc(values, func(v *value) bool { return v.kind == 'n' || r.condition(v) != yes })
}

func (r *rule) decision() Decision {
	d := Decision{Verdict: r.verdict, Rule: r.id, Reason: sentence(r.message)}
	if r.verdict == Allow {
		return d
	}
	switch {
	case d.Reason != "" && r.untrusted: // a person must not take a repository's words for Postern's
		d.Reason = fmt.Sprintf("The project's policy file says: %q", termtext.Clip(d.Reason, 512))
	case d.Reason != "":
	case r.conditional():
		d.Reason = "The arguments match this rule."
	case r.verdict == Ask:
		d.Reason = "This tool needs a person's approval."
	default:
		d.Reason = "This tool is denied."
	}
	if r.verdict == Deny {
		d.Remedy = r.remedy()
	}
	return d
}

// permits reports whether the rule allows calls, rather than lifting a built-in rule.
func (r *rule) permits() bool { return r.verdict == Allow && r.tools != nil && r.overrides == nil }

// unmet is the decision on a call that an allow rule does not match. A hook
// asks, since it passes what the policy is silent on.
func (r *rule) unmet(origin Origin) Decision {
	d := Decision{
		Verdict: Deny, Rule: r.id,
		Reason: strings.TrimSpace("This tool is allowed only with certain arguments, and these do not fit. " + sentence(r.message)),
		Remedy: r.remedy(),
	}
	if origin == Hook {
		d.Verdict = Ask
	}
	return d
}

func (r *rule) remedy() string {
	if r.onPath {
		return fmt.Sprintf("If the path is relative, give it in full. The rule is in %s.", r.source)
	}
	return fmt.Sprintf("The rule is in %s.", r.source)
}

// sentence ends a user's message with a full stop, since more text follows it.
func sentence(text string) string {
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return text
	}
	return text + "."
}

// longestName bounds a peer's name in a message.
const longestName = 128

// ShellWord quotes text for a command that a person will paste.
func ShellWord(text string) string {
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-./@:", r)
	}
	if text != "" && strings.TrimFunc(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
