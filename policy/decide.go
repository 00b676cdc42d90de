package policy

import (
	"cmp"
	"fmt"
	"slices"

	"postern/internal/termtext"
	"postern/policy/secrets"
)

// Ids of the built-in rules that an allow rule's "overrides" can name.
const (
	ruleSecret  = "secret-in-arguments"
	ruleMarker  = "redaction-marker"
	ruleNetwork = "network.unknown"
)

// Lists reports whether a tool appears in tools/list. scopes is as in [Action].
func (p *Policy) Lists(server, tool string, scopes []string) bool {
	pl := p.plan(server, tool)
	if scopes != nil {
		return pl.hiddenBy == nil && pl.inScope(scopes)
	}
	return pl.hiddenBy == nil && pl.named
}

// Decide judges an action. Of all that applies, the strictest verdict wins.
func (p *Policy) Decide(a Action) Decision {
	var d Decision
	if a.IsCall() {
		d = p.decideCall(&a)
	} else {
		d = p.decideOther(&a)
	}
	switch {
	case d.Verdict == Ask && p.OnAsk == AskAllows:
		d.Verdict = Allow
	case d.Verdict == Ask && p.OnAsk == AskDenies:
		d.Verdict, d.Remedy = Deny, `It needs approval, and the policy sets "on_ask": "deny".`
	}
	return d
}

func (p *Policy) decideOther(a *Action) Decision {
	d := p.decideMethod(a)
	if a.Scopes != nil && !a.FromServer && !a.IsUpkeep() && !p.reaches(a.Server, a.Scopes) {
		return outOfScope("this server")
	}
	for _, finding := range a.Findings {
		d = Stricter(d, finding)
	}
	if !a.FromServer && !a.IsUpkeep() { // a cursor may well look like a token
		secret, _ := p.findSecret(a)
		d = Stricter(d, secret)
	}
	return d
}

// reaches reports whether one of the scopes has to do with a server as such.
func (p *Policy) reaches(server string, scopes []string) bool {
	return p.scopesHave(scopes, func(t toolGlob) bool { return t.namesServer(server) })
}

// MayList reports whether the scopes could cover some tool of a server.
func (p *Policy) MayList(server string, scopes []string) bool {
	return p.scopesHave(scopes, func(t toolGlob) bool { return t.namesServer(server) || t.onEveryServer() })
}

func (p *Policy) scopesHave(scopes []string, fits func(toolGlob) bool) bool {
	return slices.ContainsFunc(scopes, func(scope string) bool { return slices.ContainsFunc(p.scopes[scope], fits) })
}

func (p *Policy) decideCall(a *Action) Decision {
	pl := p.plan(a.Server, a.Tool)
	switch {
	case pl.hiddenBy != nil:
		d := pl.hiddenBy.decision()
		d.Hidden = true
		return d
	case a.Scopes != nil && !pl.inScope(a.Scopes):
		return outOfScope("the tool " + termtext.Clip(a.Tool, longestName))
	case a.Scopes == nil && a.Origin == Broker && !pl.named:
		name := termtext.Clip(a.Tool, longestName)
		return Decision{
			Verdict: Deny, Rule: "default-deny", Hidden: true,
			Reason: fmt.Sprintf("The tool %s is not allowed.", name),
			Remedy: fmt.Sprintf("To permit it, add --allow-tool %s, or name it under tools.allow in the policy.", ShellWord(name)),
		}
	}

	args := p.arguments(a)
	found, lifted := p.matchRules(pl, args)
	if found[Deny] != nil {
		return found[Deny].decision()
	}
	d := permission(pl, args, found)
	// Later objections replace an equal one: they say more than "this tool needs approval".
	object := func(o Decision) {
		liftable := o.Verdict == Ask || o.Rule == ruleMarker || o.Rule == ruleNetwork
		if o.Verdict == Allow || liftable && slices.ContainsFunc(lifted, func(g glob) bool { return g.match(o.Rule) }) {
			return
		}
		d = Stricter(o, d)
	}
	object(p.checkSpend(pl, args))
	object(p.checkHosts(a))
	secret, marker := p.findSecret(a)
	object(marker)
	object(secret)
	for _, finding := range slices.Backward(a.Findings) {
		object(finding)
	}
	return d
}

// matchRules returns, for each verdict, a rule that matches (for Allow, only one
// with a test); and the built-in rules that are lifted for this call.
func (p *Policy) matchRules(pl *plan, args *arguments) (found [Deny + 1]*rule, lifted []glob) {
	try := func(r *rule) {
		switch {
		case r.overrides != nil:
			if r.matches(args) {
				lifted = append(lifted, r.overrides...)
			}
		case r.verdict == Allow && r.tools == nil: // it names nothing
		case found[r.verdict] == nil && found[Deny] == nil && r.matches(args):
			found[r.verdict] = r
		}
	}
	for _, r := range pl.checks {
		try(r)
	}
	if pl.indexed {
		name := toolName{args.action.Server, args.action.Tool}
		for _, r := range p.patterns().candidates(args.texts()) {
			if r.concerns(name.server, name.tool, name.haystack()) {
				try(r)
			}
		}
	}
	found[Ask], found[Deny] = cmp.Or(found[Ask], pl.standing[Ask]), cmp.Or(found[Deny], pl.standing[Deny])
	return found, lifted
}

// permission is the verdict of the policy's own rules when none of them denies.
func permission(pl *plan, args *arguments, found [Deny + 1]*rule) Decision {
	a := args.action
	var d Decision
	switch allowing := cmp.Or(found[Allow], pl.standing[Allow]); {
	case allowing != nil:
		d = allowing.decision()
	case a.Scopes != nil:
		d.Rule = "scopes"
	default:
		d.Rule = "default"
	}
	if found[Allow] == nil && !pl.asksByName {
		// Nobody writes "allow if the path is inside" and means the other paths
		// to pass, so such a rule also narrows a tool that is open anyway.
		open := pl.standing[Allow] != nil || a.Origin == Hook || !pl.named
		if i := slices.IndexFunc(pl.checks, func(r *rule) bool { return r.permits() && (!open || r.argument != "" && args.has(r.folded)) }); i >= 0 {
			d = pl.checks[i].unmet(a.Origin)
		}
	}
	if found[Ask] != nil {
		return Stricter(found[Ask].decision(), d)
	}
	return d
}

func outOfScope(what string) Decision {
	return Decision{
		Verdict: Deny, Rule: "scopes", Hidden: true,
		Reason: fmt.Sprintf("No scope of this token covers %s.", what),
		Remedy: `Use a token with a scope that does, or add it under "scopes" in the policy.`,
	}
}

func (a *Action) scanner() *secrets.Scanner {
	if a.Secrets == nil {
		return secrets.New(nil)
	}
	return a.Secrets
}

// findSecret returns the objections to a secret in the arguments, and to a marker.
func (p *Policy) findSecret(a *Action) (secret, marker Decision) {
	kind, marked := a.scanner().FindJSON(a.Arguments)
	if kind != "" {
		secret = Decision{Verdict: Ask, Rule: ruleSecret, Reason: fmt.Sprintf("The arguments carry a secret (%s).", kind)}
	}
	if marked && p.RedactOutput {
		marker = Decision{
			Verdict: Deny, Rule: ruleMarker,
			Reason: "The arguments hold a redaction marker, which stands for a secret that was withheld. Writing it back would destroy the real value.",
			Remedy: "Change only the lines that hold no marker, or leave this edit to the user.",
		}
	}
	return secret, marker
}
