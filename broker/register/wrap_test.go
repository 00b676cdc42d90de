package register

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"postern/internal/jsonedit"
	"postern/internal/state"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func clientFiles() []txtar.File { return must(txtar.ParseFile("testdata/clients.txtar")).Files }

func write(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func scratchHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, moved := range []string{"XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_CONFIG"} {
		t.Setenv(moved, "")
	}
	return home
}

// parsed reads a config that is in no file.
func parsed(name, text string) (*Config, error) {
	client, _ := identify(name)
	return Config{File: &jsonedit.File{Path: name}, Client: client}.with([]byte(text))
}

func wrapAll(c *Config, flags ...string) ([]byte, error) {
	wrappings := map[int]Wrapping{}
	for i, e := range c.Entries {
		if e.Problem == "" {
			wrappings[i] = Wrapping{"postern", flags}
		}
	}
	return c.Wrap(wrappings)
}

func unwrapAll(c *Config) ([]byte, error) {
	indexes := make([]int, len(c.Entries))
	for i := range indexes {
		indexes[i] = i
	}
	return c.Unwrap(indexes)
}

func crlf(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) }

func utf16(order unicode.Endianness) func([]byte) []byte {
	return func(text []byte) []byte {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(crlf(text)))
	}
}

var savings = map[string]func([]byte) []byte{
	"as is":           bytes.Clone,
	"CRLF":            crlf,
	"Notepad":         func(text []byte) []byte { return append([]byte("\ufeff"), crlf(text)...) },
	"PowerShell":      utf16(unicode.LittleEndian),
	"UTF-16 BE":       utf16(unicode.BigEndian),
	"no last newline": bytes.TrimSpace,
	"trailing blanks": func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte(" \t\n\n")) },
	"mixed endings":   func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(",\n"), []byte(",\r\n")) },
}

// server is all that decides what an entry starts or calls.
func server(e Entry) string {
	return fmt.Sprintf("%q %q %q %q %q %q %v", e.Name, e.Argv, e.URL, e.Headers, e.HeaderEnv, e.Transport, e.Disabled)
}

func TestEveryClientRoundTrips(t *testing.T) {
	home := scratchHome(t)
	for _, file := range clientFiles() {
		for saving, save := range savings {
			t.Run(file.Name+"/"+saving, func(t *testing.T) {
				original := save(file.Data)
				path := write(t, filepath.Join(home, file.Name), original)
				before := must(Load(path))
				for _, tool := range []string{"first", "second"} {
					config := must(Open(path))
					must(config.File.Save(must(wrapAll(config, "--allow-tool", tool)), state.Dir(home)))
				}
				config := must(Open(path))
				for i, e := range config.Entries {
					if !e.Brokered || e.shape.url != nil || server(e) != server(before[i]) {
						t.Errorf("%s: %s%s became %s", e.Name, e.Problem, server(before[i]), server(e))
					}
					if tools := e.ServeArgs.All("allow-tool"); !slices.Equal(tools, []string{"second"}) {
						t.Errorf("%s allows %q", e.Name, tools)
					}
					if line := strings.Join(e.ServeArgs, " "); strings.Contains(line, "hunter2") || placeholder().MatchString(line) {
						t.Errorf("%s has a secret on its command line: %s", e.Name, line)
					}
				}
				for _, comment := range regexp.MustCompile(`(?m)(^|\s)(//|#) .*|/\*.*?\*/`).FindAll(file.Data, -1) {
					if !bytes.Contains(config.File.Text, bytes.TrimSpace(comment)) {
						t.Errorf("the comment %q is gone", comment)
					}
				}
				must(config.File.Save(must(unwrapAll(config)), state.Dir(home)))
				if now := must(os.ReadFile(path)); !bytes.Equal(now, original) {
					t.Errorf("came back as\n%s", now)
				}
			})
		}
	}
}

