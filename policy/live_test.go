package policy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const guarded = `{
	"tools": {"allow": ["read", "fetch"], "ask": ["write"], "deny": ["wipe"]},
	"rules": [{"id": "small", "verdict": "allow", "tool": "pay", "argument": "n", "at_most": 5}],
	"network": {"unknown": "deny"}, "limits": {"per_minute": 10, "per_day": 100}, "fail_mode": "deny"}`

const loosener = `{
	"tools": {"allow": ["*"], "ask": ["*"]},
	"rules": [{"id": "a", "verdict": "allow", "tool": "*"}, {"id": "b", "verdict": "allow", "overrides": "*"}, {"id": "c", "verdict": "ask", "tool": "pay"}],
	"network": {"allow": ["*"], "unknown": "allow"}, "limits": {"per_minute": 999, "per_day": 999},
	"servers": {"srv": {"allow_write": "/"}}, "scopes": {"any": "*"}, "spend": {"tool": "read", "amount": "n", "payee": "secret"},
	"on_ask": "allow", "approval_timeout": 900, "fail_mode": "allow", "lock": {"on_new": "allow"},
	"redact_output": false, "receipts": {"include_args": true}}`

func noLooser(t *testing.T, before, after *Policy) {
	t.Helper()
	for _, tool := range []string{"read", "fetch", "write", "wipe", "pay", "hidden"} {
		for _, arguments := range []string{`{}`, `{"n":9}`, `{"url":"https://a.test"}`} {
			for _, scopes := range [][]string{nil, {"any"}} {
				a := call(tool, arguments)
				a.Scopes = scopes
				if after.Decide(a).Verdict < before.Decide(a).Verdict || after.Lists("srv", tool, scopes) && !before.Lists("srv", tool, scopes) {
					t.Errorf("%s %s is judged more loosely", tool, arguments)
				}
			}
		}
	}
	if after.OnAsk < before.OnAsk || after.ApprovalTimeout > before.ApprovalTimeout || after.FailMode < before.FailMode || after.OnNew != HoldNew ||
		!after.RedactOutput || after.IncludeArgs || after.Limits.PerDay > before.Limits.PerDay || after.Limits.PerMinute > before.Limits.PerMinute ||
		len(after.servers)+len(after.scopes)+len(after.spenders) > 0 {
		t.Errorf("a setting is looser: %+v", after)
	}
	after.Settings()
}

func TestAProjectCannotLoosenUntilTrusted(t *testing.T) {
	s := newSite(t)
	s.write(s.State.Policy(), guarded)
	live := s.open()
	before := s.current(live)

	s.write(s.projectFile(), loosener)
	noLooser(t, before, s.current(live))
	if len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "tools.allow (line 2)") || !strings.Contains(s.warnings[0], "postern policy trust") {
		t.Errorf("warnings: %q", s.warnings)
	}

	_, err := Trust(s.State, s.projectFile())
	s.must(err)
	trusted := s.current(live)
	want(t, trusted.Decide(call("hidden", `{}`)), Allow, "tools.ask")
	want(t, trusted.Decide(call("wipe", `{}`)), Deny, "tools.deny")

	elsewhere := newSite(t)
	elsewhere.State = s.State
	elsewhere.write(elsewhere.projectFile(), loosener)
	noLooser(t, before, elsewhere.current(elsewhere.open()))

	s.write(s.projectFile(), loosener+" ")
	noLooser(t, before, s.current(live))
	s.write(s.projectFile(), loosener)
	s.must(Distrust(s.State, s.projectFile()))
	if noLooser(t, before, s.current(live)); s.current(live).Hash() == trusted.Hash() {
		t.Error("the hash does not tell whether the file was trusted")
	}
}

func TestAProjectTightensAlsoFromASubfolder(t *testing.T) {
	s := newSite(t)
	s.write(s.State.Policy(), guarded)
	s.write(s.projectFile(), `{"tools": {"deny": "read", "ask": "fetch"}, "limits": {"per_day": 5}}`)
	s.write(filepath.Join(s.ProjectDir, ".git", "HEAD"), "")
	s.ProjectDir = filepath.Join(s.ProjectDir, "a", "b")
	s.write(s.projectFile(), `{}`)
	p := s.current(s.open())
	want(t, p.Decide(call("read", `{}`)), Deny, "tools.deny")
	want(t, p.Decide(call("fetch", `{}`)), Ask, "tools.ask")
	if p.Limits != (Limits{10, 5}) || s.warnings != nil {
		t.Errorf("limits %v, warnings %q", p.Limits, s.warnings)
	}
}

