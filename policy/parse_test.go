package policy

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const everyKey = `// Every key.
{
  "$schema": "policy.schema.json", "version": 1,
  "tools": {"allow": ["a"], "ask": ["b"], "deny": ["c"]},
  "rules": [
    {"id": "1", "verdict": "deny", "message": "m", "pattern": "x+"},
    {"id": "2", "verdict": "ask", "tool": ["a"], "argument": "n", "above": 1.5}, /* a trailing comma: */
  ],
  "network": {"allow": ["a.test"], "unknown": "ask"},
  "servers": {"s": {"allow_read": ["r"], "allow_write": "/w", "allow_host": ["h:1"], "pass_env": ["E"]}},
  "limits": {"per_minute": 2, "per_day": 3},
  "scopes": {"x": ["s/a"]},
  "spend": [{"tool": "p", "amount": "n", "currency": "c", "payee": "to", "default_currency": "EUR", "decimals": 2}],
  "on_ask": "wait", "approval_timeout": 900, "fail_mode": "deny",
  "lock": {"on_new": "allow"}, "redact_output": false, "receipts": {"include_args": true}
} // no line end`

func TestEveryKeyInEveryEncoding(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(everyKey)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{everyKey, "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n"), strings.ReplaceAll(everyKey, "\n", "\r"), string(wide)} {
		p := load(t, text)
		g := p.Server("s")
		if p.OnAsk != AskWaits || p.ApprovalTimeout != 15*time.Minute || p.FailMode != Deny || p.OnNew != AllowNew || p.RedactOutput || !p.IncludeArgs ||
			p.Limits != (Limits{2, 3}) || len(p.rules) != 5 || g.Read[0]+g.Write[0]+g.Hosts[0]+g.Env[0] != "/project/r/wh:1E" {
			t.Errorf("misread: %+v", p)
		}
		if s := p.Settings()[3]; s.Key != "rules" || s.Line != 6 {
			t.Errorf("the first rule is shown as %+v", s)
		}
	}
	for _, empty := range []string{"", " \n", "// nothing yet"} {
		if p := load(t, empty); !p.RedactOutput || p.ApprovalTimeout != 2*time.Minute || p.FailMode != Ask || p.OnNew != HoldNew || p.Limits.PerDay != Unlimited {
			t.Errorf("%q does not give the defaults: %+v", empty, p)
		}
	}
}

// faults each have their fault on line 2. The schema cannot see those marked beyond.
var faults = []struct {
	text, problem string
	beyond        bool
}{
	{`"tool": {}`, `unknown key "tool"; the keys here are $schema, version, tools`, false},
	{`"Tools": {}`, `unknown key "Tools"`, false},
	{`"tools": {"alow": []}`, `unknown key "alow"`, false},
	{`"servers": {"s": {"allow_all": true}}`, `unknown key "allow_all"`, false},
	{`"rules": [{"id": "a", "verdict": "deny", "argument": "n", "max": 1}]`, `unknown key "max"`, false},
	{`"tools": {"deny": [], "deny": []}`, `appears twice`, true},
	{`"limits": {"per_day": 1, "calls_per_day": 2}`, `appears twice`, true},
	{`"tools": {"deny": ["a["]}`, `bad glob`, true},
	{`"tools": {"deny": ["a*b["]}`, `bad glob`, true},
	{`"tools": {"deny": ["{a,b"]}`, `bad glob`, true},
	{`"tools": {"deny": ["` + strings.Repeat("{a,b}", 40) + `"]}`, `more than 256 choices`, true},
	{`"tools": {"deny": ["` + strings.Repeat("{a}", 1<<20) + `"]}`, `at most 8 KiB`, true},
	{`"tools": {"deny": [` + strings.Repeat(`"`+strings.Repeat("{a,b}", 8)+strings.Repeat("x", 8000)+`",`, 100) + `]}`, `limit of 128 MiB`, true},
	{`"rules": {"id": "a", "verdict": "deny", "pattern": "[` + strings.Repeat(`\\pL`, 1<<19) + `]"}`, `limit of 128 MiB`, true},
	{`"rules": {"id": "a", "verdict": "deny", "pattern": "` + strings.Repeat("a{1000}", 3300) + `"}`, `limit of 128 MiB`, true},
	{`"servers": {"` + strings.Repeat("s", 1<<20) + `": {"pass_env": [` + strings.Repeat(`"a",`, 1000) + `]}}`, `limit of 128 MiB`, true},
	{`"rules": {"id": "a", "verdict": "deny", "equals": 1, "argument": "` + strings.Repeat("a.", 1<<19) + `"}`, `limit of 128 MiB`, true},
	{`"tools": {"deny": "delete_*,drop_*"}`, `stray comma or space`, true},
	{`"tools": {"ask": "git/{push, merge}"}`, `stray comma or space`, true},
	{`"scopes": {"a": ["git/push "]}`, `stray comma or space`, true},
	{`"rules": {"id": "a", "verdict": "deny", "pattern": "\bdrop\b"}`, `write \\b`, true},
	{`"rules": {"id": "a", "verdict": "deny", "argument": "p", "inside": "C:\temp\new"}`, `Windows path`, true},
	{`"servers": {"s": {"allow_read": "C:\backups"}}`, `Windows path`, true},
	{`"rules": {"id": "a", "verdict": "deny", "argument": "p", "inside": "/etc/*"}`, `not a plain folder`, true},
	{`"rules": {"id": "a", "verdict": "deny", "argument": "p", "inside": "${workspaceFolder}/keys"}`, `not a plain folder`, true},
	{`"rules": {"id": "a", "verdict": "deny", "argument": "p", "outside": "%USERPROFILE%"}`, `not a plain folder`, true},
	{`"tools": {"deny": [""]}`, `empty`, false},
	{`"tools": {"deny": [1]}`, `expected a string`, false},
	{`"tools": {"deny": null}`, `expected a string`, false},
	{`"tools": []`, `expected an object`, false},
	{`"rules": [{"id": "a", "verdict": "deny", "pattern": "(x"}]`, `bad pattern`, true},
	{`"rules": [{"id": "a", "verdict": "block", "pattern": "x"}]`, `not one of allow, ask, deny`, false},
	{`"rules": [{"id": "a", "pattern": "x"}]`, `needs an "id" and a "verdict"`, false},
	{`"rules": [{"id": "a", "verdict": "deny"}]`, `needs a "tool" or a "pattern"`, true},
	{`"rules": [{"id": "a", "verdict": "deny", "inside": "/"}]`, `needs "argument"`, true},
	{`"rules": [{"id": "a", "verdict": "deny", "argument": "p"}]`, `needs a test`, true},
	{`"rules": [{"id": "a", "verdict": "deny", "argument": "p", "glob": "a", "equals": "b"}]`, `more than one test`, true},
	{`"rules": [{"id": "a", "verdict": "deny", "argument": "p", "at_most": "5"}]`, `expected a number`, false},
	{`"rules": [{"id": "a", "verdict": "deny", "argument": "p", "outside": []}]`, `empty`, false},
	{`"rules": [{"id": "a", "verdict": "ask", "tool": "x"}, {"id": "a", "verdict": "ask", "tool": "y"}]`, `another rule`, true},
	{`"network": {"allow": ["https://a.test"]}`, `not a host`, true},
	{`"approval_timeout": 901`, `at most 900`, false},
	{`"approval_timeout": 0`, `above 0`, false},
	{`"limits": {"per_minute": 0}`, `whole number from 1`, false},
	{`"redact_output": "no"`, `true or false`, false},
	{`"version": "1"`, `whole number`, false},
	{`"future": 1, "version": 2`, `newer Postern`, false},
	{`"tools": {"deny": ['a']}`, `double quotes`, true},
	{"\"tools\": {\"deny\": [\"caf\xe9\"]}", `UTF-8`, true},
	{`"tools": ` + strings.Repeat("[", 100_000), `nest`, true},
}

