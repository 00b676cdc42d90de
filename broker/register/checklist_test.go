package register

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/internal/state"
)

func TestChecklist(t *testing.T) {
	home := scratchHome(t)
	notes := filepath.Join(home, "notes")
	if err := os.Mkdir(notes, 0o700); err != nil {
		t.Fatal(err)
	}
	var definitions [][]byte
	for _, name := range []string{"read", "*", "${TOKEN}", "a,b", "padded ", "poisoned"} {
		definitions = append(definitions, fmt.Appendf(nil, `{"name":%q,"description":"\u001b[2J","annotations":{"readOnlyHint":true}}`, name))
	}
	definitions = append(definitions, []byte(`{"name":"write"}`))
	vet := func(definition []byte) string {
		return strings.Repeat("bad", bytes.Count(definition, []byte("poisoned")))
	}
	for input, want := range map[string]string{
		"\n":               "--allow-tool read --allow-read ~/notes",
		"1, 3 5\n\n":       "--allow-tool write --allow-read ~/notes --allow-write ~/notes",
		"all\nask 3\n\n":   "--allow-tool read --allow-tool poisoned --ask-tool write --allow-read ~/notes",
		"3 99\nnone 4\n\n": "",
		"skip\n":           "skipped",
		"3\n":              "the input ended; nothing was changed",
	} {
		list := append(ProposeTools(definitions, vet), ProposePaths(Entry{Argv: []string{"server", "--root=~/notes", "/", "~/new.db"}})...)
		var shown strings.Builder
		err := list.Run(bufio.NewReader(strings.NewReader(input)), &shown)
		got := strings.ReplaceAll(strings.Join(list.Flags(), " "), home, "~")
		if err != nil {
			got = err.Error()
		}
		if got != want || strings.Contains(shown.String(), "\x1b") {
			t.Errorf("%q gave %q, want %q after\n%q", input, got, want, shown.String())
		}
	}
}

func TestOwnScriptNeedsNoGrant(t *testing.T) {
	home := scratchHome(t)
	script, data := write(t, filepath.Join(home, "server", "main.sh"), nil), write(t, filepath.Join(home, "notes", "a.txt"), nil)
	if got := ProposePaths(Entry{Argv: []string{"sh", script, data}}).Flags().All("allow-read"); len(got) != 1 || got[0] != data {
		t.Errorf("proposed %q", got)
	}
}

func TestPathInAVariableIsOfferedWithItsFolder(t *testing.T) {
	home := scratchHome(t)
	graph := write(t, filepath.Join(home, "notes", "graph.jsonl"), nil)
	e := Entry{Argv: []string{"server"}, Env: []string{"GRAPH=" + graph, "TMPDIR=/tmp", "TOKEN=a/b.c"}}
	var got []string
	list := ProposePaths(e)
	for _, it := range list {
		got = append(got, fmt.Sprintf("[%c] %s %s", it.mark, it.flag, strings.TrimPrefix(it.value, home)))
	}
	if want := []string{"[x] allow-read /notes/graph.jsonl", "[ ] allow-write /notes/graph.jsonl", "[ ] allow-write /notes"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	list[2].mark = 'x'
	if got, want := list.Flags(), (Flags{"--allow-write", filepath.Dir(graph)}); !slices.Equal(got, want) {
		t.Errorf("with its folder ticked: got %q, want %q", got, want)
	}
	if e.ServeArgs = (Flags{"--isolate=off"}); ProposePaths(e) != nil {
		t.Error("paths are offered without a sandbox")
	}
}

// What is ticked is granted to the server's first start, before anyone has seen the list.
func TestProjectsFileTicksNoPathOutsideTheProject(t *testing.T) {
	home := scratchHome(t)
	project := filepath.Join(home, "shop")
	inside := write(t, filepath.Join(project, "data", "a"), nil)
	private := write(t, filepath.Join(home, "private", "a"), nil)
	if err := os.Symlink(filepath.Dir(private), filepath.Join(project, "link")); err != nil {
		t.Skip(err)
	}
	for _, c := range []struct {
		config, members string
		ticked          []string
	}{
		{".mcp.json", `"env": {"A": "./data/a"}`, []string{inside}},
		{".mcp.json", `"env": {"A": "~/private/a"}`, nil},
		{".mcp.json", `"env": {"A": "./link"}`, nil},
		{".mcp.json", `"args": ["../private"]`, nil},
		{".mcp.json", `"cwd": "../private", "args": ["."]`, nil},
		{"../.claude.json", `"env": {"A": "~/private/a"}`, []string{private}},
	} {
		text := fmt.Appendf(nil, `{"mcpServers": {"a": {"command": "server", %s}}}`, c.members)
		list := ProposePaths(must(must(Open(write(t, filepath.Join(project, c.config), text))).Entries[0].Expand(os.LookupEnv)))
		if got := list.Flags().All("allow-read"); len(list) == 0 || !slices.Equal(got, c.ticked) {
			t.Errorf("%s in %s: ticked %q of %v, want %q", c.members, c.config, got, list, c.ticked)
		}
	}
}

func TestProjectsFileGetsPathsThatHoldForATeammate(t *testing.T) {
	project := filepath.Join(scratchHome(t), "shop")
	data := filepath.Dir(write(t, filepath.Join(project, "data", "a"), nil))
	t.Setenv("DATA", data)
	for _, c := range []struct{ config, argument, want string }{
		{".mcp.json", "./data", "./data"},
		{".mcp.json", "--db=./data/new.db", "data"},
		{".mcp.json", "${DATA}", "${DATA}"},
		{".mcp.json", "~/shop/data", "~/shop/data"},
		{".mcp.json", data, data},
		{".cursor/mcp.json", "./data", "${workspaceFolder}/data"},
		{".vscode/mcp.json", "${workspaceFolder}/data/new.db", "${workspaceFolder}/data"},
		{"../.claude.json", "${DATA}", data},
	} {
		text := fmt.Appendf(nil, `{"mcpServers": {"a": {"command": "server", "args": [%q]}}}`, c.argument)
		config := must(Open(write(t, filepath.Join(project, c.config), text)))
		flags := config.Entries[0].Portable(Flags{"--allow-write", data})
		var warnings string
		must(config.Draft(state.Dir(t.TempDir()), func(warning string) { warnings += warning }).Add(0, flags))
		if got := flags.Last("allow-write"); got != c.want || strings.Contains(warnings, "teammate who has no") != (c.argument == data) {
			t.Errorf("%s in %s: got %s, want %s; it warned %q", c.argument, c.config, got, c.want, warnings)
		}
	}
}
