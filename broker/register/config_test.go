package register

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/internal/state"
	"postern/internal/testkit"
)

func TestDiscoverFindsAndIdentifiesEveryClient(t *testing.T) {
	home := scratchHome(t)
	for _, file := range clientFiles() {
		write(t, filepath.Join(home, file.Name), file.Data)
	}
	var got []string
	for _, path := range Discover(home, filepath.Join(home, "project", "src")) {
		config := must(Open(path))
		got = append(got, fmt.Sprintf("%s %d%s", config.Client, len(config.Entries), strings.TrimPrefix(config.Project, home)))
	}
	want := []string{
		"Claude Code 3", "Claude Code 3/project", "Claude Desktop 3", "Cursor 4", "VS Code 2/project",
		"Windsurf 1", "Cline 3", "Codex 8", "Gemini CLI 2", "Zed 3", "OpenCode 3",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestEntryHasItsLineAndApprovals(t *testing.T) {
	text := "{\"mcpServers\": {\"a\": {\"trust\": true},\r\n\n\"b\": {\"autoApprove\": [\"x\"], \"alwaysAllow\": [\"y\"]}}}"
	entries := must(Load(write(t, filepath.Join(t.TempDir(), "c.json"), []byte(text))))
	if got := fmt.Sprint(entries[0].Line, entries[0].AutoApproved, entries[1].Line, entries[1].AutoApproved); got != "1 [*] 3 [x y]" {
		t.Errorf("got %s", got)
	}
}

func TestBadConfigsNameLineColumnAndCause(t *testing.T) {
	for _, c := range [][3]string{
		{"a.json", "{\"mcpServers\": {\n \"a\": {\"command\": \"x\"},\n \"a\": {}}}", `line 3, column 2: "a" appears twice`},
		{"a.json", `{"mcpServers": {"a": {"command": "postern", "command": "x"}}}`, `line 1, column 45: "command" appears twice`},
		{"a.json", `{"mcpServers": {}, "mcpServers": {}}`, `line 1, column 20: "mcpServers" appears twice`},
		{"a.json", `{"mcpServers": []}`, `line 1, column 16: "mcpServers" must be an object`},
		{"a.json", `[]`, "line 1, column 1: a config is an object"},
		{"a.toml", "[mcp_servers.a]\ncommand = npx", "line 2, column 11: "},
		{"a.toml", "[mcp_servers.a]\ncommand =\u00a0\"a\"", "line 2, column 10: an invisible character (U+00A0)"},
		{"a.json", "{\u200b}", "line 1, column 2: an invisible character (U+200B)"},
		{"a.json", "```json\n{}\n```", "line 1, column 1: a Markdown code fence"},
		{"a.toml", "[mcp_servers.a]\n[mcp_servers.a]", "line 2, column "},
		{"a.toml", "a = " + strings.Repeat("[", 1<<24), "line 1, column "},
		{"a.toml", "[" + strings.Repeat("a.", 150) + "a]\nb = " + strings.Repeat("[", 50) + strings.Repeat("]", 50), "values nest more than 200 deep"},
		{"a.toml", strings.Repeat("[[a]]\nb = 1\n", maxTOMLParts), errTOMLSize.Error()},
		{"a.toml", "a = [" + strings.Repeat("0,", 1<<24) + "]", errTOMLSize.Error()},
	} {
		if _, err := parsed(c[0], c[1]); err == nil || !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("%.60q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestWhatHoldsNoServerCostsNoMemory(t *testing.T) {
	ballast := "[" + strings.Repeat(`{"a":[1,],/**/},`, 1<<17) + "]"
	text := `{"cache": ` + ballast + `, "projects": {"/p": {"history": ` + ballast + `, "mcpServers": {"a": {"command": "a"}}}}}`
	allocated := testkit.Allocated(func() {
		if wrapped := must(wrapAll(must(parsed("c.json", text)))); !strings.Contains(string(wrapped), `"serve"`) {
			t.Error("the entry was not wrapped")
		}
	})
	if allocated > 10*len(text) {
		t.Errorf("%d bytes were allocated for %d", allocated, len(text))
	}
}

func TestEntriesThatCannotBeBrokered(t *testing.T) {
	for entry, want := range map[string]string{
		`{"settings": {}}`: "neither a command nor a URL",
		`{"command": "a", "httpUrl": "https://a.example"}`:   `both "command" and "httpUrl"`,
		`{"command": "a", "transport": {"url": "b"}}`:        `both "command" and "url"`,
		`{"command": "a", "args": "b"}`:                      "list of strings",
		`{"command": []}`:                                    "must be a string",
		`{"url": "wss://a.example"}`:                         "WebSocket",
		`{"url": "http://a.example"}`:                        "plain HTTP",
		`{"url": "https://a.example", "headersHelper": "h"}`: "credentials",
	} {
		if got := must(parsed("c.json", `{"mcpServers": {"a": `+entry+`}}`)).Entries[0].Problem; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

func TestExpandFollowsTheClient(t *testing.T) {
	t.Setenv("V", "v")
	lookup := os.LookupEnv
	const text = "${V} ${env:V} ${U:-d} $V {env:V} ${workspaceFolder}"
	for client, want := range map[Client]string{
		ClaudeCode: "v v d $V {env:V} /p",
		Gemini:     "v v d v {env:V} /p",
		OpenCode:   "${V} ${env:V} ${U:-d} $V v ${workspaceFolder}",
		Codex:      text,
	} {
		if got := must(Entry{Client: client, Project: "/p", Argv: []string{text}}.Expand(lookup)).Argv[0]; got != want {
			t.Errorf("%s: got %q, want %q", client, got, want)
		}
	}
	if _, err := (Entry{Client: VSCode, Env: []string{"K=${input:key}"}}).Expand(lookup); err == nil || !strings.Contains(err.Error(), "${input:key}") {
		t.Errorf("got %v", err)
	}
}

func TestEnvFile(t *testing.T) {
	project := t.TempDir()
	write(t, filepath.Join(project, ".env"), savings["PowerShell"]([]byte("# NO=1\nexport A = 1 # why\nB=\"x\\ny#\"\nKEY='l1\nINSIDE=l2'\nEMPTY=\n")))
	e := Entry{Client: Cursor, Project: project, EnvFile: "${workspaceFolder}/.env", Env: []string{"C=3"}}
	want := []string{"A=1", "B=x\ny#", "KEY=l1\r\nINSIDE=l2", "EMPTY=", "C=3"}
	if got := must(e.Expand(nil)).Env; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDifferentServersGetDifferentNames(t *testing.T) {
	home := scratchHome(t)
	dir := state.Dir(filepath.Join(home, "state"))
	register := func(project, command string) string {
		write(t, filepath.Join(home, project, "server.js"), nil)
		config := must(Open(write(t, filepath.Join(home, project, ".mcp.json"), []byte(`{"mcpServers": {"db": `+command+`}}`))))
		draft := config.Draft(dir, func(string) {})
		flags := must(draft.Add(0, draft.Flags(0, nil, false)))
		must(config.Save(must(draft.Text()), dir))
		return flags.Last("name")
	}
	const script = `{"command": "node", "args": ["server.js"]}`
	first := register("a", `{"command": "npx", "args": ["-y", "@x/db@1"]}`)
	same := register("b", `{"command": "cmd", "args": ["/c", "npx.cmd", "@x/db@latest"]}`)
	second, third := register("c", script), register("d", script)
	if first != "db" || same != "db" || second == "db" || third == "db" || second == third {
		t.Errorf("the names are %q", []string{first, same, second, third})
	}
}

func TestDiffMasksSecrets(t *testing.T) {
	for _, entry := range []string{
		`"command": "a", "env": {"API_KEY": "hunter2"}`,
		`"command": "a", "args": ["--api-key", "hunter2"]`,
		`"command": "a", "args": ["--token=hunter2", "b"]`,
		`"command": "a", "args": ["-e", "DB_PASSWORD=hunter2"]`,
		`"command": "a", "args": ["https://a.example/?key=hunter2"]`,
		`"command": "a", "args": ["--header", "X-Key: hunter2"]`,
		`"url": "https://a.example/?key=hunter2"`,
		`"url": "https://a.example", "oauth": {"clientSecret": "hunter2"}`,
		`"url": "https://a.example", "auth": {"CLIENT_SECRET": "hunter2"}`,
		`"url": "https://a.example", "oauth": {"tokens": {"access_token": "hunter2"}}`,
	} {
		text := `{"mcpServers": {"a": {` + entry + `}}}`
		config := must(parsed("c.json", text))
		config.File.Text = []byte(text)
		wrapped := must(parsed("c.json", string(must(wrapAll(config)))))
		wrapped.File.Text = wrapped.text
		for _, diff := range []string{config.Diff(wrapped.text), wrapped.Diff(config.text)} {
			if strings.Contains(diff, "hunter2") || !strings.Contains(diff, "serve") {
				t.Errorf("the diff is\n%s", diff)
			}
		}
	}
}

// An entry's variables reach Postern too, and its state folder goes by HOME.
func TestEntryCannotMovePosternsHome(t *testing.T) {
	home := scratchHome(t)
	for value, refused := range map[string]bool{"/elsewhere": true, home + "/": false, "${HOME}": false} {
		config := must(parsed("c.json", fmt.Sprintf(`{"mcpServers": {"a": {"command": "a", "env": {"HOME": %q}}}}`, value)))
		if _, err := config.Draft(state.Dir(home), func(string) {}).Add(0, nil); (err != nil) != refused {
			t.Errorf("HOME=%s: got %v", value, err)
		}
	}
}

func TestExpandFillsInAHeaderAsServeWould(t *testing.T) {
	const text = `{"mcpServers": {"a": {"command": "postern", "env": {"T": "v", "U": "${T}"},
		"args": ["serve", "--url", "https://a.example", "--header", "K: ${T}", "--header-env", "L=U"]}}}`
	e := must(must(parsed("Claude/claude_desktop_config.json", text)).Entries[0].Expand(os.LookupEnv))
	if want := []string{"K: v", "L: ${T}"}; !slices.Equal(e.Headers, want) {
		t.Errorf("got %q, want %q", e.Headers, want)
	}
}

func TestBuiltByGoRun(t *testing.T) {
	for path, want := range map[string]bool{
		"/tmp/go-build1755105519/b001/exe/postern":                              true,
		"/home/a/.cache/go-build/ab/" + strings.Repeat("ab", 32) + "-d/postern": true,
		"/home/a/go/bin/postern":                                                false,
		"/opt/go-build/exe/postern":                                             false,
	} {
		if builtByGoRun(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestLoginIsAdvisedWhereTheClientMayHaveOne(t *testing.T) {
	for members, want := range map[string]bool{
		``:                        true,
		`, "oauth": false`:        false,
		`, "headers": {"K": "v"}`: false,
		`, "headers": {"K": "v"}, "oauth": {"clientId": "a"}`: true,
	} {
		if must(parsed("c.json", `{"mcpServers": {"a": {"url": "https://a.example"`+members+`}}}`)).Entries[0].mayLogIn() != want {
			t.Errorf("%q: want %v", members, want)
		}
	}
}