func TestFaultsAreErrorsWithTheirLine(t *testing.T) {
	for _, c := range faults {
		_, err := parseLayer("p.json", []byte("{\n"+c.text+"\n}"), "/")
		if err == nil || !strings.HasPrefix(err.Error(), "p.json: line 2: ") || !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%.80s: %v; want %q on line 2", c.text, err, c.problem)
		}
	}
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../docs/policy.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(compact([]byte(text + "\n"))))
		return errors.Join(err, schema.Validate(instance))
	}
	valid := []string{everyKey, `{"version": 1.0, "limits": {"calls_per_day": 1e4}, "servers": {"s": {"read": "/"}}, "approval_timeout": "5m"}`}
	for _, template := range Templates() {
		valid = append(valid, template.Text)
	}
	manual, err := os.ReadFile("../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range strings.Split(string(manual), "```jsonc\n")[1:] {
		example, _, _ := strings.Cut(block, "```")
		valid = append(valid, example)
	}
	for _, text := range valid {
		load(t, text)
		if err := validate(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
	for _, c := range faults {
		if !c.beyond && validate("{"+c.text+"}") == nil {
			t.Errorf("the schema accepts %s", c.text)
		}
	}
}

// Whatever a repository puts in its file, nothing gets past that did not before.
func FuzzUntrustedFileOnlyTightens(f *testing.F) {
	f.Add(everyKey)
	f.Add(loosener)
	f.Add(`{"rules": [{"id": "a", "verdict": "ask", "tool": "hidden"}], "tools": {"ask": "*"}}`)
	before := load(f, guarded)
	f.Fuzz(func(t *testing.T, text string) {
		project, err := parseLayer("project", []byte(text), "/")
		if err != nil {
			if fault, ok := errors.AsType[*FileError](err); !ok || fault.Line < 1 {
				t.Fatalf("a fault without a line: %v", err)
			}
			return
		}
		noLooser(t, before, merge([]*layer{before.layers[0], project}))
	})
}

func TestHomeIsTheOneVariableInAFolder(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	p := load(t, `{"rules": {"id": "keys", "verdict": "deny", "argument": "p", "inside": "${HOME}/keys"}, "tools": {"allow": "*"}}`)
	want(t, p.Decide(call("read", `{"p":"/home/ann/keys/a"}`)), Deny, "keys")
}

func TestCommasAndSpacesThatAreMeantPass(t *testing.T) {
	p := load(t, `{"tools": {"allow": "*", "deny": ["a\\,b", "x[,.]y", "two words", "{c,d}"]}}`)
	for _, tool := range []string{"a,b", "x,y", "two words", "d"} {
		want(t, p.Decide(call(tool, `{}`)), Deny, "tools.deny")
	}
}
