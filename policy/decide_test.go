package policy

import (
	"strings"
	"testing"

	"postern/policy/secrets"
)

func TestToolsAreDeniedByDefault(t *testing.T) {
	p := load(t, `{}`)
	d := p.Decide(call("echo", `{}`))
	want(t, d, Deny, "default-deny")
	if !d.Hidden || p.Lists("srv", "echo", nil) || !strings.Contains(d.Remedy, "--allow-tool echo") {
		t.Errorf("the tool is listed, or the remedy is missing: %+v", d)
	}
	want(t, p.Decide(Action{Origin: Hook, Tool: "Bash"}), Allow, "default")
}

func TestDenyBeatsAskBeatsAllow(t *testing.T) {
	p := load(t, `{"tools": {"allow": ["*"], "ask": ["write_*", "drop"], "deny": ["drop"]}, "rules": [
		{"id": "fine", "verdict": "allow", "tool": "*", "pattern": "fine"},
		{"id": "shut", "verdict": "deny", "tool": "deploy"},
		{"id": "odd", "verdict": "ask", "pattern": "odd"},
		{"id": "bad", "verdict": "deny", "pattern": "bad", "message": "Not that"}]}`)
	want(t, p.Decide(call("read", `{}`)), Allow, "tools.allow")
	want(t, p.Decide(call("write_file", `{"a":"fine"}`)), Ask, "tools.ask")
	want(t, p.Decide(call("read", `{"a":"fine odd"}`)), Ask, "odd")
	want(t, p.Decide(call("write_file", `{"a":"fine odd bad"}`)), Deny, "bad")
	want(t, p.Decide(call("drop", `{"a":"fine"}`)), Deny, "tools.deny")
	if d := p.Decide(call("read", `{"a":"bad"}`)); d.Hidden || d.Message() != "Postern (rule bad): Not that. The rule is in policy.json." {
		t.Errorf("a listed tool's refusal is %+v", d)
	}
	if d := p.Decide(call("deploy", `{}`)); d.Rule != "shut" || d.Hidden || !p.Lists("srv", "deploy", nil) {
		t.Errorf("the model cannot read why a rule stops a tool: %+v", d)
	}
	if p.Lists("srv", "drop", nil) || !p.Lists("srv", "write_file", nil) {
		t.Error("a denied tool must be hidden, and one that asks listed")
	}
}

func TestToolGlobs(t *testing.T) {
	for _, c := range []struct {
		glob, server, tool string
		names, covers      bool
	}{
		{"*", "a", "x/y", true, true},
		{"get_*", "a", "get_x", true, true},
		{"get_*", "get_a", "x", false, false},
		{"get_*", "a", "GET_X", false, true},
		{"stop", "a", "ſtop ", false, true},
		{"{get,list}_?", "a", "list_x", true, true},
		{"[!a]b", "s", "cb", true, true},
		{"git/*", "git", "push", true, true},
		{"git/*", "git", "a/b", true, true},
		{"git/*", "other", "push", false, false},
		{"git/*", "evil", "git/push", false, true},
		{"git/*", "git/evil", "push", false, true},
		{"*/push", "evil", "x/push", false, true},
		{"*/push", "@scope/git", "push", true, true},
		{"@scope/git/push", "@scope/git", "push", true, true},
		{"git/a/b", "git", "a/b", true, true},
		{"*/Bash", "", "Bash", true, true},
	} {
		compiled, err := compileGlob(c.glob)
		g := newToolGlob(c.glob, compiled)
		if err != nil || g.names(c.server, c.tool) != c.names || g.covers(c.server, c.tool) != c.covers {
			t.Errorf("%+v: names %v, covers %v, %v", c, g.names(c.server, c.tool), g.covers(c.server, c.tool), err)
		}
	}
}

func TestRestrictingRulesOpenNoTool(t *testing.T) {
	p := load(t, `{"rules": [
		{"id": "wide", "verdict": "ask", "tool": "delete_*"},
		{"id": "text", "verdict": "ask", "pattern": "prod"},
		{"id": "nameless", "verdict": "allow", "pattern": "please"},
		{"id": "spelt", "verdict": "ask", "tool": "deploy"},
		{"id": "small", "verdict": "allow", "tool": "pay", "argument": "sum", "at_most": 5}]}`)
	want(t, p.Decide(call("delete_all", `{}`)), Deny, "default-deny")
	want(t, p.Decide(call("x", `{"a":"please, prod"}`)), Deny, "default-deny")
	want(t, p.Decide(call("deploy", `{}`)), Ask, "spelt")
	want(t, p.Decide(call("pay", `{"sum":5}`)), Allow, "small")
	want(t, p.Decide(call("pay", `{"sum":5,"to":"prod"}`)), Ask, "text")
	want(t, p.Decide(call("pay", `{"sum":6,"to":"please, prod"}`)), Deny, "small")
}