// Brokered entries are a stored format: what one version wrote, every later one restores.
func TestFrozenEntries(t *testing.T) {
	frozen := must(txtar.ParseFile("testdata/brokered.txtar")).Files
	for i, file := range clientFiles() {
		path := "/home/" + file.Name
		if got := must(unwrapAll(must(parsed(path, string(frozen[i].Data))))); !bytes.Equal(got, file.Data) {
			t.Errorf("%s is restored as\n%s", file.Name, got)
		}
		layout := regexp.MustCompile(`"1:[\w-]+"`) // its bytes are the compressor's choice
		got := must(wrapAll(must(parsed(path, string(file.Data))), "--allow-tool", "read"))
		if !bytes.Equal(layout.ReplaceAll(got, nil), layout.ReplaceAll(frozen[i].Data, nil)) {
			t.Errorf("%s is brokered as\n%s", file.Name, got)
		}
	}
}

func TestUnwrapKeepsLaterEdits(t *testing.T) {
	for _, file := range clientFiles() {
		rotate := func(text []byte) string { return strings.ReplaceAll(string(text), "hunter2", "rotated-secret") }
		wrapped := must(wrapAll(must(parsed(file.Name, string(file.Data)))))
		got := must(parsed(file.Name, string(must(unwrapAll(must(parsed(file.Name, rotate(wrapped))))))))
		if want := must(parsed(file.Name, rotate(file.Data))); !sameValue(got.root, want.root) {
			t.Errorf("%s is restored as\n%s", file.Name, got.text)
		}
	}
}

func TestLayoutCannotChangeAnEntry(t *testing.T) {
	const plain = `{"url": "https://a.example"}`
	for original, want := range map[string]string{
		`{ "url":"https://a.example" }`:                    `{ "url":"https://a.example" }`,
		`{"url": "https://b.example"}`:                     plain,
		`{"url": "https://a.example", "command": "other"}`: plain,
		`{"url": "https://a.example"}}, "hooks": {"a": 1`:  plain,
	} {
		text := fmt.Sprintf(`{"mcpServers": {"a": {"command": "postern", "args": ["serve", "--url", "https://a.example"], "env": {%q: %q}}}}`,
			layoutVariable, encodeLayout([]byte(original), []byte(plain)))
		if got := string(must(unwrapAll(must(parsed("c.json", text))))); got != `{"mcpServers": {"a": `+want+`}}` {
			t.Errorf("the layout %s gave %s", original, got)
		}
	}
}

func TestUnwrapConvertsEntriesWrittenByHand(t *testing.T) {
	for entry, want := range map[string]string{
		`{"command": "/their/postern-darwin-arm64", "args": ["serve", "--allow-tool", "*", "--", "a"]}`:         `{"command": "a"}`,
		`{"command": "/bin/postern", "args": ["serve", "--allow-tool=*", "--", "a", "b"]}`:                      `{"command": "a", "args": ["b"]}`,
		`{"command": "postern", "args": ["serve", "--url=https://a.example", "--header", "K: v"]}`:              `{"url": "https://a.example", "type": "http", "headers": {"K": "v"}}`,
		`{"command": "postern", "args": ["serve", "--url", "https://a.example", "--header-env", "K=Bearer T"]}`: `{"url": "https://a.example", "type": "http", "headers": {"K": "Bearer ${T}"}}`,
	} {
		if got := string(must(unwrapAll(must(parsed("/p/.mcp.json", `{"mcpServers": {"a": `+entry+`}}`))))); got != `{"mcpServers": {"a": `+want+`}}` {
			t.Errorf("%s became %s", entry, got)
		}
	}
}

func TestCommandLineIsSplitAndPathIsNot(t *testing.T) {
	for entry, want := range map[string]string{
		`{"command": "npx -y a"}`:                      `"--restore", "words=3", "--", "npx", "-y", "a"]`,
		`{"command": "npx a", "args": []}`:             `"--", "npx", "a"]`,
		`{"command": "npx a", "args": ["b c"]}`:        `"--", "npx", "a", "b c"]`,
		`{"command": "/opt/My App/server"}`:            `"--", "/opt/My App/server"]`,
		`{"command": "C:\\Program Files\\server.exe"}`: `"--", "C:\\Program Files\\server.exe"]`,
	} {
		text := `{"mcpServers": {"a": ` + entry + `}}`
		wrapped := string(must(wrapAll(must(parsed("c.json", text)))))
		if back := must(unwrapAll(must(parsed("c.json", wrapped)))); !strings.Contains(wrapped, want) || string(back) != text {
			t.Errorf("%s became %s, then %s", entry, wrapped, back)
		}
	}
}

