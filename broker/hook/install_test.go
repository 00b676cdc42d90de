package hook

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"postern/internal/jsonedit"
	"postern/internal/state"
	"postern/internal/testkit"
)

const theirHook = `{"matcher": "Edit", "hooks": [{"type": "command", "command": "lint hook claude"}]}`

func save(t *testing.T, change *Change, err error) {
	t.Helper()
	must(t, err)
	must(t, change.Save())
}

func TestUninstallRestoresEveryByte(t *testing.T) {
	m := newMachine(t)
	home := state.Dir(m.home + "/.postern")
	for _, agent := range Agents {
		for _, original := range []string{
			"", "{}", "{\n}\n", `{"hooks":{}}`, `{"hooks": {"PreToolUse": [ ], "Stop": []}, "version": 1}`,
			"\ufeff{\r\n\t// mine\r\n\t\"model\": \"a\",\r\n}\r\n", `{"hooks": {"PreToolUse": [` + theirHook + `]}}`, "\xff\xfe{\x00}\x00",
		} {
			path := filepath.Join(t.TempDir(), "settings.json")
			must(t, os.WriteFile(path, []byte(original), 0o640))
			change, err := agent.install(path, "/bin/postern hook "+agent.Name, home)
			save(t, change, err)
			if again, err := agent.install(path, "/bin/postern hook "+agent.Name, home); err != nil || again.Diff != "" || change.Diff == "" {
				t.Errorf("%s, %q: a second install gives %+v, %v", agent.Name, original, again, err)
			}
			change, err = agent.install(path, "'/new place/postern' hook "+agent.Name, home)
			save(t, change, err)
			change, err = agent.Uninstall(path, home)
			save(t, change, err)
			if got, err := os.ReadFile(path); err != nil || string(got) != original {
				t.Errorf("%s: %q came back as %q, %v", agent.Name, original, got, err)
			}
		}
	}
}

func TestUninstallKeepsLaterChanges(t *testing.T) {
	m := newMachine(t)
	home, path := state.Dir(m.home+"/.postern"), m.home+"/settings.json"
	change, err := claude.install(path, "postern hook claude", home)
	save(t, change, err)
	text, err := os.ReadFile(path)
	must(t, err)
	text, err = jsonedit.Append(text, []string{"hooks", "PreToolUse"}, []byte(theirHook))
	must(t, err)
	must(t, os.WriteFile(path, text, 0o600))
	change, err = claude.Uninstall(path, home)
	save(t, change, err)
	text, err = os.ReadFile(path)
	must(t, err)
	sameJSON(t, text, []byte(`{"hooks": {"PreToolUse": [`+theirHook+`]}}`))
}

func TestInstallRestoresAHookThatWasNarrowed(t *testing.T) {
	m := newMachine(t)
	home, path := state.Dir(m.home+"/.postern"), m.home+"/settings.json"
	whole, err := claude.add(nil, "postern hook claude")
	must(t, err)
	for old, edited := range map[string]string{`"*"`: `"Bash"`, "PreToolUse": "Stop"} {
		must(t, os.WriteFile(path, []byte(strings.Replace(string(whole), old, edited, 1)), 0o600))
		change, err := claude.install(path, "postern hook claude", home)
		save(t, change, err)
		text, err := os.ReadFile(path)
		must(t, err)
		sameJSON(t, text, whole)
	}
}

func TestInstallLeavesBadSettingsAlone(t *testing.T) {
	m := newMachine(t)
	for _, text := range []string{"{", "[]", `{"hooks": []}`, `{"hooks": {"PreToolUse": {}}}`} {
		path := m.home + "/settings.json"
		must(t, os.WriteFile(path, []byte(text), 0o600))
		if _, err := claude.Install(path, state.Dir(m.home)); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestPluginInstallsTheSameHook(t *testing.T) {
	plugin, err := os.ReadFile(filepath.Join(testkit.Root(t), "plugin", "hooks", "hooks.json"))
	must(t, err)
	installed, err := claude.add(nil, "postern hook claude")
	must(t, err)
	sameJSON(t, plugin, installed)
}

func sameJSON(t *testing.T, got, want []byte) {
	t.Helper()
	var a, b map[string]any
	must(t, json.Unmarshal(got, &a))
	must(t, json.Unmarshal(want, &b))
	if !reflect.DeepEqual(a, b) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