func TestAnAllowRuleNarrowsAToolThatIsOpenAnyway(t *testing.T) {
	const small = `"rules": [{"id": "small", "verdict": "allow", "tool": "pay", "argument": "sum", "at_most": 5}], "scopes": {"all": "*"}`
	p, large := load(t, `{"tools": {"allow": "*"}, `+small+`}`), call("pay", `{"sum":6}`)
	want(t, p.Decide(call("pay", `{"sum":5}`)), Allow, "small")
	want(t, p.Decide(call("pay", `{}`)), Allow, "tools.allow")
	want(t, p.Decide(large), Deny, "small")
	want(t, load(t, `{"tools": {"ask": "*"}, `+small+`}`).Decide(large), Ask, "tools.ask")

	p = load(t, `{`+small+`}`)
	scoped, hooked := call("pay", `{}`), large
	scoped.Scopes, hooked.Origin = []string{"all"}, Hook
	want(t, p.Decide(scoped), Deny, "small")
	want(t, p.Decide(hooked), Ask, "small")
}

func TestMethods(t *testing.T) {
	s := newSite(t)
	closed := s.current(s.open())
	s.Flags = Flags{AllowMethods: []string{"*"}, AllowSampling: true}
	open := s.current(s.open())
	for _, c := range []struct {
		action           Action
		byDefault, flags Verdict
	}{
		{Action{Method: "resources/read"}, Allow, Allow},
		{Action{Method: "server/discover"}, Allow, Allow},
		{Action{Method: "tasks/update"}, Allow, Allow},
		{Action{Method: "elicitation/create", FromServer: true}, Allow, Allow},
		{Action{Method: "sampling/createMessage", FromServer: true}, Deny, Allow},
		{Action{Method: "vendor/run"}, Deny, Allow},
		{Action{Method: "notifications/run"}, Deny, Allow},
		{Action{Method: "resources/read", FromServer: true}, Deny, Allow},
		{Action{Method: ""}, Deny, Deny},
		{Action{Method: "Tools/Call"}, Deny, Deny},
		{Action{Method: "tools/call "}, Deny, Deny},
		{Action{Method: "toolſ/list"}, Deny, Deny},
		{Action{Method: "tools/call", FromServer: true}, Deny, Deny},
	} {
		if a, b := closed.Decide(c.action), open.Decide(c.action); a.Verdict != c.byDefault || b.Verdict != c.flags {
			t.Errorf("%+v: %s by default and %s with the flags", c.action, a.Verdict, b.Verdict)
		}
	}
}

func TestSecretsAndMarkersInArguments(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3dE6gH9jK2", 3)
	p := load(t, `{"tools": {"allow": "*"}, "rules": [{"id": "vault", "verdict": "allow", "tool": "store", "overrides": "secret-in-arguments"}]}`)
	leak := call("post", `{"body":"`+token+`"}`)
	d := p.Decide(leak)
	if want(t, d, Ask, "secret-in-arguments"); strings.Contains(d.Message(), token) {
		t.Error("the refusal repeats the secret")
	}
	want(t, p.Decide(call("store", string(leak.Arguments))), Allow, "tools.allow")
	want(t, p.Decide(Action{Method: "prompts/get", Arguments: leak.Arguments}), Ask, "secret-in-arguments")
	want(t, p.Decide(Action{Method: "tools/list", Arguments: leak.Arguments}), Allow, "protocol")

	own := call("post", `{"body":"plum-otter-4417-kiln"}`)
	want(t, p.Decide(own), Allow, "tools.allow")
	own.Secrets = secrets.New([]string{"DB_PASSWORD=plum-otter-4417-kiln"})
	want(t, p.Decide(own), Ask, "secret-in-arguments")

	redacted, _ := secrets.New(nil).RedactJSON(leak.Arguments)
	want(t, p.Decide(call("store", string(redacted))), Deny, "redaction-marker")
}