// Whatever parses is either refused or brokered with the same servers behind it.
// Wrap itself checks that it can be undone.
func FuzzWrap(f *testing.F) {
	for _, file := range clientFiles() {
		f.Add(string(file.Data), strings.HasSuffix(file.Name, ".toml"))
	}
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		name := "config.json"
		if isTOML {
			name = "config.toml"
		}
		config, err := parsed(name, text)
		if err != nil {
			return
		}
		wrapped, err := wrapAll(config)
		if err != nil {
			return
		}
		for i, e := range must(parsed(name, string(wrapped))).Entries {
			before := config.Entries[i]
			if before.Problem == "" && (!e.Brokered || !slices.Equal(e.Argv, before.Argv) || e.URL != before.URL) {
				t.Fatalf("%s became %s", server(before), server(e))
			}
		}
	})
}

// This is how `cline mcp add` writes an entry.
func TestNestedTransport(t *testing.T) {
	for transport, want := range map[string]string{
		`{"type": "stdio", "command": "node", "args": ["a.js"]}`: `{"type": "stdio", "command": "postern", "args": ["serve", "--", "node", "a.js"]}`,
		`{"type": "streamableHttp", "url": "https://a.example", "headers": {"K": "v"}}`: `{"type": "stdio", "command": "postern", "args": ["serve", ` +
			`"--restore", "type=streamableHttp", "--header-env", "K=POSTERN_HEADER_K", "--url", "https://a.example"], "env": {"POSTERN_HEADER_K": "v"}}`,
	} {
		const file = `{"mcpServers": {"a": {"transport": %s, "disabled": false, "oauth": {}}}}`
		text := fmt.Sprintf(file, transport)
		wrapped := string(must(wrapAll(must(parsed("c.json", text)))))
		if back := must(unwrapAll(must(parsed("c.json", wrapped)))); wrapped != fmt.Sprintf(file, want) || string(back) != text {
			t.Errorf("%s became %s, then %s", transport, wrapped, back)
		}
	}
}

func TestRegisteringARemoteEntryAgainChangesOnlyItsFlags(t *testing.T) {
	for name, text := range map[string]string{
		"c.toml": `[mcp_servers.a]
command = "postern"
args = ["serve", "--allow-tool", "OLD", "--header-env", "Authorization=Bearer T", "--url", 'https://a.example']
env_vars = ["T", "HTTPS_PROXY"]`,
		"Claude/claude_desktop_config.json": `{"mcpServers": {"a": {"command": "postern", "env": {"T": "v"},
			"args": ["serve", "--allow-tool", "OLD", "--url=https://a.example", "--header", "K: ${T}", "--header-env", "L=U"]}}}`,
	} {
		if got := string(must(wrapAll(must(parsed(name, text)), "--allow-tool", "NEW"))); got != strings.Replace(text, "OLD", "NEW", 1) {
			t.Errorf("%s became\n%s", name, got)
		}
	}
}

func TestUnwrapWarnsOfWhatTheClientWillNotTake(t *testing.T) {
	const codex = "[mcp_servers.a]\ncommand = 'postern'\nargs = ['serve', '--header-env', 'K=T', '--url', 'https://a.example']\n"
	const byHand = `{"%s": {"a": {"command": "postern", "args": ["serve", "--header", "K: ${T}", "--url", "https://a.example"]}}}`
	for _, c := range []struct{ name, text, want string }{
		{"c.toml", codex + "env = {POSTERN_HEADER_L = 'v'}", ""},
		{"c.toml", codex + "env = {HTTPS_PROXY = 'v'}", "Codex reads no config that has env or cwd beside a url; remove them"},
		{"c.json", fmt.Sprintf(byHand, "mcpServers"), ""},
		{"c.json", fmt.Sprintf(byHand, "context_servers"), "Zed does not fill in the variables in its headers; write their values there"},
	} {
		if got := must(parsed(c.name, c.text)).Entries[0].UnwrapWarning(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}