func TestChangesArePickedUpAtOnce(t *testing.T) {
	s := newSite(t)
	live := s.open()
	for i := range 200 { // edits of one size, within one tick of the file system's clock
		tool := string(rune('a' + i%26))
		s.write(s.State.Policy(), `{"tools": {"allow": "`+tool+`"}}`)
		want(t, s.current(live).Decide(call(tool, `{}`)), Allow, "tools.allow")
	}
}

func TestABrokenFileKeepsItsLastDenials(t *testing.T) {
	s := newSite(t)
	s.write(s.State.Policy(), guarded)
	live := s.open()
	for name, spoil := range map[string]func(){
		"cut short":     func() { s.write(s.State.Policy(), guarded[:40]) },
		"emptied":       func() { s.write(s.State.Policy(), "") },
		"dangling link": func() { s.must(os.Symlink("gone", s.State.Policy())) },
		"folder":        func() { s.must(os.Mkdir(s.State.Policy(), 0o700)) },
	} {
		s.must(os.Remove(s.State.Policy()))
		spoil()
		p, err := live.Current()
		if err == nil || !p.Lists("srv", "read", nil) || p.FailMode != Deny {
			t.Errorf("%s: error %v, or the last valid content is gone", name, err)
		}
		s.must(os.Remove(s.State.Policy()))
		s.write(s.State.Policy(), guarded)
		s.current(live)
	}
	s.File = filepath.Join(s.ProjectDir, "missing.json")
	if _, err := Open(s.Sources); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing --policy gives %v", err)
	}
}

func TestFlagsMayNameAToolWithASlash(t *testing.T) {
	s := newSite(t)
	s.Flags = Flags{AllowTools: []string{"files/read"}, AskTools: []string{"srv/write"}}
	p := s.current(s.open())
	want(t, p.Decide(call("files/read", `{}`)), Allow, "tools.allow")
	want(t, p.Decide(call("write", `{}`)), Ask, "tools.ask")
	if (Flags{AskTools: []string{"["}}).Validate() == nil {
		t.Error("a bad glob passes")
	}
}

func TestFrozenFormats(t *testing.T) {
	p := load(t, `{}`)
	if got := p.Hash(); got != "f44fe478d158842056903d2957bd4bd3e6b038af897af4091b2c740f28798192" {
		t.Errorf("hash %s", got)
	}
	if got := trustRecord(p.layers[0]); got != "postern trust 1\nsha256 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a\n" {
		t.Errorf("trust record %q", got)
	}
}

func TestSavedGrantsSurviveATemplate(t *testing.T) {
	s := newSite(t)
	file := s.State.Policy()
	s.must(SaveGrants(s.State, file, "other", Grants{Env: []string{"E"}}))
	s.write(file, "// mine\n{\n  \"servers\": {\"a/b\": {\"read\": \"/old\"}}\n}\n")
	for range 2 {
		s.must(SaveGrants(s.State, file, "a/b", Grants{Read: []string{"/new", "/old"}, Hosts: []string{"h"}}))
	}
	if text, _ := os.ReadFile(file); !strings.HasPrefix(string(text), "// mine\n") {
		t.Errorf("the comment is gone:\n%s", text)
	}
	for _, template := range Templates() {
		_, err := template.Use(s.State, file, false)
		s.must(err)
		if g := s.current(s.open()).Server("a/b"); !slices.Equal(g.Read, []string{"/old", "/new"}) || len(g.Hosts) != 1 {
			t.Errorf("after %s the grants are %+v", template.Name, g)
		}
	}
	s.write(file, guarded)
	if _, err := Templates()[0].Use(s.State, file, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the user's own settings were replaced: %v", err)
	}
}

func TestTemplates(t *testing.T) {
	verdicts := map[string]map[string]Verdict{
		"read-only": {"read_file": Allow, "getUser": Allow, "git_status": Allow, "get_settings": Allow, "write_file": Deny, "get_and_delete": Deny, "git_reset": Deny, "echo": Deny,
			"findOneAndUpdate": Deny, "getOrCreateUser": Deny, "listUpdates": Allow, "searchForUpdates": Allow},
		"strict": {"ok_read": Allow, "ok_delete_row": Ask, "ok_findAndDelete": Ask, "delete_row": Deny, "apply_patch": Deny},
		"ci":     {"ok_read": Allow, "asks": Deny},
	}
	for _, template := range Templates() {
		s := newSite(t)
		s.Flags = Flags{AllowTools: []string{"ok_*"}, AskTools: []string{"asks"}}
		s.write(s.State.Policy(), template.Text)
		for tool, verdict := range verdicts[template.Name] {
			if d := s.current(s.open()).Decide(call(tool, `{}`)); d.Verdict != verdict {
				t.Errorf("%s on %s: %+v", template.Name, tool, d)
			}
		}
		delete(verdicts, template.Name)
	}
	if len(verdicts) > 0 {
		t.Errorf("missing templates: %v", verdicts)
	}
}