func TestFindingsJoinTheDecision(t *testing.T) {
	p := load(t, `{"rules": [{"id": "mine", "verdict": "allow", "pattern": "my-branch", "overrides": "git.*"}]}`)
	decide := func(command string, findings ...Decision) Decision {
		return p.Decide(Action{Origin: Hook, Tool: "Bash", Arguments: []byte(`{"command":"` + command + `"}`), Findings: findings})
	}
	push, wipe := Decision{Verdict: Ask, Rule: "git.push"}, Decision{Verdict: Deny, Rule: "git.wipe"}
	want(t, decide("main", push), Ask, "git.push")
	want(t, decide("my-branch", push), Allow, "default")
	want(t, decide("my-branch", push, wipe), Deny, "git.wipe")
}

func TestOnAsk(t *testing.T) {
	for word, verdict := range map[string]Verdict{"prompt": Ask, "wait": Ask, "deny": Deny, "allow": Allow} {
		p := load(t, `{"tools": {"ask": "a", "deny": "b"}, "on_ask": "`+word+`"}`)
		want(t, p.Decide(call("a", `{}`)), verdict, "tools.ask")
		want(t, p.Decide(call("b", `{}`)), Deny, "tools.deny")
	}
}

func TestScopes(t *testing.T) {
	p := load(t, `{"tools": {"allow": "*", "ask": "push", "deny": "wipe"}, "scopes": {"read": ["srv/get_*"], "admin": ["srv/*"], "mail": ["mail/*"]}}`)
	for _, c := range []struct {
		scopes []string
		tool   string
		want   Verdict
	}{
		{[]string{"read"}, "get_x", Allow}, {[]string{"read"}, "push", Deny}, {[]string{}, "get_x", Deny},
		{[]string{"READ", "*"}, "get_x", Deny}, {[]string{"mail"}, "mail/send", Deny},
		{[]string{"x", "admin"}, "push", Ask}, {[]string{"admin"}, "wipe", Deny},
	} {
		a := call(c.tool, `{}`)
		a.Scopes = c.scopes
		if d := p.Decide(a); d.Verdict != c.want || p.Lists("srv", c.tool, c.scopes) != (c.want != Deny) {
			t.Errorf("%+v: %+v", c, d)
		}
	}
	want(t, p.Decide(Action{Server: "srv", Method: "resources/read", Scopes: []string{"mail"}}), Deny, "scopes")
	want(t, p.Decide(Action{Server: "srv", Method: "resources/read", Scopes: []string{"read"}}), Allow, "protocol")
}

func TestSpend(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B", 12)
	p := load(t, `{"tools": {"allow": "*"}, "spend": [
		{"tool": "pay", "amount": "sum", "currency": "unit", "payee": "to.name", "default_currency": "EUR"},
		{"tool": "charge", "amount": "cents", "decimals": 2}]}`)
	for _, c := range []struct {
		tool, arguments string
		want            Spend
	}{
		{"pay", `{"sum":12.50,"unit":"usd","to":{"name":"Café"}}`, Spend{"12.50", "USD", "Café"}},
		{"pay", `{"sum":"9007199254740993.01","unit":null}`, Spend{"9007199254740993.01", "EUR", ""}},
		{"pay", `{"sum":1.25e1}`, Spend{"12.5", "EUR", ""}},
		{"pay", `{"sum":1,"unit":"` + token + `","to":{"name":"` + token + `"}}`, Spend{"1", "[REDACTED:GITHUB-TOKEN]", "[REDACTED:github-token]"}},
		{"charge", `{"cents":1990}`, Spend{"19.90", "", ""}},
	} {
		if got, ok := p.Spend(call(c.tool, c.arguments)); !ok || got != c.want {
			t.Errorf("%s: %+v, want %+v", c.arguments, got, c.want)
		}
	}
	for _, unclear := range []string{`{}`, `{"sum":1,"SUM":900}`, `{"sum":"1,5"}`, `{"sum":[1,2]}`, `{"sum":1,"unit":["a","b"]}`} {
		want(t, p.Decide(call("pay", unclear)), Deny, "spend")
	}
	if _, ok := p.Spend(call("read", `{"sum":1}`)); ok {
		t.Error("a tool that the policy does not name spends")
	}
}
